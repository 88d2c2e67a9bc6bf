"""Splits a network that is in host memory over the ranks. Every rank makes the same calls."""

import contextlib
import io
import logging
from collections.abc import Iterator
from typing import Any

import torch
import torch.distributed as dist

from promptsweep.search.errors import ModelError
from promptsweep.search.models.local.layers import decoder_layers

logger = logging.getLogger(__name__)


def start_deepspeed(device: torch.device) -> None:
    """Call it once torch.distributed is initialised."""
    try:
        with _quiet():
            import deepspeed
    except ImportError:
        raise ModelError(
            "Sharding needs DeepSpeed. Install promptsweep's `deepspeed` extra."
        ) from None
    # Its shared-memory operator takes minutes to compile, and mixes up replicas on one host.
    if device.type == "cpu":
        deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False
    with _quiet():
        deepspeed.init_distributed(dist.get_backend(), auto_mpi_discovery=False)


def tensor_parallel(network: Any, device: torch.device) -> bool:
    """Give each rank a slice of every layer. False means that ``network`` is now unusable."""
    import deepspeed

    # Fused experts are weights of three dimensions, which DeepSpeed would copy whole to each GPU.
    whole, fused = _layer_size(network), _layer_size(network, dimensions=3)
    if not _divides((fused + (whole - fused) / dist.get_world_size()) / whole):
        return False
    tokens = torch.arange(8, 20)[None]
    expected = _log_probabilities(network, tokens)
    buffers = dict(network.named_buffers())
    try:
        with _quiet():
            split = {"tp_size": dist.get_world_size()}
            deepspeed.init_inference(network, tensor_parallel=split, dtype=network.dtype)
        # DeepSpeed casts buffers too, and rotary frequencies in 16 bits misplace distant tokens.
        for name, buffer in buffers.items():
            owner, _, key = name.rpartition(".")
            setattr(network.get_submodule(owner), key, buffer.to(device))
        _move_head(network, device)
        # It finds the layers to split by their names, so a new architecture can come out wrong.
        found = _log_probabilities(network, tokens.to(device))
        error = (expected.exp() * (found - expected).abs()).sum(-1).mean()
        sound = bool(error < (1e-3 if network.dtype == torch.float32 else 0.1))
        sound &= _divides(_layer_size(network) / whole)
    except torch.OutOfMemoryError:
        raise
    except Exception as problem:  # it refuses an architecture in many ways
        logger.debug("Tensor parallelism rejected: %s", problem)
        sound = False
    return bool(least(sound))


def zero3(network: Any, device: torch.device) -> Any:
    """Give each rank a part of every weight. A layer is gathered whole while it runs."""
    import deepspeed

    config = {
        "train_micro_batch_size_per_gpu": 1,
        "zero_optimization": {
            "stage": 3,
            "memory_efficient_linear": False,
            # By default, up to a billion gathered weights would be kept for the next pass.
            "stage3_max_reuse_distance": 0,
            "stage3_param_persistence_threshold": 0,
        },
        "bf16": {"enabled": network.dtype == torch.bfloat16},
        "fp16": {"enabled": network.dtype == torch.float16},
    }
    with _quiet():
        # One weight at a time; `initialize` alone would first move them all to the device.
        deepspeed.zero.Init(module=network, config_dict_or_path=config, dtype=network.dtype)
        engine = deepspeed.initialize(model=network.to(device), config=config)[0]
    _move_head(network, device)
    return engine.eval()


def least(value: int) -> int:
    """The lowest of the ranks' values."""
    tensor = torch.tensor([int(value)])
    dist.all_reduce(tensor, dist.ReduceOp.MIN)
    return int(tensor)


def _layer_size(network: Any, dimensions: int = 0) -> int:
    """The values in this rank's decoder layers, in weights of at least so many dimensions."""
    return sum(w.numel() for w in decoder_layers(network).parameters() if w.ndim >= dimensions)


def _divides(share: float) -> bool:
    """Whether a rank's share is near even. Heads may not divide evenly, and norms stay whole."""
    return share <= 1.25 / dist.get_world_size() + 0.05


def _log_probabilities(network: Any, tokens: torch.Tensor) -> torch.Tensor:
    with torch.no_grad():
        logits: torch.Tensor = network(input_ids=tokens, use_cache=False).logits
    return logits.float().log_softmax(-1).cpu()


def _move_head(network: Any, device: torch.device) -> None:
    """The precise output layer holds tensors that are neither parameters nor buffers."""
    head = network.get_output_embeddings()
    for name, value in list(vars(head).items()):
        if isinstance(value, torch.Tensor):
            setattr(head, name, value.to(device))


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """DeepSpeed prints its progress, from every rank."""
    with contextlib.redirect_stdout(io.StringIO()):
        yield
