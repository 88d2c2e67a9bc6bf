"""A hash of a checkpoint's files, for a model that may be too large to load a second time."""

import hashlib
import json
from pathlib import Path
from typing import Any

import xxhash

from promptsweep.search.errors import ModelError
from promptsweep.search.models.local.loading import Source
from promptsweep.search.values import digest


def fingerprint_files(source: Source, tokenizer: Any) -> str:
    """The same under any name and at any precision. It differs from the local back end's."""
    hashes = []
    for path in _weight_files(source):
        with Path(path).open("rb") as file:
            hashes.append(hashlib.file_digest(file, xxhash.xxh3_128).hexdigest())
    words = sorted(tokenizer.get_vocab().items())
    return f"files {digest([hashes, words, tokenizer.chat_template])}"


def _weight_files(source: Source) -> list[str]:
    for name in ("model.safetensors", "pytorch_model.bin"):
        names = [name]
        if index := source.file(f"{name}.index.json"):
            names = sorted(set(json.loads(Path(index).read_bytes())["weight_map"].values()))
        if paths := [path for path in map(source.file, names) if path]:
            return paths
    raise ModelError(f"The model {source.name!r} has no model.safetensors or pytorch_model.bin.")
