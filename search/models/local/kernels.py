"""Faster equivalents of common layers, swapped into a copy of a network.

Layers are recognised by type and name, never by architecture. The start-up check compares the
result with the untouched network.
"""

import copy
import itertools
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from promptsweep.search.models.local.hardware import has_precision

Network = TypeVar("Network", bound=nn.Module)

# An activation's class -> oneDNN's name and algorithm for it.
_ACTIVATIONS = {
    "NewGELUActivation": ("gelu", "tanh"),
    "GELUTanh": ("gelu", "tanh"),
    "GELUActivation": ("gelu", "none"),
    "SiLUActivation": ("swish", ""),
    "SiLU": ("swish", ""),
}
# A linear layer, and the activation beside it that only ever takes its output.
_FEEDS = (("c_fc", "act"), ("gate_proj", "act_fn"), ("dense_h_to_4h", "act"))


class PackedLinear(nn.Module):
    """A linear layer whose weight is laid out once for oneDNN, with an optional activation."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous(), 512)
        self.weight = weight.new_empty(0)  # some models read its dtype or device
        self.bias = None if bias is None else bias.detach()
        self.width = len(weight)
        self.activation = ("none", "")

    def forward(self, inputs: Tensor) -> Tensor:
        if not inputs.numel():
            return inputs.new_empty((*inputs.shape[:-1], self.width))
        name, algorithm = self.activation
        outputs: Tensor = torch.ops.mkldnn._linear_pointwise(
            inputs, self.packed, self.bias, name, [], algorithm
        )
        return outputs


class LeanRMSNorm(nn.Module):
    """RMS normalisation in three passes over the data where the stock layer makes six."""

    def __init__(self, weight: Tensor, epsilon: float) -> None:
        super().__init__()
        self.weight, self.epsilon = weight.detach(), epsilon

    def forward(self, inputs: Tensor) -> Tensor:
        if inputs.is_cuda:
            return nn.functional.rms_norm(inputs, self.weight.shape, self.weight, self.epsilon)
        precise = inputs.float()
        norm = torch.linalg.vector_norm(precise, dim=-1, keepdim=True)
        scale = norm.square_().div_(inputs.shape[-1]).add_(self.epsilon).rsqrt_()
        outputs: Tensor = (precise * scale).to(inputs.dtype).mul_(self.weight)
        return outputs


def sharing_weights(network: Network) -> Network:
    """A copy whose layers can be replaced without touching the original or doubling memory."""
    tensors = itertools.chain(network.parameters(), network.buffers())
    shared: dict[int, Any] = {id(tensor): tensor for tensor in tensors}
    for module in network.modules():
        shared.update({id(v): v for v in vars(module).values() if isinstance(v, Tensor)})
    return copy.deepcopy(network, shared)


def tuned(network: Network) -> Network:
    network = sharing_weights(network)
    for parent in list(network.modules()):
        for name, child in list(parent.named_children()):
            setattr(parent, name, _faster(child))
        for linear_name, activation_name in _FEEDS:
            linear = getattr(parent, linear_name, None)
            activation = _ACTIVATIONS.get(type(getattr(parent, activation_name, None)).__name__)
            if activation and isinstance(linear, PackedLinear):
                linear.activation = activation
                setattr(parent, activation_name, nn.Identity())
            elif activation == ("gelu", "tanh"):
                setattr(parent, activation_name, nn.GELU(approximate="tanh"))
    return network


def _faster(layer: Any) -> nn.Module:
    if type(layer) in (nn.Linear, Conv1D) and _can_pack(layer.weight):
        return PackedLinear(layer.weight.T if type(layer) is Conv1D else layer.weight, layer.bias)
    if type(layer).__name__ in ("LlamaRMSNorm", "MistralRMSNorm", "Qwen2RMSNorm", "Qwen3RMSNorm"):
        return LeanRMSNorm(layer.weight, layer.variance_epsilon)
    unchanged: nn.Module = layer
    return unchanged


def _can_pack(weight: Tensor) -> bool:
    if weight.device.type != "cpu" or not torch.backends.mkldnn.is_available():
        return False
    fast_bfloat16 = weight.dtype == torch.bfloat16 and has_precision("bfloat16", weight.device)
    return weight.dtype == torch.float32 or fast_bfloat16
