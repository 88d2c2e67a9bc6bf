"""Prompts that choose their examples for each input, by a sentence encoder."""

from collections.abc import Mapping, Sequence

import numpy as np

from promptsweep.search.models.encoder import embed
from promptsweep.search.prompts.prompt import Example, Fields, Prompt
from promptsweep.search.values import Vectors


def prompts_for(prompt: Prompt, rows: Sequence[Fields]) -> list[Prompt]:
    """For each row, the fixed prompt that ``prompt`` stands for."""
    return _shortlisted(prompt, rows) if prompt.shortlist else _nearest(prompt, rows)


def class_texts(words: Mapping[str, str], descriptions: Mapping[str, str]) -> list[Example]:
    """Each class's word and its description, which an encoder takes as examples of it."""
    texts = [
        *((name, word.replace("_", " ")) for name, word in words.items()),
        *descriptions.items(),
    ]
    return [Example(fields={"text": text}, label=name) for name, text in texts if name in words]


def class_centres(vectors: Vectors, known: Sequence[Example], classes: Sequence[str]) -> Vectors:
    """The direction of each class's mean. ``vectors`` are those of ``known``."""
    labels = np.array([example.label for example in known])
    centres = np.array([vectors[labels == name].mean(0) for name in classes])
    unit: Vectors = centres / np.maximum(np.linalg.norm(centres, axis=1, keepdims=True), 1e-9)
    return unit


def _nearest(prompt: Prompt, rows: Sequence[Fields]) -> list[Prompt]:
    """KATE (Liu et al. 2021): the nearest examples, nearest first."""
    assert prompt.retrieval
    pool = [example.fields for example in prompt.examples]
    vectors = _embed(prompt.retrieval.encoder, [*rows, *pool])
    similarity = vectors[: len(rows)] @ vectors[len(rows) :].T
    nearest = np.argsort(-similarity, axis=1, kind="stable")[:, : prompt.retrieval.k]
    return [prompt.showing([prompt.examples[i] for i in own]) for own in nearest]


def _shortlisted(prompt: Prompt, rows: Sequence[Fields]) -> list[Prompt]:
    """The nearest classes, each with its nearest example. The examples keep the pool's order."""
    assert prompt.shortlist
    classes, examples = prompt.classes, prompt.examples
    known = [*examples, *class_texts(prompt.label_words, prompt.descriptions)]
    vectors = _embed(prompt.shortlist.encoder, [*rows, *(each.fields for each in known)])
    inputs, pool = vectors[: len(rows)], vectors[len(rows) :]
    ranks = np.argsort(-inputs @ class_centres(pool, known, classes).T, axis=1, kind="stable")
    members: dict[str, list[int]] = {name: [] for name in classes}
    for place, example in enumerate(examples):
        members[example.label].append(place)
    found = []
    for best, similarity in zip(ranks[:, : prompt.shortlist.classes], inputs @ pool.T):
        names = [classes[column] for column in sorted(best)]
        shown = [max(members[n], key=lambda i: similarity[i]) for n in names if members[n]]
        words = {name: prompt.label_words[name] for name in names}
        fixed = prompt.showing([examples[place] for place in sorted(shown)])
        found.append(fixed.model_copy(update={"label_words": words, "calibration": None}))
    return found


def _embed(encoder: str, rows: Sequence[Fields]) -> Vectors:
    return embed(encoder, [" ".join(row.values()) for row in rows])
