"""Gives the encoder's head the likeness of a pair's two fields: the cosine of their embeddings.

Whether one text repeats, answers or follows from another hardly shows in the two embedded as one.
"""

from collections.abc import Sequence

import numpy as np

from promptsweep.search.observer import Observer
from promptsweep.search.prompts.prompt import Fields
from promptsweep.search.readout.agreement import names_agree
from promptsweep.search.readout.features import Source
from promptsweep.search.readout.matrix import Matrix
from promptsweep.search.readout.ridge import Ridge
from promptsweep.search.readout.rows import ENCODER, Training
from promptsweep.search.values import Vectors

MOST_SHARE = 0.9  # of the points' variance. The rest is the text's, which more labels may need
# Class names that agree this well with the examples are topics, and the fields parts of one text.
TOPICAL = 0.4


def with_likeness(training: Training, observer: Observer, rows: Sequence[Fields]) -> Training:
    """``rows`` are those of ``training``, less the class names that follow them."""
    known = training.rows()
    if not training.encoder or len(rows[0]) != 2 or not known.labelled.any():
        return training
    agreement = names_agree(known, Ridge(known.points[ENCODER], known.inputs))
    if agreement >= TOPICAL:
        return training
    share = MOST_SHARE * (1 - max(agreement, 0) / TOPICAL)
    likeness = _likeness(observer, training.encoder, rows)
    text, alike = training.sources[ENCODER], Source.of(likeness, known.inputs[: len(rows)])
    column = np.pad(alike.points.array, ((0, len(known.roles) - len(rows)), (0, 0)))
    old, new = np.sqrt([1 - share, share])
    both = Source(
        mean=Matrix.of(np.r_[text.mean.array, alike.mean.array]),
        scale=Matrix.of(np.r_[text.scale.array / old, alike.scale.array / new]),
        points=Matrix.of(np.c_[old * text.points.array, new * column], "<f2"),
    )
    return training.model_copy(
        update={"sources": training.sources | {ENCODER: both}, "likeness": True}
    )


def encoded(training: Training, observer: Observer, rows: Sequence[Fields]) -> Vectors:
    """The vectors that the encoder's head takes."""
    assert training.encoder
    vectors = observer.embed(training.encoder, rows)
    if training.likeness:
        return np.hstack([vectors, _likeness(observer, training.encoder, rows)])
    return vectors


def _likeness(observer: Observer, encoder: str, rows: Sequence[Fields]) -> Vectors:
    """[rows, 1]"""
    apart = observer.embed(encoder, [{"text": text} for row in rows for text in row.values()])
    cosines: Vectors = (apart[0::2] * apart[1::2]).sum(1, keepdims=True)
    return cosines
