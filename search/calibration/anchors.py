"""Observes labelled rows as the model would see them if they were new inputs.

A prompt that shows an example would only copy its label. So the shown examples are scored under
prompts that each lack some of them, and moved by how far those prompts move a few other rows.
"""

import contextlib
from collections.abc import Sequence

import numpy as np

from promptsweep.search.errors import CandidateError
from promptsweep.search.observations import Observation
from promptsweep.search.observer import Observer
from promptsweep.search.prompts.prompt import Example, Fields, Prompt
from promptsweep.search.values import Indices, digest

FOLDS = 4  # each costs a prompt, and keeps three quarters of the examples
LANDMARKS = 8  # the other rows. Each is scored under both prompts, so a few tell the shift well


def folds(labels: Sequence[object], count: int = FOLDS) -> list[Indices]:
    """Places in ``labels``, dealt out so that each fold has an even share of every class."""
    first = {label: place for place, label in enumerate(dict.fromkeys(labels))}
    order = np.argsort([first[label] for label in labels], kind="stable")
    return [order[start::count] for start in range(min(count, len(order)))]


def observe_examples(
    observer: Observer, prompt: Prompt, examples: Sequence[Example], probes: Sequence[Fields]
) -> Observation:
    """With hidden states where the model has them. One that cannot be scored is an abstention."""
    landmarks = list(probes[:LANDMARKS])
    (usual,) = observer.observe([prompt], landmarks, states=True)
    found = usual.take(np.zeros(len(examples), int))
    found.log_p[:] = -np.inf
    # In an order that does not depend on the prompt's, so that every ordering shares the scores.
    shown = sorted(prompt.examples, key=lambda example: digest(example.fields))
    texts = {digest(example.fields) for example in shown}
    is_shown = np.array([digest(example.fields) in texts for example in examples], bool)
    held = np.flatnonzero(is_shown)
    groups = [held[fold] for fold in folds([examples[row].label for row in held.tolist()])]
    for group in filter(len, [np.flatnonzero(~is_shown), *groups]):
        rows = [examples[row].fields for row in group]
        lacking = _without(prompt, shown, rows) if is_shown[group[0]] else prompt
        with contextlib.suppress(CandidateError):
            (seen,) = observer.observe([lacking], rows, states=True)
            if lacking is not prompt and not prompt.varies:
                _shift(seen, observer.observe([lacking], landmarks, states=True)[0], usual)
            found.log_p[group] = seen.log_p
            if found.states is not None:
                found.states[group] = seen.states
    return found


def _without(prompt: Prompt, shown: Sequence[Example], rows: Sequence[Fields]) -> Prompt:
    """A class that would lose its last example shows its own word instead, to stay on offer."""
    hidden = set(map(digest, rows))
    left = {example.label for example in shown if digest(example.fields) not in hidden}
    kept = []
    for example in shown:
        if digest(example.fields) not in hidden:
            kept.append(example)
        elif example.label not in left:
            fields = dict.fromkeys(prompt.fields, prompt.label_words[example.label])
            kept.append(Example(fields=fields, label=example.label))
            left.add(example.label)
    return prompt.model_copy(update={"examples": tuple(kept)})


def _shift(seen: Observation, marks: Observation, usual: Observation) -> None:
    both = np.isfinite(marks.log_p) & np.isfinite(usual.log_p)
    moves = np.subtract(usual.log_p, marks.log_p, where=both, out=np.zeros(both.shape))
    seen.log_p[:] += moves.sum(0) / np.maximum(both.sum(0), 1)
    if seen.states is not None and marks.states is not None and usual.states is not None:
        seen.states[:] += (usual.states - marks.states).mean(0)
