"""Tasks with two fields, made from the labelled rows of tasks with one."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

type Rows = list[dict[str, str]]

POOL, UNLABELLED, EVALUATED = 200, 400, 256


def same_intent(rows: Rows, random: np.random.Generator) -> Rows:
    made = []
    for _ in range(POOL + UNLABELLED):
        row, same = rows[random.integers(len(rows))], random.random() < 0.5
        others = [r["text"] for r in rows if r != row and (r["label"] == row["label"]) == same]
        made.append(_pair(row["text"], others[random.integers(len(others))], same))
    return made


def relevance(rows: Rows, random: np.random.Generator) -> Rows:
    """A text's start, with the rest of it or of another text of its class."""
    made, cut = [], title_and_body(rows, random)
    for row in cut:
        same = random.random() < 0.5
        others = [r["second"] for r in cut if r["label"] == row["label"] and (r == row) == same]
        made.append(_pair(row["first"], others[random.integers(len(others))], same))
    return made


def title_and_body(rows: Rows, _: np.random.Generator) -> Rows:
    """Each text cut after a third. It keeps its class, so the parts' likeness is only noise."""
    made = []
    for row in rows:
        if third := len(words := row["text"].split()) // 3:
            first, second = " ".join(words[:third]), " ".join(words[third:])
            made.append({"first": first, "second": second, "label": row["label"]})
    return made


# Each task's folder, how its rows are made, and its template's three cues.
PAIRS: dict[str, tuple[str, Callable[[Rows, np.random.Generator], Rows], tuple[str, ...]]] = {
    "same-intent": ("real/clinc-travel", same_intent, ("Question 1", "Question 2", "Same meaning")),
    "relevance": ("paper/dbpedia", relevance, ("Query", "Passage", "Relevant")),
    "title-and-body": ("paper/subj", title_and_body, ("Title", "Text", "Type")),
}


def pair_keys(data: Path, task: str) -> dict[str, Any]:
    """The evaluation rows share no text with the others."""
    folder, make, cues = PAIRS[task]
    train, test = (
        make(list(map(json.loads, lines)), np.random.default_rng(0))
        for name in ("train", "eval")
        for lines in [(data / folder / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()]
    )
    inputs = [{"first": row["first"], "second": row["second"]} for row in train[POOL:]]
    return {
        "templates": "{}: {{first}}\n{}: {{second}}\n{}: {{label}}".format(*cues),
        "examples": train[:POOL],
        "unlabelled": inputs[:UNLABELLED],
        "eval": test[:EVALUATED],
    }


def _pair(first: str, second: str, same: bool) -> dict[str, str]:
    return {"first": first, "second": second, "label": "yes" if same else "no"}
