"""What the search does next, as a pure function of what it has found so far."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from promptsweep.search.plan import Plan, Setup
from promptsweep.search.readout.gathering import fitting_work
from promptsweep.search.selection.entries import Entry, Proposal
from promptsweep.search.selection.racing import Round, race_rounds
from promptsweep.search.space.axes import Space, largest_size
from promptsweep.search.space.edits import next_edits
from promptsweep.search.space.samplers import suggest


@dataclass
class Step:
    """With nothing new and no work, the search is over."""

    new: list[Proposal] = field(default_factory=list)
    work: dict[int, int] = field(default_factory=dict)  # a candidate's number -> probes to see
    pruned: dict[int, int] = field(default_factory=dict)  # the same, for all dropped so far


def next_step(plan: Plan, setup: Setup, entries: Sequence[Entry]) -> Step:
    """Call it only when all the work of earlier steps is done or has failed."""
    own = [entry for entry in entries if not entry.proposal.enqueued]
    step = _race(own, _rounds(plan, len(own), len(setup.probes)))
    if not step.work:
        step.new = _propose(Space(plan, setup), own)
    step.work |= enqueued_work(setup, entries)
    return step


def enqueued_work(setup: Setup, entries: Sequence[Entry]) -> dict[int, int]:
    """The user asked for these candidates, so they see every probe."""
    waiting = (e for e in entries if e.proposal.enqueued and e.state == "running")
    return {entry.number: len(setup.probes) for entry in waiting}


def _race(entries: Sequence[Entry], rounds: Sequence[Round]) -> Step:
    """Replays the race from its start, so that a retried candidate takes its rightful place."""
    step = Step()
    for probes, survivors in rounds:
        found = {e.number: seen for e in entries if (seen := e.on(probes))}
        step.work = {e.number: probes for e in entries if e.number not in found and not e.error}
        if step.work or not survivors:
            break
        best = sorted(found, key=lambda number: found[number].merit, reverse=True)
        step.pruned |= dict.fromkeys(best[survivors:], probes)
        entries = [e for e in entries if e.number in found and e.number not in step.pruned]
    return step


def _propose(space: Space, entries: Sequence[Entry]) -> list[Proposal]:
    settings = space.plan.settings
    searched = min(space.size, settings.trials or space.size)
    if len(entries) < searched < space.size:
        return suggest(space, entries)
    if not entries:
        return [Proposal(candidate=candidate) for candidate in space]
    if not settings.edits:
        return []
    edited = next_edits(space.plan, space.setup, entries, searched)
    return [Proposal(candidate=candidate) for candidate in edited]


def expected_work(plan: Plan, evaluation_rows: int) -> tuple[int, int]:
    """At most how many candidates a plan makes, and how many rows they are scored on in all."""
    settings, size = plan.settings, largest_size(plan)
    running = min(size, settings.trials or size)
    running += settings.edits.steps * settings.edits.candidates if settings.edits else 0
    candidates, seen = running, 0
    rows = candidates * (evaluation_rows + plan.first_probe) + fitting_work(plan)
    if evaluation_rows:  # the comparison scores every candidate on every probe
        return candidates, rows + candidates * plan.probe_count
    for probes, survivors in _rounds(plan, candidates, plan.probe_count):
        rows += running * (probes - seen)
        running, seen = survivors, probes
    return candidates, rows


def _rounds(plan: Plan, candidates: int, probes: int) -> list[Round]:
    settings = plan.settings
    # Samplers and edits compare each candidate with earlier ones, so they need whole scores.
    adaptive = settings.edits or (settings.trials and settings.sampler != "random")
    raced = settings.racing and not adaptive
    early = race_rounds(candidates, probes, settings.top_k) if raced else []
    return [*early, Round(probes, 0)]
