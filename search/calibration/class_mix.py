"""Estimates each class's share of the unlabelled rows, and believes it as far as it is certain.

Each row is counted for the class whose labelled rows are nearest, which no bias of a label word
can disturb. A few labelled rows place a class only roughly, so the counts' error is simulated,
and the mix is the posterior mean under a prior that allows for both even and skewed classes.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from promptsweep.search.values import Array, Flags, Indices

# Dirichlet priors, taken as equally likely: from even classes to one class that has most rows.
CONCENTRATIONS = np.array([64, 16, 4, 1, 1 / 4])
QUANTILES = 400  # points at which each prior is integrated
TAILS = 6  # degrees of freedom of a count's error: one odd example can move it far
SIMULATIONS = 48  # enough to know a standard error to a tenth
# A count of fewer rows is off by a fifth or more by chance, and calibrating to that does more harm
# than an even mix. It is believed only in proportion.
ENOUGH_ROWS = 32
LEAST_SHARE = 0.02  # of an even share, so that no class is ruled out

type View = tuple[float, NDArray[np.floating]]  # a weight, and [rows, features]


def _side_by_side(views: Sequence[View], known: Flags) -> Array:
    """Several descriptions of the same rows as one, in which each one's variance is its weight."""
    parts = []
    for weight, view in views:
        moved = view - (view[known].mean(0) + view[~known].mean(0)) / 2
        parts.append(moved * np.sqrt(weight / max(np.square(moved[~known]).sum(1).mean(), 1e-12)))
    return np.hstack(parts, dtype=float)


def estimate_mix(views: Sequence[View], labels: Indices, classes: int) -> Array:
    """A row's label is -1 where it has none."""
    known = labels >= 0
    # The classes are taken in the order in which they first occur, so their own order is moot.
    order = list(dict.fromkeys(labels[known].tolist()))
    if len(order) < classes or known.all():
        return np.full(classes, 1 / classes)
    points, column = _side_by_side(views, known), np.argsort(order)
    rows, examples, labels = points[~known], points[known], column[labels[known]]
    sizes = np.bincount(labels)
    centres = np.eye(classes)[labels].T @ examples / sizes[:, None]
    # A mean of fewer rows is noisier and so further from everything, by an amount that is known.
    within = np.square(examples - centres[labels]).sum() / max(len(labels) - classes, 1)
    nearness = _nearness(rows, centres) + within / (2 * sizes)
    if not np.ptp(nearness, axis=1).max() > 1e-6:
        return np.full(classes, 1 / classes)
    counted, variance = _shares(nearness), _variance(rows, centres, sizes, nearness)
    mix = _posterior_mean(counted, variance, _signal(examples, labels, centres, within))
    belief = np.minimum(np.maximum(counted, 1 / classes) * len(rows) / ENOUGH_ROWS, 1 - LEAST_SHARE)
    mix = belief * mix + (1 - belief) / classes
    own: Array = mix[column] / mix.sum()
    return own


def _nearness(rows: Array, centres: Array) -> Array:
    nearness: Array = rows @ centres.T - np.square(centres).sum(1) / 2
    return nearness


def _shares(nearness: Array) -> Array:
    return np.bincount(nearness.argmax(1), minlength=nearness.shape[1]) / len(nearness)


def _angle(share: Array) -> Array:
    """The arcsine transform, under which a share's error hardly depends on the share."""
    return np.arcsin(np.sqrt(share))


def _variance(rows: Array, centres: Array, sizes: Indices, nearness: Array) -> Array:
    """Of each count's angle, had other rows been labelled (a bootstrap)."""
    members = np.eye(len(centres))[nearness.argmax(1)]
    scatter = rows - members @ (members.T @ rows / np.maximum(members.sum(0), 1)[:, None])
    # A centre's error is the mean of a few of these rows, so only their products are needed.
    on_rows, on_centres, on_itself = (each @ scatter.T for each in (rows, centres, scatter))
    usual = np.trace(on_itself) / (2 * len(rows) * sizes)
    random, angles = np.random.default_rng(0), []
    for _ in range(SIMULATIONS):
        error = random.multinomial(sizes, np.full(len(rows), 1 / len(rows))).T / sizes
        growth = (error * (on_centres.T + on_itself @ error / 2)).sum(0)
        angles.append(_angle(_shares(nearness + on_rows @ error - growth + usual)))
    own = np.var(angles, axis=0)
    # A class that drew no row would seem certain, so each also takes the others' variance.
    variance: Array = (own + own.mean()) / 2 + 1 / (4 * len(rows))
    return variance


def _signal(examples: Array, labels: Indices, centres: Array, within: float) -> float:
    """The share of rows that are counted rightly and not by chance, from left-out examples."""
    classes, sizes = len(centres), np.bincount(labels)
    distance = np.square(examples).sum(1)[:, None] - 2 * _nearness(examples, centres)
    distance -= within / sizes
    size, others = sizes[labels], np.maximum(sizes[labels] - 1, 1)
    offset = np.square(examples - centres[labels]).sum(1)
    distance[np.arange(len(labels)), labels] = offset * (size / others) ** 2 - within / others
    hits = ((distance.argmin(1) == labels)[size > 1] - 1 / classes) / (1 - 1 / classes)
    # Taken halfway to 1: the counts are divided by it, and a few unlucky rows would blow them up.
    return (1 + max(float(hits.mean()) if len(hits) else 0.0, 0.0)) / 2


def _posterior_mean(counted: Array, variance: Array, signal: float) -> Array:
    from scipy.special import betaincinv, logsumexp, softmax

    classes, alpha = len(counted), CONCENTRATIONS[:, None]
    shares = betaincinv(alpha, alpha * (classes - 1), (np.arange(QUANTILES) + 0.5) / QUANTILES)
    expected = _angle(signal * shares + (1 - signal) / classes)
    # [classes, concentrations, quantiles]
    miss = np.square(_angle(counted)[:, None, None] - expected) / variance[:, None, None]
    fit = -(TAILS + 1) / 2 * np.log1p(miss / TAILS)
    # The shares sum to one, so they hold one class's worth of evidence less than they seem to.
    evidence = logsumexp(fit, axis=2).sum(0) * (classes - 1) / classes
    mix: Array = (softmax(fit, axis=2) * shares).sum(2) @ softmax(evidence)
    return mix / float(mix.sum())
