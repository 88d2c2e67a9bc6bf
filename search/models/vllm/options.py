"""The `backend_options` that may reach vLLM.

They come back from studies and exports, which may be someone else's. Many of vLLM's options name a
class, a plugin, a file or a host, so only numbers and switches pass, and a few listed words.
"""

import re

from promptsweep.search.errors import InputError
from promptsweep.search.models.settings import ModelSettings

# Options that take one word, out of a set that vLLM has built in.
_WORDS = frozenset(
    {"quantization", "kv_cache_dtype", "mamba_cache_dtype", "mamba_ssm_cache_dtype"}
    | {"attention_backend", "moe_backend", "all2all_backend", "mamba_cache_mode"}
    | {"expert_placement_strategy", "performance_mode"}
)
# Switches and numbers that run a model's own code, open a port, or join other machines.
_UNSAFE = re.compile(r"trust|remote|plugin|allow|insecure|(^|_)port$|node|data_parallel|elastic")
_SPEC_KEYS = ("model", "revision", "dtype")
# With other values of these, the same weights give other scores.
_NUMERICAL = re.compile(r"quantization|\w+_dtype|disable_sliding_window")


def checked_options(settings: ModelSettings) -> dict[str, object]:
    for name, value in settings.backend_options.items():
        if name in _SPEC_KEYS:
            raise InputError(f"Move `{name}` out of backend_options: it is a key of the spec.")
        is_word = name in _WORDS and isinstance(value, str) and re.fullmatch(r"\w+(-\w+)*", value)
        if _UNSAFE.search(name) or not (is_word or isinstance(value, int | float)):
            raise InputError(
                f"backend_options.{name} is refused, since an option in a file must not run code "
                "or reach other files and machines. Numbers and switches pass, and one word for "
                f"{', '.join(sorted(_WORDS))}. For more, start a vLLM server and use `endpoint`."
            )
    return dict(settings.backend_options)


def numerical_options(settings: ModelSettings) -> list[str]:
    options = sorted(settings.backend_options.items())
    return [f"{name}={value}" for name, value in options if _NUMERICAL.fullmatch(name)]


def gpus_per_model(settings: ModelSettings) -> int:
    options = settings.backend_options if settings.backend == "vllm" else {}
    count = 1
    for name in ("tensor_parallel_size", "pipeline_parallel_size", "prefill_context_parallel_size"):
        count *= size if isinstance(size := options.get(name), int) and size > 0 else 1
    return count
