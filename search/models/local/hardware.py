"""The device to run on, the precisions that it has, and how much fits in one pass."""

import ctypes
import os
import platform
from typing import Any

import numpy as np
import torch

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
        return bool(torch.ops.mkldnn._is_mkldnn_fp16_supported()) if _has_onednn() else False
    return bool(torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())


def _has_onednn() -> bool:
    return bool(torch.backends.mkldnn.is_available())


def token_budget(network: Any) -> int:
    """The tokens in one forward call."""
    if network.device.type != "cuda":
        return 1024  # larger passes fall out of the processor's cache
    config = network.config.get_text_config()
    # Activations, and float32 logits for the worst case in which every position is read.
    per_token = 64 * config.hidden_size + 8 * config.vocab_size
    free, _ = torch.cuda.mem_get_info(network.device)
    return int(2 ** np.clip(np.log2(0.6 * free / per_token), 8, 15).astype(int))


def steady_memory() -> None:
    """Process-wide settings under which memory neither creeps up nor churns."""
    # oneDNN keeps a kernel for every shape it meets. A pass needs a few dozen, and packed passes
    # seldom repeat a shape, so the default of 1,024 only piles up hundreds of megabytes.
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "64")
    # glibc would return each large activation to the kernel, only to fault it in again.
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(-1, 256 << 20)  # M_TRIM_THRESHOLD
        mallopt(-3, 32 << 20)  # M_MMAP_THRESHOLD, at its maximum
