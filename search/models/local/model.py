"""A Hugging Face causal model behind the `Model` interface."""

import itertools
import logging
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numpy as np
import torch

from promptsweep.search.errors import CandidateError, InputError
from promptsweep.search.models.base import Answer, Completion, Format, Request, Sampling
from promptsweep.search.models.local import hardware, loading
from promptsweep.search.models.local.checkpoint import Checkpoint, adopt_checkpoint, load_checkpoint
from promptsweep.search.models.local.decoding import decode
from promptsweep.search.models.local.encoding import Encoder
from promptsweep.search.models.local.plain import PlainRunner
from promptsweep.search.models.local.sampler import Sampler
from promptsweep.search.models.local.startup import checked_runner, exact_length
from promptsweep.search.models.local.states import States
from promptsweep.search.models.local.tree import Question
from promptsweep.search.models.settings import Dtype, ModelSettings
from promptsweep.search.values import Array, Vectors

logger = logging.getLogger(__name__)
T = TypeVar("T")


class LocalModel:
    gives_states = True

    def __init__(self, checkpoint: Checkpoint, *, tune: bool = True) -> None:
        """``tune=False`` keeps the network's own layers, as a sharded one requires."""
        network, tokenizer, self.identity, self.weights, self.revision = checkpoint
        self.encoder = Encoder(tokenizer)
        self.window = loading.window_of(network.config)
        self.dtype = cast(Dtype, str(network.dtype).removeprefix("torch."))
        self.formats: tuple[Format, ...] = (
            ("plain", "chat") if tokenizer.chat_template else ("plain",)
        )
        self.batch = 4 if network.device.type == "cuda" else 1
        self.usage: Counter[str] = Counter()
        self._turn = threading.Lock()  # a pass changes the network's hooks and cached openings
        hardware.steady_memory()
        self.plain = PlainRunner(network, hardware.token_budget(network))
        with torch.inference_mode():
            self.packed = checked_runner(self.plain, tune)
        self._exact_length = exact_length(self.packed) if self.packed else 0
        if self._exact_length == np.inf and self.packed:
            self.plain.network = self.packed.network  # frees the unpacked weights
        elif not self.packed:
            logger.warning("This architecture cannot share prefixes; using plain forward passes.")

    @classmethod
    def load(cls, settings: ModelSettings, device: str | None = None) -> "LocalModel":
        source = loading.locate(settings.name, settings.revision)
        return cls(load_checkpoint(source, settings.dtype, hardware.choose_device(device)))

    @classmethod
    def adopt(cls, network: Any, tokenizer: Any = None) -> "LocalModel":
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
        runner = self.packed if self._is_fast(questions, 0) and self.packed else self.plain

        def run() -> tuple[Array, Vectors | None]:
            if not states:
                return runner.score(questions), None
            found = States(runner.network)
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

        def sample() -> list[Completion]:
            sampler = Sampler([question.context for question in questions], sampling, self.encoder)
            if self._is_fast(questions, sampling.max_tokens) and self.packed:
                decode(self.packed, sampler, [group for group in groups if group])
            else:
                self.plain.decode(sampler)
            return sampler.completions

        completions = iter(self._within_memory(sample))
        return [list(itertools.islice(completions, len(group))) for group in groups]

    def _is_fast(self, questions: Sequence[Question], added: int) -> bool:
        longest = max((question.length for question in questions), default=0) + added
        if self.window and longest > self.window:
            raise CandidateError(
                f"A prompt takes {longest} tokens and the model's window is {self.window}. "
                "Use fewer or shorter examples."
            )
        return longest <= self._exact_length

    def _within_memory(self, work: Callable[[], T]) -> T:
        """Run ``work``, halving the token budget for as long as it runs out of memory."""
        with self._turn:
            while True:
                try:
                    with self._without_gradients():
                        return work()
                except (RuntimeError, MemoryError) as error:
                    exhausted = isinstance(error, torch.OutOfMemoryError | MemoryError)
                    if not (exhausted or "can't allocate" in str(error)) or not self._may_shrink():
                        raise
                self.plain.budget //= 2
                if self.packed:
                    self.packed.budget = self.plain.budget
                    self.packed.trunks.clear()
                torch.cuda.empty_cache()
                logger.warning(
                    "Out of memory; going on with %d tokens at a time.", self.plain.budget
                )

    def _may_shrink(self) -> bool:
        return self.plain.budget > 16

    def _without_gradients(self) -> Any:
        return torch.inference_mode()
