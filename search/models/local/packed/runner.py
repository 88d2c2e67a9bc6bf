"""Streams a prefix tree through the network, a token budget at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from promptsweep.search.models.local.hardware import upload
from promptsweep.search.models.local.head import log_probabilities, read_exactly
from promptsweep.search.models.local.layers import decoder_layers
from promptsweep.search.models.local.packed import attention
from promptsweep.search.models.local.packed.attention import Pass
from promptsweep.search.models.local.packed.decoding import decode
from promptsweep.search.models.local.packed.keys import Branch, Layers, Segment
from promptsweep.search.models.local.runner import Runner
from promptsweep.search.models.local.sampler import Sampler
from promptsweep.search.models.local.states import States
from promptsweep.search.models.local.tree import Question, Tokens, Tree, build_tree, chain, trunk_of
from promptsweep.search.values import Array, Flags, Indices

MANY = 128  # a token with more descendants fills a tile of the flash kernel, and counts as shared


class PackedRunner(Runner):
    def __init__(self, network: Any, budget: int, flash: bool = False) -> None:
        super().__init__(network, budget)
        self.flash = flash
        # Tokens under one mask. A small block wastes less arithmetic, a large one fewer launches.
        self.block = 64 if self.device.type == "cpu" else 1024
        self.windowed = False
        config, layers = network.config.get_text_config(), decoder_layers(network)
        self._layers = len(layers)
        self._last_mlp = getattr(layers[-1], "mlp", None)
        # Llama 4 scales its queries by their index in the row, but not below this index.
        scales = getattr(config, "attn_temperature_tuning", False)
        self.longest_row: float = config.floor_scale - 1 if scales else np.inf

    @property
    def pass_size(self) -> int:
        return int(min(self.budget, max(1, 0.8 * self.longest_row)))

    def score(self, questions: Sequence[Question], states: States | None = None) -> Array:
        trunk = trunk_of(questions)
        tree = build_tree(questions, len(trunk))
        values = torch.cat(list(self._walk(tree, dict(self.trunk_keys(trunk)), states)))
        return tree.totals(values.cpu().numpy())

    def decode(self, sampler: Sampler, groups: Sequence[Sequence[Question]]) -> None:
        decode(self, sampler, groups)

    def trunk_keys(self, trunk: Tokens) -> Layers:
        def compute() -> Layers:
            layers: Layers = {}
            list(self._walk(chain(trunk), layers, keep_last=True))
            return layers

        return self.remembered(trunk, compute) if trunk else {}

    def forward(self, tokens: Tensor, positions: Tensor, read: Tensor, state: Pass) -> Tensor:
        """Logits at the rows ``read``."""
        config = self.network.config.get_text_config()
        before, config._attn_implementation = config._attn_implementation, attention.NAME
        hooks = self._trim(read, len(tokens))
        reset = attention.current.set(state)
        try:
            logits: Tensor = self.network(
                input_ids=tokens[None],
                position_ids=positions[None],
                use_cache=False,
                logits_to_keep=read,
            ).logits[0]
        finally:
            attention.current.reset(reset)
            config._attn_implementation = before
            for hook in hooks:
                hook.remove()
        if state.layer != self._layers or len(logits) != len(read):
            raise NotImplementedError("not every layer is standard attention")
        self.windowed = state.windowed
        return logits

    def _trim(self, rows: Tensor, size: int) -> list[Any]:
        """Hooks that run the last feed-forward layer only on the rows that are read."""
        if self._last_mlp is None or any("expert" in n for n, _ in self._last_mlp.named_children()):
            return []
        return [
            self._last_mlp.register_forward_pre_hook(lambda _, args: (args[0][:, rows], *args[1:])),
            self._last_mlp.register_forward_hook(
                lambda _, args, out: out.new_zeros(1, size, out.shape[2]).index_copy_(1, rows, out)
            ),
        ]

    def _walk(
        self, tree: Tree, layers: Layers, states: States | None = None, keep_last: bool = False
    ) -> Iterator[Tensor]:
        """Yield the log-probabilities of the tree's reads, one forward call at a time.

        Between calls, ``layers`` holds the keys of the next node's ancestors.
        """
        size, step = len(tree.tokens), self.pass_size
        shared = np.ones(tree.positions.max() + 1, dtype=bool)  # along the current path
        # A pass may stretch by a quarter rather than leave a last, inefficient sliver.
        starts = range(0, max(1, size - step // 4), step)
        for start, stop in zip(starts, [*starts[1:], size]):
            segments = _segments(tree, start, stop, shared)
            kept = segments[-1].path[: tree.positions[stop] if stop < size else None]
            reads = tree.reads[slice(*np.searchsorted(tree.reads[:, 0], [start, stop]))]
            read, rows = np.unique(reads[:, 0] - start, return_inverse=True)
            arrays = [tree.tokens[start:stop], tree.positions[start:stop], read, kept, rows]
            arrays += [reads[:, 1], np.unique(reads[:, 1])]
            ids, positions, places, kept_slots, read_rows, wanted, distinct = upload(
                arrays, self.device
            )
            read_exactly(self.network, distinct)
            keys = Branch(layers, kept_slots if stop < size or keep_last else None)
            logits = self.forward(
                ids, positions, places, Pass(segments, keys, self.block, self.flash)
            )
            if states:
                own = tree.spans[slice(*np.searchsorted(tree.spans[:, 0], [start, stop]))]
                states.add(own - np.array([start, 0, 0]))
            yield log_probabilities(logits, read_rows, wanted)


def _segments(tree: Tree, start: int, stop: int, shared: Flags) -> list[Segment]:
    """Cut these nodes where the tree turns back. Their slots follow those of their ancestors."""
    positions = tree.positions[start:stop]
    firsts = [0, *(np.flatnonzero(np.diff(positions) != 1) + 1).tolist()]
    many = tree.ends[start:stop] - np.arange(start, stop) > MANY
    path: Indices = np.arange(positions[0])
    slots, segments = np.arange(stop - start) + positions[0], []
    for first, last in zip(firsts, [*firsts[1:], len(positions)]):
        depth = positions[first]
        path = np.concatenate([path[:depth], slots[first:last]])
        shared[depth : len(path)] = many[first:last]
        segments.append(Segment(last - first, path, int(np.count_nonzero(shared[:depth]))))
    return segments
