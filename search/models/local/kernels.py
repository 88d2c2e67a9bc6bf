"""Faster equivalents of common layers, swapped into a copy of a network.

Layers are recognised by type and name, never by architecture. The start-up check compares the
result with the untouched network.
"""

import copy
import itertools
import math
from typing import Any, get_args

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from promptsweep.search.models.local.hardware import has_precision
from promptsweep.search.models.settings import Dtype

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


class TwoWayLinear(nn.Module):
    """A linear layer for AVX2, which takes the faster of two libraries for each product.

    MKL is a tenth faster on many rows. oneDNN is up to twice as fast where the rows are few beside
    the layer's width: in generation, on a single input, and in the output layer.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.weight = weight.detach()
        self.bias = None if bias is None else bias.detach()
        # About where the two are level. oneDNN is slow on a transposed weight, such as GPT-2's.
        self.few_rows = len(weight) // 32 if weight.is_contiguous() else 0

    def forward(self, inputs: Tensor) -> Tensor:
        if not 0 < inputs.shape[:-1].numel() <= self.few_rows:
            return nn.functional.linear(inputs, self.weight, self.bias)
        outputs: Tensor = torch.ops.mkldnn._linear_pointwise(
            inputs, self.weight, self.bias, "none", [], ""
        )
        return outputs


class WidenedLinear(nn.Module):
    """A 16-bit linear layer multiplied in float32, for processors that only emulate 16 bits."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.weight = weight.detach()
        self.bias = None if bias is None else bias.detach().float()

    def forward(self, inputs: Tensor) -> Tensor:
        return nn.functional.linear(inputs.float(), self.weight.float(), self.bias).to(inputs.dtype)


class SigmoidGELU(nn.Module):
    """GELU's tanh form, written with a sigmoid, which a CPU computes three times as fast."""

    def forward(self, inputs: Tensor) -> Tensor:
        if not inputs.is_cpu or inputs.dtype != torch.float32:
            return nn.functional.gelu(inputs, approximate="tanh")
        slope = 2 * math.sqrt(2 / math.pi)  # 0.044715 is the tanh form's own constant
        inner = (inputs * inputs).mul_(0.044715 * slope).add_(slope)
        return inner.mul_(inputs).sigmoid_().mul_(inputs)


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


def sharing_weights[Network: nn.Module](network: Network) -> Network:
    """A copy whose layers can be replaced without touching the original or doubling memory."""
    tensors = itertools.chain(network.parameters(), network.buffers())
    shared: dict[int, Any] = {id(tensor): tensor for tensor in tensors}
    for module in network.modules():
        shared.update({id(v): v for v in vars(module).values() if isinstance(v, Tensor)})
    return copy.deepcopy(network, shared)


def tuned[Network: nn.Module](network: Network) -> Network:
    network = sharing_weights(network)
    parent: Any
    for parent in list(network.modules()):
        for name, child in list(parent.named_children()):
            setattr(parent, name, _faster(child))
        if hasattr(parent, "A_log") and hasattr(parent, "chunk_size"):
            # Mamba 2 pads each row to whole chunks of up to 256 tokens. Any size gives one result.
            parent.chunk_size = min(parent.chunk_size, 32)
        for linear_name, activation_name in _FEEDS:
            linear = getattr(parent, linear_name, None)
            activation = _ACTIVATIONS.get(type(getattr(parent, activation_name, None)).__name__)
            if activation and isinstance(linear, PackedLinear):
                linear.activation = activation
                setattr(parent, activation_name, nn.Identity())
            elif activation == ("gelu", "tanh"):
                setattr(parent, activation_name, SigmoidGELU())
    return network


def _faster(layer: Any) -> nn.Module:
    if type(layer) in (nn.Linear, Conv1D) and (kind := _linear_kind(layer.weight)):
        return kind(layer.weight.T if type(layer) is Conv1D else layer.weight, layer.bias)
    if type(layer).__name__ in ("LlamaRMSNorm", "MistralRMSNorm", "Qwen2RMSNorm", "Qwen3RMSNorm"):
        return LeanRMSNorm(layer.weight, layer.variance_epsilon)
    unchanged: nn.Module = layer
    return unchanged


def _linear_kind(weight: Tensor) -> type[PackedLinear | TwoWayLinear | WidenedLinear] | None:
    name: Any = str(weight.dtype).removeprefix("torch.")
    if not weight.is_cpu or type(weight) is not nn.Parameter or name not in get_args(Dtype):
        return None
    if not has_precision(name, weight.device):
        return WidenedLinear
    if not torch.backends.mkldnn.is_available() or name == "float16":
        return None
    # With AVX-512, MKL can be far slower than oneDNN on any number of rows.
    avx2 = torch.backends.cpu.get_cpu_capability() == "AVX2" and torch.backends.mkl.is_available()
    return TwoWayLinear if avx2 else PackedLinear
