"""The default calibration tells a label word's bias from a skew in the inputs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import promptsweep as ps
from promptsweep.search.calibration.class_mix import estimate_mix
from promptsweep.search.selection.objectives import normalise
from tests.conftest import standin_spec
from tests.standin import Biased, labelled, noise


def sweep(storage, model, letters, **keys):
    """``letters`` is the mix of the inputs: "aaab" is three in four of class a."""
    classes = "abcd"[: len(model.bias)]
    keys = {
        "examples": labelled(4 * len(classes), classes),
        "unlabelled": labelled(128, letters, start=100),
        "eval": labelled(400, letters, start=1000),
        "probes": 128,
    } | keys
    return ps.sweep(standin_spec(**keys), storage, model=model)


@pytest.mark.parametrize(
    ("letters", "bias"),
    [
        ("ab", [4, 0]),  # a bias that looks like a skew
        ("a" * 9 + "b", [0, 0]),  # a skew that looks like a bias
        ("a" * 9 + "b", [-4, 0]),  # the two cancel
        ("a" * 17 + "bcd", [-3, 1, 0, 0]),
        ("aaab", [0, 0, 3]),  # no input is of the favoured class
    ],
)
def test_the_mix_is_found_whatever_the_bias(storage, letters, bias):
    results = sweep(storage, Biased(bias), letters)
    shares = [letters.count(letter) / len(letters) for letter in "abcd"[: len(bias)]]
    assert list(results.class_mix.values()) == pytest.approx(shares, abs=0.07)
    assert results.compare().accuracy["selected"] > 0.93


@pytest.mark.parametrize(
    ("letters", "strength", "bias"), [("ab", 0.05, 10), ("a" * 9 + "b", 1.5, 0)]
)
def test_the_default_undoes_a_bias_and_respects_a_skew(storage, letters, strength, bias):
    class Scaled(Biased):
        """A weak model's scores move by a tenth of a nat."""

        def _score(self, request):
            return normalise(strength * super()._score(request))

    results = sweep(storage, Scaled([bias, 0]), letters)
    assert results.class_mix["class a"] == pytest.approx(
        letters.count("a") / len(letters), abs=0.15
    )
    assert results.compare().accuracy["selected"] > 0.96


def test_calibration_does_not_spoil_a_prompt_that_needs_none(storage):
    accuracy = sweep(storage, Biased([0, 0], separation=6), "a" * 19 + "b").compare().accuracy
    assert accuracy["selected"] > accuracy["all"] - 0.005 > 0.99


def test_one_example_of_each_class_still_shows_a_large_skew(storage):
    results = sweep(storage, Biased([0, 1, 0, 0]), "a" * 17 + "bcd", examples=labelled(4, "abcd"))
    assert results.class_mix["class a"] == pytest.approx(0.85, abs=0.1)


def predicted_share(results):
    p = results.probabilities(results.top_trials(1)[0], calibrated=True)
    return (p.argmax(1) == 0).mean()


def test_a_given_prior_replaces_the_estimate(storage):
    results = sweep(storage, Biased([0, 2], 1), "ab", class_prior={"class b": 1, "class a": 3})
    assert predicted_share(results) == pytest.approx(0.78, abs=0.05)


def test_a_given_prior_is_added_to_the_mix_of_generated_probes(storage):
    keys = {"storage": storage, "model": Biased([0, 0], 1), "letters": "ab", "unlabelled": None}
    leaning = sweep(name="leaning", class_prior={"class b": 1, "class a": 3}, **keys)
    assert predicted_share(leaning) > predicted_share(sweep(**keys)) + 0.1


def test_many_even_classes_stay_even_and_reachable(storage):
    letters = "".join(chr(ord("一") + n) for n in range(150))
    data = {
        "examples": labelled(300, letters),
        "unlabelled": labelled(600, letters, start=1000),
        "eval": labelled(450, letters, start=2000),
    }
    model = Biased(2 * noise("bias", 150))
    keys = {"orderings": 2, "probes": 128, "readout": "none"} | data
    results = ps.sweep(standin_spec(**keys), storage, model=model)
    assert 0.5 < 150 * min(results.class_mix.values()) <= 150 * max(results.class_mix.values()) < 3
    even = standin_spec(name="even", class_prior=dict.fromkeys(results.classes, 1), **keys)
    best = ps.sweep(even, storage, model=model).compare().accuracy[["selected", "all"]].max()
    assert results.compare().accuracy["selected"] > best - 0.02


def clouds(shares, separation, seed, shots=3):
    """One view of 256 inputs in a given mix and a few labelled rows, and the labels."""
    random, classes = np.random.default_rng(seed), len(shares)
    truth = np.r_[random.choice(classes, 256, p=shares), np.arange(shots * classes) % classes]
    points = separation * np.eye(classes, 30)[truth] + random.normal(size=(len(truth), 30))
    return [(1.0, points)], np.where(np.arange(len(truth)) < 256, -1, truth), classes


@pytest.mark.parametrize("classes", [2, 5, 15])
def test_a_view_that_says_nothing_leaves_the_mix_near_even(classes):
    even = np.full(classes, 1 / classes)
    moved = [np.abs(estimate_mix(*clouds(even, 0, seed)) - even).sum() / 2 for seed in range(8)]
    assert np.mean(moved) < 0.1


def test_the_order_of_the_classes_has_no_effect():
    views, labels, classes = clouds([0.7, 0.1, 0.1, 0.1], 5, 0)
    mix, moved = estimate_mix(views, labels, classes), np.array([2, 0, 3, 1])
    assert mix[0] > 0.55
    again = estimate_mix(views, np.where(labels < 0, -1, moved[labels]), classes)
    assert again[moved] == pytest.approx(mix)


@given(st.integers(0, 100), st.integers(2, 9), st.integers(1, 60), st.sampled_from([0, 0.01, 50]))
def test_any_rows_give_a_mix(seed, classes, inputs, scale):
    random = np.random.default_rng(seed)
    labels = np.r_[np.full(inputs, -1), np.arange(random.integers(3 * classes)) % classes]
    mix = estimate_mix([(1.0, scale * random.normal(size=(len(labels), 4)))], labels, classes)
    assert mix.sum() == pytest.approx(1)
    assert (mix > 0.01 / classes).all()
