"""A table's rows with their predictions, and what there is to say about them as a whole."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from promptsweep.launch.predict import Predictor, joined
from promptsweep.search.data.table import Table
from promptsweep.search.observations import Store
from promptsweep.search.prediction_file import added_columns, earlier_columns
from promptsweep.search.predictions import ABSTAINED, predicted
from promptsweep.search.readout.review import check_review, needs_review
from promptsweep.search.readout.scope import unfamiliar_note
from promptsweep.search.values import Array, Flags


@dataclass(frozen=True)
class Options:
    lm_share: float = 1.0
    review_share: float | None = None
    target_accuracy: float | None = None

    def __post_init__(self) -> None:
        check_review(self.review_share, self.target_accuracy)

    def review(self, confidence: Array) -> Flags:
        return needs_review(confidence, self.review_share, self.target_accuracy)


class Annotation:
    def __init__(self, predictor: Predictor, table: Table, options: Options) -> None:
        self._predictor, self._table, self._options = predictor, table, options
        self.classes = predictor.export.classes
        earlier = earlier_columns(table.columns)  # they are replaced
        self.kept = [place for place in range(len(table.columns)) if place not in earlier]
        own = [table.columns[place] for place in self.kept]
        self.added = added_columns(own, self.classes, table.name)
        self.columns = [*own, *self.added]

    def classify(
        self, store: Store | None = None, advance: Callable[[int], object] = lambda count: None
    ) -> None:
        export, options = self._predictor.export, self._options
        inputs = (self._table.pick(row, export.fields) for row in self._table)
        parts = self._predictor.classify(inputs, options.lm_share, store, advance)
        self.found = joined(parts, len(self.classes))
        self.answers = predicted(self.found.probabilities)
        self.review = options.review(self.found.confidence)

    def own_cells(self) -> Iterator[list[object]]:
        return ([row.cells[place] for place in self.kept] for row in self._table)

    def rows(self) -> Iterator[list[object]]:
        """Each row's own cells, and then its prediction's."""
        found = self.found
        for i, cells in enumerate(self.own_cells()):
            if self.answers[i] == ABSTAINED:
                yield [*cells, *[None] * (2 + len(self.classes)), True]
            else:
                numbers = np.append(found.probabilities[i], found.confidence[i]).round(7).tolist()
                yield [*cells, self.classes[self.answers[i]], *numbers, bool(self.review[i])]

    @property
    def mix(self) -> Counter[str]:
        return Counter(self.classes[answer] for answer in self.answers if answer != ABSTAINED)

    @property
    def notes(self) -> list[str]:
        counts = {
            "input(s) were shortened to fit the model's window.": self.found.shortened.sum(),
            "row(s) were empty or got no label word as an answer.": np.sum(self.answers < 0),
        }
        notes = [*self._table.notes, *(f"{n:,} {what}" for what, n in counts.items() if n)]
        return [*notes, *filter(None, [unfamiliar_note(self.found.unfamiliar)])]
