"""Which workers are alive, and what becomes of the leases of those that are not."""

import functools
import os
import socket
import uuid
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from promptsweep.search.errors import StorageError
from promptsweep.storage.database.connection import Database
from promptsweep.storage.database.schema import studies, tasks, workers


def new_worker_id() -> str:
    return _namespace() + uuid.uuid4().hex


def register(connection: Connection, worker: str, deadline: sql.ColumnElement[float]) -> None:
    mine = workers.update().where(workers.c.id == worker)
    if not connection.execute(mine.values(deadline=deadline)).rowcount:
        identity = {"id": worker, "host": socket.gethostname(), "pid": os.getpid()}
        connection.execute(workers.insert().values(deadline=deadline, **identity))


def forget(connection: Connection, worker: str, *, blameless: bool = False) -> None:
    """Free a worker's tasks. A lease that ends ``blameless`` does not count against its task."""
    # The worker's row is locked first, as in a heartbeat, so that the two cannot deadlock.
    connection.execute(workers.delete().where(workers.c.id == worker))
    held = tasks.update().filter_by(state="open", owner=worker)
    connection.execute(held.values(owner=None, deadline=0, leases=tasks.c.leases - int(blameless)))


def reap(db: Database) -> None:
    """Free the tasks of this host's dead workers without waiting for their leases to end."""
    for row in db.rows(sql.select(workers).filter_by(host=socket.gethostname())):
        if _has_died_here(row):
            db.transact(functools.partial(forget, worker=row.id))


def live_workers(db: Database) -> dict[str, str]:
    """Each live worker's host, by its id."""
    rows = db.rows(sql.select(workers).where(workers.c.deadline > db.now))
    return {row.id: row.host for row in rows if not _has_died_here(row)}


def check_host(db: Database, joining: str | None = None) -> None:
    """Refuse a SQLite file that another host is working on, or submitted ``joining`` to."""
    if not db.is_sqlite:
        return
    submitters = db.rows(sql.select(studies.c.host).where(studies.c.name == joining))
    hosts = {*live_workers(db).values(), *(row.host for row in submitters)}
    if others := hosts - {socket.gethostname()}:
        raise StorageError(
            f"{db.name} is in use on the host {min(others)}, and SQLite's locks do not hold "
            "between hosts. Use PostgreSQL: --storage postgresql://user@host/database."
        )


def _has_died_here(worker: Any) -> bool:
    import psutil

    if worker.host != socket.gethostname() or not worker.id.startswith(_namespace()):
        return False
    try:
        return bool(psutil.Process(worker.pid).status() == psutil.STATUS_ZOMBIE)
    except psutil.Error as error:
        return isinstance(error, psutil.NoSuchProcess)


def _namespace() -> str:
    """Containers can share a host name and still not see each other's processes."""
    try:
        return f"{Path('/proc/self/ns/pid').stat().st_ino}-"
    except OSError:
        return "0-"
