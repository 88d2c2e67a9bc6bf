"""Reads a checkpoint's weights into a network, or takes a network that the user has loaded."""

import contextlib
from typing import Any, NamedTuple

import torch
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
    MODEL_FOR_MASKED_LM_MAPPING,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
)

from promptsweep.search.errors import ModelError
from promptsweep.search.models.local.fingerprint import fingerprint, identity_of, text_tensors
from promptsweep.search.models.local.hardware import has_precision
from promptsweep.search.models.local.head import with_precise_head
from promptsweep.search.models.local.layers import is_quantized
from promptsweep.search.models.local.loading import Source, loading, locate
from promptsweep.search.models.settings import Dtype, ModelSettings

_WEIGHTS, _ADAPTER = "model.safetensors", "adapter_model.safetensors"


class Checkpoint(NamedTuple):
    network: Any  # ready for inference
    tokenizer: Any
    identity: str
    weights: str
    revision: str | None


def load_checkpoint(
    source: Source, dtype: Dtype, device: torch.device, place: torch.device | None = None
) -> Checkpoint:
    """Load for ``device``. The weights go to ``place`` instead, if that is given."""
    config, tokenizer, place = source.config(), source.tokenizer(), place or device
    _refuse_encoder(config, source.name)
    if is_quantized(config):
        # Casting would destroy quantized weights, so transformers converts and places them.
        saved = config.dtype or torch.bfloat16
        network = _read(source, running_dtype(dtype, saved, config, device), device_map=place)
        adapter = source.tensors(_ADAPTER).values()
        files = (source.base or source).tensors(_WEIGHTS).values()
        weights, head = fingerprint(network, tokenizer, adapter, files), None
    else:
        # The files are mapped into memory, so this first reading costs no copy.
        network = _read(source, "auto")
        weights, saved = fingerprint(network, tokenizer), network.dtype
        running, head = running_dtype(dtype, saved, config, device), None
        if saved == torch.float32:
            head = network.get_output_embeddings().weight.detach()  # keeps its precision
            for parameter in network.parameters():
                parameter.data = parameter.data.to(running)
        elif running != saved:
            network = _read(source, running)
        network = network.to(place)
    network = with_precise_head(network, head)
    return Checkpoint(network, tokenizer, identity_of(network), weights, source.commit)


def adopt_checkpoint(network: Any, tokenizer: Any) -> Checkpoint:
    """A loaded network, which is left unchanged. Which commit it came from is not known."""
    if hasattr(network, "get_base_model"):  # PEFT's wrapper; the adapters are in the layers
        if network.active_peft_config.is_prompt_learning:
            raise ModelError(
                "Prompt-tuning adapters are not supported. Pass a LoRA or a whole model."
            )
        network = network.get_base_model()
    _refuse_encoder(network.config, network.name_or_path or type(network).__name__)
    weights = fingerprint(network, tokenizer, **_as_saved(network))
    network = with_precise_head(network)
    return Checkpoint(network, tokenizer, identity_of(network), weights, None)


def empty_network(settings: ModelSettings) -> Any:
    """The network's shapes, without its weights."""
    source = locate(settings.name, settings.revision)
    config = source.config()
    with loading(source.name), torch.device("meta"):
        return _classes(config)[0].from_config(config, trust_remote_code=False)


def running_dtype(dtype: Dtype, saved: torch.dtype, config: Any, device: torch.device) -> Any:
    """`auto` never goes below the saved precision, except for GPT-2, whose picks were checked."""
    if dtype != "auto":
        return getattr(torch, dtype)
    if saved == torch.float16 and device.type != "cpu":
        return torch.float16
    safe = saved == torch.bfloat16 or config.model_type == "gpt2"
    return torch.bfloat16 if safe and has_precision("bfloat16", device) else torch.float32


def _classes(config: Any) -> list[Any]:
    """The text model alone where transformers has a class for it, then its multimodal wrapper."""
    known = {
        AutoModelForCausalLM: MODEL_FOR_CAUSAL_LM_MAPPING,
        AutoModelForImageTextToText: MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
    }
    return [auto for auto in known if type(config) in known[auto]] or [AutoModelForCausalLM]


def _read(source: Source, dtype: Any, **options: Any) -> Any:
    # An adapter names the layers of the class that it was trained on, which may be the wrapper.
    wrapped = source.base and any("language_model." in name for name in source.tensors(_ADAPTER))
    auto_class = _classes(source.config())[-1 if wrapped else 0]
    network, report = (source.base or source).read(
        auto_class, dtype=dtype, output_loading_info=True, **options
    )
    missing = report["missing_keys"]
    if source.base and not missing:
        with loading(source.name):
            revision = {"revision": source.commit}
            missing = network.load_adapter(source.name, adapter_kwargs=revision).missing_keys
    if missing:
        raise ModelError(
            f"Cannot load the model {source.name!r}: it has no weights for {min(missing)}.\n"
            "`model` must be a causal language model, or a LoRA adapter for one."
        )
    return network


def _refuse_encoder(config: Any, name: str) -> None:
    """transformers would load these as causal models, which they were never trained to be."""
    masked = type(config) in MODEL_FOR_MASKED_LM_MAPPING and not getattr(
        config, "is_decoder", False
    )
    if config.is_encoder_decoder or masked:
        kind = "an encoder-decoder" if config.is_encoder_decoder else "a masked language model"
        raise ModelError(
            f"The model {name!r} is {kind}. "
            "`model` must be a causal language model, such as Llama or Qwen."
        )


def _as_saved(network: Any) -> dict[str, Any]:
    """What a float16 or quantized network was made from, if its files can still be read."""
    if network.name_or_path and (network.dtype == torch.float16 or is_quantized(network.config)):
        with contextlib.suppress(ModelError):
            source = locate(network.name_or_path)
            if is_quantized(source.config()):
                return {"files": (source.base or source).tensors(_WEIGHTS).values()}
            if network.dtype == torch.float16:
                return {"saved": text_tensors(_read(source, "auto"))}
    return {}
