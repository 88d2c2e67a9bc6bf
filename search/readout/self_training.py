"""Lets the sum of the sources' votes teach each source on the unlabelled rows.

A head's vote on a row never uses that row's own guess, so a mistake cannot confirm itself.
"""

from dataclasses import dataclass

import numpy as np

from promptsweep.search.calibration.class_mix import ENOUGH_ROWS, View, estimate_mix
from promptsweep.search.readout.blending import Sum, above_chance, add_votes
from promptsweep.search.readout.ridge import Ridge, Vote
from promptsweep.search.readout.rows import ENCODER, PROMPT, STATES, ZERO_SHOT, Role, Rows
from promptsweep.search.readout.trust import trust
from promptsweep.search.selection.objectives import centred, normalise
from promptsweep.search.values import Array, Vectors

ROUNDS = 6  # most of the gain comes in the first two. With no head to teach, one recounts the mix
SECOND_LOOK = 1  # the round in which the mix is estimated again, with the sum as further evidence
# Once the hidden states have learnt a prompt, its weight is multiplied by this power of its
# correlation with the truth. A poor prompt holds them back, and a good one keeps them on course.
PROMPT_POWER = 3
MOST_COUNTED = 512  # inputs; past this the labels' error is all that is left
ESTIMATE_SHARE = 0.25  # of the mix stays at its estimate, so that it cannot drift away
COUNT_POWER = 4  # a head's count is half believed when it is 84% of the way from chance to perfect


@dataclass(frozen=True)
class Trained:
    votes: dict[str, Vote]
    trust: dict[str, float]  # the weights before any teaching
    correlation: float  # of the best source with the truth, before any teaching
    total: Sum  # of the sources that a new row has
    mix: Array


class Trainer:
    """Holds what does not depend on the labels, so that a fit with some of them hidden is cheap."""

    def __init__(self, rows: Rows) -> None:
        self.heads = {
            name: Ridge(points, rows.inputs[rows.seen_by(name)])
            for name, points in rows.points.items()
        }

    def train(self, rows: Rows, known_mix: Array | None = None) -> Trained:
        votes = self._first_votes(rows)
        trusted, correlations = trust(rows, votes, self.heads)
        weights = dict(trusted)
        counted, belief = _encoders_count(rows, votes.get(ENCODER))

        def estimated(logits: Array | None = None) -> Array:
            return belief * counted + (1 - belief) * _estimated_mix(rows, weights, logits)

        mix = estimate = estimated() if known_mix is None else known_mix
        total = add_votes(rows, votes, trusted, mix)
        if STATES in weights:
            weights[STATES] = sum(weight for name, weight in trusted.items() if name != ENCODER) / 2
            weights[PROMPT] *= correlations[PROMPT] ** PROMPT_POWER
        for number in range(ROUNDS if self.heads else 1):
            guesses = np.exp(normalise(total.logits))
            targets = np.where(rows.labels[:, None] < 0, guesses, np.eye(rows.classes)[rows.labels])
            for name, head in self.heads.items():
                votes[name] = head.from_targets(targets[rows.seen_by(name)])
            if known_mix is None:
                if number == SECOND_LOOK:
                    mix = estimate = estimated(total.logits)
                mix = _recount(add_votes(rows, votes, weights, mix), estimate)
            total = add_votes(rows, votes, weights, mix)
        if weights.pop(ZERO_SHOT, None):
            total = add_votes(rows, votes, weights, mix)
        return Trained(votes, trusted, max(correlations.values()), total, mix)

    def _first_votes(self, rows: Rows) -> dict[str, Vote]:
        votes = {
            name: Vote(scores, np.ones(1), np.zeros(rows.classes)).standard(
                rows.inputs[rows.scored]
            )
            for name, scores in {PROMPT: rows.scores, ZERO_SHOT: rows.zero_shot}.items()
            if scores is not None
        }
        for name, head in self.heads.items():
            votes[name] = head.from_labels(rows.labels[rows.seen_by(name)], rows.classes)
        return votes


def _recount(total: Sum, estimate: Array) -> Array:
    """Soft balancing cannot split a tight group of rows, so the predictions show its true size."""
    counted = np.bincount(total.logits.argmax(1), total.say, len(estimate)) / total.say.sum()
    belief = min(total.say.sum() / (ENOUGH_ROWS * len(estimate)), 1 - ESTIMATE_SHARE)
    mix: Array = belief * counted + (1 - belief) * estimate
    return mix


def _encoders_count(rows: Rows, vote: Vote | None) -> tuple[Array, float]:
    """The shares that the encoder predicts from the labels alone, and how far to believe them.

    Balancing to a rougher estimate would make an accurate head split a class, and a recount of
    those predictions would only confirm it.
    """
    if vote is None:
        return np.zeros(rows.classes), 0.0
    answers = (vote.outputs - vote.offset).argmax(1)
    right = (answers == rows.labels)[rows.labelled]
    kappa = above_chance(right.sum() / (len(right) + 1), 1 / rows.classes).clip(0)
    enough = min(rows.inputs.sum() / (ENOUGH_ROWS * rows.classes), 1)
    counted = np.bincount(answers[rows.inputs], minlength=rows.classes) / rows.inputs.sum()
    return counted, float(enough * kappa**COUNT_POWER)


def _estimated_mix(rows: Rows, weights: dict[str, float], logits: Array | None = None) -> Array:
    examples = np.bincount(rows.labels[rows.labelled & rows.scored], minlength=rows.classes)
    if ENCODER in rows.points and examples.min() < 2:
        # A name places a class better than a lone example. Others' examples would outdraw it.
        used = (rows.roles == Role.NAME) | (rows.inputs & (np.cumsum(rows.inputs) <= MOST_COUNTED))
        return estimate_mix([(1, rows.points[ENCODER][used])], rows.labels[used], rows.classes)
    views: list[View] = [(weights[PROMPT], centred(rows.scores))]
    if STATES in rows.points:
        views.append((weights[STATES], rows.points[STATES]))
    if ENCODER in rows.points:
        views.append((weights[ENCODER], _with_names(rows)[rows.scored]))
    if logits is not None:
        views.append((sum(weights.values()) / 2, centred(logits[rows.scored])))
    return estimate_mix(views, rows.labels[rows.scored], rows.classes)


def _with_names(rows: Rows) -> Vectors:
    """The embeddings, with the examples moved so that a class's mean takes in its names too."""
    points, members = rows.points[ENCODER].copy(), np.eye(rows.classes)[rows.labels]
    names, own = members * (rows.roles == Role.NAME)[:, None], rows.labels[rows.labelled]
    examples = np.bincount(own, minlength=rows.classes)[own, None]
    total = examples * points[rows.labelled] + (names.T @ points)[own]
    points[rows.labelled] = total / (examples + names.sum(0)[own, None])
    return points
