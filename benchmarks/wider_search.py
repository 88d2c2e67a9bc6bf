"""Searches beyond orderings: python -m benchmarks.wider_search DATA STORAGE PART TASK...

The model is GPT-2. Only the picks are evaluated. The runs resume from STORAGE.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

import promptsweep as ps
from benchmarks.workloads import GPT2, task_spec
from promptsweep.search.models.local.model import LocalModel
from promptsweep.search.models.settings import ModelSettings
from promptsweep.search.selection.schedule import Entry, next_step
from promptsweep.search.space.axes import own_label_words
from promptsweep.search.spec.make_plan import make_plan

NONSENSE = ("foo", "bar", "baz", "qux", "zip", "zap")
INSTRUCTIONS = {
    "sst2": "Read each review of a film, and decide whether the writer liked it or disliked it.",
    "mpqa": "Read each phrase, and decide whether it expresses a positive or a negative opinion.",
    "trec": "Read each question, and decide which kind of thing the answer would be.",
}


class Bench:
    def __init__(self, data: Path, storage: str, task: str, model: LocalModel) -> None:
        self.data, self.storage, self.task, self.model = data, storage, task, model

    def sweep(self, name: str, **keys: Any) -> ps.Results:
        keys |= {"name": f"wider/{name}/{self.task}", "seed": 1, "unlabelled": "task"}
        return ps.sweep(task_spec(self.data, self.task, **keys), self.storage, model=self.model)

    def accuracy(self, results: ps.Results, trials: list[int], *, calibrated: bool = True) -> float:
        found = []
        for trial in trials:
            export = results.export(trial=trial)
            if not calibrated:
                bare = export.prompts[0].model_copy(update={"calibration": None})
                export = export.model_copy(update={"prompts": (bare,)})
            rows = ps.predict(export, self.data / f"paper/{self.task}/eval.jsonl", model=self.model)
            found.append((rows.prediction == rows.label).mean())
        return round(100 * float(np.mean(found)), 1)

    def joint(self, name: str = "joint", **keys: Any) -> dict[str, Any]:
        """Orderings x templates x label words, with a swapped and a meaningless mapping planted."""
        plan = make_plan(task_spec(self.data, self.task))
        (own,) = own_label_words(plan)
        planted = [(own[1], own[0], *own[2:]), NONSENSE[: len(own)]]
        words = [dict(zip(plan.classes, each)) for each in (*planted, own)]
        keys = {"orderings": 6, "propose": {"templates": 2, "label_words": 2}} | keys
        self.results = results = self.sweep(name, label_words=words, **keys)
        ranking = results.to_dataframe()
        return {
            "candidates": len(ranking),
            "top 4": self.accuracy(results, results.top_trials(4)),
            "best rank of a planted mapping": 1
            + int(ranking.label_words.isin(map(" / ".join, planted)).argmax()),
            "winner": (results.best.template, results.best.label_words),
        }

    def samplers(self) -> dict[str, Any]:
        """TPE against random: 64 trials, replayed ten times on a space that was scored whole."""
        self.joint("grid", racing=False, probes=48, propose={"templates": 7, "label_words": 3})
        snapshot, found = self.results.snapshot, {}
        known = {record.candidate: record for record in snapshot.records}
        places = {record.candidate: place for place, record in enumerate(snapshot.records, 1)}
        for sampler in ("random", "tpe"):
            reached = []
            for seed in range(10):
                tried = _replay(snapshot, known, sampler, seed)
                reached.append(np.mean(sorted(places[candidate] for candidate in tried)[:4]))
            found[f"{sampler}: mean rank of its top 4 among {len(known)}"] = round(
                np.mean(reached), 1
            )
        return found

    def kate(self) -> dict[str, Any]:
        results = self.sweep("kate", retrieval={"k": 8}, probes=64)
        trials = results.top_trials(1)
        return {
            "raw": self.accuracy(results, trials, calibrated=False),
            "calibrated": self.accuracy(results, trials),
        }

    def edits(self) -> dict[str, Any]:
        keys = {"orderings": 1, "instructions": INSTRUCTIONS[self.task], "edits": {}}
        results = self.sweep("edits", **keys)
        return {
            "candidates": len(results.to_dataframe()),
            "before": self.accuracy(results, [0]),
            "after": self.accuracy(results, results.top_trials(1)),
            "instruction": results.best.instruction,
        }

    def example_sets(self) -> dict[str, Any]:
        results = self.sweep("sets", example_sets=12, orderings=2)
        return {"top 4": self.accuracy(results, results.top_trials(4))}

    def precision(self) -> dict[str, Any]:
        """Whether bfloat16 picks as well as float32."""
        found, picks = {}, []
        for dtype in ("float32", "bfloat16"):
            self.model = LocalModel.load(ModelSettings(name=GPT2, dtype=dtype))
            results = self.sweep(dtype, dtype=dtype)
            found[dtype] = self.accuracy(results, results.top_trials(4))
            picks.append({results.prompt(trial).digest for trial in results.top_trials(4)})
        return found | {"picks in common": len(picks[0] & picks[1])}

    def leave_one_out(self) -> dict[str, Any]:
        """Rank orderings by the likelihood of each example's label after the other examples."""
        results, likelihoods = ps.load(self.storage, f"real/{self.task}/seed-1"), {}
        ranking = results.to_dataframe().set_index("trial")
        for trial in ranking.index:
            prompt, total = results.prompt(trial), 0.0
            for held in prompt.examples:
                rest = prompt.model_copy(
                    update={"examples": tuple(e for e in prompt.examples if e != held)}
                )
                log_p = self.model.score([rest.request([held.fields])])[0][0]
                total += log_p[prompt.classes.index(held.label)] - np.logaddexp.reduce(log_p)
            likelihoods[trial] = total
        best = sorted(likelihoods, key=likelihoods.__getitem__)[-4:]
        return {
            "all": round(100 * ranking.accuracy.mean(), 1),
            "top 4": round(100 * ranking.accuracy[best].mean(), 1),
        }


def _replay(snapshot: Any, known: dict[Any, Any], sampler: str, seed: int) -> list[Any]:
    """The candidates that a sampler would try, with the stored space pinned under its seed."""
    space = snapshot.space
    pinned = {
        "templates": space.templates,
        "orderings": tuple(space.orders),
        "propose": type(snapshot.plan.settings.propose)(),
    }
    settings = snapshot.plan.settings.model_copy(
        update=pinned | {"trials": 64, "sampler": sampler, "seed": seed}
    )
    plan, entries = snapshot.plan.model_copy(update={"settings": settings}), []
    while new := next_step(plan, snapshot.setup, entries).new:
        entries += [Entry(candidate, known[candidate].scores) for candidate in new]
    return [entry.candidate for entry in entries]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("storage")
    parser.add_argument(
        "part",
        choices=[
            "joint",
            "samplers",
            "kate",
            "edits",
            "example_sets",
            "leave_one_out",
            "precision",
        ],
    )
    parser.add_argument("tasks", nargs="+")
    args = parser.parse_args()
    model = LocalModel.load(ModelSettings(name=GPT2))
    for task in args.tasks:
        print(
            args.part,
            task,
            getattr(Bench(args.data, args.storage, task, model), args.part)(),
            flush=True,
        )


if __name__ == "__main__":
    main()
