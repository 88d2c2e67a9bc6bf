"""The device to run on, the precisions that it has, and how much fits in one pass."""

import ctypes
import os
import platform
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.attention import SDPBackend, sdpa_kernel

from promptsweep.search.models.settings import Dtype


def choose_device(device: str | torch.device | None = None) -> torch.device:
    if device:
        return torch.device(device)
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def has_precision(dtype: Dtype, device: torch.device) -> bool:
    """Whether ``device`` multiplies in ``dtype`` in hardware."""
    if dtype in ("auto", "float32"):
        return True
    if device.type == "cuda":
        return dtype == "float16" or torch.cuda.get_device_capability(device)[0] >= 8
    if device.type == "mps":
        return dtype == "float16" or bool(torch.backends.mps.is_macos_or_newer(14, 0))
    if dtype == "float16":
        onednn = torch.backends.mkldnn.is_available()
        return bool(onednn and torch.ops.mkldnn._is_mkldnn_fp16_supported())
    return bool(torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())


def has_flash_attention(network: Any) -> bool:
    return bool(network.device.type == "cuda" and network.dtype.itemsize == 2)


def upload(arrays: Sequence[NDArray[Any]], device: torch.device) -> list[torch.Tensor]:
    """Arrays of one type, sent in one transfer that does not wait for a GPU's queued work."""
    flat = torch.from_numpy(np.concatenate([array.ravel() for array in arrays]))
    if device.type == "cuda":
        flat = flat.pin_memory()
    parts = flat.to(device, non_blocking=device.type == "cuda").split([a.size for a in arrays])
    return [part.view(array.shape) for part, array in zip(parts, arrays)]


def token_budget(network: Any) -> int:
    """The tokens in one forward call."""
    if network.device.type != "cuda":
        return 1024  # larger passes fall out of the processor's cache
    config = network.config.get_text_config()
    # Activations, and float32 logits for the worst case in which every position is read.
    per_token = 64 * config.hidden_size + 8 * config.vocab_size
    free, _ = torch.cuda.mem_get_info(network.device)
    return int(2 ** np.clip(np.log2(0.6 * free / per_token), 8, 15).astype(int))


def candidates_per_call(device: torch.device, budget: int) -> int:
    """Enough to fill a GPU's pass: in a race's first round a candidate brings about 800 tokens."""
    return max(1, budget // 800) if device.type == "cuda" else 1


def is_out_of_memory(error: Exception) -> bool:
    """A CPU and an Apple GPU say so only in a RuntimeError's text."""
    said = "can't allocate" in str(error) or "out of memory" in str(error)
    return said or isinstance(error, torch.OutOfMemoryError | MemoryError)


def steady_attention(device: torch.device) -> AbstractContextManager[object]:
    """Rules out cuDNN's attention, which builds a graph for each shape. Ours seldom repeat."""
    kernels = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    return sdpa_kernel(kernels) if device.type == "cuda" else nullcontext()


def steady_memory() -> None:
    """Process-wide settings under which memory neither creeps up nor churns."""
    # oneDNN keeps a kernel for every shape it meets. A pass needs a few dozen, and packed passes
    # seldom repeat a shape, so the default of 1,024 only piles up hundreds of megabytes.
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "64")
    # glibc would return each large activation to the kernel, only to fault it in again.
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(-1, 512 << 20)  # M_TRIM_THRESHOLD
        # M_MMAP_THRESHOLD: a whole pass's logits over 50,000 words, or the most that glibc allows.
        if not mallopt(-3, 256 << 20):
            mallopt(-3, 32 << 20)
