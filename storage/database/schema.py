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

FORMAT_VERSION = 2

# The kinds of task, in the order in which a study meets them.
SETUP = "setup"  # make the probing set and the axes
SEARCH = "search"  # score a candidate on the first `stop` probes
FIT = "fit"  # rank the candidates and fit the classifier
REST = "rest"  # for the comparison, score a pruned candidate on the probes that it did not see
EVALUATE = "evaluate"  # score a candidate on a range of the evaluation rows
DELIVER = "deliver"  # run the classifier and its rivals on such a range

metadata = MetaData()

meta = Table("promptsweep_meta", metadata, Column("format_version", Integer, primary_key=True))

studies = Table(
    "promptsweep_studies",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", String(512), nullable=False, unique=True),
    Column("plan", Text, nullable=False),
    Column("setup", Text),
    Column("outcome", Text),
    Column("classifier", Text),
    Column("host", Text, nullable=False),
    Column("step", Integer, nullable=False, default=0),  # counts changes to the schedule
    Column("searched", Boolean, nullable=False, default=False),  # its own race is over
    Column("settled", Boolean, nullable=False, default=False),  # nothing is left to do
    Column("evaluation", String(64)),  # the digest of the one in use
    Column("leading_value", Double),  # of the prompt in the dashboard's note
    sqlite_autoincrement=True,  # an id is never reused, so a late worker cannot write to another's
)

candidates = Table(
    "promptsweep_candidates",
    metadata,
    Column("study", Integer, primary_key=True),
    Column("number", Integer, primary_key=True),  # its trial's
    Column("proposal", Text, nullable=False),
    Column("scores_key", String(64), nullable=False),
    Column("trial_id", Integer, nullable=False),
    Column("pruned_at", Integer),  # a number of probes
)

tasks = Table(
    "promptsweep_tasks",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("study", Integer, nullable=False),
    Column("kind", String(16), nullable=False),
    Column("inputs", String(64), nullable=False, default=""),  # a digest of evaluation rows
    Column("number", Integer, nullable=False, default=0),
    Column("start", Integer, nullable=False, default=0),
    Column("stop", Integer, nullable=False, default=0),
    Column("state", String(8), nullable=False, default="open"),  # open, done or failed
    Column("owner", Text),
    Column("deadline", Double, nullable=False, default=0),
    Column("leases", Integer, nullable=False, default=0),
    Column("errors", Integer, nullable=False, default=0),
    Column("error", Text),
    Column("result", Text),
    Column("usage", JSON),
    Column("worker", Text),  # the host and process that last worked on it
    Column("started", Double),
    Column("finished", Double),
    UniqueConstraint("study", "kind", "inputs", "number", "stop"),
    Index("promptsweep_queue", "state", "study", "id"),
    sqlite_autoincrement=True,
)

observations = Table(
    "promptsweep_observations",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("key", String(64), nullable=False, index=True),
    Column("data", LargeBinary, nullable=False),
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
    Column("notes", JSON, nullable=False, default=[]),
)

workers = Table(
    "promptsweep_workers",
    metadata,
    Column("id", String(64), primary_key=True),
    Column("host", Text, nullable=False),
    Column("pid", Integer, nullable=False),
    Column("deadline", Double, nullable=False),
)
