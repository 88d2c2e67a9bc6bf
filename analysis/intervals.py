"""How sure an accuracy is, and whether one method is really better than another."""

import math
from typing import Any

import numpy as np

from promptsweep.search.values import Flags

_Z = 1.96  # 95%


def wilson(share: Any, rows: Any) -> tuple[Any, Any]:
    """The 95% interval of a share of ``rows`` (Wilson 1927), which holds near 0 and 1 too."""
    pull = _Z**2 / rows
    centre = (share + pull / 2) / (1 + pull)
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return np.minimum(share, centre - half).clip(0), np.maximum(share, centre + half).clip(None, 1)


def paired_p_value(ours: Flags, theirs: Flags) -> float:
    """McNemar's test, with its continuity correction, on where each method is right."""
    wins, losses = int((ours & ~theirs).sum()), int((theirs & ~ours).sum())
    gap = max(0, abs(wins - losses) - 1) / math.sqrt(max(1, wins + losses))
    return math.erfc(gap / math.sqrt(2))
