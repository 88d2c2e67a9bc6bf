"""Fits a read-out to its training rows: the heads, their confidence, and the cascade."""

from typing import NamedTuple

import numpy as np

from promptsweep.search.readout.blending import Sum, add_votes
from promptsweep.search.readout.estimate import (
    Estimate,
    cross_validate,
    estimate_accuracy,
    temperature,
)
from promptsweep.search.readout.matrix import Matrix
from promptsweep.search.readout.readout import Blend, Cascade, Readout
from promptsweep.search.readout.rows import ENCODER, PROMPT, STATES, Role, Rows, Training
from promptsweep.search.readout.scope import Scope, familiar_from
from promptsweep.search.readout.self_training import Trained, Trainer
from promptsweep.search.selection.objectives import normalise
from promptsweep.search.values import Array

ENOUGH_AGREEMENT = 0.99  # for a prompt that is paid for anew on every row


class Fitted(NamedTuple):
    readout: Readout
    estimate: Estimate
    mix: Array  # of the inputs that it was fitted on


def class_mix(training: Training) -> Array:
    rows = training.rows()
    return Trainer(rows).train(rows, _known_mix(training)).mix


def fit_readout(training: Training, *, costly: bool = False) -> Fitted:
    """With ``costly``, only as many rows go to the language model as can change their answer."""
    rows = training.rows()
    trainer = Trainer(rows)
    trained = trainer.train(rows, _known_mix(training))
    inputs = rows.inputs & rows.scored
    estimate = estimate_accuracy(rows, trained, cross_validate(rows, trainer, trained))
    lean = np.zeros(rows.classes)
    if training.class_prior and _known_mix(training) is None:
        lean = np.log(np.array(training.class_prior) / trained.mix)

    blends, found = [], list[Array]()
    for total in _sums(rows, trained):
        logits, accuracy = total.logits[inputs], estimate.value
        if found:  # a lesser blend is right as often as the full one thinks so
            accuracy = found[0][np.arange(len(logits)), logits.argmax(1)].mean()
        factor = temperature(logits, accuracy)
        found.append(np.exp(normalise(factor * logits)))
        weights = {name: factor * weight for name, weight in total.weights.items()}
        if PROMPT in weights:
            weights[PROMPT] *= float(trained.votes[PROMPT].weights[0])
        blends.append(Blend(weights=weights, bias=tuple((factor * total.bias + lean).tolist())))

    encoder = trainer.heads.get(ENCODER)
    readout = Readout(
        blends=tuple(blends),
        heads={name: Matrix.of(trained.votes[name].weights) for name in trainer.heads},
        echoes={name: Matrix.of(head.echoes()) for name, head in trainer.heads.items()},
        familiar={name: familiar_from(rows, name, head) for name, head in trainer.heads.items()},
        scope=Scope.fit(rows, encoder, trained.total.logits) if encoder else Scope(),
        cascade=_cascade(found[0], found[-1], costly) if encoder else None,
        training=training,
    )
    return Fitted(readout, estimate, trained.mix)


def _known_mix(training: Training) -> Array | None:
    """`class_prior` describes real inputs. The model writes probes in a mix of its own."""
    known = training.class_prior and Role.GENERATED not in training.roles
    return np.array(training.class_prior) if known else None


def _sums(rows: Rows, trained: Trained) -> list[Sum]:
    """With every source; then as at an endpoint, which has no states; then the encoder alone."""
    lesser = []
    if STATES in trained.trust:
        lesser.append({n: weight for n, weight in trained.trust.items() if n in (PROMPT, ENCODER)})
    if ENCODER in trained.trust:
        lesser.append({ENCODER: 1.0})
    return [trained.total, *(add_votes(rows, trained.votes, own, trained.mix) for own in lesser)]


def _cascade(full: Array, quick: Array, costly: bool) -> Cascade:
    shares, sureness = np.linspace(0, 1, 101), quick.max(1)
    thresholds = np.quantile(sureness, shares)
    differs = full.argmax(1) != quick.argmax(1)
    agreement = 1 - (differs & (sureness >= np.r_[thresholds[:-1], 2][:, None])).mean(1)
    return Cascade(
        thresholds=tuple(thresholds.tolist()),
        agreement=tuple(agreement.round(4).tolist()),
        most_share=float(shares[np.argmax(agreement >= ENOUGH_AGREEMENT)]) if costly else 1.0,
    )
