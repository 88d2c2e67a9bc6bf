"""Estimates the share of each class among the probes, from several candidates' scores on them.

The probes are taken as a mixture with one Gaussian for each class. The anchors say where each
Gaussian lies, and the probes refine that (semi-supervised EM).
"""

from collections.abc import Sequence

import numpy as np

from promptsweep.search.calibration.anchors import Anchor, among
from promptsweep.search.selection.objectives import normalise, responses
from promptsweep.search.values import Array

STEPS = 12
PROBE_WEIGHT = 0.4  # beside an anchor's 1, or any clump of probes could pull a class away
MOST_WEIGHED = 128  # more probes than this share the same weight, for the same reason
# How much each first guess counts, in probes or in anchors.
GUESSED_MIX, GUESSED_CENTRES, GUESSED_SHAPE = 40, 4, 4
ROUNDNESS = 0.3  # the share of the covariance that is a sphere
LARGEST_TILT = 0.6
LONE_ERROR = 0.02  # the squared error of a mix that rests on one example of each class


def estimate_mix(log_p: Array, anchors: Sequence[Anchor]) -> Array:
    """``log_p`` is normalised, [candidates, probes, classes]."""
    guess = mix = _first_guess(log_p)
    probes, classes = log_p.shape[1:]
    points = responses(log_p).mean(0)
    if len({anchor.label for anchor in anchors}) < classes or not points.any():
        return guess
    rows = np.concatenate([among(points, anchors), points])
    known = np.eye(classes)[[anchor.label for anchor in anchors]]
    members, share = np.zeros((probes, classes)), min(1, MOST_WEIGHED / probes)
    for _ in range(STEPS):
        weights = np.concatenate([known, PROBE_WEIGHT * share * members])
        centres = _centres(rows, weights)
        precision = np.linalg.pinv(_shape(rows, weights, centres, points), 1e-6, hermitian=True)
        towards = precision @ centres.T
        likelihood = points @ towards - np.diag(centres @ towards) / 2
        members = np.exp(normalise(likelihood + np.log(mix)))
        mix = (share * members.sum(0) + GUESSED_MIX * guess) / (share * probes + GUESSED_MIX)
    # The guess has steered the doubtful probes. It must not count again against the clear ones.
    departure = (members.sum(0) + 0.5) / (probes + classes / 2) - guess
    # A prompt that lacks a class's only example lacks its label word too, which misplaces the
    # anchor. Then only a large departure is believed (James and Stein 1961).
    doubt = LONE_ERROR * np.mean(known.sum(0) == 1) / max(departure @ departure, 1e-12)
    believed: Array = guess + max(0, 1 - doubt) * departure
    return believed


def _first_guess(log_p: Array) -> Array:
    """The mean prediction, which cancels the bias of each order.

    It keeps the bias of the label words, which can be far larger than any skew, so it is held
    near even.
    """
    classes = log_p.shape[-1]
    tilt = np.log(classes * np.exp(log_p).mean((0, 1))) * min(0.5, 2 / classes)
    return np.exp(normalise(np.clip(tilt, -LARGEST_TILT, LARGEST_TILT)))


def _centres(rows: Array, weights: Array) -> Array:
    """Each class's mean, drawn towards the case in which every class raises only its own word."""
    sizes, classes = weights.sum(0)[:, None], weights.shape[1]
    means = weights.T @ rows / sizes
    reach = max(np.trace(means - means.mean(0)) / (classes - 1), 0)
    regular = means.mean(0) + reach * (np.eye(classes) - 1 / classes)
    centres: Array = (sizes * means + GUESSED_CENTRES * regular) / (sizes + GUESSED_CENTRES)
    return centres


def _shape(rows: Array, weights: Array, centres: Array, points: Array) -> Array:
    """The covariance that the classes share, drawn towards that of all the probes."""
    classes, crossed = len(centres), rows.T @ weights @ centres
    scatter = (rows.T * weights.sum(1)) @ rows + (centres.T * weights.sum(0)) @ centres
    scatter += GUESSED_SHAPE * np.cov(points.T) - crossed - crossed.T
    shape = scatter / (weights.sum() - classes + GUESSED_SHAPE + 1)
    sphere = np.trace(shape) / (classes - 1) * (np.eye(classes) - 1 / classes)
    blended: Array = (1 - ROUNDNESS) * shape + ROUNDNESS * sphere
    return blended
