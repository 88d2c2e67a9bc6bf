"""What the prompts predict: the balance of classes, and the inputs whose answer flips."""

from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from promptsweep.analysis.quality import NO_ANSWER, input_text
from promptsweep.analysis.results import Results
from promptsweep.analysis.stats.variants import candidates, one_ordering, reordered
from promptsweep.analysis.suites import Studies, gather
from promptsweep.search.errors import InputError
from promptsweep.search.predictions import predicted, probabilities
from promptsweep.storage.snapshot import Record

Inputs = Literal["evaluation", "probes"]


def class_counts(answers: NDArray[np.int64], classes: int) -> NDArray[np.int64]:
    """[classes + 1]. The last is the abstentions, whose answer is -1."""
    return np.bincount(answers % (classes + 1), minlength=classes + 1)


def label_balance(studies: Studies, count: int = 4, on: Inputs = "evaluation") -> pd.DataFrame:
    """Each class's share of the uncalibrated predictions of the best and the worst prompts.

    On the evaluation rows, prompts are judged by accuracy; on the probes, by the ranking.
    There is a row for each prompt and class, since opposite biases would average to balance.
    """
    if count < 1:
        raise InputError("count must be at least 1.")

    def analyse(results: Results) -> pd.DataFrame:
        frame = _answered(results, on)
        if on == "evaluation":
            frame = frame.sort_values("accuracy", ascending=False, kind="stable")
        size = min(count, len(frame) // 2)
        chosen = {"best": frame.head(size or 1), "worst": frame.tail(size)}
        bars = [
            (group, row.trial, getattr(row, "accuracy", np.nan), _answers(results, row.Index, on))
            for group, rows in chosen.items()
            for row in rows.itertuples()
        ]
        if on == "evaluation":
            bars.insert(0, ("truth", None, np.nan, results.snapshot.truth))
        names = [*results.classes, NO_ANSWER]
        return pd.DataFrame(
            {"group": group, "trial": trial, "accuracy": accuracy, "class": name, "share": share}
            for group, trial, accuracy, answers in bars
            for name, share in zip(names, class_counts(answers, len(names) - 1) / len(answers))
            if share or name != NO_ANSWER
        ).astype({"trial": "Int64"})

    return gather(studies, analyse, evaluated=_needs_evaluation(on))


def flips(studies: Studies, on: Inputs = "evaluation") -> pd.DataFrame:
    """For each input, the share of orderings that disagree with the commonest answer; most first.

    Answers are uncalibrated, and are compared only between prompts that are otherwise the same.
    """

    def analyse(results: Results) -> pd.DataFrame:
        evaluation, names = results.snapshot.evaluation, [*results.classes, NO_ANSWER]
        rows = evaluation.rows if evaluation and on == "evaluation" else results.probes
        votes, agreeing = np.zeros((len(rows), len(names)), int), np.zeros(len(rows), int)
        for members in reordered(_answered(results, on)).groupby("variant").groups.values():
            own = np.zeros_like(votes)
            for index in members:
                answers = _answers(results, index, on)  # a pruned candidate's stop early
                own[np.arange(len(answers)), answers] += 1
            own[own.sum(1) < 2] = 0
            votes += own
            agreeing += own.max(1)
        frame = pd.DataFrame({"row": range(len(rows)), "input": map(input_text, rows)})
        if evaluation and on == "evaluation":
            frame["label"] = evaluation.labels
        frame["commonest"] = [names[index] for index in votes.argmax(1)]
        frame["prompts"] = votes.sum(1)
        frame["flip_rate"] = (frame.prompts - agreeing) / frame.prompts
        return frame[frame.prompts > 0].sort_values("flip_rate", ascending=False, kind="stable")

    found = gather(studies, analyse, evaluated=_needs_evaluation(on))
    if found.empty:
        raise one_ordering()
    return found


def _needs_evaluation(on: str) -> bool:
    if on not in ("evaluation", "probes"):
        raise InputError(f"Unknown inputs {on!r}. Use evaluation or probes.")
    return on == "evaluation"


def _answered(results: Results, on: Inputs) -> pd.DataFrame:
    frame = candidates(results)
    if on == "evaluation":
        return frame.dropna(subset="accuracy")
    return frame[frame.state.isin(["complete", "pruned"])]


def _answers(results: Results, index: int, on: Inputs) -> NDArray[np.int64]:
    record: Record = results.snapshot.records[index]
    if on == "evaluation" and record.evaluated is not None:
        return predicted(probabilities(record.evaluated))
    return predicted(probabilities(results.snapshot.plan.split(record.scores)[2]))
