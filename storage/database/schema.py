"""The tables that stand beside Optuna's. docs/storage.md describes them."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    UniqueConstraint,
)

FORMAT_VERSION = 1

metadata = MetaData()

meta = Table("promptsweep_meta", metadata, Column("format_version", Integer, primary_key=True))

studies = Table(
    "promptsweep_studies",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", String(512), nullable=False, unique=True),
    Column("plan", Text, nullable=False),
    Column("setup", Text),
    Column("host", Text, nullable=False),
    Column("step", Integer, nullable=False, default=0),  # counts changes to the schedule
    Column("settled", Boolean, nullable=False, default=False),  # selection needs no more scores
    Column("evaluation", String(64)),  # the digest of the one in use
    Column("announced", Integer, nullable=False, default=-1),  # the step in the dashboard's note
    Column("publisher", Text),
    Column("publisher_deadline", Double, nullable=False, default=0),
    sqlite_autoincrement=True,  # an id is never reused, so a late worker cannot write to another's
)

candidates = Table(
    "promptsweep_candidates",
    metadata,
    Column("study", Integer, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("content", Text, nullable=False),
    Column("trial", Integer),
    Column("stop", Integer),  # the number of rows it is judged on
    Column("published", Boolean, nullable=False, default=False),
    Index("promptsweep_unpublished", "study", "published", "trial"),
)

tasks = Table(
    "promptsweep_tasks",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("study", Integer, nullable=False),
    Column("inputs", String(64), nullable=False),  # "setup", "probes", or a digest of rows
    Column("number", Integer, nullable=False),
    Column("start", Integer, nullable=False),
    Column("stop", Integer, nullable=False),
    Column("state", String(8), nullable=False, default="open"),  # open, done or failed
    Column("owner", Text),
    Column("deadline", Double, nullable=False, default=0),
    Column("leases", Integer, nullable=False, default=0),
    Column("errors", Integer, nullable=False, default=0),
    Column("error", Text),
    Column("scores", LargeBinary),  # little-endian float32 [stop - start, classes]
    Column("usage", JSON),
    Column("content_key", String(64), index=True),  # equal for the same model, prompt and rows
    Column("finished", Double),
    UniqueConstraint("study", "inputs", "number", "start"),
    Index("promptsweep_queue", "state", "study", "id"),
    sqlite_autoincrement=True,
)

evaluations = Table(
    "promptsweep_evaluations",
    metadata,
    Column("study", Integer, primary_key=True),
    Column("digest", String(64), primary_key=True),
    Column("inputs", String(64), nullable=False),
    Column("rows", JSON, nullable=False),
    Column("labels", JSON, nullable=False),
)

workers = Table(
    "promptsweep_workers",
    metadata,
    Column("id", String(64), primary_key=True),
    Column("host", Text, nullable=False),
    Column("pid", Integer, nullable=False),
    Column("deadline", Double, nullable=False),
)
