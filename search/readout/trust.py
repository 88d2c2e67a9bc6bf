"""How far to trust each source, without evaluation labels.

A source's correlation with the truth is measured on left-out examples. A dozen of those say
little, so it starts from the source's agreement with the others on the unlabelled rows.
"""

from typing import NamedTuple

import numpy as np

from promptsweep.search.readout.agreement import agreements, correlation
from promptsweep.search.readout.ridge import Ridge, Vote
from promptsweep.search.readout.rows import Rows
from promptsweep.search.selection.objectives import normalise, spread
from promptsweep.search.values import Array

AGREEMENT_ROWS = 48  # the agreement counts for as much as this many labelled rows
STANDARD_ERRORS = 1.3  # the true correlation is above such a floor nine times in ten
# A source keeps a little say however badly it did, and is never taken to be flawless.
CORRELATIONS = (0.03, 0.9)
USUAL_SPREAD = 1.5  # of the log-odds of votes that are fitted on a few labels
# The prior SD of a weight, as a share of all of them. With more, a dozen labels do harm; with
# this, it takes about a hundred to silence a source.
LEEWAY = 0.05


class Trust(NamedTuple):
    weights: dict[str, float]
    correlations: dict[str, float]  # of each vote with the truth


def trust(rows: Rows, votes: dict[str, Vote], heads: dict[str, Ridge]) -> Trust:
    outputs = {name: vote.outputs[rows.scored[rows.seen_by(name)]] for name, vote in votes.items()}
    # A class's only example cannot be left out of a head, so it would favour the prompt.
    sizes = np.bincount(rows.labels[rows.labelled], minlength=rows.classes)
    labelled = (rows.labelled & (sizes[rows.labels] > 1))[rows.scored]
    inputs = rows.inputs[rows.scored]
    truth = np.eye(rows.classes)[rows.labels[rows.scored][labelled]]
    measured = np.array([correlation(own[labelled], truth) for own in outputs.values()])
    agreed, count = np.array(agreements(rows, votes, heads)), len(truth)
    pooled = (count * measured + AGREEMENT_ROWS * agreed) / (count + AGREEMENT_ROWS)
    # A good source agrees with no other if they are all poor, so the labels set a floor.
    correlations = np.maximum(pooled, measured - STANDARD_ERRORS / np.sqrt(max(count, 1)))
    r = correlations.clip(*CORRELATIONS)
    guess = r / (1 - r * r)  # a Gaussian score's weight in the log-odds
    scores = np.stack(list(outputs.values()), axis=-1)  # [rows, classes, sources]
    guess *= USUAL_SPREAD / max(spread(scores[inputs] @ guess), 1e-3)
    weights = _stacked(scores[labelled], truth, guess)
    return Trust(*(dict(zip(outputs, own.tolist())) for own in (weights, r)))


def _stacked(scores: Array, truth: Array, guess: Array) -> Array:
    """The weights that best predict the left-out labels, held near ``guess`` (Wolpert 1992)."""
    from scipy.optimize import minimize

    precision = 1 / (LEEWAY * guess.sum()) ** 2

    def loss(weights: Array) -> tuple[float, Array]:
        log_p, miss = normalise(scores @ weights), weights - guess
        slope = np.einsum("rc,rcs->s", np.exp(log_p) - truth, scores)
        return precision * miss @ miss / 2 - (truth * log_p).sum(), slope + precision * miss

    found: Array = minimize(loss, guess, jac=True, bounds=[(1e-3, None)] * len(guess)).x
    return found
