"""Turns observations into the numbers that the read-out works on, and compares rows by them."""

from typing import Self

import numpy as np

from promptsweep.search.errors import ModelError
from promptsweep.search.readout.matrix import Matrix
from promptsweep.search.values import Array, Flags, Value, Vectors

LOWEST_SCORE = -30.0  # nats under a row's best class; anything lower means only "no"
_FARTHEST = 100.0  # on any axis. The kernel is 0 long before, and 16 bits still hold it


class Source(Value):
    """Rows' embeddings or hidden states, as points whose mean squared length is 1."""

    mean: Matrix  # [size]
    scale: Matrix  # [size]
    points: Matrix  # [rows, size]

    @classmethod
    def of(cls, vectors: Vectors, usual: Flags, *, each_axis: bool = False) -> Self:
        """Hidden states need ``each_axis``: a few of theirs are a hundred times the rest."""
        variance = vectors[usual].var(0, dtype=float)
        typical = np.full_like(variance, variance.mean())
        variance = variance + typical / 1e6 if each_axis else typical
        empty = cls(
            mean=Matrix.of(vectors[usual].mean(0)),
            scale=Matrix.of(np.sqrt(len(variance) * np.maximum(variance, 1e-12))),
            points=Matrix.of(vectors[:0]),
        )
        return empty.adding(vectors)

    def place(self, vectors: Vectors) -> Vectors:
        if vectors.shape[1:] != self.mean.shape:
            raise ModelError(
                f"The read-out was fitted on vectors of {self.mean.shape[0]} numbers, and now gets "
                f"{vectors.shape[1]}. Use the model and the encoder that the export was made with."
            )
        points: Vectors = (vectors - self.mean.array) / self.scale.array
        return points.clip(-_FARTHEST, _FARTHEST)

    def adding(self, vectors: Vectors) -> Self:
        points = np.concatenate([self.points.array, self.place(vectors)])
        return self.model_copy(update={"points": Matrix.of(points, "<f2")})


def kernel(a: Vectors, b: Vectors) -> Vectors:
    """exp(-distance ** 2 / 2), which is about 0.37 for two unrelated points.

    A linear kernel would let one class mask another when there are many.
    """
    values: Vectors = a @ b.T
    values -= np.einsum("ij,ij->i", a, a)[:, None] / 2
    values -= np.einsum("ij,ij->i", b, b) / 2
    np.exp(np.minimum(values, 0, out=values), out=values)
    return values


def has_answer(log_p: Array) -> Flags:
    return np.asarray(np.isfinite(log_p).any(1))


def relative_scores(log_p: Array) -> Array:
    """Each score less its row's best. A class that was not scored ties with the row's worst."""
    scores = np.maximum(log_p - np.nanmax(log_p, axis=1, keepdims=True), LOWEST_SCORE)
    filled: Array = np.where(np.isnan(scores), np.nanmin(scores, axis=1, keepdims=True), scores)
    return filled
