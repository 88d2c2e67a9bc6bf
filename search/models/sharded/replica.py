"""The ranks that hold one model. Rank 0 is called like any model, and the others repeat it."""

import contextlib
import gc
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

from promptsweep.search.errors import CandidateError, ModelError, PromptsweepError
from promptsweep.search.models.base import Answer, Completion, Model, Request, Sampling
from promptsweep.search.models.settings import ModelSettings
from promptsweep.search.models.sharded import Sharding
from promptsweep.search.models.sharded.shard import Shard
from promptsweep.search.values import Array


class Replica:
    def __init__(self, device: torch.device, sharding: Sharding = "auto") -> None:
        self.device, self.sharding = device, sharding
        self.shard: Shard | None = None
        # Followers wait here for as long as rank 0 is idle, which NCCL would spend spinning.
        self._calls: Any = dist.new_group(backend="gloo", timeout=timedelta(days=30))

    def load(self, settings: ModelSettings) -> Model:
        """Replace the model that the ranks hold."""
        self.call("load", settings)
        return _Leader(self)

    def call(self, name: str, *arguments: Any) -> Any:
        with _fatal():
            dist.broadcast_object_list([name, arguments], 0, self._calls)
            return self._perform(name, arguments)

    def dismiss(self) -> None:
        self.call("stop")

    def follow(self) -> None:
        """Repeat rank 0's calls until it says stop, or is gone."""
        call: list[Any] = ["", ()]
        while call[0] != "stop":
            try:
                dist.broadcast_object_list(call, 0, self._calls)
            except RuntimeError:
                return
            with _fatal(), contextlib.suppress(CandidateError):  # rank 0 records it
                self._perform(*call)

    def _perform(self, name: str, arguments: Sequence[Any]) -> Any:
        if name not in ("load", "stop"):
            return getattr(self.shard, name)(*arguments)
        if self.shard:
            self.shard.close()
            self.shard = None
            gc.collect()
        if name == "stop":
            dist.destroy_process_group()
        else:
            self.shard = Shard(arguments[0], self.device, self.sharding)
        return None


class _Leader:
    """A `Model`. What takes no forward pass is answered by rank 0 alone."""

    def __init__(self, replica: Replica) -> None:
        self._replica = replica

    def __getattr__(self, name: str) -> Any:
        return getattr(self._replica.shard, name)

    def score(self, requests: Sequence[Request]) -> list[Array]:
        return list(self._replica.call("score", requests))

    def answer(self, requests: Sequence[Request], states: bool = False) -> list[Answer]:
        return list(self._replica.call("answer", requests, states))

    def generate(self, requests: Sequence[Request], sampling: Sampling) -> list[list[Completion]]:
        return list(self._replica.call("generate", requests, sampling))


@contextlib.contextmanager
def _fatal() -> Iterator[None]:
    """After an error on one rank the others are out of step, so the replica cannot go on."""
    try:
        yield
    except PromptsweepError:
        raise
    except Exception as error:
        exhausted = isinstance(error, torch.OutOfMemoryError | MemoryError)
        fix = "Raise --shards." if exhausted else "Start the job again to resume."
        raise ModelError(
            f"The sharded model stopped: {type(error).__name__}: {error}\n{fix}"
        ) from error
