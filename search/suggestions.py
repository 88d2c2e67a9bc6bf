"""Chooses the rows that are most worth labelling: doubtful ones that stand for many others."""

from collections.abc import Sequence

import numpy as np

from promptsweep.search.classifier import Classifier
from promptsweep.search.observations import row_keys
from promptsweep.search.observer import Observer
from promptsweep.search.prompts.prompt import Fields
from promptsweep.search.readout.features import kernel
from promptsweep.search.readout.rows import ENCODER, STATES
from promptsweep.search.values import Array, Vectors

MOST_CONSIDERED = 4096  # a larger file is sampled: every pair of these rows is compared
REACH = (
    4  # a label settles only rows that are much nearer than unrelated ones, whose kernel is 0.37
)


def suggest_rows(
    classifier: Classifier, observer: Observer, rows: Sequence[Fields], count: int
) -> list[int]:
    """Places in ``rows``, best first. Empty, repeated and already labelled rows are passed over."""
    readout = classifier.readout
    known = {key.hex() for key in row_keys(e.fields for e in classifier.prompts[0].examples)}
    known.update(readout.training.keys if readout else ())
    first: dict[str, int] = {}
    for place, key in enumerate(row_keys(rows)):
        if any(rows[place].values()) and key.hex() not in known:
            first.setdefault(key.hex(), place)
    # Sorting by hash is a shuffle that does not depend on the file's order.
    places = [first[key] for key in sorted(first)[: max(MOST_CONSIDERED, count)]]
    if not (chosen := [rows[place] for place in places]):
        return []
    found = classifier.classify(observer, chosen, 0.0 if classifier.encoder else 1.0)
    # Not `confidence`, which is lowest for rows of no class. Those can be given no label.
    doubt = 1 - np.nan_to_num(found.probabilities.max(1), nan=1.0)
    points = _points(classifier, observer, chosen)
    if points is None or count >= len(places):
        return [places[i] for i in np.argsort(-doubt, kind="stable")[:count]]
    return [places[i] for i in covering(kernel(points, points) ** REACH, doubt, count)]


def covering(reach: Vectors, doubt: Array, count: int) -> list[int]:
    """Greedily, the rows whose labels would settle the most doubt that is not yet settled."""
    left, picked = doubt.astype(np.float32), list[int]()
    for _ in range(count):
        gain = doubt * (reach @ left)
        gain[picked] = -1
        picked.append(int(gain.argmax()))
        left *= 1 - reach[picked[-1]]
    return picked


def _points(classifier: Classifier, observer: Observer, rows: Sequence[Fields]) -> Vectors | None:
    sources = classifier.readout.training.sources if classifier.readout else {}
    if classifier.encoder:
        return sources[ENCODER].place(observer.embed(classifier.encoder, rows))
    if STATES not in sources:
        return None
    (seen,) = observer.observe(classifier.prompts, rows, states=True)
    return None if seen.states is None else sources[STATES].place(seen.states)
