"""Selects again from a finished study's stored scores, under other settings."""

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np

import promptsweep as ps
from promptsweep.analysis.suites import is_unfinished
from promptsweep.launch.models import ModelCache
from promptsweep.launch.worker.executor import checked_model
from promptsweep.search.calibration.anchors import find_anchors
from promptsweep.search.predictions import probabilities
from promptsweep.search.selection.schedule import Entry, next_step
from promptsweep.search.selection.selector import Selector
from promptsweep.search.values import Array

TOP = 4
DEVELOPMENT = ["sst2", "mpqa", "trec", "agnews", "rte"]


class Replay:
    """The study must have been run with `racing: false`."""

    def __init__(self, results: ps.Results, models: ModelCache) -> None:
        snapshot = results.snapshot
        self.results, self.plan, self.setup = results, snapshot.plan, snapshot.setup
        self.records = sorted(snapshot.records, key=lambda record: record.number)
        self.scores = [record.scores for record in self.records]
        if not self.setup.anchors:  # only adaptive calibration stores them
            anchors = find_anchors(checked_model(snapshot.study, models), self.plan, self.setup)
            self.setup = self.setup.model_copy(update={"anchors": anchors})

    def picks(self, top: int | None = TOP, **settings: Any) -> list[Array]:
        """The calibrated evaluation probabilities of the top picks; of every candidate for None."""
        keys = {"objective": "scaled_information", "calibration": "auto"} | settings
        plan = self.plan.model_copy(update={"settings": self.plan.settings.model_copy(update=keys)})
        skip = len(self.plan.content_free) - len(plan.content_free)
        scores, seen = [each[skip:] for each in self.scores], [0] * len(self.scores)
        while True:
            entries = [Entry(r.candidate, s[:n]) for r, s, n in zip(self.records, scores, seen)]
            if not (work := next_step(plan, self.setup, entries).work):
                break
            for number, _, stop in work:
                seen[number] = stop
        self.cost = sum(seen) / sum(map(len, scores))
        selector, rivals = Selector(plan, self.setup), [r.candidate for r in self.records]
        done = [n for n, count in enumerate(seen) if count == len(scores[n])]
        ranks = selector.rank([scores[n] for n in done], [rivals[n] for n in done])
        best = [done[i] for i in np.argsort(-ranks, kind="stable")]
        mix = selector.class_mix([scores[n] for n in best], [rivals[n] for n in best])
        return [
            probabilities(self.records[n].evaluated, selector.calibration(scores[n], mix))
            for n in best[:top]
        ]


def replays(description: str | None) -> Iterator[Replay]:
    """The finished studies that the command line names."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("storage")
    parser.add_argument("suites", nargs="+")
    args = parser.parse_args()
    models = ModelCache()
    for results in ps.load_all(args.storage, args.suites):
        if results.evaluated and not is_unfinished(results):
            yield Replay(results, models)
