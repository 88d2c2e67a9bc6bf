"""Finds and reads studies and their evaluations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import sqlalchemy as sql
from pydantic import ValidationError
from sqlalchemy import Connection

from promptsweep.search.errors import StorageError
from promptsweep.search.plan import Plan, Setup
from promptsweep.search.prompts.prompt import Example, Fields
from promptsweep.search.values import Value, digest
from promptsweep.storage.database.connection import Database
from promptsweep.storage.database.schema import evaluations, studies, tasks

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
    notes: list[str]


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
    for row in db.rows(sql.select(*studies.c["id", "plan", "setup"]).filter_by(name=name)):
        setup = _parsed(db, name, Setup, row.setup) if row.setup else None
        return Study(row.id, name, _parsed(db, name, Plan, row.plan), setup)
    return None


def get_study(db: Database, name: str) -> Study:
    if study := find_study(db, name):
        return study
    raise StorageError(f"The study {name!r} is no longer in {db.name}. Submit it again.")


def set_evaluation(
    db: Database, study: Study, examples: Sequence[Example], notes: Sequence[str]
) -> None:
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
            values = {"inputs": digest(rows), "rows": rows, "labels": labels, "notes": list(notes)}
            connection.execute(evaluations.insert().values(key | values))

    db.transact(choose)


def read_evaluation(db: Database, study: Study) -> Evaluation | None:
    current = sql.select(studies.c.evaluation).where(studies.c.id == study.id).scalar_subquery()
    query = sql.select(evaluations).filter_by(study=study.id, digest=current)
    return next(
        (Evaluation(row.inputs, row.rows, row.labels, row.notes) for row in db.rows(query)), None
    )


def evaluation_rows(db: Database, study: Study, inputs: str) -> list[Fields]:
    """The rows without their labels, which no worker needs."""
    query = sql.select(evaluations.c.rows).filter_by(study=study.id, inputs=inputs)
    return list(db.rows(query.limit(1))[0].rows)


def read_conclusion[V: Value](db: Database, study: Study, column: str, kind: type[V]) -> V | None:
    """The study's `outcome` or its `classifier`, once it has been fitted."""
    for (text,) in db.rows(sql.select(studies.c[column]).filter_by(id=study.id)):
        return _parsed(db, study.name, kind, text) if text else None
    return None


def task_error(db: Database, study: Study, kind: str) -> str | None:
    query = sql.select(tasks.c.error).filter_by(study=study.id, kind=kind, state="failed")
    return next((row.error for row in db.rows(query)), None)


def _parsed[V: Value](db: Database, name: str, kind: type[V], text: str) -> V:
    try:
        return kind.model_validate_json(text)
    except ValidationError as error:
        key = ".".join(map(str, error.errors()[0]["loc"]))
        raise StorageError(
            f"The study {name!r} in {db.name} has a `{key}` that this promptsweep cannot "
            "read. Install the same release on every machine."
        ) from None
