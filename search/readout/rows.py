"""The rows that a read-out learns from. They are kept as numbers, without their text."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Self

import numpy as np
from pydantic import PositiveFloat, model_validator

from promptsweep.search.readout.features import Source
from promptsweep.search.readout.matrix import Matrix
from promptsweep.search.values import Array, Flags, Indices, Value, Vectors

PROMPT, STATES, ENCODER = "prompt", "states", "encoder"  # the sources of evidence about a row
ZERO_SHOT = "zero-shot"  # one more, which only the training rows have
UNKNOWN = -1
MOST_LABELLED = 4000  # the fit's time grows as the cube of its rows
MOST_SCORED_EXAMPLES = 256  # the others reach the read-out through the encoder alone


class Role(IntEnum):
    UNLABELLED = 0
    GENERATED = 1  # a probe that the model wrote
    LABELLED = 2
    NAME = 3  # a class's word or description, which counts as an example of it


@dataclass(frozen=True)
class Rows:
    roles: Indices  # [rows]
    labels: Indices  # [rows]: a class's column, or UNKNOWN
    scored: Flags  # [rows]: whether the language model was asked, and answered
    scores: Array  # [scored rows, classes], from `relative_scores`
    points: dict[str, Vectors]  # the encoder has one for every row; the states, for the scored
    zero_shot: Array | None = None  # like ``scores``

    @property
    def classes(self) -> int:
        return int(self.scores.shape[1])

    @property
    def labelled(self) -> Flags:
        return np.asarray((self.roles == Role.LABELLED) & (self.labels != UNKNOWN))

    @property
    def inputs(self) -> Flags:
        """The rows that stand for the inputs to come."""
        return self.roles <= Role.GENERATED

    def seen_by(self, source: str) -> Flags:
        return np.ones_like(self.scored) if source == ENCODER else self.scored

    def hiding(self, held: Indices) -> Self:
        """The same rows, less the labels of some."""
        labels = self.labels.copy()
        labels[held] = UNKNOWN
        return replace(self, labels=labels)


class Training(Value):
    """`Rows` as an export holds them, with all else that it takes to fit the read-out again."""

    encoder: str | None
    likeness: bool = False  # whether the encoder's vectors end with that of a pair's fields
    sources: dict[str, Source]
    scores: Matrix
    zero_shot: Matrix | None = None
    scored: tuple[bool, ...]
    roles: tuple[Role, ...]
    labels: tuple[int, ...]
    keys: tuple[str, ...]  # a hash of each labelled row, by which it is known when it comes again
    class_prior: tuple[PositiveFloat, ...] | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        count, (scored, classes) = len(self.roles), self.scores.shape
        sizes = {STATES: scored} | ({ENCODER: count} if self.encoder else {})
        if not (
            (len(self.labels), len(self.scored), sum(self.scored)) == (count, count, scored)
            and (self.zero_shot or self.scores).shape == (scored, classes)
            and len(self.keys) == self.roles.count(Role.LABELLED)
            and len(self.class_prior or range(classes)) == classes
            and all(UNKNOWN <= label < classes for label in self.labels)
            and (ENCODER in self.sources) == bool(self.encoder)
            and all(
                own.points.shape == (sizes.get(name), *own.mean.shape)
                and own.scale.shape == own.mean.shape
                for name, own in self.sources.items()
            )
        ):
            raise ValueError("its arrays do not fit each other")
        return self

    def rows(self) -> Rows:
        points = {name: own.points.array for name, own in self.sources.items()}
        roles, labels, scored = map(np.array, (self.roles, self.labels, self.scored))
        zero_shot = self.zero_shot.array.astype(float) if self.zero_shot else None
        return Rows(roles, labels, scored, self.scores.array.astype(float), points, zero_shot)
