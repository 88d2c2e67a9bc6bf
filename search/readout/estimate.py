"""The accuracy to expect, and the temperature at which the probabilities say the same.

A dozen left-out labels alone would give an interval fifty points wide. Two things narrow it: how
cleanly the inputs fall into classes, and how far the best source is trusted. The left-out labels
then update that prior.
"""

from typing import NamedTuple

import numpy as np

from promptsweep.search.calibration.anchors import folds
from promptsweep.search.readout.blending import above_chance, separation
from promptsweep.search.readout.rows import Role, Rows
from promptsweep.search.readout.self_training import Trained, Trainer
from promptsweep.search.values import Array, Flags, Value

TEMPERATURES = np.geomspace(0.003, 10, 120)  # factors on the logits, from chance to certainty
ENOUGH_HELD = 256  # left-out rows, past which another fold is not worth its time
MOST_INPUTS = 512
# The prior is on the arcsine of the root of kappa, the share of the way from chance to perfect.
# Its mean is a regression on the development tasks (docs/readout.md), and its SD a little above
# the error on a task that the regression has not seen.
SEPARATION, CORRELATION, PRIOR_SD = 0.44, 1.06, 0.2
VAGUE_SD = 0.3  # with one source or no labels, and where the model wrote the inputs
HOPELESS = 0.03  # the prior chance that the classifier is no better than chance, however it looks
DEFIANT = 0.4  # the share of rows whose margin says nothing about whether they are right


class Estimate(Value):
    """The accuracy to expect, from 0 to 1, with its 90% interval."""

    low: float
    value: float
    high: float

    def __str__(self) -> str:
        return f"about {self.value:.0%} (90% interval {self.low:.0%} to {self.high:.0%})"


class Checks(NamedTuple):
    logits: Array  # [labelled rows, classes], each from a fit that lacked its label
    right: Flags
    weights: Array  # each one's, such that together they are in the inputs' class mix


def cross_validate(rows: Rows, trainer: Trainer, trained: Trained) -> Checks:
    labelled = np.flatnonzero(rows.labelled & rows.scored)
    logits, held = np.zeros_like(trained.total.logits), np.zeros_like(rows.scored)
    for fold in folds(rows.labels[labelled].tolist()):
        if held.sum() < ENOUGH_HELD:
            hidden = labelled[fold]
            found = trainer.train(rows.hiding(hidden), trained.mix).total.logits
            logits[hidden], held[hidden] = found[hidden], True
    labels = rows.labels[held]
    weights = trained.mix[labels] / np.bincount(labels)[labels]
    weights *= weights.sum() / max(weights @ weights, 1e-12)  # Kish's effective sample size
    return Checks(logits[held], logits[held].argmax(1) == labels, weights)


def estimate_accuracy(rows: Rows, trained: Trained, checks: Checks) -> Estimate:
    from scipy.special import ndtr

    logits = trained.total.logits[rows.inputs & rows.scored]
    accuracies = _sureness(logits[:MOST_INPUTS]).mean(1)  # what each temperature would claim
    mean = SEPARATION * separation(logits) + CORRELATION * trained.correlation
    usual = rows.points and rows.labelled.any() and Role.GENERATED not in rows.roles
    width = PRIOR_SD if usual else VAGUE_SD
    kappa = above_chance(accuracies, float(trained.mix @ trained.mix))
    reached = HOPELESS + (1 - HOPELESS) * ndtr((_angle(kappa) - mean) / width)
    prior = np.diff(reached[:-1], prepend=0, append=1) + 1e-6
    sure = (1 - DEFIANT) * _sureness(checks.logits) + DEFIANT * accuracies[:, None]
    fit = np.log(np.where(checks.right, sure, 1 - sure).clip(1e-9)) @ checks.weights
    posterior = prior * np.exp(fit - fit.max())
    below = (np.cumsum(posterior) - posterior / 2) / posterior.sum()
    low, value, high = np.interp([0.05, 0.5, 0.95], below, accuracies).tolist()
    return Estimate(low=low, value=value, high=high)


def temperature(logits: Array, accuracy: float) -> float:
    """The factor at which the mean of each row's highest probability is ``accuracy``."""
    return float(np.interp(accuracy, _sureness(logits[:MOST_INPUTS]).mean(1), TEMPERATURES))


def _sureness(logits: Array) -> Array:
    """Each row's highest probability: [temperatures, rows]."""
    behind = logits - logits.max(1, keepdims=True)
    return np.array([1 / np.exp(factor * behind).sum(1) for factor in TEMPERATURES])


def _angle(kappa: Array) -> Array:
    return np.arcsin(np.sqrt(np.clip(kappa, 0, 1)))
