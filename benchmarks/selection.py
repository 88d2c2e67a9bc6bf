"""What each ingredient adds, from stored scores: python -m benchmarks.selection STORAGE SUITE...

The suites must have been run with `racing: false`.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.mixture import GaussianMixture

from benchmarks.replay import DEVELOPMENT, TOP, Replay, replays
from promptsweep.search.predictions import accuracy
from promptsweep.search.selection.objectives import normalise
from promptsweep.search.values import Array


def prototypical(replay: Replay) -> Iterator[Array]:
    """Han et al. 2023: a Gaussian mixture of the probes, its clusters matched to classes."""
    for record in replay.records:
        probes = normalise(replay.plan.split(record.scores)[2])
        mixture = GaussianMixture(probes.shape[1], n_init=2, random_state=0).fit(probes)
        mixture.weights_[:] = 1 / probes.shape[1]
        _, clusters = linear_sum_assignment(-mixture.means_.T)
        yield mixture.predict_proba(normalise(record.evaluated))[:, clusters]


def ingredients(replay: Replay) -> dict[str, float]:
    def mean(picks: Iterable[Array]) -> float:
        return 100 * float(np.mean([accuracy(p, replay.results.snapshot.truth) for p in picks]))

    rows = {"random order": mean(replay.picks(None, calibration="none"))}
    for objective in ("local_entropy", "global_entropy", "global_minus_local", "prior_match"):
        rows[objective] = mean(replay.picks(objective=objective))
    if replay.plan.content_free:
        rows["random order + contextual"] = mean(replay.picks(None, calibration="contextual"))
    rows["random order + prototypical"] = mean(prototypical(replay))
    for name in ("batch", "marginal"):
        rows[f"random order + {name}"] = mean(replay.picks(None, calibration=name))
    even = dict.fromkeys(replay.plan.classes, 1.0)
    rows["random order + adaptive, even mix"] = mean(replay.picks(None, class_prior=even))
    rows["random order + adaptive"] = mean(replay.picks(None))
    rows["adaptive + information"] = mean(replay.picks(objective="information"))
    rows["adaptive + scaled_information"] = mean(replay.picks(consensus=False))
    rows["... + consensus and label mass"] = mean(replay.picks())
    rows["... + racing (the default)"] = mean(picks := replay.picks(racing=True))
    rows["racing's share of the scores"] = 100 * replay.cost
    rows["default, top 4 as an ensemble"] = mean([np.mean(picks, axis=0)])
    rows["global_entropy + racing"] = mean(replay.picks(objective="global_entropy", racing=True))
    rows["oracle, uncalibrated"] = 100 * replay.results.compare(TOP).accuracy["oracle"]
    return rows


def main() -> None:
    runs = pd.DataFrame(
        {"task": replay.plan.task, "seed": replay.plan.settings.seed} | ingredients(replay)
        for replay in replays(__doc__)
    ).set_index(["task", "seed"])
    table = runs.groupby("task", sort=False).mean().T
    chosen_on = table.columns.isin(DEVELOPMENT)
    parts = {"chosen on": table.loc[:, chosen_on], "others": table.loc[:, ~chosen_on], "all": table}
    means = {name: part.mean(axis=1) for name, part in parts.items()}
    seeds = {f"seed {seed}": part.mean() for seed, part in runs.groupby("seed")}
    print(table.assign(**means, **seeds).round(1).to_string())
    loss = runs["... + consensus and label mass"] - runs["... + racing (the default)"]
    print(f"Racing loses {loss.mean():.2f} (standard error {loss.sem():.2f}) in {len(runs)} runs.")


if __name__ == "__main__":
    main()
