"""Finds and reads studies, their evaluations and their scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import sqlalchemy as sql
from pydantic import ValidationError
from sqlalchemy import Connection

from promptsweep.search.errors import StorageError
from promptsweep.search.plan import Candidate, Plan, Setup
from promptsweep.search.prompts.prompt import Example, Fields
from promptsweep.search.selection.schedule import Entry
from promptsweep.search.values import Array, digest
from promptsweep.storage.database.connection import Database
from promptsweep.storage.database.schema import candidates, evaluations, studies, tasks

SETUP, PROBES = "setup", "probes"  # a task's `inputs`; any other value is an evaluation's
SPLIT_SUFFIX = "/split"  # names the companion study of the split-training-set baseline


@dataclass(frozen=True)
class Study:
    id: int
    name: str
    plan: Plan
    setup: Setup | None


class Evaluation(NamedTuple):
    inputs: str
    rows: list[Fields]
    labels: list[str]


def study_names(db: Database) -> list[str]:
    return [row.name for row in db.rows(sql.select(studies.c.name).order_by(studies.c.id))]


def matching_names(db: Database, name: str | None) -> list[str]:
    """Every study, or the one called ``name`` and those of the suite called ``name``."""
    names = study_names(db)
    found = [n for n in names if name is None or n == name or n.startswith(f"{name}/")]
    if not found:
        known = f"Its studies are: {', '.join(names[:20])}." if names else "Run a spec first."
        raise StorageError(f"{db.name} has no study{f' {name!r}' if name else ''}. {known}")
    return found


def only_name(db: Database, name: str | None) -> str:
    found = matching_names(db, name)
    if name in found:
        return str(name)
    found = [n for n in found if n.removesuffix(SPLIT_SUFFIX) not in set(found) - {n}]
    if len(found) > 1:
        raise StorageError(
            f"{db.name} has {len(found)} studies. Choose one with --study: {', '.join(found[:20])}."
        )
    return found[0]


def find_study(db: Database, name: str) -> Study | None:
    for row in db.rows(sql.select(studies).where(studies.c.name == name)):
        try:
            setup = Setup.model_validate_json(row.setup) if row.setup else None
            return Study(row.id, row.name, Plan.model_validate_json(row.plan), setup)
        except ValidationError as error:
            key = ".".join(map(str, error.errors()[0]["loc"]))
            raise StorageError(
                f"The study {name!r} in {db.name} has a `{key}` that this promptsweep cannot "
                "read. Install the same release on every machine."
            ) from None
    return None


def get_study(db: Database, name: str) -> Study:
    if study := find_study(db, name):
        return study
    raise StorageError(f"The study {name!r} is no longer in {db.name}. Submit it again.")


def set_evaluation(db: Database, study: Study, examples: Sequence[Example]) -> None:
    """Make these the rows that accuracy is reported on. Earlier evaluations are kept."""
    rows, labels = [e.fields for e in examples], [e.label for e in examples]
    key = {"study": study.id, "digest": digest([rows, labels])}

    def choose(connection: Connection) -> None:
        changed = connection.execute(
            studies.update()
            .where(studies.c.id == study.id, studies.c.evaluation.is_distinct_from(key["digest"]))
            .values(evaluation=key["digest"], settled=False, step=studies.c.step + 1)
        ).rowcount
        if changed and not connection.scalar(sql.select(evaluations.c.digest).filter_by(**key)):
            values = {"inputs": digest(rows), "rows": rows, "labels": labels}
            connection.execute(evaluations.insert().values(key | values))

    db.transact(choose)


def read_evaluation(db: Database, study: Study) -> Evaluation | None:
    current = sql.select(studies.c.evaluation).where(studies.c.id == study.id).scalar_subquery()
    query = sql.select(evaluations).filter_by(study=study.id, digest=current)
    return next((Evaluation(row.inputs, row.rows, row.labels) for row in db.rows(query)), None)


def evaluation_rows(db: Database, study: Study, inputs: str) -> list[Fields]:
    """The rows without their labels, which no worker needs."""
    query = sql.select(evaluations.c.rows).filter_by(study=study.id, inputs=inputs)
    return list(db.rows(query.limit(1))[0].rows)


def read_entries(
    db: Database, study: Study, inputs: str = PROBES, numbers: Sequence[int] | None = None
) -> dict[int, Entry]:
    """Each candidate, by number, with its scores on ``inputs`` so far."""
    columns = (candidates.c.number, candidates.c.content, tasks.c.start, tasks.c.scores)
    own = (tasks.c.study == study.id) & (tasks.c.number == candidates.c.number)
    query = (
        sql.select(*columns, tasks.c.state, tasks.c.error)
        .select_from(candidates.outerjoin(tasks, own & (tasks.c.inputs == inputs)))
        .where(candidates.c.study == study.id)
        .where(sql.true() if numbers is None else candidates.c.number.in_(numbers))
        .order_by(candidates.c.number, tasks.c.start)
    )
    entries: dict[int, Entry] = {}
    nothing = np.empty((0, len(study.plan.classes)))
    for row in db.rows(query):
        entry = entries.get(row.number) or Entry(
            Candidate.model_validate_json(row.content), nothing
        )
        if row.state == "failed":
            entry = entry._replace(error=row.error)
        elif row.state == "done" and row.start == len(entry.scores):
            part = unpack(row.scores, len(study.plan.classes))
            entry = entry._replace(scores=np.concatenate([entry.scores, part]))
        entries[row.number] = entry
    return entries


def pack(scores: Array) -> bytes:
    return scores.astype("<f4").tobytes()


def unpack(data: bytes, classes: int) -> Array:
    return np.frombuffer(data, "<f4").reshape(-1, classes).astype(np.float64)
