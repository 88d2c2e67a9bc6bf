"""Writes Optuna's trials beside the scoring, because each takes some 20 statements."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from promptsweep.storage.database.connection import Database
from promptsweep.storage.optuna.publishing import Publisher
from promptsweep.storage.studies import Study

T = TypeVar("T")

SHORTEST_WAIT = 0.1


class Recorder:
    """`run` belongs in a thread of its own. The worker's thread calls the rest."""

    def __init__(self, db: Database, worker: str, stopped: threading.Event) -> None:
        self._publisher, self._stopped = Publisher(db, worker), stopped
        self._followed: dict[int, tuple[Study, bool]] = {}
        self._closed = threading.Event()

    def follow(self, study: Study, *, finished: bool = False) -> None:
        self._followed[study.id] = study, finished

    def close(self) -> None:
        """Let `run` return once the studies are written in full, by this worker or another."""
        self._closed.set()

    def run(self) -> None:
        wait, closed = SHORTEST_WAIT, False
        try:
            while not self._stopped.is_set() and (not closed or self._followed):
                if self._write():
                    wait = SHORTEST_WAIT
                elif closed and self._followed:
                    self._stopped.wait(wait := min(1.5 * wait, 0.5))
                elif not closed and self._closed.wait(wait := min(1.5 * wait, 1.0)):
                    wait, closed = SHORTEST_WAIT, True
        finally:
            self._publisher.disconnect()

    def _write(self) -> bool:
        """Whether more may be ready at once."""
        more = False
        for study, finished in self._followed.copy().values():
            more |= self._publisher.publish(study)
            if finished and self._publisher.conclude(study):
                del self._followed[study.id]
        return more


def in_thread(work: Callable[[], T]) -> Future[T]:
    """A daemon thread, so that one stuck on an unreachable database cannot hold up an exit."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
