"""Starts vLLM's engine, and runs one batch of prompts on it at a time."""

import os
import threading
import weakref
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

import torch

from promptsweep.search.errors import ModelError
from promptsweep.search.models.local.tree import Tokens

# vLLM reads these when it is imported. The user's own values stand.
_ENVIRONMENT = {
    "VLLM_ENABLE_V1_MULTIPROCESSING": "0",  # a child process would run the user's script again
    "VLLM_HOST_IP": "127.0.0.1",
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_LOGGING_LEVEL": "ERROR",
    "VLLM_LOGGING_STREAM": "ext://sys.stderr",
}


def require_vllm() -> None:
    if not find_spec("vllm"):
        raise ModelError(
            "`backend: vllm` needs vLLM. Install promptsweep's `vllm` extra, on Python 3.14."
        )


def gpu_ids(device: torch.device, wanted: int, visible: int) -> list[int]:
    """A worker that is placed on GPU n takes the n-th group of ``wanted`` GPUs."""
    first = (device.index or 0) * wanted
    if first + wanted > visible:
        raise ModelError(
            f"Worker {device.index or 0} of this machine needs GPUs {first} to "
            f"{first + wanted - 1}, and {visible} are visible. Start fewer workers, or lower "
            "tensor_parallel_size in backend_options."
        )
    return list(range(first, first + wanted))


class Engine:
    def __init__(self, options: dict[str, Any]) -> None:
        self._options, self._turn = options, threading.Lock()
        self._start()
        self.window: int = self._llm.llm_engine.model_config.max_model_len

    def run(self, prompts: Sequence[Tokens], sampling: Sequence[dict[str, Any]]) -> list[Any]:
        """vLLM's completion of each prompt, under that prompt's own sampling parameters."""
        from vllm import SamplingParams

        inputs = [{"prompt_token_ids": list(prompt)} for prompt in prompts]
        parameters = [SamplingParams(**keys) for keys in sampling]
        with self._turn:
            if not self.close.alive:
                self._start()
            try:
                results = self._llm.generate(inputs, parameters, use_tqdm=False)
            except BaseException:
                self.close()  # or this batch's unfinished prompts would come back with the next
                raise
        return [result.outputs[0] for result in results]

    def _start(self) -> None:
        for name, value in _ENVIRONMENT.items():
            os.environ.setdefault(name, value)
        from vllm import LLM

        self._llm: Any = None  # frees an earlier engine's memory
        try:
            self._llm = LLM(**self._options)
        except (TypeError, ValueError, RuntimeError) as error:
            raise ModelError(
                f"vLLM cannot start with {self._options['model']}: {str(error).strip()}\n"
                "Its engine arguments go under `backend_options`."
            ) from error
        self.close = weakref.finalize(self, self._llm.llm_engine.engine_core.shutdown)
