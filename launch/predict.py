"""Runs an exported predictor on rows."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from promptsweep.launch.models import Loader, load_model
from promptsweep.search.data.table import Row, Table, column_key
from promptsweep.search.errors import InputError
from promptsweep.search.export import Export
from promptsweep.search.models.base import Model
from promptsweep.search.predictions import ABSTAINED, predicted, probabilities
from promptsweep.search.prompts.prompt import Fields
from promptsweep.search.prompts.scoring import score_prompts
from promptsweep.search.values import Array

CHUNK = 512  # rows held at once, for each prompt that the model takes in a batch


class Predictor:
    def __init__(self, export: Export, load: Loader = load_model) -> None:
        self.export, self._load = export, load
        self.classes, self.fields = export.prompts[0].classes, export.prompts[0].fields
        self.shortened = self.unanswered = 0  # rows so far

    @cached_property
    def model(self) -> Model:
        return self._load(self.export.model)

    def probabilities(self, rows: Sequence[Fields]) -> Array:
        """Calibrated [rows, classes], averaged over the prompts. No answer is a row of NaN."""
        prompts = self.export.prompts
        scored = score_prompts(self.model, prompts, rows)
        self.shortened += max(scores.shortened for scores in scored)
        each = np.array([probabilities(s.log_p, p.calibration) for s, p in zip(scored, prompts)])
        with np.errstate(invalid="ignore"):
            mean: Array = np.nansum(each, axis=0) / (~np.isnan(each)).sum(0)
        return mean

    def columns(self, table: Table) -> list[str]:
        added = ["prediction", *(f"p_{name}" for name in self.classes)]
        if taken := [c for c in table.columns if column_key(c) in map(column_key, added)]:
            raise InputError(f"{table.name} already has a column {taken[0]!r}. Rename or drop it.")
        return [*table.columns, *added]

    def annotate(
        self, table: Table, advance: Callable[[int], object] = lambda count: None
    ) -> Iterator[list[object]]:
        """The table's rows in order, each with its prediction and probabilities."""
        rows: Iterable[Row] = iter(table)
        while chunk := list(itertools.islice(rows, CHUNK * self.model.batch)):
            inputs = [table.pick(row, self.fields) for row in chunk]
            filled = [i for i, fields in enumerate(inputs) if any(fields.values())]
            p = np.full((len(chunk), len(self.classes)), np.nan)
            if filled:
                p[filled] = self.probabilities([inputs[i] for i in filled])
            for row, winner, shares in zip(chunk, predicted(p), p.round(7).tolist()):
                if winner == ABSTAINED:
                    self.unanswered += 1
                    yield [*row.cells, *[None] * (1 + len(self.classes))]
                else:
                    yield [*row.cells, self.classes[winner], *shares]
            advance(len(chunk))
