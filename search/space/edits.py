"""Edit search over an instruction's phrases (GrIPS, Prasad et al. 2022)."""

import re
from collections.abc import Sequence

import numpy as np

from promptsweep.search.plan import Candidate, Plan, Setup, random_stream
from promptsweep.search.selection.entries import Entry
from promptsweep.search.spec.settings import Edits

# GrIPS cuts with a constituency parser. Punctuation and these words mark much the same places.
_CUT = re.compile(r"(?<=[.,;:!?])\s+|\s+(?=(?:and|or|as|if|whether|that|which|into|of|by)\s)")


def phrases_of(instruction: str) -> list[str]:
    return [phrase for phrase in _CUT.split(instruction.strip()) if phrase]


def next_edits(
    plan: Plan, setup: Setup, entries: Sequence[Entry], searched: int
) -> list[Candidate]:
    """Replay the climb from the best of the first ``searched`` entries, and give its next step."""
    edits = plan.settings.edits or Edits()
    scored = {entry.candidate: entry.assessment.merit for entry in entries if entry.assessment}
    known = {entry.candidate for entry in entries}
    start = [entry.candidate for entry in entries[:searched] if entry.assessment]
    if not start:
        return []
    best = max(start, key=scored.__getitem__)
    phrases = original = phrases_of(best.instruction)
    tried, stale = {entry.candidate for entry in entries[:searched]}, 0
    for step in range(edits.steps):
        random = random_stream(plan.settings.seed, "edits", step)
        offers: dict[Candidate, list[str]] = {}
        for _ in range(20 * edits.candidates):
            edited = _edit(phrases, original, setup.paraphrases, random)
            candidate = best.model_copy(update={"instruction": " ".join(edited)})
            if candidate not in tried and len(offers) < edits.candidates:
                offers[candidate] = edited
        if new := [candidate for candidate in offers if candidate not in known]:
            return new
        tried.update(offers)
        rivals = [best, *(candidate for candidate in offers if candidate in scored)]
        winner = max(rivals, key=scored.__getitem__)
        stale = stale + 1 if winner == best else 0
        best, phrases = winner, offers.get(winner, phrases)
        if stale >= edits.patience:
            break
    return []


def _edit(
    phrases: list[str],
    original: list[str],
    paraphrases: dict[str, str],
    random: np.random.Generator,
) -> list[str]:
    """Delete, swap, paraphrase, or put back a phrase that is gone."""
    edited, kind = list(phrases), random.integers(4)
    first, second = random.integers(max(1, len(phrases)), size=2)
    if kind == 0 and phrases:
        del edited[first]
    elif kind == 1 and phrases:
        edited[first], edited[second] = edited[second], edited[first]
    elif kind == 2 and phrases:
        edited[first] = paraphrases.get(edited[first], edited[first])
    elif gone := [phrase for phrase in original if phrase not in phrases]:
        edited.insert(random.integers(len(phrases) + 1), gone[random.integers(len(gone))])
    return edited
