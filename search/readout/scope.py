"""Notices an input that is of no class, and inputs that are unlike those that were fitted on."""

from typing import Self

import numpy as np
from pydantic import FiniteFloat

from promptsweep.search.readout.ridge import Ridge
from promptsweep.search.readout.rows import Role, Rows
from promptsweep.search.values import Array, Flags, Value

PRIOR_ODDS = 49.0  # before it is seen, one input in fifty is taken to be of no class
UNFAMILIAR = 0.05  # the share of the fitted rows that count as far from all the others
# Five times that share is not chance, even where the threshold rests on a dozen rows.
ALARMING_SHARE, ALARMING_ROWS = 0.25, 10


class Scope(Value):
    """The chance that a row is of some class, from its nearness to that class's examples.

    An example's nearest wrong class shows how near a class comes to a row that is not of it.
    Unlabelled rows have no part in this, since some of them may be of no class either.
    """

    slope: FiniteFloat = 0.0
    intercept: FiniteFloat = 0.0
    usual: FiniteFloat = 0.5  # the chance on the median input, which the accuracy allows for

    @classmethod
    def fit(cls, rows: Rows, encoder: Ridge, logits: Array) -> Self:
        nearness, labels = encoder.nearness(rows.labels, rows.classes), rows.labels[rows.labelled]
        if len(labels) < 2:
            return cls()
        is_own = np.eye(rows.classes, dtype=bool)[labels]
        own = nearness[rows.labelled][is_own]
        other = np.where(is_own, 0, nearness[rows.labelled]).max(1)
        # Linear discriminant analysis. Where the encoder cannot tell the two apart, it is flat.
        slope = max(own.mean() - other.mean(), 0) / ((own.var() + other.var()) / 2 + 1e-4)
        intercept = np.log(PRIOR_ODDS) - slope * (own.mean() + other.mean()) / 2
        predicted = nearness[np.arange(len(logits)), logits.argmax(1)][rows.inputs]
        usual = _logistic(slope * np.median(predicted) + intercept)
        return cls(slope=slope, intercept=intercept, usual=max(float(usual), 0.5))

    def chance(self, nearness: Array) -> Array:
        return np.minimum(_logistic(self.slope * nearness + self.intercept) / self.usual, 1)


def familiar_from(rows: Rows, source: str, head: Ridge) -> float:
    """The kernel value that nearly every real row reaches with some other."""
    real = np.isin(rows.roles[rows.seen_by(source)], [Role.UNLABELLED, Role.LABELLED])
    if real.sum() < 2:
        return 0.0
    second = np.partition(head.kernel[real], -2, axis=1)[:, -2]  # the first is the row itself
    return float(np.quantile(second, UNFAMILIAR))


def unfamiliar_note(unfamiliar: Flags) -> str | None:
    """What to tell a user about a whole file."""
    if unfamiliar.sum() < max(ALARMING_ROWS, ALARMING_SHARE * len(unfamiliar)):
        return None
    return (
        f"{unfamiliar.mean():.0%} of the inputs look unlike those that the classifier was fitted "
        f"on, where {UNFAMILIAR:.0%} is usual. Its confidence may not hold for them. Label some "
        "with `suggest`, or sweep again with these as `unlabelled`."
    )


def _logistic(x: Array | float) -> Array:
    return np.asarray((1 + np.tanh(x / 2)) / 2)
