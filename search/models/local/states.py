"""Hidden states for the read-out, taken from the pass that scores the labels.

A query gives two vectors, side by side: its last position's, and the mean over its own tokens.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from promptsweep.search.values import Vectors

DEPTH = 0.75  # the last layers are given over to the next token, and tell less about the class


class States:
    def __init__(self, network: Any) -> None:
        count = network.config.get_text_config().num_hidden_layers
        stacks = (m for m in network.modules() if isinstance(m, torch.nn.ModuleList))
        layers = [stack for stack in stacks if len(stack) == count][-1]
        # Never the last layer, which the fast path runs on only some of the positions.
        self._layer = layers[min(round(DEPTH * count), count - 1)]
        self._latest = torch.empty(0)
        self._found: Tensor | None = None

    @contextmanager
    def recording(self) -> Iterator[None]:
        def keep(_: object, args: tuple[Tensor, ...], kwargs: dict[str, Tensor]) -> None:
            self._latest = (args[0] if args else kwargs["hidden_states"]).flatten(0, 1).float()

        hook = self._layer.register_forward_pre_hook(keep, with_kwargs=True)
        try:
            yield
        finally:
            hook.remove()

    def add(self, spans: Sequence[Sequence[int]], offset: int = 0) -> None:
        """Take each query's share of the latest pass, whose first token is number ``offset``."""
        latest = self._latest
        if self._found is None:
            self._found = latest.new_zeros(len(spans), 2, latest.shape[1])
        for found, span in zip(self._found, spans):
            if span and span[-1] >= offset and span[0] < offset + len(latest):
                here = [node - offset for node in span if 0 <= node - offset < len(latest)]
                found[1] += latest[here].sum(0) / len(span)
                if span[-1] < offset + len(latest):
                    found[0] = latest[span[-1] - offset]

    @property
    def vectors(self) -> Vectors:
        assert self._found is not None
        return np.asarray(self._found.flatten(1).cpu())
