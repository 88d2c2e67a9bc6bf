"""Puts the best prompt and the accuracies where optuna-dashboard shows them.

A finished trial takes no new attributes, so they go on the study and in its note.
"""

import json
import re
from collections.abc import Mapping

import numpy as np
from sqlalchemy import Connection

from promptsweep.search.prompts.prompt import Prompt
from promptsweep.storage.optuna.study import find
from promptsweep.storage.optuna.trials import execute, set_attributes
from promptsweep.storage.snapshot import Snapshot

HEADING = "## promptsweep"
LISTED = 50
# The dashboard keeps a note in numbered pieces. Writing them here spares workers the dashboard.
_PIECE, _VERSION, _PIECE_LENGTH = "dashboard:note_str:", "dashboard:note_ver", 2045


def leader_note(trial: int, prompt: Prompt) -> str:
    return "\n".join(_shown(f"Best prompt so far: trial {trial}", prompt.preview()))


def final_note(snapshot: Snapshot) -> tuple[str, dict[str, object]]:
    """The note, and the study's attributes."""
    if not snapshot.finishers:
        return f"{HEADING}\n\nNo candidate finished.", {}
    best = snapshot.finishers[0]
    text = snapshot.prompt(best).preview()
    attrs: dict[str, object] = {"best_trial": best.trial, "best_prompt": text}
    lines = _shown(f"Best prompt: trial {best.trial}", text)
    if snapshot.answers:
        delivered = np.array(snapshot.answers.predictions["delivered"])
        attrs["best_accuracy"] = accuracy = float((delivered == snapshot.truth).mean())
        lines += [f"The exported classifier is right on {accuracy:.1%} of the evaluation rows.", ""]
    if snapshot.evaluation:
        lines += ["| Rank | Trial | Accuracy | Calibrated |", "|---|---|---|---|"]
        for rank, record in enumerate([r for r in snapshot.records if r.assessment][:LISTED], 1):
            raw, calibrated = (snapshot.accuracy(record, c) for c in (None, record.calibration))
            lines.append(f"| {rank} | {record.trial} | {raw:.1%} | {calibrated:.1%} |")
    return "\n".join(lines), attrs


def write_note(connection: Connection, name: str, note: str, attrs: Mapping[str, object]) -> None:
    if (target := find(connection, name)) is None:
        return
    set_attributes(connection, "user", [(target, *pair) for pair in attrs.items()], "study")
    query = "SELECT key, value_json FROM study_system_attributes WHERE study_id = :id"
    old = {key: json.loads(text) for key, text in execute(connection, query, {"id": target})}
    if old.get(f"{_PIECE}0") and not old[f"{_PIECE}0"].startswith(HEADING):
        return  # the user's own note
    count = max(sum(key.startswith(_PIECE) for key in old), len(note) // _PIECE_LENGTH + 1)
    pieces: list[tuple[int, str, object]] = [
        (target, f"{_PIECE}{i}", note[i * _PIECE_LENGTH : (i + 1) * _PIECE_LENGTH])
        for i in range(count)
    ]
    pieces.append((target, _VERSION, int(old.get(_VERSION, 0)) + 1))
    set_attributes(connection, "system", pieces, "study")


def _shown(title: str, prompt: str) -> list[str]:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", prompt))])
    return [HEADING, "", title, "", fence, prompt, fence, ""]
