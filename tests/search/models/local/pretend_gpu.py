"""A GPU for machines that have none: the CPU computes, under CUDA's rules for where tensors are.

It shows that the code picks the GPU's branches and keeps its tensors there. It shows nothing about
the GPU's kernels or speed.
"""

from contextlib import contextmanager
from itertools import pairwise
from types import SimpleNamespace
from unittest.mock import patch

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

CPU, GPU = torch.device("cpu"), torch.device("cuda:0")
_PLACE = {Tensor.device: GPU, Tensor.is_cuda: True, Tensor.is_cpu: False}
_MAY_MIX = {"copy_", "__set__", "_has_compatible_shallow_copy_type", "__deepcopy__"}


@contextmanager
def pretend_gpu():
    answers = {
        "_lazy_init": None,
        "get_device_capability": (9, 0),
        "get_device_properties": SimpleNamespace(memory_clock_rate=2e6, memory_bus_width=5120),
        "is_current_stream_capturing": False,
        "mem_get_info": (1 << 26, 1 << 26),
    }
    stubs = {name: lambda *_, answer=answer: answer for name, answer in answers.items()}
    with patch.multiple(torch.cuda, **stubs), flash_on_cpu(), _Placement():
        yield


@contextmanager
def flash_on_cpu():
    """The flash kernel exists only for CUDA, so a plain version is registered in its place."""
    with torch.library._scoped_library("aten", "IMPL") as library:
        library.impl("_flash_attention_forward", _plain_flash, "CPU")
        yield


def _plain_flash(
    q, k, v, rows, starts, most_q, most_k, _, causal, debug, *, scale, seqused_k, **__
):
    assert {rows.dtype, starts.dtype, seqused_k.dtype} == {torch.int32}
    assert (rows.diff() <= most_q).all() and (seqused_k <= starts.diff().clamp(max=most_k)).all()
    output, totals = torch.zeros_like(q), torch.full((q.shape[1], len(q)), torch.inf)
    for (first, last), start, length in zip(pairwise(rows), starts, seqused_k):
        group = q.shape[1] // k.shape[1]
        keys, values = (t[start : start + length].repeat_interleave(group, 1) for t in (k, v))
        scores = torch.einsum("qhd,khd->hqk", q[first:last].float(), keys.float()) * scale
        if causal:  # the last query sees every key
            scores += torch.full(scores.shape[1:], -torch.inf).triu(length - (last - first) + 1)
        if length:
            output[first:last] = torch.einsum("hqk,khd->qhd", scores.softmax(-1), values.float())
            totals[:, first:last] = scores.logsumexp(-1)
    return output, totals, *(torch.empty(0) for _ in range(3))


class _Placement(TorchFunctionMode):
    """A tensor is on the GPU when its storage is marked so."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, kwargs or {}
        if name == "__get__" and function.__self__ in _PLACE and _on_gpu(args[0]):
            return _PLACE[function.__self__]
        if name == "pin_memory":
            return args[0]
        if name in ("to", "cuda", "cpu", "type_as"):
            return _moved(name, *args, **kwargs)
        tensors = _tensors((args, kwargs))
        there = any(map(_on_gpu, tensors))
        if there and name in ("numpy", "__array__"):
            raise TypeError("can't convert cuda:0 device type tensor to numpy")
        if name in ("__getitem__", "__setitem__") and _on_gpu(args[0]):
            tensors = _tensors(args[2:])  # an index may stay on the CPU
        if there and name not in _MAY_MIX and any(t.ndim and not _on_gpu(t) for t in tensors):
            raise RuntimeError(f"{name} expected all tensors to be on the same device")
        if kwargs.get("device") is not None and torch.device(kwargs["device"]).type != "meta":
            there, kwargs = torch.device(kwargs["device"]).type == "cuda", kwargs | {"device": CPU}
        result = function(*args, **kwargs)
        if there and name != "copy_":
            for tensor in _tensors(result):
                _mark(tensor)
        return result


def _moved(name, tensor, *args, **kwargs):
    copy = kwargs.pop("copy", False)
    if name in ("cuda", "cpu"):
        there, dtype = name == "cuda", None
    elif args and isinstance(args[0], Tensor):
        there, dtype = _on_gpu(args[0]), args[0].dtype
    else:
        device, dtype, *_ = torch._C._nn._parse_to(*args, **kwargs)
        there = device.type == "cuda" if device else _on_gpu(tensor)
    moved = tensor.to(dtype or tensor.dtype, copy=copy or there != _on_gpu(tensor))
    return _mark(moved) if there else moved


def _tensors(nested):
    return [leaf for leaf in tree_leaves(nested) if isinstance(leaf, Tensor)]


def _on_gpu(tensor):
    return hasattr(tensor.untyped_storage(), "on_gpu")


def _mark(tensor):
    tensor.untyped_storage().on_gpu = True
    return tensor
