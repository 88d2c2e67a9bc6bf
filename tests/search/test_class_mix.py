"""The default calibration tells a label word's bias from a skew in the inputs."""

import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import promptsweep as ps
from promptsweep.search.calibration.anchors import Anchor, find_anchors
from promptsweep.search.calibration.class_mix import estimate_mix
from promptsweep.search.make_setup import make_setup
from promptsweep.search.observer import Observer
from promptsweep.search.selection.objectives import normalise
from promptsweep.search.spec.make_plan import make_plan
from tests.conftest import standin_spec
from tests.standin import StandIn, labelled


class Biased(StandIn):
    """It favours some words whatever the input, and copies the label of an example it is shown."""

    def __init__(self, bias, separation=3.0):
        super().__init__()
        self.bias, self.separation, self.requests = np.array(bias), separation, []

    def _score(self, request):
        self.requests.append(request)
        size, rows = len(self.bias), []
        for query in request.queries:
            own = np.eye(size)[ord(query.partition(": ")[2][0]) - ord("a")]
            reach = 20 if query in request.opening else self.separation
            rows.append(
                reach * own + noise(query, size) + 0.3 * noise(request.opening + query, size)
            )
        return normalise(np.array(rows) + self.bias + 0.3 * noise(request.opening, size))


def noise(text, size):
    return np.random.default_rng(zlib.crc32(text.encode())).normal(size=size)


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


@pytest.mark.parametrize(("count", "anchors"), [(2, 2), (5, 5), (12, 12), (30, 16), (80, 16)])
def test_an_anchor_is_never_scored_by_a_prompt_that_shows_it(count, anchors):
    plan = make_plan(
        standin_spec(examples=labelled(count), shots_per_class=None if count < 30 else count // 2)
    )
    model = Biased([0, 0])
    observer = Observer(lambda: model)
    assert len(find_anchors(observer, plan, make_setup(observer, plan))) == anchors
    assert len(model.requests) <= 4
    assert not any(query in each.opening for each in model.requests for query in each.queries)


def test_a_model_that_abstains_or_says_the_same_of_everything_gives_no_anchors():
    plan = make_plan(standin_spec())
    setup, model = make_setup(Observer(StandIn), plan), StandIn()
    for answer in (-np.inf, -1.0, np.nan):
        model._score = lambda request, answer=answer: np.full((len(request.queries), 2), answer)
        assert find_anchors(Observer(lambda: model), plan, setup) == ()


@given(st.integers(0, 100), st.integers(2, 9), st.integers(8, 300), st.sampled_from([0, 0.01, 50]))
def test_any_scores_give_a_mix(seed, classes, probes, scale):
    random = np.random.default_rng(seed)
    log_p = normalise(scale * random.normal(size=(3, probes, classes)))
    places = random.normal(size=(random.integers(3 * classes), classes))
    anchors = [Anchor(label=i % classes, place=p - p.mean()) for i, p in enumerate(places)]
    mix = estimate_mix(log_p, anchors)
    assert mix.sum() == pytest.approx(1)
    assert (mix > 0).all()
