"""The defaults when one class dominates: python -m benchmarks.skew STORAGE SUITE...

Stored scores stand in for a skewed task. The probes are drawn from one half of the evaluation rows
in a given mix, and accuracy is taken on the other half, weighted to the same mix.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.replay import DEVELOPMENT, Replay, replays
from promptsweep.search.calibration.anchors import landmarks
from promptsweep.search.predictions import predicted

SHARES = (0.6, 0.85)  # of the commonest class
DRAWS = 6  # each with the next class as the commonest
LEAST_ROWS = 14  # a class with fewer evaluation rows is left out of the mix


def skewed(replay: Replay) -> Iterator[dict[str, Any]]:
    truth, classes = replay.results.snapshot.truth, replay.plan.classes
    usable = np.flatnonzero(np.bincount(truth) >= LEAST_ROWS)
    first = len(replay.plan.content_free)
    # The anchors are measured from the landmarks, so those few probes stay as they are.
    redrawn = first + np.delete(np.arange(size := len(replay.setup.probes)), landmarks(size))
    for share, draw in ((share, draw) for share in SHARES for draw in range(DRAWS)):
        random, mix = np.random.default_rng(draw), np.zeros(len(classes))
        mix[usable] = (1 - share) / (len(usable) - 1)
        mix[usable[draw % len(usable)]] = share
        halves = np.zeros((2, len(truth)))  # each row's weight
        for label in usable:
            rows = random.permutation(np.flatnonzero(truth == label))
            for half, part in zip(halves, np.array_split(rows, 2)):
                half[part] = mix[label] / len(part)
        drawn = random.choice(len(truth), len(redrawn), p=halves[0])
        replay.scores = [record.scores.copy() for record in replay.records]
        for scores, record in zip(replay.scores, replay.records):
            scores[redrawn] = record.evaluated[drawn]
        picks = {
            "all": replay.picks(None, calibration="none"),
            "even mix": replay.picks(racing=True, class_prior=dict.fromkeys(classes, 1.0)),
            "selected": replay.picks(racing=True),
            "true mix": replay.picks(racing=True, class_prior=dict(zip(classes, mix + 0.005))),
        }
        yield {"share": share} | {
            name: 100 * np.mean([halves[1] @ (predicted(p) == truth) for p in found])
            for name, found in picks.items()
        }


def main() -> None:
    runs = pd.DataFrame(
        {"model": replay.plan.settings.model, "task": replay.plan.task} | row
        for replay in replays(__doc__)
        for row in skewed(replay)
    )
    tasks = runs.groupby(["model", "share", "task"]).mean().reset_index()
    print(tasks.to_string(index=False, float_format="{:.4g}".format))
    part = tasks.pop("task").isin(DEVELOPMENT).map({True: "chosen on", False: "others"})
    print(tasks.groupby(["model", part, "share"]).mean().round(1).to_string())


if __name__ == "__main__":
    main()
