"""Which model a study or an export was made with, and whether another is the same one."""

import hashlib
from pathlib import Path
from typing import Self

from promptsweep.search.models.base import Model
from promptsweep.search.models.settings import Dtype, ModelSettings
from promptsweep.search.values import Value, digest

# How hard a server is driven does not change what it answers.
_PACE = {"concurrency", "max_requests", "retries", "timeout", "key_env"}


class Identity(Value):
    description: str  # the model's own `identity`, which changes with its precision
    dtype: Dtype
    weights: str | None = None  # the same at any precision; a user's back end may have none
    revision: str | None = None

    def __str__(self) -> str:
        return self.description + (f" (fingerprint {self.weights})" if self.weights else "")

    @classmethod
    def of(cls, model: Model) -> Self:
        return cls(
            description=model.identity,
            dtype=model.dtype,
            weights=getattr(model, "weights", None),
            revision=getattr(model, "revision", None),
        )

    def same_model(self, other: Identity) -> bool:
        """At whatever precision, and by whatever method it is scored."""
        if self.weights and other.weights:
            return self.weights == other.weights
        return self.description == other.description

    def key(self, settings: ModelSettings) -> str:
        """Equal for models whose scores can stand in for each other."""
        known_by_weights = self.weights and not settings.endpoint
        ignored = {"dtype": True, "revision": True, "name": bool(known_by_weights)}
        where = settings.model_dump(
            exclude={name: True for name, drop in ignored.items() if drop} | {"endpoint": _PACE},
            exclude_defaults=True,
        )
        return digest([self.description, self.weights, where])


def model_origin(model: str) -> str:
    """A hub name, or a hash of a folder's contents, wherever it is. Large files are sampled."""
    if not any(Path(model, name).is_file() for name in ("config.json", "adapter_config.json")):
        return model
    hashed = hashlib.sha256()
    for path in sorted(Path(model).iterdir()):
        if path.suffix in (".safetensors", ".bin") or path.name in (
            "config.json",
            "tokenizer.json",
        ):
            size = path.stat().st_size
            with path.open("rb") as file:
                for offset in range(0, size, max(4096, size // 64)):
                    file.seek(offset)
                    hashed.update(file.read(4096))
    return hashed.hexdigest()[:24]
