"""Keeps what was paid for during a call, so that an interrupted call can go on where it stopped."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Sequence
from contextvars import ContextVar
from typing import Any
from weakref import WeakValueDictionary

from promptsweep.search.values import digest

# Calls from several threads overlap on one event loop, and each reuses only its own replies.
_this_call: ContextVar[dict[str, str]] = ContextVar("this_call")


class Ledger:
    def __init__(self, charge: Callable[[int], int]) -> None:
        self.replies: dict[str, str] = {}  # see `Metered`
        self._charge = charge
        self._running: dict[int, dict[str, str]] = {}
        self._lasting: dict[str, str] = {}
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def call[T](self, work: Callable[[], Awaitable[T]]) -> T:
        """Run ``work``. Its replies stay in `replies` unless it returns."""
        taken = {key for other in self._running.values() for key in other}
        own = {key: reply for key, reply in self.replies.copy().items() if key not in taken}
        self._running[id(own)] = own
        _this_call.set(own)
        try:
            result = await work()
        except BaseException:
            self.replies.update(own)  # an overlapping call may have cleared some
            raise
        finally:
            del self._running[id(own)]
        for key in own:
            self.replies.pop(key, None)
        return result

    async def one(
        self, request: object, ask: Callable[[], Awaitable[object]], lasting: bool = False
    ) -> Any:
        """The reply to ``request``, as JSON data. A ``lasting`` one also serves later calls."""
        key, own = digest(request), _this_call.get()
        async with self._locks.setdefault(key, asyncio.Lock()):
            reply = own.get(key) or self._lasting.get(key)
            if reply is None:
                self._charge(1)
                reply = _compact(await ask())
            own[key] = self.replies[key] = reply
            if lasting:
                self._lasting[key] = reply
        return json.loads(reply)

    async def many(
        self, requests: Sequence[object], ask: Callable[[list[int]], Awaitable[Sequence[object]]]
    ) -> list[Any]:
        """The replies to a batch. ``ask`` gets the indices of the requests that have none yet."""
        keys, own = list(map(digest, requests)), _this_call.get()
        while missing := [index for index, key in enumerate(keys) if key not in own]:
            paid = missing[: self._charge(len(missing))]
            for index, reply in zip(paid, await ask(paid), strict=True):
                own[keys[index]] = self.replies[keys[index]] = _compact(reply)
        return [json.loads(own[key]) for key in keys]


def _compact(reply: object) -> str:
    return json.dumps(reply, separators=(",", ":"))
