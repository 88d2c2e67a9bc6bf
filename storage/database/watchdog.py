"""Cuts a connection whose PostgreSQL back end has stopped answering.

A frozen back end keeps its socket open and runs no timeout of its own, so only the client can end
the wait. The statement then fails as on a lost connection, and is tried again on a new one.
"""

import contextlib
import logging
import os
import socket
import threading
import time
import weakref
from typing import Any

import sqlalchemy as sql

logger = logging.getLogger(__name__)

SILENT_SECONDS = 20.0  # longer than a frozen worker can hold a lock, and well within a lease


class Watchdog:
    def __init__(self, engine: sql.Engine, name: str) -> None:
        self._name, self._limit = name, SILENT_SECONDS
        self._in_use: dict[Any, float] = {}  # a connection -> when it began its last statement
        self._lock = threading.Lock()
        sql.event.listen(engine, "checkout", lambda connection, *_: self._touch(connection))
        sql.event.listen(engine, "before_cursor_execute", self._before_statement)
        sql.event.listen(engine, "checkin", self._release)
        sql.event.listen(engine, "invalidate", self._release)
        threading.Thread(target=_patrol, args=(weakref.ref(self),), daemon=True).start()

    def cut_silent(self) -> None:
        with self._lock:
            for connection, since in list(self._in_use.items()):
                if time.monotonic() - since > self._limit:
                    logger.warning(
                        "%s has not answered for %.0f s. Connecting again.", self._name, self._limit
                    )
                    self._limit *= 2  # so that a statement that is only slow gets through
                    del self._in_use[connection]
                    with (
                        contextlib.suppress(Exception),  # the driver may have closed it already
                        socket.socket(fileno=os.dup(connection.fileno())) as line,
                    ):
                        line.shutdown(socket.SHUT_RDWR)

    def _before_statement(self, _: object, cursor: Any, *__: object) -> None:
        if cursor.connection in self._in_use:
            self._touch(cursor.connection)

    def _touch(self, connection: Any) -> None:
        with self._lock:
            self._in_use[connection] = time.monotonic()

    def _release(self, connection: Any, *_: object) -> None:
        with self._lock:
            self._in_use.pop(connection, None)


def _patrol(watchdog: weakref.ref[Watchdog]) -> None:
    while found := watchdog():
        found.cut_silent()
        del found
        time.sleep(SILENT_SECONDS / 10)
