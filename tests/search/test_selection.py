import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import promptsweep as ps
from promptsweep.search.calibration.biases import CALIBRATIONS, Evidence
from promptsweep.search.observations import Observation
from promptsweep.search.predictions import probabilities
from promptsweep.search.selection.label_check import doubtful_mappings
from promptsweep.search.selection.objectives import OBJECTIVES, normalise
from promptsweep.search.selection.selector import Selector
from promptsweep.search.spec.make_plan import make_plan
from tests.conftest import standin_spec
from tests.standin import StandIn, labelled

P = np.array([[0.9, 0.1], [0.6, 0.4], [0.6, 0.4], [0.3, 0.7]])
EVEN = np.array([0.5, 0.5])


def h(p):
    return -p * np.log(p) - (1 - p) * np.log(1 - p)


def noisy(truth, strength, bias, seed=0, classes=2):
    noise = np.random.default_rng(seed).normal(size=(len(truth), classes))
    return normalise(strength * (3 * np.eye(classes)[truth] + noise) + bias)


def test_objectives_on_a_case_worked_by_hand():
    local = (h(0.9) + 2 * h(0.6) + h(0.3)) / 4
    wanted = {
        "global_entropy": h(0.75),
        "local_entropy": local,
        "information": h(0.6) - local,
        "global_minus_local": h(0.75) - local,
        "prior_match": h(0.6) - np.log(2),
    }
    assert {name: OBJECTIVES[name](P, EVEN) for name in wanted} == pytest.approx(wanted)


def test_scaled_information_ignores_how_widely_the_scores_swing():
    truth = np.arange(200) % 2
    weak, strong = (np.exp(noisy(truth, strength, 0)) for strength in (0.05, 2))
    scaled = OBJECTIVES["scaled_information"]
    assert scaled(weak, EVEN) == pytest.approx(scaled(strong, EVEN))
    assert scaled(weak, EVEN) > scaled(np.exp(noisy(0 * truth, 2, [-6, 0])), EVEN)


def test_calibrations_on_a_case_worked_by_hand():
    evidence = Evidence(np.log(P), EVEN, np.log([[0.3, 0.1], [0.1, 0.0001], [0.2, 0.0999]]))
    odds = {"contextual": 3, "marginal": 1.5, "batch": (9 * 1.5 * 1.5 * 3 / 7) ** 0.25}
    for name, ratio in odds.items():
        bias = CALIBRATIONS[name](evidence).bias
        assert np.exp(bias[1] - bias[0]) == pytest.approx(ratio)


def assessed(scores, **keys):
    selector = Selector(make_plan(standin_spec(**keys)))
    return [selector.assess(Observation.exact(each), ("a", "b")) for each in scores]


@given(st.integers(0, 100), st.sampled_from(list(OBJECTIVES)), st.sampled_from([0, 0.1, 50]))
def test_values_are_finite_and_do_not_depend_on_the_order_of_the_classes(seed, objective, strength):
    scores = noisy(np.arange(21) % 2, strength, [0, 0.01], seed)
    scores[3] = -np.inf  # an abstention
    scores[4, 0] = -np.inf
    found, mirrored = assessed([scores, scores[:, ::-1]], objective=objective)
    assert np.isfinite(found.value)
    assert mirrored.value == pytest.approx(found.value)
    assert np.isfinite(probabilities(scores[5:], found.calibration)).all()


@pytest.mark.parametrize("objective", ["scaled_information", "global_entropy"])
def test_a_prompt_with_no_mass_on_its_labels_never_wins(objective):
    truth = np.arange(40) % 2
    faint, plain = assessed([noisy(truth, 3, 0) - 12, noisy(0 * truth, 1, 0)], objective=objective)
    assert faint.value > plain.value
    assert faint.merit < plain.merit


@pytest.mark.parametrize("objective", list(OBJECTIVES))
def test_a_bound_never_earns_more_than_the_scores_that_it_could_stand_for(objective):
    scores, selector = (
        noisy(np.arange(40) % 2, 0.5, 0),
        Selector(make_plan(standin_spec(objective=objective))),
    )
    bounded = (scores < -1.5) & [True, False]
    found = selector.value(Observation.exact(scores)._replace(bounded=bounded))[0]
    ends = [selector.value(Observation.exact(scores - gap * bounded))[0] for gap in (0, 10)]
    assert ends[0] != ends[1] or objective == "global_entropy"
    assert found == min(ends)


def test_doubtful_mappings():
    checks = {("a", "b"): 0.8, ("b", "a"): 0.7, ("c", "d"): 0.6, ("foo", "bar"): 0.3}
    assert doubtful_mappings(checks) == {("b", "a"), ("foo", "bar")}
    assert not doubtful_mappings({("a", "b"): 0.1, ("b", "a"): -0.1})


def test_swapped_and_meaningless_words_lose_even_when_they_are_the_most(storage):
    class Literal(StandIn):
        """It answers `a` and `b` by their meaning, and other words at random but very surely."""

        def _score(self, request):
            meant = super()._score(request)
            words = "".join(label.strip().lower() for label in request.labels)
            noise = normalise(9 * np.random.default_rng(0).normal(size=meant.shape))
            return {"ab": meant, "ba": meant[:, ::-1]}.get(words, noise)

    pairs = ["ba", "BA", "xy", "ab"]
    words = [{"class a": pair[0], "class b": pair[1]} for pair in pairs]
    spec = standin_spec(examples=labelled(16), label_words=words, eval=labelled(40, start=90))
    results = ps.sweep(spec, storage, model=Literal())
    assert set(results.to_dataframe().label_words[:4]) == {"a / b"}
    assert "do not follow the examples' labels" in results.notes[0]


def test_tuning_rows_select_by_balanced_accuracy(storage):
    spec = standin_spec(tuning=labelled(30, "aab", start=200), eval=labelled(300, start=500))
    ranking = ps.sweep(spec.model_copy(update={"racing": False}), storage).to_dataframe()
    assert ranking.value.is_monotonic_decreasing
    assert ranking.value.corr(ranking.calibrated_accuracy) > 0.7


def most_of_the_first_class(p, prior):
    return p[:, 0].mean()


def test_a_third_partys_objective(storage):
    results = ps.sweep(
        standin_spec(objective="tests.search.test_selection:most_of_the_first_class"), storage
    )
    best = results.study.best_trial
    assert best.value == pytest.approx(results.probabilities(best)[:, 0].mean())
    assert results.top_trials(1) == [best.number]
