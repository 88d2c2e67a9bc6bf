"""Puts the winner and the accuracies where optuna-dashboard shows them.

A finished trial takes no new attributes, so they go on the study and in its note.
"""

import re

import numpy as np

from promptsweep.storage.optuna.mirror import Mirror
from promptsweep.storage.snapshot import Snapshot
from promptsweep.storage.studies import Study, read_entries

HEADING = "## promptsweep"
LISTED = 50
# The dashboard keeps a note in numbered pieces. Writing them here spares workers the dashboard.
_PIECE, _VERSION, _PIECE_LENGTH = "dashboard:note_str:", "dashboard:note_ver", 2045


def announce(mirror: Mirror, study: Study) -> None:
    _write(mirror, study, *_summary(Snapshot(mirror.db, study.name)))


def announce_leader(mirror: Mirror, study: Study) -> bool:
    """Show the best trial so far, if there is one. It reads no other trial's scores."""
    try:
        best = mirror.db.patiently(lambda: mirror.storage.get_best_trial(mirror.open(study)))
        (entry,) = read_entries(mirror.db, study, numbers=[best.user_attrs["candidate"]]).values()
    except (ValueError, KeyError):
        return False
    text = study.plan.prompt(entry.candidate).preview()
    _write(mirror, study, {}, "\n".join(_shown(f"Best prompt so far: trial {best.number}", text)))
    return True


def _write(mirror: Mirror, study: Study, attrs: dict[str, object], note: str) -> None:
    def write() -> None:
        storage, target = mirror.storage, mirror.open(study)
        for key, value in attrs.items():
            storage.set_study_user_attr(target, key, value)
        old = storage.get_study_system_attrs(target)
        if old.get(f"{_PIECE}0") and not old[f"{_PIECE}0"].startswith(HEADING):
            return  # the user's own note
        count = max(sum(key.startswith(_PIECE) for key in old), len(note) // _PIECE_LENGTH + 1)
        for i in range(count):
            piece = note[i * _PIECE_LENGTH : (i + 1) * _PIECE_LENGTH]
            storage.set_study_system_attr(target, f"{_PIECE}{i}", piece)
        storage.set_study_system_attr(target, _VERSION, int(old.get(_VERSION, 0)) + 1)

    mirror.db.patiently(write)


def _shown(title: str, prompt: str) -> list[str]:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", prompt))])
    return [HEADING, "", title, "", fence, prompt, fence, ""]


def _summary(snapshot: Snapshot) -> tuple[dict[str, object], str]:
    records = [record for record in snapshot.records if record.assessment]
    if not records or records[0].state != "complete":
        return {}, f"{HEADING}\n\nNo candidate finished."
    best = snapshot.prompt(records[0])
    text = best.preview()
    attrs: dict[str, object] = {"best_trial": records[0].trial, "best_prompt": text}
    lines = _shown(f"Best prompt: trial {records[0].trial}", text)
    if snapshot.evaluation:
        lines += ["| Rank | Trial | Accuracy | As delivered |", "|---|---|---|---|"]
        for rank, record in enumerate(records[:LISTED], 1):
            raw = snapshot.accuracy(record)
            delivered = snapshot.accuracy(record, snapshot.prompt(record).calibration)
            lines.append(f"| {rank} | {record.trial} | {raw:.1%} | {delivered:.1%} |")
        if not np.isnan(accuracy := snapshot.accuracy(records[0], best.calibration)):
            attrs["best_accuracy"] = accuracy
    return attrs, "\n".join(lines)
