"""Sentence encoders, each with the pooling that it was trained with."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from sentence_transformers import SentenceTransformer

from promptsweep.search.models.local.loading import loading
from promptsweep.search.values import Vectors


def embed(name: str, texts: Sequence[str]) -> Vectors:
    found = _encoder(name).encode(list(texts), normalize_embeddings=True, show_progress_bar=False)
    return np.asarray(found, dtype=np.float32)


@lru_cache(maxsize=1)
def _encoder(name: str) -> SentenceTransformer:
    with loading(name):
        return SentenceTransformer(name, trust_remote_code=False)
