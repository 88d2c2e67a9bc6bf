"""The plain path: one whole forward pass per sequence. The reference, and right for any model."""

import inspect
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import GenerationConfig

from promptsweep.search.models.local.head import log_probabilities, read_exactly
from promptsweep.search.models.local.sampler import Sampler
from promptsweep.search.models.local.states import States
from promptsweep.search.models.local.tree import Question, Tokens, paths_of
from promptsweep.search.values import Array


class PlainRunner:
    def __init__(self, network: Any, budget: int) -> None:
        self.network = network
        self.budget = budget
        self._trims = "logits_to_keep" in inspect.signature(network.forward).parameters

    def score(self, questions: Sequence[Question], states: States | None = None) -> Array:
        paths = paths_of(questions, 0)
        sequences = list(paths)
        totals = np.empty(sum(len(question.labels) for question in questions))
        longest = max(len(label) for question in questions for label in question.labels)
        for batch in _equal_lengths(sequences, self.budget):
            labels = [(i, *read) for i, row in enumerate(batch) for read in paths[sequences[row]]]
            tokens = self._tensor([token for _, _, label in labels for token in label])
            read_exactly(self.network.get_output_embeddings(), tokens)
            ids = self._tensor([sequences[row] for row in batch])
            # Indices, not a count: a slice of several rows takes a far slower matrix product.
            last = self._tensor(range(ids.shape[1])[-longest:])
            trim = {"logits_to_keep": last} if self._trims else {}
            logits = self.network(input_ids=ids, use_cache=False, **trim).logits[:, -longest:]
            if states:
                starts = {sequences[row]: i * ids.shape[1] for i, row in enumerate(batch)}
                states.add([_span(question, starts) for question in questions])
            kept = logits.shape[1]
            rows = [(i + 1) * kept + j for i, _, label in labels for j in range(-len(label), 0)]
            values = log_probabilities(logits.flatten(0, 1), self._tensor(rows), tokens).cpu()
            parts = values.split([len(label) for _, _, label in labels])
            totals[[number for _, number, _ in labels]] = [part.sum().item() for part in parts]
        return totals

    def decode(self, sampler: Sampler) -> None:
        # Decoding adds one token per row, so it can take more rows than a scoring call.
        for batch in _equal_lengths(sampler.contexts, 8 * self.budget):
            self._decode_rows(sampler, batch)

    def _decode_rows(self, sampler: Sampler, rows: list[int]) -> None:
        def choose(_: Tensor, logits: Tensor) -> Tensor:
            live = [i for i, row in enumerate(rows) if not sampler.done[row]]
            forced = torch.zeros_like(logits)
            forced[live, sampler.choose([rows[i] for i in live], logits[live])] = 1
            return forced

        def finished(*_: Any, **__: Any) -> Tensor:
            return self._tensor([sampler.done[row] for row in rows])

        inputs = self._tensor([sampler.contexts[row] for row in rows])
        self.network.generate(
            inputs,
            attention_mask=torch.ones_like(inputs),
            generation_config=GenerationConfig(
                max_new_tokens=sampler.sampling.max_tokens, do_sample=False, pad_token_id=0
            ),
            logits_processor=[choose],
            stopping_criteria=[finished],
        )

    def _tensor(self, values: Sequence[Any]) -> Tensor:
        return torch.tensor(values, device=self.network.device)


def _span(question: Question, starts: dict[Tokens, int]) -> range:
    """Where the question's own tokens lie in a flattened batch, if its first label is in it."""
    start = starts.get(question.context + question.labels[0][:-1])
    return range(0) if start is None else range(start, start + len(question.context))[question.span]


def _equal_lengths(sequences: Sequence[Tokens], budget: int) -> Iterator[list[int]]:
    """Batches that need no padding, which recurrent layers and scaled positions would notice."""
    groups: dict[int, list[int]] = {}
    for row, sequence in enumerate(sequences):
        groups.setdefault(len(sequence), []).append(row)
    for length, rows in groups.items():
        size = max(1, budget // length)
        yield from (rows[start : start + size] for start in range(0, len(rows), size))
