"""How far to trust each source, without evaluation labels.

A source's correlation with the truth is measured on left-out examples. A dozen of those say
little, so it starts from the source's best agreement with another on the unlabelled rows: two
sources that share no evidence agree only where both follow the classes.
"""

from typing import NamedTuple

import numpy as np

from promptsweep.search.readout.blending import SHARPNESS, separation
from promptsweep.search.readout.ridge import Ridge, Vote
from promptsweep.search.readout.rows import ENCODER, PROMPT, UNKNOWN, ZERO_SHOT, Role, Rows
from promptsweep.search.selection.objectives import centred, cosine, normalise, spread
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


def trust(rows: Rows, votes: dict[str, Vote], encoder: Ridge | None) -> Trust:
    outputs = {name: vote.outputs[rows.scored[rows.seen_by(name)]] for name, vote in votes.items()}
    # A class's only example cannot be left out of a head, so it would favour the prompt.
    sizes = np.bincount(rows.labels[rows.labelled], minlength=rows.classes)
    labelled = (rows.labelled & (sizes[rows.labels] > 1))[rows.scored]
    inputs = rows.inputs[rows.scored]
    truth = np.eye(rows.classes)[rows.labels[rows.scored][labelled]]
    correlations = np.ones(len(outputs))
    for place, (name, own) in enumerate(outputs.items()):
        # With or without examples, a model has the same wrong ideas about the label words.
        alike = {PROMPT, ZERO_SHOT} if name in (PROMPT, ZERO_SHOT) else {name}
        others = [theirs[inputs] for other, theirs in outputs.items() if other not in alike]
        agreement = max((_correlation(own[inputs], theirs) for theirs in others), default=0.4)
        if name == ZERO_SHOT:
            # Heads that follow a chance pattern in the labels agree with each other and not with
            # it. So the prompt may vouch for it, the more so the fewer ways there are to be wrong.
            vouched = _correlation(own[inputs], outputs[PROMPT][inputs]) / (rows.classes - 1)
            agreement = max(agreement, vouched)
        if name == ENCODER and encoder:
            agreement = max(agreement, names_agree(rows, encoder))
        if not sizes.any():  # only the shape of its scores can then tell a source from the others
            agreement = max(agreement, separation(SHARPNESS * own[inputs]))
        measured, count = _correlation(own[labelled], truth), len(truth)
        pooled = (count * measured + AGREEMENT_ROWS * agreement) / (count + AGREEMENT_ROWS)
        # A good source agrees with no other if they are all poor, so the labels set a floor.
        correlations[place] = max(pooled, measured - STANDARD_ERRORS / np.sqrt(max(count, 1)))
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


def names_agree(rows: Rows, encoder: Ridge) -> float:
    """Whether the rows that lie near a class's name also lie near its examples."""
    by_examples, by_names = (
        encoder.nearness(np.where(chosen, rows.labels, UNKNOWN), rows.classes)[rows.inputs]
        for chosen in (rows.labelled, rows.roles == Role.NAME)
    )
    return _correlation(by_examples, by_names)


def _correlation(a: Array, b: Array) -> float:
    return cosine(centred(a), centred(b)) if len(a) else 0.0
