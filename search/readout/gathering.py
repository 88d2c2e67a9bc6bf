"""Gathers what the models say about a study's rows, for the read-out to learn from."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress

import numpy as np

from promptsweep.search.calibration.anchors import FOLDS, LANDMARKS, observe_examples
from promptsweep.search.observations import Observation, row_keys
from promptsweep.search.observer import Observer
from promptsweep.search.plan import Plan, Setup
from promptsweep.search.prompts.prompt import Example, Fields, Prompt
from promptsweep.search.prompts.retrieval import class_texts
from promptsweep.search.readout.features import Source, has_answer, relative_scores
from promptsweep.search.readout.matrix import Matrix
from promptsweep.search.readout.pairs import with_likeness
from promptsweep.search.readout.rows import (
    ENCODER,
    MOST_LABELLED,
    MOST_SCORED_EXAMPLES,
    STATES,
    UNKNOWN,
    Role,
    Training,
)
from promptsweep.search.readout.zero_shot import CUES, zero_shot_scores
from promptsweep.search.selection.objectives import centred, spread
from promptsweep.search.selection.selector import class_prior, estimates_mix
from promptsweep.search.space.axes import own_label_words
from promptsweep.search.values import Array

MOST_SCORED_INPUTS = 1024
# Rows for the encoder: accuracy stops rising at a few dozen for each class.
LEAST_EMBEDDED, EMBEDDED_PER_CLASS = 1024, 32


def gather(observer: Observer, plan: Plan, setup: Setup, finishers: Sequence[Prompt]) -> Training:
    """``finishers`` are best first. The first is the classifier's prompt."""
    prompt, encoder = finishers[0], plan.settings.encoder
    inputs = _distinct([*setup.probes, *plan.unlabelled])
    probes = len(_distinct(setup.probes))
    # Hidden states gain about a point from twice the probes. Scores alone gain little.
    worth_more = getattr(observer.model, "gives_states", False) and not prompt.varies
    asked = min(probes * (2 if worth_more else 1), MOST_SCORED_INPUTS, len(inputs))
    embedded = max(LEAST_EMBEDDED, EMBEDDED_PER_CLASS * len(plan.classes)) if encoder else 0
    inputs = inputs[: max(asked, embedded)]
    examples = _taking_turns(plan.labelled)[: MOST_LABELLED if encoder else MOST_SCORED_EXAMPLES]
    anchors = examples[:MOST_SCORED_EXAMPLES]
    words = dict(zip(plan.classes, own_label_words(plan)[0]))
    names = class_texts(words, plan.settings.descriptions) if encoder else []

    (on_inputs,) = observer.observe([prompt], inputs[:asked], states=True)
    if plan.settings.consensus:
        others = observer.observe(finishers, inputs[: min(asked, probes)])
        _blend_in(on_inputs.log_p[: min(asked, probes)], [seen.log_p for seen in others])
    seen = Observation.joined([on_inputs, observe_examples(observer, prompt, anchors, inputs)])
    answered = has_answer(seen.log_p)

    real = set(row_keys(plan.unlabelled))
    roles = [Role.UNLABELLED if key in real else Role.GENERATED for key in row_keys(inputs)]
    roles += [Role.LABELLED] * len(examples) + [Role.NAME] * len(names)
    scored, is_input = np.zeros(len(roles), bool), np.array(roles) <= Role.GENERATED
    scored[np.r_[:asked, len(inputs) : len(inputs) + len(anchors)]] = answered
    rows, sources = [*inputs, *(row.fields for row in [*examples, *names])], {}
    if encoder:
        sources[ENCODER] = Source.of(observer.embed(encoder, rows), is_input)
    if seen.states is not None:
        sources[STATES] = Source.of(seen.states[answered], is_input[scored], each_axis=True)
    teaching = list(compress(rows, scored)) if sources else []
    columns = {name: column for column, name in enumerate(plan.classes)}
    training = Training(
        encoder=encoder,
        sources=sources,
        scores=Matrix.of(relative_scores(seen.log_p[answered])),
        zero_shot=zero_shot_scores(observer, prompt, teaching),
        scored=tuple(scored.tolist()),
        roles=tuple(roles),
        labels=(*[UNKNOWN] * len(inputs), *(columns[row.label] for row in [*examples, *names])),
        keys=tuple(key.hex() for key in row_keys(example.fields for example in examples)),
        class_prior=tuple(class_prior(plan).tolist()) if plan.settings.class_prior else None,
    )
    return with_likeness(training, observer, rows[: len(inputs) + len(examples)])


def fitting_work(plan: Plan) -> int:
    """At most how many rows `gather` has the language model score."""
    if not (plan.settings.fits_readout or estimates_mix(plan)):
        return 0
    local, probes = not plan.settings.endpoint, plan.probe_count
    inputs = min((1 + local) * probes, max(len(plan.unlabelled), probes), MOST_SCORED_INPUTS)
    examples = min(len(plan.labelled), MOST_SCORED_EXAMPLES)
    cues = CUES if (local or plan.settings.encoder) and not plan.shortlist else 0
    # A local model scores the inputs again, for their states.
    return local * inputs + examples + FOLDS * LANDMARKS + cues * (inputs + examples)


def _distinct(rows: Sequence[Fields]) -> list[Fields]:
    """A row's twin would tell it its own answer when it is left out."""
    return list(dict(zip(row_keys(rows), rows)).values())


def _taking_turns(examples: Sequence[Example]) -> list[Example]:
    """Each distinct row, with every class's first before any class's second, and so on."""
    counts, turns = Counter[str](), {}
    for key, example in zip(row_keys(example.fields for example in examples), examples):
        if key not in turns:
            counts[example.label] += 1
            turns[key] = counts[example.label], example
    return [example for _, example in sorted(turns.values(), key=lambda pair: pair[0])]


def _blend_in(own: Array, finishers: Sequence[Array]) -> None:
    """Replaces the winner's response to the probes by the finishers' mean, at the same spread."""
    rows = np.all([has_answer(each) for each in finishers], axis=0)
    if rows.any():
        scores = relative_scores(own[rows])
        patterns = [centred(relative_scores(each[rows])) for each in finishers]
        mean = np.sum([pattern / max(pattern.std(), 1e-9) for pattern in patterns], axis=0)
        own[rows] = scores.mean(0) + mean * spread(scores) / max(mean.std(), 1e-9)
