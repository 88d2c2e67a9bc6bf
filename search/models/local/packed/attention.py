"""Attention over a packed row of tokens that belong to many sequences.

It is registered with transformers' attention interface, so every architecture that uses the
interface runs its own forward code.
"""

from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface

from promptsweep.search.models.local.packed.flash import FlashAttention
from promptsweep.search.models.local.packed.keys import Keys, Segment
from promptsweep.search.models.local.packed.masked import MaskedAttention

NAME = "promptsweep"


class Pass:
    """One forward call. What the kernels need is worked out once, and serves every layer."""

    def __init__(self, segments: list[Segment], keys: Keys, block: int, flash: bool) -> None:
        self.segments, self.keys, self.block, self.flash = segments, keys, block, flash
        self.longest = max(len(segment.path) for segment in segments)
        self.layer = 0
        self.windowed = False  # whether any layer named its sliding window
        self._flash: FlashAttention | None = None
        self._masked: dict[int | None, MaskedAttention] = {}

    def kernel(
        self, window: int | None, softcap: float | None, like: Tensor
    ) -> FlashAttention | MaskedAttention:
        self.windowed |= window is not None
        window = window if window and window < self.longest else None
        if self.flash and window is None and softcap is None:
            self._flash = self._flash or FlashAttention(self.segments, like.device)
            return self._flash
        if window not in self._masked:
            self._masked[window] = MaskedAttention(self.segments, self.block, window, like)
        return self._masked[window]


current: ContextVar[Pass | None] = ContextVar("promptsweep_pass", default=None)


def attend(
    module: torch.nn.Module,
    query: Tensor,  # [1, heads, tokens, size]
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    scaling: float | None = None,
    sliding_window: int | None = None,
    softcap: float | None = None,
    s_aux: Tensor | None = None,  # attention sinks: one more logit for each head
    **kwargs: Any,
) -> tuple[Tensor, None]:
    state = current.get()
    if state is None or attention_mask is not None or kwargs.get("position_bias") is not None:
        raise NotImplementedError("the model adds its own attention bias")
    query, key, value = (tensor[0].transpose(0, 1) for tensor in (query, key, value))
    keys, values = state.keys.extend(state.layer, key, value)
    state.layer += 1
    scale = query.shape[-1] ** -0.5 if scaling is None else scaling
    kernel = state.kernel(sliding_window, softcap, query)
    return kernel(query, keys, values, scale, softcap, s_aux)[None], None


AttentionInterface.register(NAME, attend)
