"""Work beside the main thread."""

import threading
from collections.abc import Callable
from concurrent.futures import Future


def in_thread[T](work: Callable[[], T]) -> Future[T]:
    """A daemon thread, so that one stuck on an unreachable database cannot hold up an exit."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
