"""A Hugging Face causal model behind the `Model` interface."""

import itertools
import logging
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
import torch

from promptsweep.search.errors import InputError
from promptsweep.search.models.base import (
    Answer,
    Completion,
    Format,
    Request,
    Sampling,
    check_window,
)
from promptsweep.search.models.local import hardware, loading, startup
from promptsweep.search.models.local.checkpoint import Checkpoint, adopt_checkpoint, load_checkpoint
from promptsweep.search.models.local.encoding import Encoder
from promptsweep.search.models.local.runner import Runner
from promptsweep.search.models.local.sampler import Sampler
from promptsweep.search.models.local.states import States
from promptsweep.search.models.local.tree import Question
from promptsweep.search.models.settings import Dtype, ModelSettings
from promptsweep.search.values import Array, Vectors

logger = logging.getLogger(__name__)
_LOADING = (
    threading.Lock()
)  # while it loads, transformers changes the whole process's default dtype


class LocalModel:
    gives_states = True

    def __init__(self, checkpoint: Checkpoint) -> None:
        network, tokenizer, self.identity, self.weights, self.revision = checkpoint
        self.encoder = Encoder(tokenizer)
        self.window = loading.window_of(network.config)
        self.dtype = cast(Dtype, str(network.dtype).removeprefix("torch."))
        self.formats: tuple[Format, ...] = (
            ("plain", "chat") if tokenizer.chat_template else ("plain",)
        )
        self.usage: Counter[str] = Counter()
        self._turn = threading.Lock()  # a pass changes the network's hooks and cached openings
        hardware.steady_memory()
        with self._without_gradients(), hardware.steady_attention(network.device):
            self.runners = self._checked_runners(network)  # the fastest first
        self.batch = hardware.candidates_per_call(network.device, self.runners[0].budget)
        if len(self.runners) == 1:
            logger.warning("This architecture cannot share prefixes; using plain forward passes.")

    @classmethod
    def load(cls, settings: ModelSettings, device: str | None = None) -> LocalModel:
        source = loading.locate(settings.name, settings.revision)
        with _LOADING:
            return cls(load_checkpoint(source, settings.dtype, hardware.choose_device(device)))

    @classmethod
    def adopt(cls, network: Any, tokenizer: Any = None) -> LocalModel:
        """A transformers model that is already loaded. It is left unchanged."""
        if tokenizer is None and not network.name_or_path:
            raise InputError("This model was not loaded by name, so pass `tokenizer=` with it.")
        tokenizer = tokenizer or loading.locate(network.name_or_path).tokenizer()
        return cls(adopt_checkpoint(network, tokenizer))

    def quote(self, text: str) -> str:
        return self.encoder.quote(text)

    def lengths(self, request: Request) -> list[int]:
        return [question.length for question in self.encoder.questions(request)]

    def label_tokens(self, request: Request) -> list[list[str]]:
        labels = self.encoder.questions(request)[0].labels
        return [[self.encoder.decode([token]) for token in label] for label in labels]

    def score(self, requests: Sequence[Request]) -> list[Array]:
        return [answer.log_p for answer in self.answer(requests)]

    def answer(self, requests: Sequence[Request], states: bool = False) -> list[Answer]:
        questions = [q for request in requests for q in self.encoder.questions(request)]
        runner = self._runner(questions, 0)

        def run() -> tuple[Array, Vectors | None]:
            if not states:
                return runner.score(questions), None
            found = States(runner.network, questions)
            with found.recording():
                return runner.score(questions, found), found.vectors

        flat, vectors = self._within_memory(run) if questions else (np.empty(0), None)
        answers, row = [], 0
        for request in requests:
            shape = len(request.queries), len(request.labels)
            log_p, flat = np.split(flat, [shape[0] * shape[1]])
            own = None if vectors is None else vectors[row : row + shape[0]]
            answers.append(Answer(log_p.reshape(shape), states=own))
            row += shape[0]
        return answers

    def generate(self, requests: Sequence[Request], sampling: Sampling) -> list[list[Completion]]:
        groups = [self.encoder.questions(request) for request in requests]
        questions = list(itertools.chain(*groups))
        runner = self._runner(questions, sampling.max_tokens)

        def sample() -> list[Completion]:
            sampler = Sampler([question.context for question in questions], sampling, self.encoder)
            runner.decode(sampler, [group for group in groups if group])
            return sampler.completions

        completions = iter(self._within_memory(sample))
        return [list(itertools.islice(completions, len(group))) for group in groups]

    def _checked_runners(self, network: Any) -> list[Runner]:
        kinds = startup.suitable_kinds(network)
        return startup.checked_runners(network, kinds, hardware.token_budget(network), tune=True)

    def _runner(self, questions: Sequence[Question], added: int) -> Runner:
        longest = max((question.length for question in questions), default=0) + added
        check_window(longest, self.window)
        return next(runner for runner in self.runners if longest <= runner.longest)

    def _within_memory[T](self, work: Callable[[], T]) -> T:
        """Run ``work``, halving the token budget for as long as it runs out of memory."""
        with (
            self._turn,
            self._without_gradients(),
            hardware.steady_attention(self.runners[0].device),
        ):
            while True:
                try:
                    return work()
                except (RuntimeError, MemoryError) as error:
                    if not hardware.is_out_of_memory(error) or not self._may_shrink():
                        raise
                for runner in self.runners:
                    runner.budget //= 2
                    runner.trunks.clear()
                torch.cuda.empty_cache()
                logger.warning("Out of memory; going on with %d tokens at a time.", runner.budget)

    def _may_shrink(self) -> bool:
        return self.runners[0].budget > 16

    def _without_gradients(self) -> Any:
        return torch.inference_mode()
