"""How good a classifier is on labelled rows, and how much a person's review would add."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from promptsweep.analysis.intervals import wilson
from promptsweep.search.predictions import ABSTAINED
from promptsweep.search.prompts.prompt import Example, Fields
from promptsweep.search.values import Array, Flags

NO_ANSWER = "(no answer)"
SHARES_REVIEWED = (0.0, 0.05, 0.1, 0.2, 0.3, 0.5)
BINS = 10  # of confidence, as in Guo et al. 2017


def input_text(fields: Fields) -> str:
    if len(fields) == 1:
        return next(iter(fields.values()))
    return "\n".join(f"{name}: {text}" for name, text in fields.items())


class Quality:
    """A row whose label is no class of the classifier's is right when it is sent to review."""

    def __init__(
        self,
        classes: Sequence[str],
        examples: Sequence[Example],
        answers: NDArray[np.int64],
        confidence: Array,
        review: Flags,
        notes: Sequence[str] = (),
    ) -> None:
        self.classes, self.notes = list(classes), list(notes)
        rows = pd.DataFrame(
            {
                "input": [input_text(example.fields) for example in examples],
                "label": [example.label for example in examples],
                "prediction": [NO_ANSWER if i == ABSTAINED else classes[i] for i in answers],
                "confidence": np.nan_to_num(confidence),
                "review": review,
            }
        )
        self._known, self._matches = rows.label.isin(self.classes), rows.label == rows.prediction
        self.rows = rows.assign(right=self._matches.where(self._known, rows.review))
        self.accuracy = float(self.rows.right.mean())
        self.low, self.high = map(float, wilson(self.accuracy, len(rows)))

    def __repr__(self) -> str:
        return f"<Accuracy {self.accuracy:.1%} ({self.low:.1%} to {self.high:.1%})>"

    @property
    def out_of_scope(self) -> pd.DataFrame:
        return self.rows[~self._known]

    @property
    def by_class(self) -> pd.DataFrame:
        """Recall, precision and F1 on the rows of known classes; the lowest recall first."""
        known = self.rows[self._known]
        true, said, hits = (
            column.value_counts().reindex(self.classes, fill_value=0)
            for column in (known.label, known.prediction, known.label[known.right])
        )
        found = {"rows": true, "recall": hits / true, "precision": hits / said}
        table = pd.DataFrame(found | {"f1": 2 * hits / (true + said)}).rename_axis("class")
        return table.dropna(subset="f1").sort_values("recall", kind="stable")

    @property
    def macro_f1(self) -> float:
        return float(self.by_class.f1.mean())

    @property
    def confusions(self) -> pd.DataFrame:
        """The commonest first."""
        wrong = self.rows[~self.rows.right]
        pairs = Counter(zip(wrong.label, wrong.prediction)).most_common()
        return pd.DataFrame(
            [(*pair, n) for pair, n in pairs], columns=["label", "prediction", "rows"]
        )

    def review_curve(self, shares: Sequence[float] = SHARES_REVIEWED) -> pd.DataFrame:
        """With the least confident reviewed: the rest's accuracy, and all rows' once corrected."""
        matches = self._matches.to_numpy()[np.argsort(self.rows.confidence, kind="stable")]
        rests = [matches[min(round(share * len(matches)), len(matches) - 1) :] for share in shares]
        return pd.DataFrame(
            {
                "reviewed": shares,
                "rest": [rest.mean() for rest in rests],
                "overall": [1 - (~rest).sum() / len(matches) for rest in rests],
            }
        )

    @property
    def reliability(self) -> pd.DataFrame:
        """For each band of confidence, how often the prediction is right."""
        bands = np.minimum(self.rows.confidence * BINS, BINS - 1).astype(int)
        groups = self.rows.assign(right=self._matches).groupby(bands.to_numpy())
        found = {"confidence": groups.confidence.mean(), "accuracy": groups.right.mean()}
        return pd.DataFrame(found | {"rows": groups.size()}).reset_index(drop=True)

    @property
    def calibration_error(self) -> float:
        """The mean gap between confidence and accuracy (ECE)."""
        bands = self.reliability
        return float(np.average((bands.confidence - bands.accuracy).abs(), weights=bands.rows))
