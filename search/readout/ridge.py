"""Kernel ridge regression, which gives each row's output without its own target for nothing."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from promptsweep.search.readout.features import kernel
from promptsweep.search.selection.objectives import spread
from promptsweep.search.values import Array, Flags, Indices, Vectors

# The variance of a target's error, where the kernel's is 1. A label counts for ten guesses.
# Halving or doubling either moves the mean accuracy by under half a point.
GUESS_NOISE, LABEL_NOISE = 0.5, 0.05


@dataclass(frozen=True)
class Vote:
    """One source's scores for the classes: its features times ``weights``, plus ``offset``."""

    outputs: Array  # [rows, classes]: each row's scores, made without its own label
    weights: Array
    offset: Array  # [classes]

    def standard(self, inputs: Flags) -> Self:
        """With a mean of 0 and a spread of 1 on ``inputs``, so that votes can be added."""
        outputs = self.outputs - self.outputs.mean(1, keepdims=True)
        mean, size = outputs[inputs].mean(0), spread(outputs[inputs])
        scale = 1 / size if size > 1e-5 else 0.0
        return type(self)(
            scale * (outputs - mean), scale * self.weights, scale * (self.offset - mean)
        )


class Ridge:
    def __init__(self, points: Vectors, inputs: Flags) -> None:
        self.kernel, self.inputs = kernel(points, points), inputs
        self._inverse = _inverse(self.kernel, np.where(inputs, GUESS_NOISE, LABEL_NOISE))

    def from_labels(self, labels: Indices, classes: int) -> Vote:
        """Fitted on the labelled rows alone."""
        known, weights = np.flatnonzero(labels >= 0), np.zeros((len(labels), classes))
        if not len(known):
            return Vote(weights, weights, np.zeros(classes))
        targets, near = np.eye(classes)[labels[known]], self.kernel[:, known]
        targets -= targets.mean(0)
        inverse = _inverse(near[known], np.full(len(known), LABEL_NOISE))
        weights[known] = inverse @ targets
        outputs = near @ weights[known]
        # Leaving a row out lowers its class for every input. Only the rest of that is an error.
        lowered = near[self.inputs].mean(0) @ inverse
        outputs[known] = targets - weights[known] * ((1 - lowered) / np.diag(inverse))[:, None]
        return Vote(outputs, weights, np.zeros(classes)).standard(self.inputs)

    def from_targets(self, targets: Array) -> Vote:
        """Fitted on every row (Rasmussen and Williams 2006, equation 5.12)."""
        targets = targets - targets[self.inputs].mean(0)
        weights = (self._inverse @ targets.astype(np.float32)).astype(float)
        outputs = targets - weights / np.diag(self._inverse)[:, None]
        return Vote(outputs, weights, np.zeros(targets.shape[1])).standard(self.inputs)

    def influence(self, known: Flags) -> Vectors:
        """What each target adds to each row's output, in a fit on these rows: [rows, known]."""
        near = self.kernel[:, known]
        shares: Vectors = near @ _inverse(near[known], np.full(known.sum(), LABEL_NOISE))
        return shares

    def echoes(self) -> Array:
        """How much of its own weight an input's output loses when the input is left out."""
        return np.where(self.inputs, 1 / np.diag(self._inverse) - GUESS_NOISE, 0.0)

    def nearness(self, labels: Indices, classes: int) -> Array:
        """Each row's mean kernel value with each class's labelled rows, other than itself."""
        members = np.eye(classes)[labels] * (labels >= 0)[:, None]
        total = self.kernel[:, labels >= 0] @ members[labels >= 0] - members
        mean: Array = np.maximum(total, 0) / np.maximum(members.sum(0) - members, 1)
        return mean


def _inverse(values: Vectors, noise: Array) -> Vectors:
    from scipy.linalg.lapack import spotrf, spotri

    noisy = values.copy()
    noisy[np.diag_indices(len(noisy))] += noise
    factor, _ = spotrf(noisy.T, overwrite_a=True)  # Cholesky's, in the upper triangle
    upper, _ = spotri(factor, overwrite_c=True)
    inverse: Vectors = upper + np.triu(upper, 1).T
    return inverse
