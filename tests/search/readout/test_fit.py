"""The read-out on made-up evidence, whose worth is known."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from promptsweep.search.readout import self_training
from promptsweep.search.readout.features import Source, relative_scores
from promptsweep.search.readout.fit import fit_readout
from promptsweep.search.readout.matrix import Matrix
from promptsweep.search.readout.readout import Readout
from promptsweep.search.readout.rows import Role, Training


def task(prompt, encoder, states=None, mix=(0.25,) * 4, seed=0, inputs=200, shots=3, **keys):
    """Each source's number is how far apart it puts the classes. The last 600 rows are new."""
    random, classes = np.random.default_rng(seed), len(mix)
    known = np.arange(shots * classes) % classes
    truth = np.r_[random.choice(classes, inputs, p=mix), known, random.choice(classes, 600, p=mix)]
    is_input = np.arange(len(truth) - 600) < inputs

    def cloud(separation, size):
        noise = random.normal(size=(len(truth), size))
        return (separation * np.eye(classes, size)[truth] + noise).astype(np.float32)

    scores = relative_scores(cloud(prompt, classes) + 2 * random.normal(size=classes))
    given = {"encoder": encoder, "states": states}
    vectors = {name: cloud(apart, 24) for name, apart in given.items() if apart is not None}
    if (apart := keys.pop("zero_shot", None)) is not None:
        keys["zero_shot"] = Matrix.of(cloud(apart, classes)[:-600])
    training = Training(
        encoder=None if encoder is None else "made up",
        sources={name: Source.of(own[:-600], is_input) for name, own in vectors.items()},
        scores=Matrix.of(scores[:-600]),
        scored=(True,) * len(is_input),
        roles=tuple(np.where(is_input, keys.pop("role", Role.UNLABELLED), Role.LABELLED).tolist()),
        labels=tuple(np.where(is_input, -1, truth[:-600]).tolist()),
        keys=tuple(map(str, range(len(known)))),
        **keys,
    )
    new = {name: own[-600:] for name, own in vectors.items()}
    return SimpleNamespace(training=training, scores=scores[-600:], new=new, truth=truth[-600:])


def probabilities(readout, made, *sources):
    votes = {name: readout.hear(name, own).vote for name, own in made.new.items()}
    votes["prompt"] = made.scores
    return readout.probabilities({name: votes[name] for name in sources or votes})


def accuracy(made, *sources):
    p = probabilities(fit_readout(made.training).readout, made, *sources)
    return (p.argmax(1) == made.truth).mean()


def mean_accuracy(*sources, **keys):
    return np.mean([accuracy(task(*sources, seed=seed, **keys)) for seed in range(3)])


def test_two_weak_sources_beat_either():
    assert mean_accuracy(1.5, 2) > max(mean_accuracy(1.5, None), mean_accuracy(0, 2)) + 0.08


@pytest.mark.parametrize(
    ("sources", "without"), [((2.5, 0, None), (2.5, None)), ((0, 3.5, 0), (0, 3.5))]
)
def test_a_source_that_knows_nothing_does_little_harm(sources, without):
    assert mean_accuracy(*sources) > mean_accuracy(*without) - 0.03 > 0.8


def test_zero_shot_scores_teach_heads_that_the_examples_cannot():
    without, useless, useful = (
        mean_accuracy(0.3, 1.5, 1.5, shots=2, zero_shot=apart) for apart in (None, 0, 2)
    )
    assert useful > without + 0.1
    assert useless > without - 0.05


def test_a_wrong_estimate_of_the_mix_does_not_split_an_accurate_encoders_class(monkeypatch):
    monkeypatch.setattr(self_training, "_estimated_mix", lambda *_: np.full(4, 0.25))
    assert accuracy(task(1, 3.5, mix=(0.7, 0.1, 0.1, 0.1), shots=10)) > 0.93


def test_unlabelled_rows_teach_the_heads():
    assert mean_accuracy(0, 2.5, inputs=400) > mean_accuracy(0, 2.5, inputs=8) + 0.08


def test_a_skew_is_kept():
    made = task(2, 4, mix=(0.8, 0.1, 0.05, 0.05))
    assert fit_readout(made.training).mix[0] == pytest.approx(0.8, abs=0.1)
    assert accuracy(made) > 0.95


def test_the_estimate_follows_the_accuracy_and_so_do_the_probabilities():
    covered, errors = [], []
    for seed, (prompt, encoder) in enumerate([(0.5, 0.5), (1, 1), (1.5, 1.5), (2, 2), (3, 4)] * 2):
        made = task(prompt, encoder, seed=seed, shots=5)
        readout, estimate, _ = fit_readout(made.training)
        p = probabilities(readout, made)
        right = (p.argmax(1) == made.truth).mean()
        covered.append(estimate.low - 0.02 <= right <= estimate.high + 0.02)
        errors.append(abs(p.max(1).mean() - right))
    assert np.mean(covered) >= 0.8
    assert np.mean(errors) < 0.09


def test_a_given_prior_leans_a_fit_on_generated_probes():
    made = task(1, 1, role=Role.GENERATED, class_prior=(0.7, 0.1, 0.1, 0.1))
    p = probabilities(fit_readout(made.training).readout, made)
    assert (p.argmax(1) == 0).mean() > 0.5


def test_the_lesser_blends_stand_in():
    made = task(2, 3, 3)
    assert accuracy(made) > accuracy(made, "prompt", "encoder") > accuracy(made, "encoder") > 0.85


def test_the_cascade_sends_the_share_asked_for_and_predicts_its_agreement():
    made = task(2, 2, inputs=400)
    readout = fit_readout(made.training).readout
    full, quick = probabilities(readout, made), probabilities(readout, made, "encoder")
    sent = readout.cascade.doubtful(quick, 0.25)
    assert sent.mean() == pytest.approx(0.25, abs=0.06)
    same = (sent | (full.argmax(1) == quick.argmax(1))).mean()
    assert same == pytest.approx(readout.cascade.agreement[25], abs=0.04)
    assert same > (full.argmax(1) == quick.argmax(1)).mean() + 0.05


def test_a_costly_prompt_is_asked_only_where_it_matters():
    useless, useful = (fit_readout(task(p, 3).training, costly=True).readout for p in (0, 4))
    assert useless.cascade.most_share < 0.2 < useful.cascade.most_share


def test_it_survives_json_and_damage_is_refused():
    readout = fit_readout(task(2, 2, 2, inputs=20).training).readout
    document = readout.model_dump(mode="json")
    assert Readout.model_validate(document) == readout
    head = document["heads"]["encoder"]
    for damage in (
        {"heads": {"encoder": head}},
        {"heads": document["heads"] | {"encoder": head | {"data": head["data"][:-16]}}},
        {"blends": document["blends"][:1]},
        {"training": document["training"] | {"zero_shot": head | {"shape": head["shape"][::-1]}}},
        {"training": document["training"] | {"labels": [9] * len(readout.training.labels)}},
    ):
        with pytest.raises(ValidationError):
            Readout.model_validate(document | damage)


@settings(max_examples=25)
@given(st.integers(2, 6), st.integers(1, 12), st.integers(0, 2), st.sampled_from([None, 0, 50]))
def test_any_rows_give_probabilities(classes, inputs, shots, apart):
    keys = {"inputs": inputs, "shots": shots, "zero_shot": apart}
    made = task(apart or 0, apart, apart, (1 / classes,) * classes, **keys)
    readout, estimate, mix = fit_readout(made.training)
    assert probabilities(readout, made).sum(1) == pytest.approx(1)
    assert 0 < estimate.low <= estimate.value <= estimate.high <= 1
    assert mix.min() > 0
