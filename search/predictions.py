"""From scores to predictions, in the one way that selection, evaluation and `predict` share."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from promptsweep.search.prompts.prompt import Calibration
from promptsweep.search.selection.objectives import normalise
from promptsweep.search.values import Array

ABSTAINED = -1


def probabilities(scores: Array, calibration: Calibration | None = None) -> Array:
    """Class probabilities [rows, classes]. A row on which the model abstained is NaN."""
    log_p = normalise(scores)
    if calibration:
        log_p = calibration.apply(log_p)
    # No bias can bring in a class that the row was not offered.
    return np.exp(normalise(np.where(np.isnan(scores), -np.inf, log_p)))


def ensemble(members: Sequence[Array]) -> Array:
    """The mean of the members' probabilities. One that abstains on a row has no say in it."""
    each = np.array(members)
    with np.errstate(invalid="ignore"):
        mean: Array = np.nansum(each, axis=0) / (~np.isnan(each)).sum(0)
    return mean


def predicted(p: Array) -> NDArray[np.int64]:
    return np.where(np.isnan(p[..., 0]), ABSTAINED, p.argmax(-1))


def accuracy(p: Array, truth: NDArray[np.int64]) -> float:
    return float((predicted(p) == truth).mean())
