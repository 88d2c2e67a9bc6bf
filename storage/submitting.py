"""Adds a study, updates where its model is, and discards one that never got going."""

import socket

import sqlalchemy as sql
from sqlalchemy import Connection
from sqlalchemy.exc import IntegrityError

from promptsweep.search.plan import Plan
from promptsweep.storage.database.connection import Database
from promptsweep.storage.database.schema import candidates, evaluations, studies, tasks
from promptsweep.storage.studies import SETUP, Study


def insert_study(db: Database, name: str, plan: Plan) -> None:
    """Add a study and its first task, unless another process just has."""

    def insert(connection: Connection) -> None:
        values = {"name": name, "plan": plan.model_dump_json(), "host": socket.gethostname()}
        study = connection.scalar(studies.insert().values(values).returning(studies.c.id))
        first = {"study": study, "inputs": SETUP, "number": 0, "start": 0, "stop": 0}
        connection.execute(tasks.insert().values(first))

    try:
        db.transact(insert)
    except IntegrityError:
        return


def update_plan(db: Database, study: Study, plan: Plan) -> None:
    values = {"plan": plan.model_dump_json(), "host": socket.gethostname()}
    db.change(studies.update().where(studies.c.id == study.id).values(values))


def discard_if_unscored(db: Database, study: Study) -> bool:
    """Remove a study that holds no result and that nobody is working on."""
    mine = tasks.c.study == study.id
    busy = (tasks.c.state == "open") & (tasks.c.deadline > db.now)
    unused = ~sql.exists().where(mine, busy | tasks.c.scores.is_not(None))
    # A study that has not started is kept too: its jobs may be waiting in a cluster's queue.
    tried = sql.exists().where(mine, tasks.c.error.is_not(None))

    def discard(connection: Connection) -> bool:
        if not connection.execute(
            studies.delete().where(studies.c.id == study.id, unused, tried)
        ).rowcount:
            return False
        for table in (tasks, candidates, evaluations):
            connection.execute(table.delete().where(table.c.study == study.id))
        return True

    return db.transact(discard)
