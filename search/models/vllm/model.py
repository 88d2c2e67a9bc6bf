"""vLLM's engine behind the `Model` interface. Text is tokenized as for a local model."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import Any, cast

import numpy as np
import torch

from promptsweep.search.errors import ModelError
from promptsweep.search.models.base import Completion, Format, Request, Sampling, check_window
from promptsweep.search.models.branches import branches, label_scores
from promptsweep.search.models.local.checkpoint import running_dtype
from promptsweep.search.models.local.encoding import Encoder
from promptsweep.search.models.local.hardware import choose_device
from promptsweep.search.models.local.loading import locate
from promptsweep.search.models.local.tree import Question
from promptsweep.search.models.settings import Dtype, ModelSettings
from promptsweep.search.models.vllm.engine import Engine, gpu_ids, require_vllm
from promptsweep.search.models.vllm.options import (
    checked_options,
    gpus_per_model,
    numerical_options,
)
from promptsweep.search.models.vllm.weights import fingerprint_files
from promptsweep.search.values import Array, digest

# Without the model's own sampling settings, and with the prefix cache for hybrid models too.
_DEFAULTS = {"generation_config": "vllm", "enable_prefix_caching": True, "use_tqdm_on_load": False}
_MOST_PROMPTS = 4096  # handed to the engine at once: each holds a copy of its context's tokens


class VllmModel:
    batch = 4

    def __init__(self, settings: ModelSettings, device: str | None = None) -> None:
        options = checked_options(settings)
        require_vllm()
        source, place = locate(settings.name, settings.revision), choose_device(device)
        if source.file("adapter_config.json"):
            raise ModelError(
                f"`backend: vllm` does not load the LoRA adapter {settings.name!r}. Merge it into "
                "its base model, or serve it with vLLM and use `endpoint`."
            )
        config, tokenizer = source.config(), source.tokenizer()
        place = place if place.type == "cuda" else torch.device("cpu")
        dtype = running_dtype(settings.dtype, config.dtype or torch.bfloat16, config, place)
        self.dtype = cast(Dtype, str(dtype).removeprefix("torch."))
        self.encoder, self.revision = Encoder(tokenizer), source.commit
        self.formats: tuple[Format, ...] = (
            ("plain", "chat") if tokenizer.chat_template else ("plain",)
        )
        self.usage: Counter[str] = Counter()
        if place.type == "cuda":
            visible = torch.cuda.device_count()
            options["device_ids"] = gpu_ids(place, gpus_per_model(settings), visible)
        options |= {"model": source.name, "dtype": self.dtype}
        options |= {"revision": source.commit, "tokenizer_revision": source.commit}
        self._engine = Engine(_DEFAULTS | options)
        self.window: int | None = self._engine.window
        self.weights = fingerprint_files(source, tokenizer)
        details = [f"{self.dtype} on vLLM", self.weights, *numerical_options(settings)]
        self.identity = ", ".join(details)

    def close(self) -> None:
        self._engine.close()

    def quote(self, text: str) -> str:
        return self.encoder.quote(text)

    def lengths(self, request: Request) -> list[int]:
        return [question.length for question in self.encoder.questions(request)]

    def label_tokens(self, request: Request) -> list[list[str]]:
        labels = self.encoder.questions(request)[0].labels
        return [[self.encoder.decode([token]) for token in label] for label in labels]

    def score(self, requests: Sequence[Request]) -> list[Array]:
        questions = self._questions(requests, 0)
        reads = ((q.context, branch) for q in questions for branch in branches(q.labels))
        found: list[list[float]] = []
        while part := list(islice(reads, _MOST_PROMPTS)):
            prompts = [context + branch.path for context, branch in part]
            one_token = {"max_tokens": 1, "temperature": 0, "detokenize": False}
            keys = [one_token | {"logprob_token_ids": list(branch.choices)} for _, branch in part]
            for (_, branch), output in zip(part, self._engine.run(prompts, keys), strict=True):
                found.append([output.logprobs[0][token].logprob for token in branch.choices])
        values = iter(found)
        rows = (label_scores(question.labels, values) for question in questions)
        shapes = [(len(request.queries), len(request.labels)) for request in requests]
        return [np.array(list(islice(rows, shape[0])), float).reshape(shape) for shape in shapes]

    def generate(self, requests: Sequence[Request], sampling: Sampling) -> list[list[Completion]]:
        contexts = [q.context for q in self._questions(requests, sampling.max_tokens)]
        keys: dict[str, Any] = {
            "max_tokens": sampling.max_tokens,
            "temperature": min(sampling.temperature, 2.0),  # vLLM's limit
            "top_k": sampling.top_k,
            "stop": list(sampling.stop),
            "stop_token_ids": sorted(self.encoder.end_tokens),
        }
        # One seed would make the samples of a repeated context equal.
        seeds = (int(digest([sampling.seed, draw])[:15], 16) for draw in range(len(contexts)))
        outputs = self._engine.run(contexts, [keys | {"seed": seed} for seed in seeds])
        samples = (Completion(o.text, o.finish_reason != "length") for o in outputs)
        return [list(islice(samples, len(request.queries))) for request in requests]

    def _questions(self, requests: Sequence[Request], added: int) -> list[Question]:
        questions = [q for request in requests for q in self.encoder.questions(request)]
        check_window(max((q.length for q in questions), default=0) + added, self.window)
        return questions
