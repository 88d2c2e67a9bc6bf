"""Which predictions a person should check: those whose confidence is under a threshold."""

import numpy as np

from promptsweep.search.errors import InputError
from promptsweep.search.values import Array, Flags

USUAL_THRESHOLD = 0.5  # more likely wrong than right


def check_review(share: float | None, accuracy: float | None) -> None:
    if share is not None and accuracy is not None:
        raise InputError("Give a share to review or an accuracy to reach, not both.")
    for name, value in {"share to review": share, "accuracy to reach": accuracy}.items():
        if value is not None and not 0 <= value <= 1:
            raise InputError(f"The {name} is {value}. Give a number from 0 to 1, such as 0.9.")


def needs_review(confidence: Array, share: float | None, accuracy: float | None) -> Flags:
    """The least confident ``share``, or as few as leave the rest at ``accuracy`` in expectation.

    A row with no answer has a confidence of NaN, and always needs review.
    """
    known = np.nan_to_num(confidence)
    order = np.argsort(known, kind="stable")
    if share is not None:
        count = round(share * len(order))
    elif accuracy is not None:
        rest = np.cumsum(known[order][::-1])[::-1] / np.arange(len(order), 0, -1)
        count = int((rest < accuracy).sum())
    else:
        count = int((known < USUAL_THRESHOLD).sum())
    flags: Flags = np.isnan(confidence)
    flags[order[:count]] = True
    return flags
