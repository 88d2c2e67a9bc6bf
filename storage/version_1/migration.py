"""Migrates a whole database in one transaction, so that a failure leaves it as it was."""

from collections import defaultdict
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from promptsweep.search.errors import StorageError
from promptsweep.storage.database import schema
from promptsweep.storage.database.connection import Database
from promptsweep.storage.queue.presence import live_workers
from promptsweep.storage.version_1.study import OldStudy

_REBUILT = (schema.studies, schema.candidates, schema.tasks, schema.evaluations)


def migrate(db: Database) -> None:
    if live_workers(db):
        raise StorageError(
            f"Workers of an earlier promptsweep are using {db.name}. Let them finish or stop "
            "them, and this release will then upgrade it."
        )
    try:
        db.transact(_migrate)
    except StorageError as error:
        raise StorageError(
            f"{db.name} has format version 1, and is unchanged. To upgrade it, promptsweep must "
            f"be able to write to it, or to a copy. {str(error).splitlines()[0]}"
        ) from None


def _migrate(connection: Connection) -> None:
    # This is also the lock: a second process waits here, and then finds nothing to do.
    claim = schema.meta.update().filter_by(format_version=1)
    if not connection.execute(claim.values(format_version=schema.FORMAT_VERSION)).rowcount:
        return
    if connection.dialect.name != "sqlite":  # assessing a large study takes longer than the limit
        connection.execute(sql.text("SET LOCAL idle_in_transaction_session_timeout = 0"))
    found: dict[int, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for table in _REBUILT:
        old = sql.Table(table.name, sql.MetaData(), autoload_with=connection)
        for row in connection.execute(sql.select(old).order_by(*old.primary_key)).all():
            study = row.id if table is schema.studies else row.study
            found[study][table.name.removeprefix("promptsweep_")].append(row)
        old.drop(connection)
    schema.metadata.create_all(connection)
    for rows in found.values():
        OldStudy(connection, **rows).migrate()
