"""Concurrent requests behind a blocking interface."""

import asyncio
import threading
import weakref
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from typing import Any


class Loop:
    """An event loop on a thread of its own, since a notebook's thread already runs one.

    Unlike a pool of blocked threads, it can drop its requests at once on Ctrl-C.
    """

    def __init__(self, cleanup: Callable[[], Awaitable[None]]) -> None:
        self._loop, closed = asyncio.new_event_loop(), asyncio.Event()
        self.close = weakref.finalize(self, self._loop.call_soon_threadsafe, closed.set)
        threading.Thread(target=_serve, args=(self._loop, closed, cleanup), daemon=True).start()

    def run[R](self, work: Coroutine[Any, Any, R]) -> R:
        try:  # Ctrl-C can come once the work has begun, and before its future is returned
            return asyncio.run_coroutine_threadsafe(work, self._loop).result()
        except BaseException:
            # It waits, so that no reply is added while the caller saves them.
            asyncio.run_coroutine_threadsafe(_drop(work), self._loop).result()
            raise


async def _drop(work: object) -> None:
    tasks = [task for task in asyncio.all_tasks() if task.get_coro() is work]
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


def _serve(
    loop: asyncio.AbstractEventLoop, closed: asyncio.Event, cleanup: Callable[[], Awaitable[None]]
) -> None:
    async def until_closed() -> None:
        await closed.wait()
        await cleanup()

    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        runner.run(until_closed())


async def map_bounded[T, R](
    work: Callable[[T], Awaitable[R]], items: Sequence[T], limit: int
) -> list[R]:
    """``work`` on each item, ``limit`` at a time.

    After a failure no item is begun. Those under way are finished, since they are paid for.
    """
    results: dict[int, R] = {}
    failures: list[Exception] = []
    queue = enumerate(items)

    async def drain() -> None:
        while not failures and (entry := next(queue, None)):
            try:
                results[entry[0]] = await work(entry[1])
            except Exception as failure:
                failures.append(failure)

    async with asyncio.TaskGroup() as workers:
        for _ in range(min(limit, len(items))):
            workers.create_task(drain())
    if failures:
        raise failures[0]
    return [results[index] for index in range(len(items))]
