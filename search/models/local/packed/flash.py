"""Attention for a GPU in 16 bits: two calls of the flash kernel in each layer, and no mask.

One call attends to the keys that many segments share, and one to each segment's own path after
those. They are weighted by their softmax totals, as in Hydragen (Juravsky et al. 2024).
"""

from itertools import groupby

import numpy as np
import torch
from torch import Tensor

from promptsweep.search.models.local.hardware import upload
from promptsweep.search.models.local.packed.keys import Segment
from promptsweep.search.values import Indices


class FlashAttention:
    def __init__(self, segments: list[Segment], device: torch.device) -> None:
        own = [segment.path[segment.shared :] for segment in segments]
        self._own = _Call([segment.size for segment in segments], own, device, causal=True)
        self._shared = None
        if any(segment.shared for segment in segments):
            # A slot has one path to it, so the last shared slot stands for all of them.
            runs = groupby(segments, lambda s: s.path[s.shared - 1] if s.shared else None)
            groups = [list(run) for _, run in runs]
            sizes = [sum(segment.size for segment in group) for group in groups]
            paths = [group[0].path[: group[0].shared] for group in groups]
            self._shared = _Call(sizes, paths, device, causal=False)

    def __call__(
        self,
        query: Tensor,  # [tokens, heads, size]
        keys: Tensor,
        values: Tensor,
        scale: float,
        softcap: float | None,  # always None: the kernel has no soft cap
        sinks: Tensor | None,
    ) -> Tensor:
        query, keys, values = (tensor.contiguous() for tensor in (query, keys, values))
        output, total = self._own(query, keys, values, scale)
        if self._shared:
            shared, shared_total = self._shared(query, keys, values, scale)
            # The kernel gives a total of +inf to tokens that have no shared keys.
            shared_total = shared_total.masked_fill(shared_total.isinf(), -np.inf)
            output = output.lerp(shared, (shared_total - total).sigmoid().to(output.dtype))
            total = total.logaddexp(shared_total)
        if sinks is not None:
            output = output * (total - sinks[:, None]).sigmoid().to(output.dtype)
        return output


class _Call:
    """Runs of ``sizes`` tokens, each of which attends to the slots of one of ``paths``."""

    def __init__(
        self, sizes: list[int], paths: list[Indices], device: torch.device, causal: bool
    ) -> None:
        lengths, slots = np.array([len(path) for path in paths]), np.concatenate(paths)
        bounds = np.cumsum([0, *lengths])
        # In generation each path is a stretch of slots of its own, which is read where it lies.
        self._in_place = bool(lengths.all() and (np.diff(slots) > 0).all()) and bool(
            (slots[bounds[1:] - 1] - slots[bounds[:-1]] == lengths - 1).all()
        )
        if self._in_place:
            bounds, slots = np.append(slots[bounds[:-1]], slots[-1] + 1), slots[:0]
        arrays = [np.cumsum([0, *sizes]), bounds, lengths, slots]
        self._rows, self._starts, self._lengths, self._slots = upload(
            [array.astype(np.int32) for array in arrays], device
        )
        # Only an upper bound. At 1 the kernel regroups the heads, and with them its totals.
        self._most_rows, self._most_keys = max(2, *sizes), int(lengths.max())
        self._causal = causal

    def __call__(
        self, query: Tensor, keys: Tensor, values: Tensor, scale: float
    ) -> tuple[Tensor, Tensor]:
        """The output, and the log of each softmax's total as [tokens, heads, 1]."""
        if not self._in_place:
            keys, values = keys.index_select(0, self._slots), values.index_select(0, self._slots)
        # The kernel of `varlen_attn`, which torch 2.9 lacks.
        output, total, *_ = torch.ops.aten._flash_attention_forward(
            query,
            keys,
            values,
            self._rows,
            self._starts,
            self._most_rows,
            self._most_keys,
            0.0,  # dropout
            self._causal,
            return_debug_mask=False,
            scale=scale,
            seqused_k=self._lengths,
        )
        return output, total.T[..., None]
