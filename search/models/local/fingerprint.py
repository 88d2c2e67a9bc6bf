"""Hashes that tell one model from another."""

import hashlib
import itertools
import json
from collections.abc import Iterable, Iterator
from typing import Any

import torch
import xxhash
from torch import Tensor

from promptsweep.search.models.local.layers import text_side

_SLICE = 1 << 20  # values converted at a time, which stay in the processor's cache
# Shows a change in merges, normalisation or added markers that leaves the vocabulary as it was.
_SAMPLE = "The Café's 1,024 unbelievably-priced crêpes…\n\n  Label:\t映画 🎬"


def fingerprint(
    network: Any, tokenizer: Any, saved: Iterable[Tensor] = (), files: Iterable[Tensor] = ()
) -> str:
    """A hash of every weight and of the tokenizer, which is the same at any precision.

    Values are rounded to bfloat16 first. Rounding to float16 on the way gives other values, so a
    float16 tensor is hashed as the one in ``saved`` that it was rounded from. How quantized weights
    are held depends on the device, so the tensors of their ``files`` stand in for all but adapters.
    """
    originals = {_digest(tensor.half()): _digest(tensor) for tensor in saved}
    tensors: Iterable[Tensor] = text_tensors(network)
    if files := list(files):
        added = (w for n, w in network.named_parameters() if "lora_" in n or "modules_to_save" in n)
        tensors = itertools.chain(files, added)
    digests = [originals.get(digest, digest) for digest in map(_digest, tensors)]
    # A LoRA layer's strength is a setting, not a tensor.
    adapters = [
        [layer.scaling.get(name) for name in layer.active_adapters if not layer.disable_adapters]
        for layer in text_side(network).modules()
        if hasattr(layer, "lora_A") and hasattr(layer, "active_adapters")
    ]
    words = [sorted(tokenizer.get_vocab().items()), tokenizer.encode(_SAMPLE)]
    whole = json.dumps([digests, adapters, words, tokenizer.chat_template], sort_keys=True)
    return xxhash.xxh3_128_hexdigest(whole.encode())


def identity_of(network: Any) -> str:
    """Its precision and a hash of a few values of every weight. Studies have recorded this."""
    hashed = hashlib.sha256()
    for weight in network.parameters():
        sample = weight.detach().flatten()[:: max(1, weight.numel() // 61)]
        hashed.update(sample.float().cpu().numpy().tobytes())
    return f"{str(network.dtype).removeprefix('torch.')} weights {hashed.hexdigest()[:12]}"


def text_tensors(network: Any) -> Iterator[Tensor]:
    """The saved tensors of the text model, in order. A tied weight comes once."""
    text = text_side(network)
    parts = [network] if text is network else [text, network.get_output_embeddings()]
    found = (tensor for part in parts for tensor in part.state_dict(keep_vars=True).values())
    return iter({id(t): t for t in found if isinstance(t, Tensor)}.values())


def _digest(tensor: Tensor) -> str:
    hashed = xxhash.xxh3_128()
    rounds = tensor.is_floating_point() and tensor.itemsize > 1  # the rest are quantized codes
    for part in tensor.data.reshape(-1).split(_SLICE):
        hashed.update((part.bfloat16() if rounds else part).cpu().view(torch.uint8).numpy())
    return str(hashed.hexdigest())
