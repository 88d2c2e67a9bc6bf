"""Queues failed tasks again."""

import sqlalchemy as sql
from sqlalchemy import Connection

from promptsweep.storage.database.connection import Database
from promptsweep.storage.database.schema import candidates, studies, tasks
from promptsweep.storage.optuna.mirror import Mirror
from promptsweep.storage.studies import PROBES, SETUP, Study


def retry_setup(db: Database, study: Study) -> None:
    db.transact(lambda connection: _reopen(connection, study, tasks.c.inputs == SETUP))


def retry_all(db: Database, study: Study) -> int:
    """Count the tasks that are queued again."""
    failed = db.rows(sql.select(tasks.c.inputs).filter_by(study=study.id, state="failed"))

    def start_over(connection: Connection) -> None:
        undecided = {"trial": None, "stop": None, "published": False}
        connection.execute(candidates.update().filter_by(study=study.id).values(undecided))
        _reopen(connection, study, sql.true())

    if any(task.inputs == PROBES for task in failed):
        # A race may now end differently, so every trial is written anew from the stored scores.
        Mirror(db).clear(study, start_over)
    else:
        db.transact(lambda connection: _reopen(connection, study, tasks.c.inputs != PROBES))
    return len(failed)


def _reopen(connection: Connection, study: Study, which: sql.ColumnElement[bool]) -> None:
    failed = tasks.update().filter_by(study=study.id, state="failed").where(which)
    if connection.execute(failed.values(state="open", errors=0, leases=0)).rowcount:
        unsettle = studies.update().filter_by(id=study.id)
        connection.execute(unsettle.values(settled=False, step=studies.c.step + 1))
