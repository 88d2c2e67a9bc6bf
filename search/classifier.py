"""The classifier: fitted once when a study ends, then stored, evaluated and exported as it is."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from promptsweep.search.errors import InputError, ModelError
from promptsweep.search.models.identity import Identity
from promptsweep.search.models.settings import ModelSettings
from promptsweep.search.observations import row_keys
from promptsweep.search.observer import Observer
from promptsweep.search.predictions import ensemble, probabilities
from promptsweep.search.prompts.prompt import Example, Fields, Prompt
from promptsweep.search.readout.estimate import Estimate as Estimate
from promptsweep.search.readout.features import has_answer, relative_scores
from promptsweep.search.readout.pairs import encoded
from promptsweep.search.readout.readout import Readout
from promptsweep.search.readout.rows import ENCODER, PROMPT, STATES
from promptsweep.search.values import Array, Flags, Value, Vectors

_MARKED = {"text": "The quick brown fox is 42 years old."}
_MARK_SIZE, _MARK_TOLERANCE = 16, 2e-3  # a few of its numbers; 16-bit arithmetic moves them less


class Classified(NamedTuple):
    probabilities: Array  # [rows, classes]; a row with no answer is NaN
    confidence: Array  # [rows]: the chance that the prediction is right
    shortened: Flags  # [rows]: where the input lost its end to fit the window
    unfamiliar: Flags  # [rows]: where the input is far from every row that was fitted on

    @classmethod
    def unanswered(cls, rows: int, classes: int) -> Classified:
        flags = np.zeros((2, rows), bool)
        return cls(np.full((rows, classes), np.nan), np.full(rows, np.nan), *flags)


class Classifier(Value):
    model: ModelSettings
    identity: Identity | None = None  # version 1 exports recorded none
    prompts: tuple[Prompt, ...] = Field(min_length=1)
    label_column: str = "label"
    encoder_marks: dict[str, tuple[float, ...]] = Field(default_factory=dict)  # by its name
    estimate: Estimate | None = None
    readout: Readout | None = None  # without one, the prompts' calibrated probabilities stand

    @model_validator(mode="after")
    def _alike(self) -> Self:
        if len({(tuple(p.classes), frozenset(p.fields)) for p in self.prompts}) > 1:
            raise ValueError("the prompts must have the same classes and columns")
        wanted = self.readout and (1, len(self.readout.blends[0].bias))
        if wanted and wanted != (len(self.prompts), len(self.classes)):
            raise ValueError(
                "`readout` goes with one prompt, and the classes that it was fitted on"
            )
        return self

    @property
    def classes(self) -> list[str]:
        return self.prompts[0].classes

    @property
    def fields(self) -> tuple[str, ...]:
        return self.prompts[0].fields

    @property
    def encoder(self) -> str | None:
        return self.readout.training.encoder if self.readout else None

    def with_encoder_marks(self, observer: Observer) -> Self:
        """Record how each encoder embeds one text, by which it is known again on any hardware."""
        pickers = (own.retrieval or own.shortlist for own in self.prompts)
        names = sorted(filter(None, {self.encoder, *(p.encoder for p in pickers if p)}))
        marks = {name: tuple(_mark(observer, name).tolist()) for name in names}
        return self.model_copy(update={"encoder_marks": marks})

    def check_encoders(self, observer: Observer) -> None:
        for name, mark in self.encoder_marks.items():
            if np.abs(_mark(observer, name) - mark).max() > _MARK_TOLERANCE:
                raise ModelError(
                    f"The encoder {name} is not the one that this export was fitted with, so its "
                    "answers would be wrong. Restore the original, or sweep again with this one."
                )

    def unseen(self, examples: Sequence[Example]) -> list[Example]:
        """Those whose inputs the classifier has learnt no label for."""
        shown = row_keys(example.fields for own in self.prompts for example in own.examples)
        known = {
            *(key.hex() for key in shown),
            *(self.readout.training.keys if self.readout else ()),
        }
        keys = row_keys(example.fields for example in examples)
        return [example for example, key in zip(examples, keys) if key.hex() not in known]

    def agreement(self, lm_share: float) -> float | None:
        """The share of predictions that ``lm_share`` is expected to leave as they are at 1."""
        cascade = self.readout.cascade if self.readout else None
        return cascade.agreement[round(100 * lm_share)] if cascade else None

    def classify(
        self, observer: Observer, rows: Sequence[Fields], lm_share: float = 1.0
    ) -> Classified:
        """``lm_share`` is the share of rows, the doubtful ones, that go to the language model."""
        if lm_share < 1 and not self.encoder:
            raise InputError(
                "This classifier has no read-out on an encoder, so every row needs the language "
                "model. Leave the LM share at 1, or sweep with `encoder` and `readout: auto`."
            )
        if self.readout:
            return self._read_out(self.readout, observer, rows, lm_share)
        p, shortened = self.prompt_probabilities(observer, rows)
        return Classified(p, p.max(1), shortened, np.zeros(len(rows), bool))

    def prompt_probabilities(
        self, observer: Observer, rows: Sequence[Fields]
    ) -> tuple[Array, Flags]:
        """The prompts' own calibrated probabilities, and which rows were shortened."""
        seen = observer.observe(self.prompts, rows)
        p = ensemble(
            [probabilities(s.log_p, own.calibration) for s, own in zip(seen, self.prompts)]
        )
        return p, np.any([each.shortened for each in seen], axis=0)

    def _read_out(
        self, readout: Readout, observer: Observer, rows: Sequence[Fields], lm_share: float
    ) -> Classified:
        p, confidence, shortened, unfamiliar = Classified.unanswered(len(rows), len(self.classes))
        sent, embedded = np.arange(len(rows)), None
        if self.encoder and readout.cascade:
            embedded = readout.hear(ENCODER, encoded(readout.training, observer, rows))
            p, unfamiliar = readout.probabilities({ENCODER: embedded.vote}), embedded.unfamiliar
            sent = np.flatnonzero(readout.cascade.doubtful(p, lm_share))
        if len(sent):
            asked = [rows[row] for row in sent.tolist()]
            (seen,) = observer.observe(self.prompts, asked, states=STATES in readout.heads)
            shortened[sent] = seen.shortened
            sent, seen = sent[answered := has_answer(seen.log_p)], seen.take(answered)
            votes = {PROMPT: relative_scores(seen.log_p)}
            if seen.states is not None:
                votes[STATES], _, strange = readout.hear(STATES, seen.states)
                unfamiliar[sent] = unfamiliar[sent] if embedded else strange
            p[sent] = readout.probabilities(
                votes | ({ENCODER: embedded.vote[sent]} if embedded else {})
            )
        confidence = p.max(1)
        if embedded:
            confidence *= readout.in_scope(embedded, p.argmax(1))
        return Classified(p, confidence, shortened, unfamiliar)


def _mark(observer: Observer, encoder: str) -> Vectors:
    return observer.embed(encoder, [_MARKED])[0, :_MARK_SIZE]
