"""Attention for any device and precision: the row is cut into blocks, each with its own mask.

A block attends only to the keys on its tokens' paths, so the cost is linear in the row's length.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from promptsweep.search.models.local.hardware import upload
from promptsweep.search.models.local.packed.keys import Segment
from promptsweep.search.values import Flags, Indices


class _Block(NamedTuple):
    rows: slice
    kept: int  # its first keys are those of the block before, and are not copied again
    slots: Tensor  # of its other keys
    mask: Tensor  # additive, [rows, keys]
    first_hidden: int  # the keys before this one are visible to every row


class MaskedAttention:
    def __init__(
        self, segments: list[Segment], size: int, window: int | None, like: Tensor
    ) -> None:
        layouts = [_layout(pieces, window) for pieces in _cut(segments, size)]
        slots = upload([slots for slots, _ in layouts], like.device)
        hidden = upload([~visible for _, visible in layouts], like.device)
        self._blocks: list[_Block] = []
        self._widest = max(map(len, slots))
        before: Indices = np.empty(0, dtype=np.int64)
        for number, (own, visible) in enumerate(layouts):
            both = min(len(own), len(before))
            kept = int(np.logical_and.accumulate(own[:both] == before[:both]).sum())
            mask = like.new_zeros(visible.shape).masked_fill_(hidden[number], -np.inf)
            rows = slice(number * size, number * size + len(visible))
            first_hidden = int(np.logical_and.accumulate(visible.all(0)).sum())
            self._blocks.append(_Block(rows, kept, slots[number][kept:], mask, first_hidden))
            before = own

    def __call__(
        self,
        query: Tensor,  # [tokens, heads, size]
        keys: Tensor,
        values: Tensor,
        scale: float,
        softcap: float | None,
        sinks: Tensor | None,
    ) -> Tensor:
        # On a CPU, two 16-bit matrix products take half the time of the fused kernel.
        fused = softcap is None and sinks is None and (not query.is_cpu or query.itemsize == 4)
        output = query.new_empty((*query.shape[:2], values.shape[-1]))
        # [key heads, heads in each group, tokens, size]
        grouped, mixed = (
            t.unflatten(1, (keys.shape[1], -1)).movedim(0, 2) for t in (query, output)
        )
        buffers = [t.new_empty((self._widest, *t.shape[1:])) for t in (keys, values)]
        for block in self._blocks:
            width = block.mask.shape[1]
            for whole, buffer in zip((keys, values), buffers):
                torch.index_select(whole, 0, block.slots, out=buffer[block.kept : width])
            seen_keys, seen_values = (buffer[:width].transpose(0, 1) for buffer in buffers)
            own = grouped[:, :, block.rows]
            if fused:
                spread = (-1, own.shape[1], -1, -1)
                mixed[:, :, block.rows] = torch.nn.functional.scaled_dot_product_attention(
                    own,
                    seen_keys[:, None].expand(spread),
                    seen_values[:, None].expand(spread),
                    attn_mask=block.mask,
                    scale=scale,
                )
            else:
                found = _unfused(own * scale, seen_keys, seen_values, block, softcap, sinks)
                mixed[:, :, block.rows] = found
        return output


def _cut(segments: list[Segment], size: int) -> Iterator[list[tuple[int, Indices]]]:
    """Blocks of ``size`` tokens, as the token count and the path of each piece of a segment."""
    pieces, room = [], size
    for left, path, _ in segments:
        while left:
            taken = min(left, room)
            left, room = left - taken, room - taken
            pieces.append((taken, path[: len(path) - left]))
            if not room:
                yield pieces
                pieces, room = [], size
    if pieces:
        yield pieces


def _layout(pieces: list[tuple[int, Indices]], window: int | None) -> tuple[Indices, Flags]:
    """The slots that a block attends to, and which of them each token sees: [tokens, slots]."""
    if window:
        pieces = [(count, path[-(window + count - 1) :]) for count, path in pieces]
    slots = np.unique(np.concatenate([path for _, path in pieces]))
    visible = np.zeros((sum(count for count, _ in pieces), len(slots)), dtype=bool)
    row = 0
    for count, path in pieces:
        seen = np.tri(count, len(path), len(path) - count, dtype=bool)
        if window:
            seen &= ~np.tri(count, len(path), len(path) - count - window, dtype=bool)
        visible[row : row + count, np.searchsorted(slots, path)] = seen
        row += count
    return slots, visible


def _unfused(
    query: Tensor,
    keys: Tensor,
    values: Tensor,
    block: _Block,
    softcap: float | None,
    sinks: Tensor | None,
) -> Tensor:
    groups = query.shape[1:3]
    scores = torch.bmm(query.flatten(1, 2).contiguous(), keys.contiguous().mT).unflatten(1, groups)
    if softcap is not None:
        scores = scores.div_(softcap).tanh_().mul_(softcap)
    scores[..., block.first_hidden :] += block.mask[:, block.first_hidden :]
    if sinks is None:
        weights = scores.softmax(-1)
    else:
        sinks = sinks.view(len(keys), -1, 1, 1).expand(*scores.shape[:-1], 1).to(scores.dtype)
        weights = torch.cat([scores, sinks], dim=-1).softmax(-1)[..., :-1]
    mixed: Tensor = torch.bmm(weights.flatten(1, 2), values.contiguous()).unflatten(1, groups)
    return mixed
