"""What a reader should know before trusting a study's ranking."""

from collections import Counter

import numpy as np

from promptsweep.search.predictions import probabilities
from promptsweep.search.selection.objectives import predicted_shares
from promptsweep.search.selection.selector import LEAST_MASS
from promptsweep.storage.snapshot import Snapshot
from promptsweep.storage.studies import PROBES


def cautions(snapshot: Snapshot) -> list[str]:
    notes = [f"Examples: {note}." for note in snapshot.plan.notes] + list(snapshot.setup.notes)
    records = snapshot.records
    if running := Counter(record.state for record in records)["running"]:
        notes.append(f"Unfinished: {running} of {len(records)} candidates are still to be scored.")
    if errors := [record.error for record in records if record.error]:
        notes.append(
            f"{len(errors)} of {len(records)} candidates failed; `run --retry-failed` tries them "
            f"again. The first reason: {errors[0]}"
        )
    best = records[0].assessment if records else None
    if best and best.label_mass < LEAST_MASS:
        notes.append(
            f"No usable winner: the model puts {best.label_mass:.2g} of its probability on the "
            "label words, so the ranking is noise. Try other label words or `format: plain`."
        )
    if doubtful := sorted(" / ".join(words) for words in snapshot.selector.doubtful):
        fate = (
            "They were ranked last." if snapshot.selector.reranks else "Do not trust their ranks."
        )
        notes.append(f"These label words do not follow the examples' labels: {doubtful}. {fate}")
    if snapshot.evaluation and (left := sum(r.evaluated is None and not r.error for r in records)):
        notes.append(f"Unfinished: {left} of {len(records)} candidates are still to be evaluated.")
    if best:
        p = probabilities(
            snapshot.plan.split(records[0].scores)[2], snapshot.calibration(records[0])
        )
        if len(p) >= 20 and predicted_shares(p).max() > 0.95:
            notes.append("The best prompt gives one class to nearly every probe.")
    sets = {PROBES: "probes"}
    if snapshot.evaluation:
        sets[snapshot.evaluation.inputs] = "evaluation rows"
    for inputs, what in sets.items():
        usages = snapshot.usages(inputs)
        if shortened := max((usage["shortened"] for usage in usages), default=0):
            notes.append(f"{shortened} of the {what} were shortened to fit the model's window.")
        total = sum(usages, Counter[str]())
        if total["bounded_labels"]:
            notes.append(
                f"The server returned {1 - total['bounded_labels'] / total['labels']:.1%} of the "
                f"label probabilities on the {what}; the rest are upper bounds."
            )
    if records and (silent := int(np.isneginf(records[0].scores).all(1).sum())):
        notes.append(f"The best prompt abstained on {silent} probes: no label word was returned.")
    return notes
