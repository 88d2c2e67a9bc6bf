"""Shares a prefix by copying the model's own cache for each sequence that continues it.

A recurrent state cannot be masked or rewound, so this is the way for hybrid and recurrent models.
"""

import copy
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from promptsweep.search.models.local.branches import Branch, batches, branches_of
from promptsweep.search.models.local.hardware import upload
from promptsweep.search.models.local.head import log_probabilities, logits_at, read_exactly
from promptsweep.search.models.local.runner import Runner
from promptsweep.search.models.local.sampler import Sampler
from promptsweep.search.models.local.states import States
from promptsweep.search.models.local.tree import Question, Tokens, Tree, build_tree, trunk_of
from promptsweep.search.values import Array, Indices

# The copies in a batch may take this much for each token of the budget: 512 MiB on a CPU.
CACHE_BYTES_PER_TOKEN = 512 << 10


class ForkedRunner(Runner):
    stride = sys.maxsize  # tokens that one call may add to a cache

    def score(self, questions: Sequence[Question], states: States | None = None) -> Array:
        trunk = trunk_of(questions)
        tree = build_tree(questions, len(trunk))
        roots = [(0, branch) for branch in branches_of(tree)]
        numbers, values = zip(*self._grow(tree, self._trunk_cache(trunk), 1, roots, states))
        return tree.totals(torch.cat(values).cpu().numpy()[np.argsort(np.concatenate(numbers))])

    def decode(self, sampler: Sampler, groups: Sequence[Sequence[Question]]) -> None:
        first = 0
        for group in groups:
            trunk = trunk_of(group)
            cache, samples = self._trunk_cache(trunk), range(first, first + len(group))
            width = min(len(question.context) for question in group) - len(trunk)
            size = min(self._most_rows(cache, 1), max(1, self.budget // width))
            for start in range(0, len(samples), size):
                self._decode_rows(sampler, list(samples[start : start + size]), cache, len(trunk))
            first += len(group)

    def _decode_rows(self, sampler: Sampler, samples: list[int], cache: Any, depth: int) -> None:
        """The rows keep in step: one with a longer context reads on while the others write."""
        cache = self._fork(cache, [0] * len(samples))
        end = min(depth + self.stride, *(len(sampler.contexts[sample]) for sample in samples))
        while samples:
            ids = [(*sampler.contexts[s], *sampler.tokens[s])[depth:end] for s in samples]
            writing = [i for i, s in enumerate(samples) if len(sampler.contexts[s]) <= end]
            read = (np.array(writing, dtype=np.int64) + 1) * (end - depth) - 1
            logits, cache = self._forward(np.array(ids), cache, read)
            if writing:
                sampler.choose([samples[i] for i in writing], logits)
            going = [i for i, sample in enumerate(samples) if not sampler.done[sample]]
            if 0 < len(going) < len(samples):
                cache.reorder_cache(*upload([np.array(going)], self.device))
            samples, depth, end = [samples[i] for i in going], end, end + 1

    def _grow(
        self,
        tree: Tree,
        cache: Any,
        held: int,  # rows in the cache
        branches: list[tuple[int, Branch]],  # each with the row that it continues
        states: States | None,
    ) -> Iterator[tuple[Indices, Tensor]]:
        """Yield the numbers of some of the tree's reads, and their log-probabilities."""
        for batch in batches(branches, self.budget, self._most_rows(cache, held)):
            # Padding follows a row's tokens, where it cannot change them. It has no node.
            nodes = np.full((len(batch), len(batch[0][1].nodes)), -1)
            for row, (_, branch) in zip(nodes, batch):
                row[: len(branch.nodes)] = branch.nodes
            ids = tree.tokens[nodes]
            for row, (_, branch) in zip(nodes, batch):
                row[: branch.repeated] = -1
            grown = self._fork(cache, [row for row, _ in batch])
            for first in range(0, ids.shape[1], self.stride):
                part = np.s_[:, first : first + self.stride]
                numbers, values, grown = self._read(tree, ids[part], nodes[part], grown, states)
                yield numbers, values
            if twigs := [(row, twig) for row, (_, b) in enumerate(batch) for twig in b.children]:
                yield from self._grow(tree, grown, len(batch), twigs, states)
            del grown  # before the next batch's copies are made

    def _read(
        self, tree: Tree, ids: Indices, nodes: Indices, cache: Any, states: States | None
    ) -> tuple[Indices, Tensor, Any]:
        numbers, places = _find(tree.reads[:, 0], nodes)
        read, rows = np.unique(places, return_inverse=True)
        wanted = tree.reads[numbers, 1]
        read_rows, tokens, distinct = upload([rows, wanted, np.unique(wanted)], self.device)
        read_exactly(self.network, distinct)
        logits, cache = self._forward(ids, cache, read)
        if states:
            own, places = _find(tree.spans[:, 0], nodes)
            states.add(np.column_stack([places, tree.spans[own, 1:]]))
        return numbers, log_probabilities(logits, read_rows, tokens), cache

    def _trunk_cache(self, trunk: Tokens) -> Any:
        def compute() -> Any:
            return self._forward(np.array([trunk]), None, np.array([0]))[1]

        return self.remembered(trunk, compute) if trunk else None

    def _forward(self, ids: Indices, cache: Any, read: Indices) -> tuple[Tensor, Any]:
        """Logits at the places ``read`` of the flattened batch, and the cache after it."""
        tokens, places = upload([ids, read], self.device)
        logits, output = logits_at(self.network, tokens, places, cache=cache, use_cache=True)
        if output.cache is None:
            raise NotImplementedError("the model returns no cache")
        return logits, output.cache

    def _fork(self, cache: Any, rows: list[int]) -> Any:
        if cache is not None:
            cache = copy.deepcopy(cache)
            cache.reorder_cache(*upload([np.array(rows)], self.device))
        return cache

    def _most_rows(self, cache: Any, held: int) -> int:
        return max(1, CACHE_BYTES_PER_TOKEN * self.budget * held // max(1, self.bytes_of(cache)))


class SteppedRunner(ForkedRunner):
    """For the first Mamba's layers, which continue from a cache only one token at a time."""

    stride = 1


def _find(listed: Indices, nodes: Indices) -> tuple[Indices, Indices]:
    """The entries of the sorted ``listed`` that are among ``nodes``, and their flat places."""
    low, high = (np.searchsorted(listed, nodes.ravel(), side) for side in ("left", "right"))
    places = np.repeat(np.arange(nodes.size), high - low)
    return np.arange(len(places)) + (high - np.cumsum(high - low))[places], places
