"""Adds a study, updates where its model is, and discards one that never got going."""

import contextlib
import socket

import sqlalchemy as sql
from sqlalchemy import Connection
from sqlalchemy.exc import IntegrityError

from promptsweep.search.plan import Plan
from promptsweep.storage.candidates import ensure_trials
from promptsweep.storage.database.connection import Database
from promptsweep.storage.database.schema import SETUP, candidates, evaluations, studies, tasks
from promptsweep.storage.optuna import study as optuna_study
from promptsweep.storage.studies import Study


def insert_study(db: Database, name: str, plan: Plan) -> None:
    """Add a study and its first task, unless another process just has."""

    def insert(connection: Connection) -> None:
        values = {"name": name, "plan": plan.model_dump_json(), "host": socket.gethostname()}
        study = connection.scalar(studies.insert().values(values).returning(studies.c.id))
        connection.execute(tasks.insert().values(study=study, kind=SETUP))
        optuna_study.create(connection, name, plan)

    with contextlib.suppress(IntegrityError):
        db.transact(insert)


def resume_study(db: Database, study: Study, plan: Plan) -> None:
    """Store ``plan`` as the study's, and write its Optuna study again if that was deleted."""
    mine = studies.update().filter_by(id=study.id)

    def resume(connection: Connection) -> None:
        connection.execute(mine.values(plan=plan.model_dump_json(), host=socket.gethostname()))
        if optuna_study.find(connection, study.name) is None:
            ensure_trials(connection, study)
            connection.execute(mine.values(settled=False, step=studies.c.step + 1))

    db.transact(resume)


def discard_if_unscored(db: Database, study: Study) -> bool:
    """Remove a study that holds no result and that nobody is working on."""
    mine = tasks.c.study == study.id
    busy = (tasks.c.state == "open") & (tasks.c.deadline > db.now)
    unused = ~sql.exists().where(mine, busy | tasks.c.result.is_not(None))
    # A study that has not started is kept too: its jobs may be waiting in a cluster's queue.
    tried = sql.exists().where(mine, tasks.c.error.is_not(None))
    if not db.rows(sql.select(studies.c.id).where(studies.c.id == study.id, unused, tried)):
        return False
    # First, because a study whose Optuna study is missing mends itself.
    storage = db.optuna_storage()
    with contextlib.suppress(KeyError):
        target = storage.get_study_id_from_name(study.name)
        if optuna_study.MARK in storage.get_study_user_attrs(target):
            storage.delete_study(target)

    def discard(connection: Connection) -> bool:
        delete = studies.delete().where(studies.c.id == study.id, unused, tried)
        if not connection.execute(delete).rowcount:
            return False
        for table in (tasks, candidates, evaluations):
            connection.execute(table.delete().where(table.c.study == study.id))
        return True

    return db.transact(discard)
