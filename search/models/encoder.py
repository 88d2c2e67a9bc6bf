"""Sentence encoders, each with the pooling that it was trained with."""

import itertools
import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from promptsweep.search.values import Vectors

# Texts whose vectors are kept. A prompt that picks its examples asks about its pool at every call.
REMEMBERED = 32_768

_turn = threading.Lock()  # a tokenizer is not safe from many threads


def embed(name: str, texts: Sequence[str]) -> Vectors:
    """A unit vector for each of at least one text."""
    with _turn:
        encoder, known = _encoder(name)
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            found = encoder.encode(new, normalize_embeddings=True, show_progress_bar=False)
            known.update(zip(new, np.asarray(found, np.float32)))
        used = {text: known.pop(text) for text in dict.fromkeys(texts)}
        known.update(used)  # now the newest
        for text in list(itertools.islice(known, max(len(known) - REMEMBERED, 0))):
            del known[text]
    return np.array([used[text] for text in texts])


@lru_cache(maxsize=2)  # the read-out's, and that of `retrieval`
def _encoder(name: str) -> tuple[Any, dict[str, Vectors]]:
    from sentence_transformers import SentenceTransformer  # takes seconds

    from promptsweep.search.models.local.loading import loading

    with loading(name):
        return SentenceTransformer(name, trust_remote_code=False), {}
