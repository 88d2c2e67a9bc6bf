"""What the ways of running a network have in common. They differ in how they share a prefix."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
import torch

from promptsweep.search.models.local.sampler import Sampler
from promptsweep.search.models.local.states import States
from promptsweep.search.models.local.tree import Question, Tokens
from promptsweep.search.values import Array

TRUNK_BYTES = 256 << 20  # openings kept between calls, which later rounds of a race come back to


class Runner(ABC):
    def __init__(self, network: Any, budget: int) -> None:
        self.network = network
        self.budget = budget  # tokens in one forward call
        self.device: torch.device = network.device
        self.longest = np.inf  # the longest sequence for which it gives the network's own numbers
        self.trunks: dict[Tokens, tuple[object, int]] = {}  # with their bytes, oldest first
        self.bytes_of: Callable[[object], int] = bytes_of  # the ranks of a sharded model agree

    @abstractmethod
    def score(self, questions: Sequence[Question], states: States | None = None) -> Array:
        """The log-probability of every label of every question, in one flat array."""

    @abstractmethod
    def decode(self, sampler: Sampler, groups: Sequence[Sequence[Question]]) -> None:
        """Run ``sampler`` to its end. Its rows are the questions of ``groups``, in order."""

    def remembered[T](self, trunk: Tokens, compute: Callable[[], T]) -> T:
        """The state after ``trunk``. It is run alone, so a cached one gives identical scores."""
        if trunk not in self.trunks:
            state = compute()
            self.trunks[trunk] = state, self.bytes_of(state)
        self.trunks[trunk] = self.trunks.pop(trunk)
        while len(self.trunks) > 1 and sum(n for _, n in self.trunks.values()) > TRUNK_BYTES:
            del self.trunks[next(iter(self.trunks))]
        return cast(T, self.trunks[trunk][0])


def bytes_of(state: object) -> int:
    """The memory of the tensors in a container or in one of transformers' caches."""
    if isinstance(state, torch.Tensor):
        return state.nbytes
    if isinstance(state, dict):
        return bytes_of(list(state.values()))
    if isinstance(state, list | tuple):
        return sum(map(bytes_of, state))
    return 0 if isinstance(state, type) else bytes_of(getattr(state, "__dict__", ()) or ())
