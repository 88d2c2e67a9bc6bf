"""A float32 copy of a network's architecture, which takes almost no memory or time to run.

Whether a prefix can be shared depends on the architecture, not on the weights, and the rounding of
a 16-bit or quantized network would hide a small leak from one sequence into another.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize
from transformers.pytorch_utils import Conv1D

from promptsweep.search.models.local.kernels import sharing_weights

WORDS = 2000  # the tokens that it knows; the whole vocabulary would be its largest weight by far
_RANK = 16


def stand_in(network: Any, light: bool) -> Any:
    """``light`` replaces the large weights. Others are widened as they are used, one at a time."""
    device, random = network.device, torch.Generator().manual_seed(0)
    network = sharing_weights(network)
    head, table = network.get_output_embeddings(), network.get_input_embeddings()
    words = min(WORDS, network.config.get_text_config().vocab_size)
    for parent in list(network.modules()):
        for name, child in list(parent.named_children()):
            if child is head:
                setattr(parent, name, _Projection(_inputs_of(head), words, random).to(device))
            elif not light:
                continue
            elif isinstance(child, Conv1D):
                setattr(parent, name, _Projection(child.nx, child.nf, random).to(device))
            elif name == "experts" and not isinstance(child, nn.ModuleList):
                setattr(parent, name, _Unchanged())
            elif hasattr(child, "in_features") and name not in ("router", "gate"):
                shape = child.in_features, child.out_features
                setattr(parent, name, _Projection(*shape, random).to(device))
    for module in list(network.modules()):
        for name, buffer in list(module.named_buffers(recurse=False)):
            if buffer.is_floating_point():
                setattr(module, name, buffer.float())
        for name, weight in list(module.named_parameters(recurse=False)):
            if weight.is_floating_point() and weight.dtype != torch.float32:
                short = module is table and (getattr(table, "padding_idx", 0) or 0) < WORDS
                widen = _Widen(WORDS if short else None)
                parametrize.register_parametrization(module, name, widen, unsafe=True)
    return network


class _Projection(nn.Module):
    """A random linear layer of low rank, which keeps its input's scale."""

    def __init__(self, inputs: int, outputs: int, random: torch.Generator) -> None:
        super().__init__()
        self.down = nn.Buffer(torch.randn(inputs, _RANK, generator=random) / inputs**0.5)
        self.up = nn.Buffer(torch.randn(_RANK, outputs, generator=random) / _RANK**0.5)
        self.bias = nn.Buffer(torch.zeros(outputs))

    @property
    def weight(self) -> Tensor:
        """Some models read it, as Mamba does."""
        return (self.down @ self.up).T

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs @ self.down @ self.up


class _Unchanged(nn.Module):
    """In place of the experts, which take each token by itself."""

    def forward(self, hidden_states: Tensor, *_: object, **__: object) -> Tensor:
        return hidden_states


class _Widen(nn.Module):
    def __init__(self, rows: int | None) -> None:
        super().__init__()
        self.rows = rows

    def forward(self, weight: Tensor) -> Tensor:
        return weight.float() if self.rows is None else weight[: self.rows].float()


def _inputs_of(head: Any) -> int:
    return int(getattr(head, "in_features", None) or head.weight.shape[1])
