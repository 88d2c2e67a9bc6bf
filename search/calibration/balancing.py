"""Shifts each class's score until the rows are shared out as a class mix says."""

import numpy as np

from promptsweep.search.values import Array

STEPS = 50  # of Sinkhorn's iteration, which has by then settled to well under one row


def balancing_bias(logits: Array, mix: Array, weights: Array | None = None) -> Array:
    """The bias with which the mean of softmax(logits + bias) over the rows is ``mix``."""
    weights = np.ones(len(logits)) if weights is None else weights
    odds = np.exp(np.maximum(logits - logits.max(1, keepdims=True), -60))
    factors = np.ones(len(mix))
    for _ in range(STEPS):
        shares = factors * ((weights / (odds @ factors)) @ odds) / weights.sum()
        factors *= mix / shares
    bias: Array = np.log(factors)
    return bias
