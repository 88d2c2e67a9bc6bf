"""Racing: score every candidate on a few probes, and finish only the contenders.

Each cut waits for the whole round and compares equal numbers of probes, so the outcome does not
depend on timing or on the number of workers.
"""

from typing import NamedTuple

LEAST_PROBES = 16  # on fewer, the candidates' entropies hardly differ
# Each early round sees one probe in so many, and keeps one candidate in so many. The race is short
# because the order of the examples adds little once a prompt is calibrated (docs/accuracy.md).
ROUNDS = ((8, 3), (4, 6))


class Round(NamedTuple):
    probes: int  # seen by the end of the round
    survivors: int


def race_rounds(candidates: int, probes: int, top_k: int) -> list[Round]:
    """The rounds before the last, in which the survivors see all the probes."""
    rounds: list[Round] = []
    for seen, kept in ROUNDS:
        size = max(round(probes / seen), LEAST_PROBES)
        survivors = max(top_k, 2, -(-candidates // kept))  # a winner needs a runner-up
        if 2 * size <= probes and survivors < candidates:
            rounds = [r for r in rounds if r.probes < size] + [Round(size, survivors)]
    return rounds
