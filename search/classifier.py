"""The classifier: fitted once when a study ends, then stored, evaluated and exported as it is."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from promptsweep.search.models.identity import Identity
from promptsweep.search.models.settings import ModelSettings
from promptsweep.search.observer import Observer
from promptsweep.search.predictions import ensemble, probabilities
from promptsweep.search.prompts.prompt import Fields, Prompt
from promptsweep.search.values import Array, Flags, Value


class Classified(NamedTuple):
    probabilities: Array  # [rows, classes]; a row with no answer is NaN
    confidence: Array  # [rows]: the chance that the prediction is right
    shortened: Flags  # [rows]: where the input lost its end to fit the window

    @classmethod
    def unanswered(cls, rows: int, classes: int) -> "Classified":
        return cls(np.full((rows, classes), np.nan), np.full(rows, np.nan), np.zeros(rows, bool))


class Estimate(Value):
    """The accuracy to expect, from 0 to 1, with its 90% interval."""

    low: float
    value: float
    high: float


class Classifier(Value):
    model: ModelSettings
    identity: Identity | None = None  # version 1 exports recorded none
    prompts: tuple[Prompt, ...] = Field(min_length=1)
    label_column: str = "label"
    estimate: Estimate | None = None

    @model_validator(mode="after")
    def _alike(self) -> Self:
        if len({(tuple(p.classes), frozenset(p.fields)) for p in self.prompts}) > 1:
            raise ValueError("the prompts must have the same classes and columns")
        return self

    @property
    def classes(self) -> list[str]:
        return self.prompts[0].classes

    @property
    def fields(self) -> tuple[str, ...]:
        return self.prompts[0].fields

    def classify(
        self, observer: Observer, rows: Sequence[Fields], lm_share: float = 1.0
    ) -> Classified:
        """``lm_share`` is the share of rows, the doubtful ones, that go to the language model."""
        p, shortened = self.prompt_probabilities(observer, rows)
        return Classified(p, p.max(1), shortened)

    def prompt_probabilities(
        self, observer: Observer, rows: Sequence[Fields]
    ) -> tuple[Array, Flags]:
        """The prompts' own calibrated probabilities, and which rows were shortened."""
        seen = observer.observe(self.prompts, rows)
        p = ensemble(
            [probabilities(s.log_p, own.calibration) for s, own in zip(seen, self.prompts)]
        )
        return p, np.any([each.shortened for each in seen], axis=0)
