"""The report's text and tables, as plain values for its template. Each is bounded in length."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from promptsweep.analysis.baselines import METHODS, in_blocks
from promptsweep.analysis.plots.canvas import SILENT_COLOUR, class_colour
from promptsweep.analysis.quality import NO_ANSWER, input_text
from promptsweep.analysis.results import Results
from promptsweep.analysis.stats.answers import Inputs, class_counts
from promptsweep.search.errors import InputError
from promptsweep.search.predictions import predicted
from promptsweep.search.prompts.prompt import Prompt
from promptsweep.search.prompts.template import parse_template

MOST_RANKED, MOST_PROBES, MOST_UNSTABLE, MOST_DOUBTFUL = 50, 200, 10, 10


def if_possible(
    analyse: Callable[[Results], pd.DataFrame], results: Results
) -> pd.DataFrame | None:
    """The page leaves out what a study cannot answer, such as flips with one ordering."""
    try:
        return analyse(results)
    except InputError:
        return None


def shown_inputs(results: Results) -> Inputs:
    return "evaluation" if results.evaluated else "probes"


def prompt_parts(prompt: Prompt) -> list[tuple[str, bool]]:
    """The prompt's text in pieces, each with whether it is a slot for the input."""
    # Slots are found from the end, because an example may quote one.
    rest, parts = prompt.preview(), list[tuple[str, bool]]()
    for name in reversed(parse_template(prompt.template).slots):
        rest, slot, after = rest.rpartition(f"{{{name}}}")
        parts = [(slot, True), (after, False), *parts]
    return [(rest, False), *parts]


def colours(results: Results) -> dict[str, str]:
    found = {name: class_colour(index) for index, name in enumerate(results.classes)}
    return found | {NO_ANSWER: SILENT_COLOUR}


def class_shares(results: Results, trial: int, *, calibrated: bool = False) -> dict[str, float]:
    answers = predicted(results.probabilities(trial, calibrated=calibrated))
    shares = class_counts(answers, len(results.classes)) / len(answers)
    found = zip([*results.classes, NO_ANSWER], shares.tolist())
    return {name: share for name, share in found if share or name != NO_ANSWER}


def ranking_rows(results: Results, frame: pd.DataFrame, intervals: pd.DataFrame) -> list[Any]:
    top = frame[frame.state.isin(["complete", "pruned"])].head(MOST_RANKED)
    top = top.join(intervals[["low", "high", "wins", "tied"]])  # both are in ranking order
    ends = intervals[["score", "low", "high"]].replace(-np.inf, np.nan).stack()
    start, span = ends.min(), (ends.max() - ends.min()) or 1.0
    examples, rows = results.snapshot.plan.examples, top.to_dict("records")
    for row, record in zip(rows, results.snapshot.records):
        row["trial"], row["tied"] = record.trial, row["tied"] is True
        row["bar"] = [100 * (row[key] - start) / span for key in ("low", "score", "high")]
        row["shares"] = class_shares(results, row["trial"])
        row["order"] = [(index, examples[index].label) for index in record.candidate.order]
    return list(rows)


def comparison_blocks(results: Results) -> dict[str, list[Any]]:
    if not results.evaluated:
        return {}
    return {
        title: [
            row | {"name": METHODS[row["method"]]} for row in rows.reset_index().to_dict("records")
        ]
        for title, rows in in_blocks(results.compare()).items()
    }


def doubtful_rows(results: Results) -> list[Any]:
    """By the classifier's confidence on the evaluation rows, or else the prompt's on the probes."""
    if results.snapshot.answers:
        rows = results.quality.rows
    else:
        found = probe_rows(results, results.top_trials(1)[0])
        rows = pd.DataFrame(found, columns=["input", "prediction", "confidence"])
    return list(rows.nsmallest(MOST_DOUBTFUL, "confidence").to_dict("records"))


def probe_rows(results: Results, trial: int) -> list[tuple[str, str, float]]:
    """The first probes, each with the winner's answer and its probability."""
    p, names = results.probabilities(trial, calibrated=True), [*results.classes, NO_ANSWER]
    found = zip(results.probes[:MOST_PROBES], predicted(p), p.max(1))
    return [(input_text(probe), names[answer], float(sure)) for probe, answer, sure in found]


def unstable_rows(flips: pd.DataFrame | None) -> list[Any]:
    return (
        [] if flips is None else flips[flips.flip_rate > 0].head(MOST_UNSTABLE).to_dict("records")
    )
