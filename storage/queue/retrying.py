"""Queues failed tasks again."""

import sqlalchemy as sql
from sqlalchemy import Connection

from promptsweep.storage.candidates import read_entries
from promptsweep.storage.database.connection import Database
from promptsweep.storage.database.schema import FIT, SEARCH, SETUP, studies, tasks
from promptsweep.storage.optuna.trials import write_trials
from promptsweep.storage.queue.steps import discard_conclusion
from promptsweep.storage.studies import Study


def retry_essential(db: Database, study: Study) -> None:
    """The tasks without which a study has no classifier. Every run tries them again."""
    db.transact(lambda connection: _reopen(connection, study, tasks.c.kind.in_((SETUP, FIT))))


def retry_all(db: Database, study: Study) -> int:
    """Count the tasks that are queued again."""

    def retry(connection: Connection) -> int:
        failed = {entry.number for entry in read_entries(connection, study) if entry.error}
        if count := _reopen(connection, study, tasks.c.kind == SEARCH):
            # The race may now end differently, so it is run again on the stored scores.
            connection.execute(studies.update().filter_by(id=study.id).values(searched=False))
            discard_conclusion(connection, study)
            reports = [e.report for e in read_entries(connection, study) if e.number in failed]
            write_trials(connection, study.name, reports, replace=True)
        return count + _reopen(connection, study, sql.true())

    return db.transact(retry)


def _reopen(connection: Connection, study: Study, which: sql.ColumnElement[bool]) -> int:
    failed = tasks.update().filter_by(study=study.id, state="failed").where(which)
    fresh = {"state": "open", "errors": 0, "leases": 0, "finished": None}
    if count := connection.execute(failed.values(fresh)).rowcount:
        unsettle = studies.update().filter_by(id=study.id)
        connection.execute(unsettle.values(settled=False, step=studies.c.step + 1))
    return count
