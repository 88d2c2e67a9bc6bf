"""The keys and values that a pass attends to, and which of them each token sees.

Keys are [slots, heads, size]. A token's path is the slots of its sequence, by position.
"""

from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from promptsweep.search.values import Indices

type Layers = dict[int, tuple[Tensor, Tensor]]
"""Each layer's keys and values."""


class Segment(NamedTuple):
    """Neighbouring tokens of a pass, each of which follows the one before."""

    size: int
    path: Indices  # ascending; the last `size` slots are the segment's own
    shared: int  # how many of the first slots lie on the paths of many other segments


class Keys(Protocol):
    def extend(self, layer: int, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        """Take the pass's own keys and values, and give all those that its paths refer to."""


class Branch:
    """For scoring: one sequence's keys, which the pass's keys follow. Nothing is overwritten."""

    def __init__(self, layers: Layers, kept: Tensor | None) -> None:
        self.layers = layers
        self._kept = kept  # the slots that the next pass needs

    def extend(self, layer: int, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        if earlier := self.layers.get(layer):
            keys, values = torch.cat([earlier[0], keys]), torch.cat([earlier[1], values])
        if self._kept is not None:
            self.layers[layer] = keys[self._kept], values[self._kept]
        return keys, values


class Reserved:
    """For generation: each sample has slots set aside, so that a step writes only its own keys."""

    def __init__(self, trunks: list[Layers], size: int) -> None:
        self._trunks, self._size = trunks, size  # the trunks take the first slots, in order
        self._layers: Layers = {}
        self.written = torch.empty(0)  # the slots of the pass in hand

    def extend(self, layer: int, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        if layer not in self._layers:
            self._layers[layer] = self._allocate(layer, 0, keys), self._allocate(layer, 1, values)
        all_keys, all_values = self._layers[layer]
        all_keys.index_copy_(0, self.written, keys)
        all_values.index_copy_(0, self.written, values)
        return all_keys, all_values

    def _allocate(self, layer: int, part: int, like: Tensor) -> Tensor:
        whole = like.new_empty((self._size, *like.shape[1:]))
        start = 0
        for trunk in filter(None, self._trunks):
            held = trunk[layer][part]
            whole[start : start + len(held)] = held
            start += len(held)
        return whole
