"""promptsweep and the transformers baseline, timed in the same way: from text to scores."""

import copy
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from promptsweep.search.models.base import Request
from promptsweep.search.models.local.model import LocalModel
from promptsweep.search.models.local.tree import Tokens, common_length
from promptsweep.search.predictions import probabilities
from promptsweep.search.values import Array

# With one thread, processor time is the same figure, and other programs disturb it less.
_ALONE = torch.get_num_threads() == 1 and not torch.cuda.is_available()
clock = time.process_time if _ALONE else time.perf_counter


class Timing(NamedTuple):
    seconds: float
    log_p: Array  # [all requests' queries, labels]

    @property
    def probabilities(self) -> Array:
        return probabilities(self.log_p)

    def difference(self, other: Timing) -> float:
        """The largest between two probabilities."""
        return float(np.abs(self.probabilities - other.probabilities).max())


type Peer = Callable[[Sequence[Request]], Timing]
"""It scores the requests, with nothing cached from an earlier call."""


def promptsweep_peer(model: LocalModel, states: bool = False) -> Peer:
    def score(requests: Sequence[Request]) -> Timing:
        model.runners[0].trunks.clear()
        start = clock()
        answers = model.answer(requests, states)
        return Timing(clock() - start, np.vstack([answer.log_p for answer in answers]))

    return score


class CachedPrefix:
    """transformers with a reused prefix cache, sorted batches and last-position logits."""

    def __init__(self, network: Any, tokenizer: Any, batch: int) -> None:
        self.network, self.tokenizer, self.batch = network, tokenizer, batch

    @torch.inference_mode()
    def __call__(self, requests: Sequence[Request]) -> Timing:
        start = clock()
        texts = [[request.opening + query for query in request.queries] for request in requests]
        groups = [list(map(tuple, self.tokenizer(group).input_ids)) for group in texts]
        every = [context for group in groups for context in group]
        shared = min(common_length(min(every), max(every)), min(map(len, every)) - 1)
        prefix = self.network(self._tensor([every[0][:shared]]), logits_to_keep=1).cache
        found = []
        for request, contexts in zip(requests, groups):
            labels = [self.tokenizer.encode(label) for label in request.labels]
            order = np.argsort(list(map(len, contexts)), kind="stable")
            found.append(np.empty((len(contexts), len(labels))))
            for rows in np.split(order, range(self.batch, len(order), self.batch)):
                tails = [contexts[row][shared:] for row in rows]
                found[-1][rows] = self._score(prefix, shared, tails, labels)
        return Timing(clock() - start, np.vstack(found))

    def _score(self, prefix: Any, shared: int, tails: list[Tokens], labels: list[Tokens]) -> Any:
        width, cache = max(map(len, tails)), copy.deepcopy(prefix)
        cache.batch_repeat_interleave(len(tails))
        mask = self._tensor([[1] * shared + [0] * (width - len(t)) + [1] * len(t) for t in tails])
        ids = self._tensor([(0,) * (width - len(tail)) + tail for tail in tails])
        totals = self._step(ids, mask, cache, 1)[:, 0, [label[0] for label in labels]]
        for column, label in enumerate(labels):
            if rest := len(label) - 1:
                longer = torch.nn.functional.pad(mask, (0, rest), value=1)
                log_p = self._step(self._tensor([label[:-1]] * len(tails)), longer, cache, rest)
                totals[:, column] += log_p[:, range(rest), label[1:]].sum(1)
                cache.crop(-rest)
        return totals.tolist()

    def _step(self, ids: torch.Tensor, mask: torch.Tensor, cache: Any, kept: int) -> torch.Tensor:
        positions = (mask.cumsum(1) - 1)[:, -ids.shape[1] :]
        output = self.network(
            ids, attention_mask=mask, position_ids=positions, cache=cache, logits_to_keep=kept
        )
        return output.logits.float().log_softmax(-1)

    def _tensor(self, rows: Sequence[Sequence[int]]) -> torch.Tensor:
        return torch.tensor(rows, device=self.network.device)


def best_cached(network: Any, tokenizer: Any, request: Request, sizes: Sequence[int]) -> Peer:
    """The baseline at whichever of these batch sizes is fastest on ``request``."""
    peers = [CachedPrefix(network, tokenizer, size) for size in sizes]
    return min(peers, key=lambda peer: peer([request]).seconds)
