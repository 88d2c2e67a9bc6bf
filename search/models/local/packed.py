"""The fast path: a prefix tree streamed through the network within a token budget."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from promptsweep.search.models.local import attention
from promptsweep.search.models.local.attention import Block, Lane, Pass
from promptsweep.search.models.local.head import log_probabilities, read_exactly
from promptsweep.search.models.local.states import States
from promptsweep.search.models.local.tree import (
    Indices,
    Question,
    Tokens,
    Tree,
    build_tree,
    chain,
    trunk_of,
)
from promptsweep.search.values import Array

TRUNK_BYTES = 256 << 20  # openings kept between calls, which later rounds of a race come back to


class PackedRunner:
    def __init__(self, network: Any, budget: int) -> None:
        self.network = network
        self.budget = budget  # tokens in one forward call
        self.device: torch.device = network.device
        self.block = 128 if self.device.type == "cpu" else 1024
        self.layers: int = network.config.get_text_config().num_hidden_layers
        self.windowed = False
        self.trunks: dict[Tokens, Lane] = {}
        mlps = [m for name, m in network.named_modules() if name.endswith(".mlp")]
        self._last_mlp = mlps[-1] if len(mlps) == self.layers else None

    def score(self, questions: Sequence[Question], states: States | None = None) -> Array:
        """The log-probability of every label of every question, in one flat array."""
        trunk = trunk_of(questions)
        tree = build_tree(questions, len(trunk))
        values = torch.cat(list(self._walk(tree, self.lane(trunk), states)))
        return np.bincount(tree.reads[:, 2], values.cpu().numpy()).astype(np.float64)

    def lane(self, trunk: Tokens) -> Lane:
        """The trunk's keys and values. It is run alone, so a cached one gives identical scores."""
        lane = self.trunks.pop(trunk, {})
        if trunk and not lane:
            list(self._walk(chain(trunk), lane))
        self.trunks[trunk] = lane
        per_token = sum(k.nbytes + v.nbytes for k, v in lane.values()) // max(1, len(trunk))
        while len(self.trunks) > 1 and per_token * sum(map(len, self.trunks)) > TRUNK_BYTES:
            del self.trunks[next(iter(self.trunks))]
        return dict(lane)

    def forward(
        self, tokens: Indices, positions: Indices, blocks: list[Block], read: Indices
    ) -> Tensor:
        """Logits at the rows ``read``."""
        state = Pass(blocks, read, last_layer=self.layers - 1)
        rows = self.tensor(read)
        config = self.network.config
        before, config._attn_implementation = config._attn_implementation, attention.NAME
        hooks = self._trim(rows, len(tokens))
        reset = attention.current.set(state)
        try:
            logits: Tensor = self.network(
                input_ids=self.tensor(tokens)[None],
                position_ids=self.tensor(positions)[None],
                use_cache=False,
                logits_to_keep=rows,
            ).logits[0]
        finally:
            attention.current.reset(reset)
            config._attn_implementation = before
            for hook in hooks:
                hook.remove()
        if state.layer != self.layers or len(logits) != len(read):
            raise NotImplementedError("not every layer is standard attention")
        self.windowed = state.windowed
        return logits

    def tensor(self, indices: Indices) -> Tensor:
        return torch.as_tensor(indices, device=self.device)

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

    def _walk(self, tree: Tree, lane: Lane, states: States | None = None) -> Iterator[Tensor]:
        """Yield the log-probabilities of the tree's reads, one forward call at a time."""
        size, trunk = len(tree.tokens), int(tree.positions[0])
        held = np.empty(0, dtype=np.int64)  # the nodes in the lane after the trunk
        read_exactly(self.network.get_output_embeddings(), self.tensor(tree.reads[:, 1]))
        # The budget may stretch by a quarter rather than leave a last, inefficient sliver.
        starts = range(0, max(1, size - self.budget // 4), self.budget)
        for start, stop in zip(starts, [*starts[1:], size]):
            blocks = []
            for first in range(start, stop, self.block):
                own = np.arange(first, min(first + self.block, stop))
                alive = np.flatnonzero(tree.ends[held] > first)
                leading = int((alive == np.arange(len(alive))).sum())
                held = np.concatenate([held[alive], own])
                masked = held[int((tree.ends[held[: len(alive)]] > own[-1]).sum()) :]
                blocks.append(
                    Block(
                        lane,
                        rows=slice(first - start, first - start + len(own)),
                        keep=trunk + leading,
                        carry=self.tensor(trunk + alive[leading:])
                        if leading < len(alive)
                        else None,
                        positions=np.concatenate([np.arange(trunk), tree.positions[held]]),
                        visible=(masked <= own[:, None]) & (own[:, None] < tree.ends[masked]),
                    )
                )
            reads = tree.reads[slice(*np.searchsorted(tree.reads[:, 0], [start, stop]))]
            read, rows = np.unique(reads[:, 0] - start, return_inverse=True)
            logits = self.forward(tree.tokens[start:stop], tree.positions[start:stop], blocks, read)
            if states:
                states.add(tree.spans, start)
            yield log_probabilities(logits, self.tensor(rows), self.tensor(reads[:, 1]))
