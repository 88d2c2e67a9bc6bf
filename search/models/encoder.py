"""Sentence encoders, each with the pooling that it was trained with."""

import contextlib
import itertools
import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from promptsweep.search.values import Vectors

# Texts whose vectors are kept. A prompt that picks its examples asks about its pool at every call.
REMEMBERED = 32_768
# Texts in one pass. On a CPU, padding is what costs; on a GPU, launching the kernels.
CPU_BATCH, GPU_BATCH = 16, 128

_turn = threading.Lock()  # a tokenizer is not safe from many threads


def embed(name: str, texts: Sequence[str]) -> Vectors:
    """A unit vector for each of at least one text."""
    with _turn:
        encoder, known = _encoder(name)
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            known.update(zip(new, _encode(encoder, new)))
        used = {text: known.pop(text) for text in dict.fromkeys(texts)}
        known.update(used)  # now the newest
        for text in list(itertools.islice(known, max(len(known) - REMEMBERED, 0))):
            del known[text]
    return np.array([used[text] for text in texts])


def _encode(encoder: Any, texts: list[str]) -> Vectors:
    size = CPU_BATCH if encoder.device.type == "cpu" else GPU_BATCH
    options = {"batch_size": size, "normalize_embeddings": True, "show_progress_bar": False}
    return np.asarray(encoder.encode(texts, **options), np.float32)


@lru_cache(maxsize=2)  # the read-out's, and that of `retrieval`
def _encoder(name: str) -> tuple[Any, dict[str, Vectors]]:
    from sentence_transformers import SentenceTransformer  # takes seconds

    from promptsweep.search.models.local.hardware import steady_memory
    from promptsweep.search.models.local.kernels import tuned
    from promptsweep.search.models.local.loading import loading

    steady_memory()
    with loading(name):
        encoder = SentenceTransformer(name, trust_remote_code=False)
    with contextlib.suppress(Exception):  # unknown model code may need its own layers
        faster, sample = tuned(encoder), ["The same vector?", "Yes"]
        np.testing.assert_allclose(_encode(faster, sample), _encode(encoder, sample), atol=1e-4)
        encoder = faster
    return encoder, {}
