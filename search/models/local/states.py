"""Hidden states for the read-out, taken from the pass that scores the labels.

A query gives two vectors, side by side: its last position's, and the mean over its own tokens.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from promptsweep.search.models.local.hardware import upload
from promptsweep.search.models.local.layers import decoder_layers
from promptsweep.search.models.local.tree import Question
from promptsweep.search.values import Indices, Vectors

DEPTH = 0.75  # the last layers are given over to the next token, and tell less about the class


class States:
    def __init__(self, network: Any, questions: Sequence[Question]) -> None:
        layers = decoder_layers(network)
        # Never the last layer's output, which the fast path computes for only some positions.
        self._layer = layers[min(round(DEPTH * len(layers)), len(layers) - 1)]
        # Gemma 3n passes several streams from layer to layer, stacked in front of the batch.
        self._stacked = hasattr(network.config.get_text_config(), "altup_num_inputs")
        self._lengths = np.array([q.span.stop - q.span.start for q in questions], dtype=np.float32)
        self._latest = torch.empty(0)
        self._sums: Tensor | None = None  # [last or all, questions, size]

    @contextmanager
    def recording(self) -> Iterator[None]:
        def keep(_: object, args: tuple[Tensor, ...], kwargs: dict[str, Tensor]) -> None:
            hidden = args[0] if args else kwargs["hidden_states"]
            self._latest = (hidden[0] if self._stacked else hidden).flatten(0, 1).flatten(1)

        hook = self._layer.register_forward_pre_hook(keep, with_kwargs=True)
        try:
            yield
        finally:
            hook.remove()

    def add(self, tokens: Indices) -> None:
        """[n, 3]: a token's place in the latest pass, its question, and 1 if it is the last."""
        latest, last = self._latest, tokens[tokens[:, 2] == 1]
        if self._sums is None:
            shape = 2, len(self._lengths), latest.shape[1]
            self._sums = latest.new_zeros(shape, dtype=torch.float32)
        sent = upload([last[:, :2].T, tokens[:, :2].T], latest.device)
        for sums, (places, questions) in zip(self._sums, sent):
            sums.index_put_((questions,), latest[places].float(), accumulate=True)

    @property
    def vectors(self) -> Vectors:
        assert self._sums is not None
        last, total = self._sums.cpu().numpy()
        return np.hstack([last, total / self._lengths[:, None]])
