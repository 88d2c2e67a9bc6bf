"""A connection to the study database that checks its format and rides out an outage."""

import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sqlalchemy as sql
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from promptsweep.search.errors import StorageError
from promptsweep.search.values import digest
from promptsweep.storage.database import outages, schema
from promptsweep.storage.database.urls import engine_options, parse_url, shown, with_password
from promptsweep.storage.database.watchdog import Watchdog

if TYPE_CHECKING:
    from optuna.storages import RDBStorage


_SCHEMA_LOCK = 0x70726F6D7074  # any number that other programs are unlikely to lock
# The server ends a transaction whose worker froze, so that its locks block nobody. It is set for
# each transaction, because a pooler such as PgBouncer keeps no setting from one to the next.
_BOUNDED = "SELECT set_config('idle_in_transaction_session_timeout', '15s', true)"
_HASTY = ", set_config('synchronous_commit', 'off', true)"

type Values = dict[str, Any] | None


class Database:
    def __init__(self, storage: str | Path | None = None, *, create: bool = False) -> None:
        self.url = parse_url(storage)
        self.name = shown(self.url)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        # Threads take turns on one connection. PostgreSQL allows only 100 by default.
        self._turn = threading.RLock()
        absent = StorageError(f"There is no study in {self.name}. Check --storage, or run a spec.")
        if self.is_sqlite and not create and not Path(str(self.url.database)).exists():
            raise absent
        try:
            self.engine = sql.create_engine(self.url, **engine_options(self.url))
            version = self._version()
            if version is None and create:
                version = self._create()
        except ImportError as error:
            raise StorageError(
                f"The driver for {self.name} is missing ({error.name or 'libpq'}). "
                "Install promptsweep's `postgres` extra, and start the URL with postgresql://."
            ) from None
        except DBAPIError as error:
            raise StorageError(
                f"Cannot open {self.name}: {outages.reason(self.url, error)}\n"
                "Check --storage, and that the folder exists or the server is running."
            ) from None
        if version is None:
            raise absent
        if version == 1:
            from promptsweep.storage.version_1.migration import migrate

            migrate(self)
        elif version != schema.FORMAT_VERSION:
            raise StorageError(f"{self.name} has format version {version}. Upgrade promptsweep.")
        # Only now: creating or migrating the tables may rightly keep a connection for long.
        self._watchdog = None if self.is_sqlite else Watchdog(self.engine, self.name)

    @property
    def now(self) -> sql.ColumnElement[float]:
        """The database's clock in seconds. The workers' own clocks may disagree."""
        if self.is_sqlite:
            return sql.literal_column("((julianday('now') - 2440587.5) * 86400.0)", sql.Double)
        return sql.literal_column("date_part('epoch', statement_timestamp())", sql.Double)

    def transact[T](self, work: Callable[[Connection], T], *, durable: bool = True) -> T:
        """Run ``work`` in a transaction. It may run twice, as a commit's reply can be lost.

        One that is not ``durable`` does not wait for the disk, and a crash may undo it.
        """

        def bounded(connection: Connection) -> T:
            if not self.is_sqlite:
                connection.exec_driver_sql(_BOUNDED + ("" if durable else _HASTY))
            return work(connection)

        return self._run(self.engine, bounded)

    def rows(self, query: sql.Executable, values: Values = None) -> list[Any]:
        return self._run(self._unwrapped, lambda c: list(c.execute(query, values)))

    def change(self, statement: sql.Executable, values: Values = None) -> int:
        return self._run(self._unwrapped, lambda c: c.execute(statement, values).rowcount)

    def with_retries[T](self, work: Callable[[], T]) -> T:
        return outages.with_retries(self.url, work)

    def optuna_storage(self, *, create: bool = False) -> RDBStorage:
        from optuna.storages import RDBStorage

        # Optuna calls str.format on the URL.
        url = with_password(self.url).replace("{", "{{").replace("}", "}}")
        try:
            return RDBStorage(url, engine_options(self.url), skip_table_creation=not create)
        except RuntimeError as error:  # its tables are of another Optuna release
            raise StorageError(f"Cannot use {self.name}: {error}") from None

    @cached_property
    def _unwrapped(self) -> sql.Engine:
        """For single statements: one round trip, and no lock that a frozen worker could keep."""
        if self.is_sqlite:
            return self.engine
        return self.engine.execution_options(isolation_level="AUTOCOMMIT")

    def _run[T](self, engine: sql.Engine, work: Callable[[Connection], T]) -> T:
        def attempt() -> T:
            with self._turn, engine.begin() as connection:
                return work(connection)

        return self.with_retries(attempt)

    def _version(self) -> int | None:
        with self.engine.connect() as connection:
            if not sql.inspect(connection).has_table(schema.meta.name):
                return None
            version: int | None = connection.scalar(sql.select(schema.meta.c.format_version))
            return version

    def _create(self) -> int | None:
        with self._schema_lock():
            if self._version() is None:
                self.optuna_storage(create=True).engine.dispose()
                with self.engine.begin() as connection:
                    schema.metadata.create_all(connection)
                    connection.execute(schema.meta.insert().values([schema.FORMAT_VERSION]))
        return self._version()

    @contextmanager
    def _schema_lock(self) -> Iterator[None]:
        if self.is_sqlite:
            from filelock import FileLock

            path = Path(tempfile.gettempdir(), f"promptsweep-{digest(self.name)}.lock")
            with FileLock(path):
                yield
            with suppress(OSError):  # the tables exist now, so the lock guards nothing
                path.unlink()
        else:
            with self.engine.begin() as connection:
                connection.execute(sql.text("SET LOCAL idle_in_transaction_session_timeout = 0"))
                connection.execute(sql.select(sql.func.pg_advisory_xact_lock(_SCHEMA_LOCK)))
                yield
