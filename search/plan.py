"""Everything that defines a study, frozen so that workers need no files."""

from typing import Literal

import numpy as np
from pydantic import Field

from promptsweep.search.models.base import Format
from promptsweep.search.models.identity import Identity
from promptsweep.search.prompts.per_input import Shortlist
from promptsweep.search.prompts.prompt import Example, Fields, Prompt
from promptsweep.search.spec.settings import Settings
from promptsweep.search.values import Array, Value, digest

# Zhao et al. 2021: what a prompt predicts for these inputs is its bias.
CONTENT_FREE = ("N/A", "", "[MASK]")
LEAST_REAL_PROBES = 16  # the first round of a race; on fewer, entropies hardly differ


class Candidate(Value):
    """One point of the search space."""

    order: tuple[int, ...]  # indices into the plan's examples
    template: str
    words: tuple[str, ...]  # one for each class
    instruction: str = ""
    format: Format = "plain"


class Plan(Value):
    settings: Settings
    task: str
    classes: tuple[str, ...]
    examples: tuple[Example, ...]  # every example that some candidate may show
    example_sets: tuple[tuple[int, ...], ...]
    shortlist: Shortlist | None = None  # when no one prompt can offer every class
    unshown: tuple[Example, ...] = ()  # the other labelled rows, which only the read-out uses
    unlabelled: tuple[Fields, ...] = ()  # shuffled; the first of them are the probes
    tuning: tuple[Example, ...] = ()  # labelled rows to select on; never evaluation rows
    role: Literal["search", "split"] = "search"
    origin: dict[str, str]  # digests of the data files and of a model folder
    notes: tuple[str, ...] = ()  # how the examples were made to fit the window
    data_notes: tuple[str, ...] = ()  # what was found in the data files

    def prompt(self, candidate: Candidate) -> Prompt:
        return Prompt(
            template=candidate.template,
            separator=self.settings.separator,
            instruction=candidate.instruction,
            format=candidate.format,
            examples=tuple(self.examples[index] for index in candidate.order),
            label_words=dict(zip(self.classes, candidate.words)),
            descriptions=self.settings.descriptions,
            retrieval=self.settings.retrieval,
            shortlist=self.shortlist,
        )

    @property
    def examples_shown(self) -> int:
        """At most how many examples one input is shown."""
        retrieval, size = self.settings.retrieval, len(self.example_sets[0])
        return min(
            size, self.shortlist.classes if self.shortlist else retrieval.k if retrieval else size
        )

    @property
    def labelled(self) -> tuple[Example, ...]:
        """Every row whose label the classifier may learn from."""
        return (*self.examples, *self.unshown, *self.tuning)

    @property
    def has_real_probes(self) -> bool:
        """Whether there are enough unlabelled rows to choose on, without generated ones."""
        enough = min(self.settings.probes, max(LEAST_REAL_PROBES, len(self.classes)))
        return self.role == "split" or len(self.unlabelled) >= enough

    @property
    def probe_count(self) -> int:
        wanted = self.settings.probes
        return min(wanted, len(self.unlabelled)) if self.has_real_probes else wanted

    @property
    def content_free(self) -> list[Fields]:
        # A third party's calibration may want them too.
        wanted = self.settings.calibration == "contextual" or ":" in self.settings.calibration
        return [dict.fromkeys(self.settings.fields, text) for text in CONTENT_FREE] * wanted

    @property
    def first_probe(self) -> int:
        """Where the probes begin in `Setup.inputs`."""
        return len(self.content_free) + len(self.tuning)

    def split(self, scores: Array) -> tuple[Array, Array, Array]:
        """Scores of `Setup.inputs`, or of a start of them: content-free, tuning and probe rows."""
        first, second = len(self.content_free), self.first_probe
        return scores[:first], scores[first:second], scores[second:]


class Setup(Value):
    """The part of a study that takes a model to make. It is made once, by the first worker."""

    identity: Identity
    model_key: str  # what the model's observations are stored under
    probes: tuple[Fields, ...]  # the real ones first
    formats: tuple[Format, ...]
    label_words: tuple[tuple[str, ...], ...]
    label_checks: tuple[float, ...] = ()  # for each mapping, when there are several
    paraphrases: dict[str, str] = Field(default_factory=dict)
    drift: float = 0.0  # the SD of a score over identical requests, in nats
    notes: tuple[str, ...] = ()

    def inputs(self, plan: Plan) -> list[Fields]:
        """The rows that candidates are scored on, in order."""
        return [*plan.content_free, *(row.fields for row in plan.tuning), *self.probes]


def random_stream(seed: int, *purpose: object) -> np.random.Generator:
    """Random numbers for one purpose, so that one setting never shifts another's draw."""
    return np.random.default_rng([seed, int(digest(purpose), 16)])
