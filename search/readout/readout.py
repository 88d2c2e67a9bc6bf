"""A fitted read-out: plain arrays, and the arithmetic from a row's evidence to its class."""

from typing import NamedTuple, Self

import numpy as np
from pydantic import FiniteFloat, model_validator

from promptsweep.search.readout.features import kernel
from promptsweep.search.readout.matrix import Matrix
from promptsweep.search.readout.rows import ENCODER, PROMPT, Training
from promptsweep.search.readout.scope import Scope
from promptsweep.search.selection.objectives import normalise
from promptsweep.search.values import Array, Flags, Indices, Value, Vectors

# Kernel values. A row that comes again reaches the second, whatever the rounding; the ramp from
# the first keeps a row's answer from jumping.
SAME_FROM, SAME = 0.98, 0.99


class Blend(Value):
    """The logits are each named source's vote times its weight, plus the bias."""

    weights: dict[str, FiniteFloat]
    bias: tuple[FiniteFloat, ...]

    def probabilities(self, votes: dict[str, Array]) -> Array:
        total = sum(weight * votes[name] for name, weight in self.weights.items())
        return np.exp(normalise(total + np.array(self.bias)))


class Cascade(Value):
    """Which rows the encoder answers alone. Entry i is for sending i% to the language model."""

    thresholds: tuple[FiniteFloat, ...]  # a row goes when its highest probability is under this
    agreement: tuple[FiniteFloat, ...]  # the share of predictions that stay as with every row sent
    most_share: FiniteFloat = 1.0  # more than this is never worth its cost

    def doubtful(self, p: Array, share: float) -> Flags:
        share = min(share, self.most_share)
        if share in (0, 1):
            return np.full(len(p), bool(share))
        places = np.linspace(0, 1, len(self.thresholds))
        return np.asarray(p.max(1) < np.interp(share, places, self.thresholds))


class Heard(NamedTuple):
    """What one head makes of some rows."""

    vote: Array  # [rows, classes]
    kernel: Vectors  # [rows, the head's points]
    unfamiliar: Flags  # [rows]


class Readout(Value):
    blends: tuple[Blend, ...]  # the first uses every source; the others stand in when one is absent
    heads: dict[str, Matrix]  # for each source of `training`: [its points, classes]
    echoes: dict[str, Matrix]  # for each source: [its points], from `Ridge.echoes`
    familiar: dict[str, FiniteFloat]  # a row is unfamiliar when no kernel value reaches this
    scope: Scope = Scope()
    cascade: Cascade | None = None  # when there is an encoder
    training: Training

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        sources, classes = self.training.sources, self.training.scores.shape[1]
        needed = [{PROMPT, *sources}, {PROMPT, *({ENCODER} & set(sources))}]
        needed += [{ENCODER}] * (ENCODER in sources)
        if not (
            {n: own.shape for n, own in self.heads.items()}
            == {n: (own.points.shape[0], classes) for n, own in sources.items()}
            and {n: own.shape for n, own in self.echoes.items()}
            == {n: own.points.shape[:1] for n, own in sources.items()}
            and set(self.familiar) == set(sources)
            and all(names in [set(blend.weights) for blend in self.blends] for names in needed)
            and all(len(blend.bias) == classes for blend in self.blends)
            and bool(self.cascade and self.cascade.thresholds) == (ENCODER in sources)
        ):
            raise ValueError("its arrays do not fit each other")
        return self

    def hear(self, source: str, vectors: Vectors) -> Heard:
        own = self.training.sources[source]
        values = kernel(own.place(vectors), own.points.array)
        # A row that was among the unlabelled ones would hear its own guess, and seem too sure.
        same = ((values - SAME_FROM) / (SAME - SAME_FROM)).clip(0, 1)
        vote = (values - same * self.echoes[source].array) @ self.heads[source].array
        return Heard(vote.astype(float), values, values.max(1) < self.familiar[source])

    def probabilities(self, votes: dict[str, Array]) -> Array:
        blend = next(blend for blend in self.blends if set(blend.weights) == set(votes))
        return blend.probabilities(votes)

    def in_scope(self, embedded: Heard, predictions: Indices) -> Array:
        """The chance that each row is of some class, going by the one that is predicted."""
        own = np.array(self.training.labels) == predictions[:, None]
        return self.scope.chance((embedded.kernel * own).sum(1) / np.maximum(own.sum(1), 1))
