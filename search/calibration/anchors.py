"""Where each class lies among the probes, going by examples that are left out of the prompt.

Probes alone cannot tell a model that favours a label word from inputs that are mostly of that
class. A labelled example can, as long as the prompt does not show it.
"""

import contextlib
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from promptsweep.search.errors import CandidateError
from promptsweep.search.observer import Observer
from promptsweep.search.plan import Candidate, Plan, Setup, random_stream
from promptsweep.search.selection.objectives import normalise, spread
from promptsweep.search.space.axes import first_candidate
from promptsweep.search.values import Array, Value

FOLDS = 4
MOST_OF_A_CLASS = 8
LANDMARKS = 8  # probes that are scored beside the examples, to line their prompts up


class Anchor(Value):
    """A labelled example's scores under a prompt that does not show it."""

    label: int  # its class's column
    place: tuple[float, ...]  # one number for each class


def find_anchors(observer: Observer, plan: Plan, setup: Setup) -> tuple[Anchor, ...]:
    if len(setup.probes) < LANDMARKS or not plan.examples:
        return ()
    words = setup.label_words[int(np.argmax(setup.label_checks or [0]))]
    own = first_candidate(plan).model_copy(update={"words": words, "format": setup.formats[0]})
    marks = [setup.probes[row] for row in landmarks(len(setup.probes))]
    anchors = []
    for candidate, held in _folds(plan, own):
        examples = [plan.examples[row] for row in held]
        rows = [*marks, *(example.fields for example in examples)]
        with contextlib.suppress(CandidateError):  # the candidates will fail too, and say why
            (scores,) = observer.observe([plan.prompt(candidate)], rows)
            anchors += [
                Anchor(label=plan.classes.index(example.label), place=tuple(place.tolist()))
                for example, place in zip(examples, _places(normalise(scores.log_p)))
                if np.isfinite(place).all()
            ]
    return tuple(anchors)


def landmarks(probes: int) -> list[int]:
    """Evenly spaced, as a file may be sorted by class."""
    return [probes * step // LANDMARKS for step in range(LANDMARKS)]


def among(points: Array, anchors: Sequence[Anchor]) -> Array:
    """The anchors in the space of ``points``, which is any prompt's scores on all the probes."""
    marks = points[landmarks(len(points))]
    placed: Array = marks.mean(0) + spread(marks) * np.array([each.place for each in anchors])
    return placed


def _places(log_p: Array) -> Array:
    """The examples' scores, measured from the landmarks' mean and in units of their spread."""
    marks, examples = np.split(log_p - log_p.mean(1, keepdims=True), [LANDMARKS])
    marks = marks[np.isfinite(marks[:, 0])]
    if len(marks) < LANDMARKS / 2 or spread(marks) < 1e-4:
        return np.full_like(examples, np.nan)
    places: Array = (examples - marks.mean(0)) / spread(marks)
    return places


def _folds(plan: Plan, own: Candidate) -> Iterator[tuple[Candidate, list[int]]]:
    """Prompts that each lack an even share of every class, with the examples that they lack."""
    random, seen, held = random_stream(plan.settings.seed, "folds"), Counter[str](), []
    for row in random.permutation(own.order).tolist():
        label = plan.examples[row].label
        seen[label] += 1
        if seen[label] <= MOST_OF_A_CLASS:
            held.append(row)
    held.sort(key=lambda row: plan.examples[row].label)
    most = max(seen.values())
    count = min(FOLDS, most if most > 1 else len(held))
    if FOLDS * len(held) <= len(own.order):  # a large pool can spare them all at once
        count = 1
    for fold in (held[start::count] for start in range(count)):
        order = random.permutation([row for row in own.order if row not in fold])
        yield own.model_copy(update={"order": tuple(order.tolist())}), fold
