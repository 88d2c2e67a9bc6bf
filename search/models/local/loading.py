"""Finds a model by its name, and tells what can be known of it without loading its weights."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import torch
from huggingface_hub import get_token
from huggingface_hub.errors import GatedRepoError, RevisionNotFoundError
from safetensors.torch import load_file
from transformers import AutoConfig, AutoTokenizer
from transformers.utils import logging
from transformers.utils.hub import cached_file, resolve_revision

from promptsweep.search.errors import ModelError
from promptsweep.search.models.local.hardware import choose_device, has_precision
from promptsweep.search.models.settings import Dtype

_QUANTIZED_EXTRA = ("accelerate", "bitsandbytes", "compressed-tensors")


class Source(NamedTuple):
    """Where a model's files are."""

    name: str
    commit: str | None  # None for a folder
    base: Source | None = None  # the model under a LoRA adapter

    def read(self, auto_class: Any, **options: Any) -> Any:
        """``from_pretrained``, which never runs code that comes with the model."""
        with loading(self.name):
            return auto_class.from_pretrained(
                self.name, revision=self.commit, trust_remote_code=False, **options
            )

    def file(self, name: str) -> str | None:
        with loading(self.name):
            return cached_file(
                self.name, name, revision=self.commit, _raise_exceptions_for_missing_entries=False
            )

    def tensors(self, name: str) -> dict[str, torch.Tensor]:
        """Those of a safetensors file, or of the files that it is split into."""
        names = [name]
        if index := self.file(f"{name}.index.json"):
            names = list(set(json.loads(Path(index).read_bytes())["weight_map"].values()))
        files = map(load_file, filter(None, map(self.file, names)))  # mapped into memory, not read
        return dict(sorted((key, tensor) for file in files for key, tensor in file.items()))

    def config(self) -> Any:
        return (self.base or self).read(AutoConfig)

    def tokenizer(self) -> Any:
        own = self if not self.base or self.file("tokenizer_config.json") else self.base
        return own.read(AutoTokenizer, config=self.config())


def locate(name: str, revision: str | None = None) -> Source:
    """The revision is resolved once, so that every file comes from the same commit."""
    if Path(name).is_dir():
        source = Source(name, None)
    else:
        source = Source(name, getattr(resolve_revision(name, revision), "resolved", revision))
    adapter = source.file("adapter_config.json")
    if not adapter:
        return source
    if not find_spec("peft"):
        raise ModelError(
            f"The model {name!r} is a LoRA adapter. Install promptsweep's `lora` extra."
        )
    if source.file("config.json"):  # saved beside its base model; transformers loads both
        return source
    settings = json.loads(Path(adapter).read_text(encoding="utf-8"))
    base = settings.get("base_model_name_or_path")
    if not base or base == name:
        raise ModelError(
            f"The adapter {name!r} has no base. Set base_model_name_or_path in {adapter}."
        )
    return source._replace(base=locate(base, settings.get("revision")))


def load_tokenizer(name: str, revision: str | None = None) -> tuple[Any, Any]:
    """The tokenizer and the configuration, without the weights."""
    source = locate(name, revision)
    return source.tokenizer(), source.config()


def window_of(config: Any) -> int | None:
    config = config.get_text_config()
    return getattr(config, "max_position_embeddings", None) or getattr(config, "max_seq_len", None)


def runnable_dtype(dtype: Dtype, device: str | torch.device | None = None) -> Dtype:
    """``dtype``, or float32 where the hardware lacks it: emulation can be 60 times slower."""
    return dtype if has_precision(dtype, choose_device(device)) else "float32"


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Keep transformers' progress bars off the screen, and name the model when it fails."""
    bars = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError, ImportError) as error:
        reason = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise ModelError(
            f"Cannot load the model {name!r}: {reason}\n{_fix(name, error)}"
        ) from error
    finally:
        if bars:
            logging.enable_progress_bar()


def _fix(name: str, error: Exception) -> str:
    causes = (error, error.__cause__)
    if any(isinstance(cause, GatedRepoError) for cause in causes):
        accept = f"accept its terms at https://huggingface.co/{name}"
        if get_token():
            return f"The model is gated, and your token has no access to it: {accept}."
        return f"The model is gated: {accept}, then run `hf auth login` or set HF_TOKEN."
    if any(isinstance(cause, RevisionNotFoundError) for cause in causes):
        return "`revision` must be one of the model's branches, tags or commits."
    if any(package in str(error).lower() for package in _QUANTIZED_EXTRA):
        return "Install promptsweep's `quantized` extra."
    if isinstance(error, ImportError):
        return "Install the package that it needs, or serve the model and use `endpoint`."
    return "`model` must be the hub name or the folder of a causal language model."
