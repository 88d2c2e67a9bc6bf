"""Racing: score every candidate on a few probes, and finish only the contenders.

Each cut waits for the whole round and compares equal numbers of probes, so the outcome does not
depend on timing or on the number of workers.
"""

import math
from typing import NamedTuple

LEAST_PROBES = 16
PROBES_PER_CLASS = 4
# The share of the probes seen in each early round, and the share of candidates that go on.
ROUNDS = ((1 / 8, 1 / 3), (3 / 8, 1 / 5))


class Round(NamedTuple):
    probes: int  # seen by the end of the round
    survivors: int


def race_rounds(candidates: int, probes: int, classes: int, top_k: int) -> list[Round]:
    """The rounds before the last, in which the survivors see all the probes."""
    rounds: list[Round] = []
    for seen, kept in ROUNDS:
        size = max(round(seen * probes), LEAST_PROBES, PROBES_PER_CLASS * classes)
        survivors = max(top_k + 1, math.ceil(kept * candidates))
        if 2 * size <= probes and survivors < candidates:
            rounds = [r for r in rounds if r.probes < size] + [Round(size, survivors)]
    return rounds
