"""Calibrations: fitted without labels, and applied to one input at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from promptsweep.search.calibration.balancing import balancing_bias
from promptsweep.search.prompts.prompt import Calibration
from promptsweep.search.selection.objectives import normalise, spread
from promptsweep.search.values import Array


class Evidence(NamedTuple):
    log_p: Array  # [probes, classes], normalised
    prior: Array  # [classes]
    content_free: Array  # [3, classes], not normalised


type Calibrator = Callable[[Evidence], Calibration | None]


def none(evidence: Evidence) -> None:
    return None


def contextual(evidence: Evidence) -> Calibration:
    """Zhao et al. 2021: divide by the prediction for inputs that say nothing."""
    bias = np.nan_to_num(normalise(np.asarray(np.logaddexp.reduce(evidence.content_free))))
    return _shift(np.log(evidence.prior) - bias)


def marginal(evidence: Evidence) -> Calibration:
    """Yang et al. 2024: divide by each class's mean probability."""
    return _shift(np.log(evidence.prior) - np.log(np.exp(evidence.log_p).mean(0)))


def batch(evidence: Evidence) -> Calibration:
    """Zhou et al. 2024: subtract each class's mean score."""
    return _shift(np.log(evidence.prior) - evidence.log_p.mean(0))


def adaptive(evidence: Evidence) -> Calibration:
    """Move the boundaries until the probes are shared out as the class mix says.

    They are counted softly, on the scale of the scores' own spread.
    """
    log_p, softness = evidence.log_p, max(spread(evidence.log_p), 1e-3) / 2
    bias = -log_p.mean(0)
    bias += softness * balancing_bias((log_p + bias) / softness, evidence.prior)
    # Under four probes a class, the whole shift would harm a prompt that needs none.
    return _shift(bias * min(1.0, len(log_p) / (4 * len(bias))))


def _shift(bias: Array) -> Calibration:
    return Calibration(bias=tuple((bias - bias.mean()).tolist()))


CALIBRATIONS: dict[str, Calibrator] = {
    "none": none,
    "contextual": contextual,
    "marginal": marginal,
    "batch": batch,
    "adaptive": adaptive,
}
