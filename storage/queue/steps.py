"""Moves a study on to its next step, once the tasks of the last one are over."""

import time
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from promptsweep.search.selection.schedule import Step, next_step
from promptsweep.storage.database.connection import Database
from promptsweep.storage.database.schema import candidates, studies, tasks
from promptsweep.storage.studies import PROBES, Study, get_study, read_entries, read_evaluation

EVALUATION_CHUNK = 1024  # rows in a task, which is the most that a killed worker loses


def has_open_tasks(study: int) -> sql.Exists:
    return sql.exists().where(tasks.c.state == "open", tasks.c.study == study)


def advance(db: Database, study: Study, *, patience: float = 0) -> bool:
    """Queue the next work if it is due, and say whether the study has open tasks.

    A step reads every score. Idle workers leave it to the one that ended the last task, for
    ``patience`` seconds, so that they do not all compute it.
    """
    query = sql.select(studies.c.step, studies.c.settled, has_open_tasks(study.id))
    query, end = query.where(studies.c.id == study.id), time.monotonic() + patience
    while True:
        ((seen, settled, busy),) = db.rows(query) or [(0, True, False)]
        if busy or settled:
            return bool(busy)
        if time.monotonic() >= end:
            break
        time.sleep(0.1)
    study = study if study.setup else get_study(db, study.name)
    if study.setup is None:  # making it failed
        return False
    entries = list(read_entries(db, study).values())
    step = next_step(study.plan, study.setup, entries)
    work = [(PROBES, *span) for span in step.work]
    if not work and (evaluation := read_evaluation(db, study)):
        queued = sql.select(tasks.c.number).filter_by(study=study.id, inputs=evaluation.inputs)
        skipped = {row.number for row in db.rows(queued)}
        size = len(evaluation.rows)
        work = [
            (evaluation.inputs, number, start, min(size, start + EVALUATION_CHUNK))
            # Backwards, so that the last candidates scored, whose openings are cached, come first.
            for number, _ in reversed(step.trials)
            if number not in skipped and not entries[number].error
            for start in range(0, size, EVALUATION_CHUNK)
        ]

    def commit(connection: Connection) -> None:
        # Workers that reach this point together compute the same step; the first one writes it.
        claim = studies.update().where(studies.c.id == study.id, studies.c.step == seen)
        if connection.execute(claim.values(step=seen + 1, settled=not step.work)).rowcount:
            _write_candidates(connection, study, step, len(entries))
            names = ("study", "inputs", "number", "start", "stop")
            _many(connection, tasks.insert(), [dict(zip(names, (study.id, *w))) for w in work])

    db.transact(commit)
    return advance(db, study)


def _write_candidates(connection: Connection, study: Study, step: Step, known: int) -> None:
    mine = candidates.c.study == study.id
    numbered = set(
        connection.scalars(sql.select(candidates.c.number).where(mine, candidates.c.trial >= 0))
    )
    places = {n: {"trial": trial, "stop": stop} for trial, (n, stop) in enumerate(step.trials)}
    new = [
        {"study": study.id, "number": number, "content": candidate.model_dump_json()}
        | places.pop(number, {"trial": None, "stop": None})
        for number, candidate in enumerate(step.new, known)
    ]
    _many(connection, candidates.insert(), new)
    update = candidates.update().where(mine, candidates.c.number == sql.bindparam("which"))
    _many(connection, update, [{"which": n} | v for n, v in places.items() if n not in numbered])


def _many(connection: Connection, statement: sql.Executable, rows: list[dict[str, Any]]) -> None:
    if rows:
        connection.execute(statement, rows)
