"""Prints what a study delivered and how good it is, then the comparison and the ranking."""

from collections.abc import Mapping, Sequence

import pandas as pd

from promptsweep.analysis import verdicts
from promptsweep.analysis.baselines import METHODS, in_blocks
from promptsweep.analysis.results import Results
from promptsweep.cli.terminal import say, shares, show_table
from promptsweep.search.errors import StorageError
from promptsweep.search.selection.selector import estimates_mix
from promptsweep.storage.database.connection import Database

SHOWN = 5  # finishers
_AXES = ("template", "label_words", "instruction", "format", "ordering")
_LONGEST_CELL = 60
LM_SHARES = (0, 0.1, 0.25, 0.5)


def show_studies(
    db: Database, names: Sequence[str], top_k: int | None = None, *, hint: bool = True
) -> None:
    """One study in full; a suite as one line a study, and then an error if any has no result."""
    if len(names) == 1:
        show_results(Results(db, names[0]), top_k)
        if hint:
            say("\n`promptsweep export -o prompt.json` saves the classifier.")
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
        rows.append({"study": name} | {METHODS[k]: f"{v:.1%}" for k, v in scores.items()})
    table = pd.DataFrame(rows).fillna("-")
    show_table(list(table.columns), table.to_numpy().tolist())
    say("\n`promptsweep table` gathers these into the paper's table.")
    if problems:
        raise StorageError("\n".join(problems))


def show_results(results: Results, top_k: int | None = None) -> None:
    comparison = results.compare(top_k) if results.evaluated else None
    _show_classifier(results, comparison)
    for note in results.notes:
        say(note, "yellow")
    if comparison is not None:
        _show_comparison(results, in_blocks(comparison), top_k or results.settings.top_k)
    _show_ranking(results)


def _show_classifier(results: Results, comparison: pd.DataFrame | None) -> None:
    export, plan = results.export(), results.snapshot.plan
    say(
        f"{results.name}: a classifier for {len(results.classes)} classes, from "
        f"{len(plan.labelled):,} labelled and {len(plan.unlabelled):,} unlabelled rows",
        "bold",
    )
    if comparison is not None and "delivered" in comparison.index:
        row = comparison.loc["delivered"]
        say(
            f"Accuracy: {row.accuracy:.1%} on {len(results.snapshot.truth):,} evaluation rows "
            f"(95% interval {row.low:.0%} to {row.high:.0%})."
        )
    elif estimate := export.estimate:
        say(f"Expected accuracy: {estimate}. `evaluate` measures it on labelled rows.")
    if verdict := verdicts.on_baseline(results.snapshot):
        say(str(verdict))
    if export.agreement(0) is not None:
        kept = ", ".join(f"{export.agreement(share):.0%} at {share}" for share in LM_SHARES)
        say(f"Predictions that stay the same under `predict --lm-share`: {kept}.")
    if estimates_mix(plan) and plan.has_real_probes:
        say(f"Estimated class mix: {shares(results.class_mix)}.")
        say("If you know the mix, give it as `class_prior`.")


def _show_comparison(results: Results, blocks: Mapping[str, pd.DataFrame], top_k: int) -> None:
    rows: list[tuple[str, ...]] = []
    for title, block in blocks.items():
        rows.append((title, "", "", ""))
        rows += [
            (f"  {METHODS[r.Index]}", f"{r.accuracy:.1%}", f"{r.low:.0%} to {r.high:.0%}", r.note)
            for r in block.itertuples()
        ]
    say()
    show_table(("", "accuracy", "95% interval", ""), rows)
    ensemble = f" Selected, as one ensemble: {results.ensemble_accuracy(top_k):.1%}." * (top_k > 1)
    say(f"A method that picks prompts shows the mean of its top {top_k}.{ensemble}")


def _show_ranking(results: Results) -> None:
    ranking = results.to_dataframe()
    states = ", ".join(f"{count} {state}" for state, count in ranking.state.value_counts().items())
    say(f"\nThe search: {len(ranking)} candidates ({states}), {len(results.probes)} probes", "bold")
    say(str(verdicts.on_winner(results.snapshot)))
    top = ranking[ranking.state == "complete"].head(SHOWN)
    columns = {
        "trial": top.trial,
        "value": top.value.map("{:.3f}".format),
        "GlobalE": top.global_entropy.map("{:.3f}".format),
        "LocalE": top.local_entropy.map("{:.3f}".format),
    }
    if results.evaluated:
        columns["accuracy"] = top.accuracy.map("{:.1%}".format)
        if results.best.calibration:
            columns["calibrated"] = top.calibrated_accuracy.map("{:.1%}".format)
    columns |= {axis: top[axis].map(_short) for axis in _AXES if ranking[axis].nunique() > 1}
    show_table(list(columns), zip(*columns.values()))


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_CELL else text[:_LONGEST_CELL] + "..."
