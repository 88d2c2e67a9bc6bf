"""A candidate's progress through the search, and the one order in which candidates rank."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from promptsweep.search.plan import Candidate
from promptsweep.search.selection.selector import Assessment
from promptsweep.search.values import Value

STATES = ("complete", "pruned", "running", "failed")


class Proposal(Value):
    """A candidate, and where it came from."""

    candidate: Candidate
    enqueued: bool = False  # by the user, through Optuna. It takes no part in the race
    # What a sampler needs to be told of it: its parameters, and the sampler's own attributes.
    params: dict[str, Any] = Field(default_factory=dict)
    sampler_attrs: dict[str, Any] = Field(default_factory=dict)


@dataclass(frozen=True)
class Entry:
    number: int  # its Optuna trial's
    proposal: Proposal
    rounds: tuple[Assessment, ...] = ()  # by rising number of probes
    finished: bool = False  # whether its last round had every probe
    pruned_at: int | None = None  # the number of probes on which the race dropped it
    error: str | None = None

    @property
    def candidate(self) -> Candidate:
        return self.proposal.candidate

    @property
    def state(self) -> str:
        if self.pruned_at is not None:
            return "pruned"
        return "complete" if self.finished else "failed" if self.error else "running"

    @property
    def assessment(self) -> Assessment | None:
        """The one that it is ranked by."""
        if self.state == "pruned":
            return self.on(self.pruned_at or 0)
        return self.rounds[-1] if self.finished else None

    def on(self, probes: int) -> Assessment | None:
        return next((each for each in self.rounds if each.probes == probes), None)


def ranked[AnyEntry: Entry](entries: Iterable[AnyEntry]) -> list[AnyEntry]:
    """Finishers first, then the pruned by how far they got. Ties go to the earlier."""

    def place(entry: Entry) -> tuple[float, ...]:
        found = entry.assessment
        behind = (-found.probes, *(-part for part in found.merit)) if found else ()
        return STATES.index(entry.state), *behind, entry.number

    return sorted(entries, key=place)
