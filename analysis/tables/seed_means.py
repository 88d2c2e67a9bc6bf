"""The cells of the paper's table: one task's studies averaged over seeds, with their caveats."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from promptsweep.analysis.results import Results
from promptsweep.analysis.suites import is_unfinished
from promptsweep.storage.database.connection import Database
from promptsweep.storage.queue.progress import read_progress
from promptsweep.storage.studies import SPLIT_SUFFIX, Study

SPLIT = "split_training_set"
_FLAWED = "with failed candidates"
_USUAL = ("majority", "all", "local_entropy", "global_entropy", "selected", "oracle")


class Run(NamedTuple):
    """What one study gives the table."""

    study: Study
    scores: pd.DataFrame | None  # as `Results.compare` gives them; None if it is left out
    problem: str = ""
    split_problem: str | None = None  # None if it has no companion


def read_run(db: Database, study: Study, results: Results | None, top_k: int | None) -> Run:
    progress = {
        each.name: each for each in read_progress(db, [study.name, study.name + SPLIT_SUFFIX])
    }
    own, companion = progress[study.name], progress.get(study.name + SPLIT_SUFFIX)
    # Half of a study is left out: its oracle and its picks would come from too few candidates.
    if own.stage != "finished" or results is None or is_unfinished(results):
        return Run(study, None, "failed" if own.stage == "failed" else "unfinished")
    records = results.snapshot.records
    if not results.snapshot.finishers:
        return Run(study, None, "failed")
    if not results.evaluated:
        return Run(study, None, "not evaluated")
    scores, split_problem = results.compare(top_k), None
    if companion and (companion.stage != "finished" or SPLIT not in scores.index):
        scores = scores.drop(SPLIT, errors="ignore")
        split_problem = "failed" if companion.failed else "unfinished"
    elif companion:
        split_problem = _FLAWED if scores.note[SPLIT] else ""
    return Run(study, scores, _FLAWED if any(r.error for r in records) else "", split_problem)


def task_cells(runs: Sequence[Run], seeds: int) -> list[dict[str, object]]:
    """A row for each method. ``seeds`` is how many the setup has on any task."""
    fitted = dict.fromkeys(note for run in runs for note in run.study.plan.notes)
    has_split = any(run.split_problem is not None for run in runs)
    cells = []
    present = {method for run in runs if run.scores is not None for method in run.scores.index}
    for method in {*_USUAL, *present, *[SPLIT] * has_split}:
        rows = [
            r.scores.loc[method] for r in runs if r.scores is not None and method in r.scores.index
        ]
        found = pd.DataFrame(rows, columns=["accuracy", "sd", "worse", "note"])
        values = found[["accuracy", "sd", "worse"]].astype(float)
        problems = Counter((method == SPLIT and run.split_problem) or run.problem for run in runs)
        reasons = [f"{count} {problem}" for problem, count in problems.items() if problem]
        notes = []
        if incomplete := bool(reasons) or values.accuracy.count() < seeds:
            detail = f" ({', '.join(reasons)})" if reasons else ""
            notes.append(f"Incomplete: {values.accuracy.count()} of {seeds} seeds{detail}.")
        if method in ("local_entropy", "global_entropy") and found.note.any():
            notes.append("Ranks only the candidates that saw every probe.")
        if method != "majority":
            notes += [f"Examples, for at least one seed: {note}." for note in fitted]
        cells.append(
            {
                "method": method,
                "accuracy": values.accuracy.mean(),
                "sd": values.accuracy.std(),
                "candidate_sd": values.sd.mean(),
                "seeds": values.accuracy.count(),
                "worse": values.worse.mean(),
                "incomplete": incomplete,
                "notes": tuple(notes),
            }
        )
    return cells


def mean_cells(cells: pd.DataFrame) -> pd.DataFrame:
    """Each method's mean over one setup's tasks, and how it stands against the others'."""
    accuracy = cells.pivot(index="method", columns="task", values="accuracy")
    tasks, covered = accuracy.shape[1], accuracy.dropna(axis=1, how="all")
    # A method that lacks one of these tasks gets no mean: it would not be comparable.
    means = covered.mean(axis=1, skipna=False).to_frame("accuracy")
    groups = cells.groupby("method")
    usual, oracle = means.accuracy.reindex(["all", "oracle"])
    lead = means.accuracy.drop(["all", "majority", "fine_tuning"], errors="ignore") - usual
    means["gain"] = lead / usual if usual > 0 else float("nan")
    means["gap_closed"] = lead / (oracle - usual) if oracle - usual > 1e-9 else float("nan")
    means["worse"] = groups.worse.mean().where(means.accuracy.notna())
    means["incomplete"] = groups.incomplete.any() & means.accuracy.notna()
    note = "Incomplete: averages incomplete cells."
    if covered.shape[1] < tasks:
        note = f"Incomplete: over {covered.shape[1]} of {tasks} tasks."
    means["notes"] = [(note,) * bool(flag) for flag in means.incomplete]
    return means.reset_index()
