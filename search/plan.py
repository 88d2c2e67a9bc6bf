"""Everything that defines a study, frozen so that workers need no files."""

from typing import Literal

import numpy as np
from pydantic import Field

from promptsweep.search.models.base import Format
from promptsweep.search.models.settings import Dtype
from promptsweep.search.prompts.prompt import Example, Fields, Prompt
from promptsweep.search.spec.settings import Settings
from promptsweep.search.values import Array, Value, digest

# Zhao et al. 2021: what a prompt predicts for these inputs is its bias.
CONTENT_FREE = ("N/A", "", "[MASK]")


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
    unlabelled: tuple[Fields, ...] = ()
    tuning: tuple[Example, ...] = ()  # labelled rows to select on; never evaluation rows
    role: Literal["search", "split"] = "search"
    origin: dict[str, str]  # digests of the data files and of a model folder
    notes: tuple[str, ...] = ()

    def prompt(self, candidate: Candidate) -> Prompt:
        return Prompt(
            template=candidate.template,
            separator=self.settings.separator,
            instruction=candidate.instruction,
            format=candidate.format,
            examples=tuple(self.examples[index] for index in candidate.order),
            label_words=dict(zip(self.classes, candidate.words)),
            retrieval=self.settings.retrieval,
        )

    @property
    def content_free(self) -> list[Fields]:
        # A third party's calibration may want them too.
        wanted = self.settings.calibration == "contextual" or ":" in self.settings.calibration
        return [dict.fromkeys(self.settings.fields, text) for text in CONTENT_FREE] * wanted

    def split(self, scores: Array) -> tuple[Array, Array, Array]:
        """Scores of `Setup.inputs`, or of a start of them: content-free, tuning and probe rows."""
        first, second = len(self.content_free), len(self.content_free) + len(self.tuning)
        return scores[:first], scores[first:second], scores[second:]


class Anchor(Value):
    """A labelled example's scores under a prompt that does not show it. See anchors.py."""

    label: int  # its class's column
    place: tuple[float, ...]  # one number for each class


class Setup(Value):
    """The part of a study that takes a model to make. It is made once, by the first worker."""

    identity: str
    dtype: Dtype
    probes: tuple[Fields, ...]
    formats: tuple[Format, ...]
    label_words: tuple[tuple[str, ...], ...]
    label_checks: tuple[float, ...] = ()  # for each mapping, when there are several
    anchors: tuple[Anchor, ...] = ()  # when the class mix is estimated
    paraphrases: dict[str, str] = Field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def inputs(self, plan: Plan) -> list[Fields]:
        """The rows that candidates are scored on, in order."""
        return [*plan.content_free, *(row.fields for row in plan.tuning), *self.probes]


def random_stream(seed: int, *purpose: object) -> np.random.Generator:
    """Random numbers for one purpose, so that one setting never shifts another's draw."""
    return np.random.default_rng([seed, int(digest(purpose), 16)])
