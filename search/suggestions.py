"""Chooses the rows most worth labelling: doubtful, far from any label, and like many others."""

from collections.abc import Sequence

import numpy as np

from promptsweep.search.classifier import Classifier
from promptsweep.search.observations import row_keys
from promptsweep.search.observer import Observer
from promptsweep.search.prompts.prompt import Fields
from promptsweep.search.readout.features import kernel
from promptsweep.search.readout.pairs import encoded
from promptsweep.search.readout.rows import ENCODER, STATES
from promptsweep.search.values import Array, Vectors

MOST_CONSIDERED = 4096  # a larger file is sampled, since every pair of these rows is compared
MOST_SCORED = 512  # the same, without an encoder: each row then takes the language model
REACH = 4  # a power of the kernel: a label settles only the rows that are very near
NEIGHBOURS = 5  # enough that a stray and its paraphrase are not yet a group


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
    most = max(MOST_CONSIDERED if classifier.encoder else MOST_SCORED, count)
    places = [first[key] for key in sorted(first)[:most]]
    if not (chosen := [rows[place] for place in places]):
        return []
    found = classifier.classify(observer, chosen, 0.0 if classifier.encoder else 1.0)
    sure = np.nan_to_num(found.probabilities.max(1), nan=1.0)
    # `confidence` is under the probability as far as a row is of no class, and can take no label.
    worth = (1 - sure) * np.nan_to_num(found.confidence) / sure
    placed = _placed(classifier, observer, chosen)
    if placed is None or count >= len(places):
        return [places[i] for i in np.argsort(-worth, kind="stable")[:count]]
    points, labelled, fitted = placed
    worth *= np.square(1 - kernel(points, labelled).max(1, initial=0))
    near = kernel(points, points)
    # Strays of no class are the most doubtful rows and the furthest from any label, but they stand
    # alone, both in this file and among the fitted rows.
    worth *= np.maximum(_density(near), _density(kernel(points, fitted))) ** REACH
    return [places[i] for i in covering(near**REACH, worth, count)]


def _density(near: Vectors) -> Array:
    """How much nearer a row's neighbours are than an unrelated row. The nearest may be itself."""
    count = min(NEIGHBOURS, near.shape[1] - 1)
    others = -np.sort(np.partition(-near, count, axis=1)[:, : count + 1])[:, 1:]
    return np.asarray(np.maximum(others.mean(1) - np.median(near), 0.01), float)


def covering(reach: Vectors, worth: Array, count: int) -> list[int]:
    """Greedily, the rows whose labels would settle the most of what is not yet settled."""
    left, picked = worth.astype(np.float32), list[int]()
    for _ in range(count):
        gain = left * (reach @ left)
        gain[picked] = -1
        picked.append(int(gain.argmax()))
        left *= 1 - reach[picked[-1]]
    return picked


def _placed(
    classifier: Classifier, observer: Observer, rows: Sequence[Fields]
) -> tuple[Vectors, Vectors, Vectors] | None:
    """These rows, the labelled and all the fitted, as points of the encoder or else the states."""
    if not (classifier.readout and classifier.readout.heads):
        return None
    training, source = classifier.readout.training, ENCODER if classifier.encoder else STATES
    if classifier.encoder:
        vectors = encoded(training, observer, rows)
    elif (states := observer.observe(classifier.prompts, rows, states=True)[0].states) is not None:
        vectors = states
    else:
        return None
    known = training.rows()
    labelled = known.points[source][known.labels[known.seen_by(source)] >= 0]
    return training.sources[source].place(vectors), labelled, known.points[source]
