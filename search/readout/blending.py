"""Adds up the sources' votes, with the bias that shares the inputs out as the class mix says."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from promptsweep.search.calibration.balancing import balancing_bias
from promptsweep.search.readout.ridge import Vote
from promptsweep.search.readout.rows import ENCODER, Rows
from promptsweep.search.selection.objectives import normalise, spread
from promptsweep.search.values import Array

# The spread of the log-odds while training. Much softer, and a
# recount feeds on its own errors; much harder, and balancing splits groups that belong together.
SHARPNESS = 1.8
# Where the rows spread over more classes than this, each one's share is too roughly known to be
# forced, and only a part of the balancing is applied.
FEW_CLASSES = 8


@dataclass(frozen=True)
class Sum:
    """Where the language model gave no answer, the logits are the encoder's alone."""

    logits: Array  # [rows, classes]: each row's, made without its own label
    weights: dict[str, float]
    bias: Array  # it includes the votes' offsets
    say: Array  # [rows]: each one's weight in a count; 0 for those that are not inputs


def add_votes(rows: Rows, votes: dict[str, Vote], weights: dict[str, float], mix: Array) -> Sum:
    """Only the sources that ``weights`` names take part."""
    logits = np.zeros((len(rows.labels), rows.classes))
    for name, weight in weights.items():
        logits[rows.seen_by(name)] += weight * votes[name].outputs
    whole = np.all([rows.seen_by(name) for name in weights], axis=0)
    scale = SHARPNESS / max(spread(logits[whole & rows.inputs]), 1e-6)
    logits[whole] *= scale
    logits[~whole] *= SHARPNESS / weights.get(ENCODER, 1.0)
    say = np.where(whole, 1.0, weights.get(ENCODER, 0.0) / sum(weights.values())) * rows.inputs
    scaled = {name: scale * weight for name, weight in weights.items()}
    offsets = {name: weight * votes[name].offset for name, weight in scaled.items()}
    # A head is fitted on labels and needs no shift. Label words have a bias, so they stay centred.
    unshifted = -sum(offset for name, offset in offsets.items() if name in rows.points)
    share = min(1.0, FEW_CLASSES * float(mix @ mix))
    bias = share * balancing_bias(logits[say > 0], mix, say[say > 0]) + (1 - share) * unshifted
    return Sum(logits + bias, scaled, bias + sum(offsets.values()), say)


def separation(logits: Array) -> float:
    """0 when the rows are no surer than Gaussian noise of the same spread, and 1 when certain."""
    noise = np.random.default_rng(0).normal(scale=SHARPNESS, size=(2000, logits.shape[1]))
    own, chance = (np.exp(normalise(each).max(1)).mean() for each in (logits, noise))
    return float(above_chance(own, chance))


def above_chance(share: ArrayLike, chance: float) -> Array:
    """Kappa: how much of the way from chance to perfect ``share`` has come."""
    kappa: Array = (np.asarray(share, float) - chance) / (1 - chance)
    return kappa
