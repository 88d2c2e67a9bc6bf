"""Prints a study's ranking and its comparison with the baselines."""

from collections.abc import Sequence

import pandas as pd

from promptsweep.analysis.results import Results
from promptsweep.cli.terminal import say, show_table
from promptsweep.search.errors import StorageError
from promptsweep.storage.database.connection import Database

SHOWN = 10
_METHODS = {"local_entropy": "LocalE", "global_entropy": "GlobalE"}
_AXES = ("ordering", "template", "label_words", "instruction", "format")


def show_studies(
    db: Database, names: Sequence[str], top_k: int | None = None, *, hint: bool = True
) -> None:
    """One study in full; a suite as one line a study, and then an error if any has no result."""
    if len(names) == 1:
        show_results(Results(db, names[0]), top_k)
        if hint:
            say("\n`promptsweep export -o prompt.json` saves the winner.")
        return
    rows, problems = [], []
    for name in names:
        try:
            results = Results(db, name)
            results.export()
        except StorageError as error:
            problems.append(str(error))
            continue
        scores = results.compare(top_k).accuracy.to_dict() if results.evaluated else {}
        rows.append({"study": name} | {_METHODS.get(k, k): f"{v:.1%}" for k, v in scores.items()})
    table = pd.DataFrame(rows).fillna("-")
    show_table(list(table.columns), table.to_numpy().tolist())
    say("\n`promptsweep table` gathers these into the paper's table.")
    if problems:
        raise StorageError("\n".join(problems))


def show_results(results: Results, top_k: int | None = None) -> None:
    best, ranking = results.best, results.to_dataframe()
    states = ", ".join(f"{count} {state}" for state, count in ranking.state.value_counts().items())
    say(
        f"{results.name}: {len(ranking)} candidates ({states}), {len(results.probes)} probes",
        "bold",
    )
    top = ranking[ranking.state == "complete"].head(SHOWN)
    columns = {
        "rank": range(1, len(top) + 1),
        "trial": top.trial.astype(int),
        "score": top.score.map("{:.3f}".format),
        "GlobalE": top.global_entropy.map("{:.3f}".format),
        "LocalE": top.local_entropy.map("{:.3f}".format),
    }
    if results.evaluated:
        columns["accuracy"] = top.accuracy.map("{:.1%}".format)
        if best.calibration:
            columns["calibrated"] = top.calibrated_accuracy.map("{:.1%}".format)
    columns |= {axis: top[axis] for axis in _AXES if ranking[axis].nunique() > 1}
    show_table(list(columns), zip(*columns.values()))
    if results.snapshot.selector.estimates_mix and results.snapshot.plan.unlabelled:
        _show_mix(results)
    if results.evaluated:
        _show_comparison(results, top_k or results.settings.top_k)
    for note in results.notes:
        say(f"\n{note}", "yellow")


def _show_mix(results: Results) -> None:
    commonest = sorted(results.class_mix.items(), key=lambda pair: -pair[1])
    shares = [f"{name} {share:.0%}" for name, share in commonest[:SHOWN]]
    say(f"\nEstimated class mix: {', '.join(shares)}{', ...' * (len(commonest) > SHOWN)}.")
    say("Predictions are calibrated to it. If you know the mix, give it as `class_prior`.")


def _show_comparison(results: Results, top_k: int) -> None:
    say(f"\nMean accuracy of the top {top_k}, on {len(results.snapshot.truth)} rows", "bold")
    show_table(
        ("method", "accuracy", ""),
        [
            (_METHODS.get(row.Index, row.Index), f"{row.accuracy:.1%}", row.note)
            for row in results.compare(top_k).itertuples()
        ],
    )
    if top_k > 1:
        ensemble = results.ensemble_accuracy(top_k)
        say(f"As one ensemble, at up to {top_k} times the cost of a prompt: {ensemble:.1%}")
