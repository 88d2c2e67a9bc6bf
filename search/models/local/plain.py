"""The plain path: one whole forward pass per sequence. The reference, and right for any model."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import GenerationConfig

from promptsweep.search.models.local.head import log_probabilities, logits_at, read_exactly
from promptsweep.search.models.local.runner import Runner
from promptsweep.search.models.local.sampler import Sampler
from promptsweep.search.models.local.states import States
from promptsweep.search.models.local.tree import Question, Tokens, paths_of, span_table
from promptsweep.search.values import Array


class PlainRunner(Runner):
    def score(self, questions: Sequence[Question], states: States | None = None) -> Array:
        paths = paths_of(questions, 0)
        sequences = list(paths)
        totals = np.zeros(sum(len(question.labels) for question in questions))
        for batch in _equal_lengths(sequences, self.budget):
            ids = self._tensor([sequences[row] for row in batch])
            reads, spans = [], dict[int, Sequence[int]]()
            for i, row in enumerate(batch):
                own, ending = range(i * ids.shape[1], (i + 1) * ids.shape[1]), paths[sequences[row]]
                for number, label in ending.labels:
                    reads += [(place, t, number) for place, t in zip(own[-len(label) :], label)]
                spans |= {number: own[questions[number].span] for number in ending.questions}
            places, tokens, numbers = np.array(reads, dtype=np.int64).reshape(-1, 3).T
            read, rows = np.unique(places, return_inverse=True)
            read_exactly(self.network, self._tensor(np.unique(tokens)))
            logits, _ = logits_at(self.network, ids, self._tensor(read), use_cache=False)
            if states:
                states.add(span_table(spans))
            values = log_probabilities(logits, self._tensor(rows), self._tensor(tokens))
            np.add.at(totals, numbers, values.cpu().numpy())
        return totals

    def decode(self, sampler: Sampler, groups: Sequence[Sequence[Question]]) -> None:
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

    def _tensor(self, values: Any) -> Tensor:
        return torch.tensor(values, device=self.device)


def _equal_lengths(sequences: Sequence[Tokens], budget: int) -> Iterator[list[int]]:
    """Batches that need no padding, which recurrent layers and scaled positions would notice."""
    groups: dict[int, list[int]] = {}
    for row, sequence in enumerate(sequences):
        groups.setdefault(len(sequence), []).append(row)
    for length, rows in groups.items():
        size = max(1, budget // length)
        yield from (rows[start : start + size] for start in range(0, len(rows), size))
