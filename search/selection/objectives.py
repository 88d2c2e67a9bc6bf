"""Entropies of the probing set, in nats. Higher is better.

An objective takes class probabilities [probes, classes] and the expected class mix [classes].
"""

from collections.abc import Callable

import numpy as np

from promptsweep.search.values import Array

type Objective = Callable[[Array, Array], float]


def normalise(log_p: Array) -> Array:
    """Log-probabilities that sum to one over the classes. An abstention becomes NaN.

    The classes that were not scored are together as likely as the least likely that was.
    """
    if (unscored := np.isnan(log_p)).any():
        least = np.fmin.reduce(log_p, axis=-1, keepdims=True)
        count = np.maximum(unscored.sum(-1, keepdims=True), 1)
        log_p = np.where(unscored, least - np.log(count), log_p)
    with np.errstate(invalid="ignore"):
        shifted: Array = log_p - log_p.max(-1, keepdims=True)
    # The floor keeps a class that is ruled out from making later sums infinite.
    shifted = np.maximum(shifted, -100.0)
    shifted -= np.log(np.exp(shifted).sum(-1, keepdims=True))
    return shifted


def centred(log_p: Array) -> Array:
    """What depends on both the input and the class: the scores less every row and column mean."""
    rows: Array = log_p - log_p.mean(-2, keepdims=True)
    rows -= rows.mean(-1, keepdims=True)
    return rows


def spread(log_p: Array) -> float:
    """How far, in nats, the input moves a class's score."""
    return float(centred(log_p).std())


def cosine(a: Array, b: Array) -> float:
    size = np.linalg.norm(a) * np.linalg.norm(b)
    return float((a * b).sum() / size) if size > 1e-12 else 0.0


def entropy(p: Array) -> Array:
    terms: Array = p * np.log(np.maximum(p, 1e-300))
    return np.asarray(0.0 - terms.sum(-1))


def predicted_shares(p: Array) -> Array:
    return np.bincount(p.argmax(-1), minlength=p.shape[-1]) / len(p)


def global_entropy(p: Array, prior: Array) -> float:
    """GlobalE (Lu et al. 2022): the entropy of the predicted classes."""
    return float(entropy(np.sort(predicted_shares(p))))  # sorted, so that equal splits tie exactly


def local_entropy(p: Array, prior: Array) -> float:
    """LocalE (Lu et al. 2022): the mean entropy of one prediction."""
    return float(entropy(p).mean())


def information(p: Array, prior: Array) -> float:
    """Mutual information of input and class: varied over the probes, yet sure of each."""
    return float(entropy(p.mean(0))) - local_entropy(p, prior)


def scaled_information(p: Array, prior: Array) -> float:
    """The information once the scores are scaled to a common spread.

    Rare label words swing widely whether or not they follow the class, and plain information
    rewards that. This one rewards only probes that fall into separate groups.
    """
    log_p = np.log(np.maximum(p, 1e-300))
    return information(np.exp(normalise(2 * log_p / max(spread(log_p), 1e-3))), prior)


def global_minus_local(p: Array, prior: Array) -> float:
    """Yang et al. 2024."""
    return global_entropy(p, prior) - local_entropy(p, prior)


def prior_match(p: Array, prior: Array) -> float:
    """Minus the relative entropy of the mean prediction from the class mix (Xu et al. 2024)."""
    return float(entropy(p.mean(0)) + p.mean(0) @ np.log(prior))


OBJECTIVES: dict[str, Objective] = {
    objective.__name__: objective
    for objective in (
        global_entropy,
        local_entropy,
        information,
        scaled_information,
        global_minus_local,
        prior_match,
    )
}
