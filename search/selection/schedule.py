"""What a study does next, as a pure function of what it has scored so far."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from promptsweep.search.calibration.anchors import anchoring_work
from promptsweep.search.plan import Candidate, Plan, Setup
from promptsweep.search.selection.racing import Round, race_rounds
from promptsweep.search.selection.selector import Selector
from promptsweep.search.space.axes import Space, largest_size
from promptsweep.search.space.edits import next_edits
from promptsweep.search.space.samplers import suggest
from promptsweep.search.values import Array


class Entry(NamedTuple):
    """A candidate and its progress. Its number is its place in the list of entries."""

    candidate: Candidate
    scores: Array  # [rows scored so far, classes]
    error: str | None = None


@dataclass
class Step:
    """No work means that the search is over."""

    new: list[Candidate] = field(default_factory=list)
    work: list[tuple[int, int, int]] = field(default_factory=list)  # number, first row, end row
    # Every candidate whose last round is known, as its number and end row, in trial order.
    trials: list[tuple[int, int]] = field(default_factory=list)


def next_step(plan: Plan, setup: Setup, entries: Sequence[Entry]) -> Step:
    """Call it only when all the work of earlier steps is done or has failed."""
    settings, space = plan.settings, Space(plan, setup)
    total = len(setup.inputs(plan))
    sampled = settings.trials is not None and settings.trials < space.size
    step = Step()
    if all(entry.error or len(entry.scores) == total for entry in entries):
        if sampled and len(entries) < (settings.trials or 0):
            step.new = suggest(space, entries)
        elif not entries:
            step.new = list(space)
        elif settings.edits:
            searched = (settings.trials or 0) if sampled else space.size
            step.new = next_edits(plan, setup, entries, searched)
    entries = [*entries, *(Entry(candidate, np.empty((0, 0))) for candidate in step.new)]
    running = list(range(len(entries)))
    for probes, survivors in _rounds(plan, len(entries), len(setup.probes)):
        stop = total - len(setup.probes) + probes
        behind = [n for n in running if len(entries[n].scores) < stop]
        step.work = [(n, len(entries[n].scores), stop) for n in behind if not entries[n].error]
        if not survivors:
            step.trials += [(n, stop) for n in running]
        if step.work or not survivors:
            break
        scored = sorted(set(running) - set(behind))
        rivals = [entries[n].candidate for n in scored]
        ranks = Selector(plan, setup).rank([entries[n].scores[:stop] for n in scored], rivals)
        kept = {scored[i] for i in np.argsort(-ranks, kind="stable")[:survivors]}
        step.trials += [(n, stop) for n in running if n not in kept]
        running = sorted(kept)
    return step


def expected_work(plan: Plan, evaluation_rows: int) -> tuple[int, int]:
    """At most how many candidates a plan makes, and how many rows they are scored on in all."""
    settings, size = plan.settings, largest_size(plan)
    running = min(size, settings.trials or size)
    running += settings.edits.steps * settings.edits.candidates if settings.edits else 0
    candidates, seen = running, 0
    rows = candidates * (evaluation_rows + len(plan.content_free) + len(plan.tuning))
    rows += anchoring_work(plan) if Selector(plan).estimates_mix else 0
    for probes, survivors in _rounds(plan, candidates, len(plan.unlabelled) or settings.probes):
        rows += running * (probes - seen)
        running, seen = survivors, probes
    return candidates, rows


def _rounds(plan: Plan, candidates: int, probes: int) -> list[Round]:
    settings = plan.settings
    # Samplers and edits compare each candidate with earlier ones, so they need whole scores.
    adaptive = settings.edits or (settings.trials and settings.sampler != "random")
    raced = settings.racing and not adaptive
    early = race_rounds(candidates, probes, len(plan.classes), settings.top_k) if raced else []
    return [*early, Round(probes, 0)]
