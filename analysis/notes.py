"""What a reader should know before trusting a study's ranking."""

from collections import Counter

import numpy as np

from promptsweep.search.observations import Observation
from promptsweep.search.predictions import probabilities
from promptsweep.search.selection.label_check import doubtful_mappings
from promptsweep.search.selection.objectives import predicted_shares
from promptsweep.search.selection.selector import LEAST_MASS
from promptsweep.storage.database.schema import FIT
from promptsweep.storage.snapshot import Snapshot
from promptsweep.storage.studies import task_error

_ONE_CLASS, _ENOUGH_PROBES = 0.95, 20  # a share of the probes, and how many it takes to mean much


def data_notes(snapshot: Snapshot) -> list[str]:
    """On the study's files. They can quote the user's texts, so an export leaves them out."""
    found = [*snapshot.plan.data_notes, *(snapshot.evaluation.notes if snapshot.evaluation else ())]
    found += [f"Examples: {note}." for note in snapshot.plan.notes if snapshot.plan.shortlist]
    if snapshot.evaluation:
        records = snapshot.records
        if left := sum(record.evaluated is None and not record.error for record in records):
            found.append(
                f"Unfinished: {left} of {len(records)} candidates are still to be evaluated."
            )
        if records and records[0].tested:
            found += _on_scores(records[0].tested, "evaluation rows")
    return found


def cautions(snapshot: Snapshot) -> list[str]:
    """On the search and its winner. They travel with the export."""
    plan, setup, records = snapshot.plan, snapshot.setup, snapshot.records
    notes = [*(f"Examples: {note}." for note in plan.notes if not plan.shortlist), *setup.notes]
    if running := Counter(record.state for record in records)["running"]:
        notes.append(f"Unfinished: {running} of {len(records)} candidates are still to be scored.")
    elif snapshot.finishers and not snapshot.outcome:
        reason = task_error(snapshot.db, snapshot.study, FIT) or "Run the spec again."
        notes.append(
            f"Unfinished: the classifier is not fitted, so this is the prompt alone. {reason}"
        )
    if errors := [record.error for record in records if record.error]:
        notes.append(
            f"{len(errors)} of {len(records)} candidates failed; `run --retry-failed` tries them "
            f"again. The first reason: {errors[0]}"
        )
    if doubtful := doubtful_mappings(dict(zip(setup.label_words, setup.label_checks))):
        notes.append(
            "These label words do not follow the examples' labels: "
            f"{sorted(map(' / '.join, doubtful))}. They were ranked last."
        )
    if setup.drift:
        notes.append(
            f"The server's scores drift by about {setup.drift:.2g} nats between identical "
            "requests. Candidates that differ by no more than that explains count as tied."
        )
    if not (records and (best := records[0].assessment)):
        return notes
    if best.label_mass < LEAST_MASS:
        plain = " or `format: plain`" * (records[0].candidate.format != "plain")
        notes.append(
            f"No usable winner: the model puts {best.label_mass:.2g} of its probability on the "
            f"label words, so the ranking is noise. Try other label words{plain}."
        )
    seen = records[0].seen.take(slice(plan.first_probe, None))
    p = probabilities(seen.log_p, records[0].calibration)
    if len(p) >= _ENOUGH_PROBES and predicted_shares(p).max() > _ONE_CLASS:
        notes.append("The best prompt gives one class to nearly every probe.")
    return notes + _on_scores(seen, "probes")


def _on_scores(seen: Observation, what: str) -> list[str]:
    notes = []
    if shortened := seen.shortened.sum():
        notes.append(f"{shortened} of the {what} were shortened to fit the model's window.")
    if seen.bounded.any():
        exact = 1 - seen.bounded.sum() / (~np.isnan(seen.log_p)).sum()
        notes.append(
            f"The server returned {exact:.1%} of the label probabilities on the {what}; the rest "
            "are upper bounds."
        )
    if silent := (~np.isfinite(seen.log_p)).all(1).sum():
        notes.append(f"The best prompt abstained on {silent} {what}: no label word was returned.")
    return notes
