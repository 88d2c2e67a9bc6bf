import math
from collections import Counter

import numpy as np
import optuna
import pytest
from hypothesis import given
from hypothesis import strategies as st

import promptsweep as ps
from promptsweep.search.prompts.template import escaped, parse_template
from promptsweep.search.space.axes import orderings
from promptsweep.search.space.edits import phrases_of
from promptsweep.search.space.examples import draw_examples
from promptsweep.search.space.templates import propose_templates
from promptsweep.search.spec.make_plan import make_plan
from tests.conftest import TEMPLATE, standin_spec
from tests.standin import StandIn, labelled

INSTRUCTION = "Read the text, think about it, and sort it into a class. Be brief."


@given(st.integers(2, 24), st.integers(1, 60), st.integers(0, 5))
def test_orderings_are_distinct_permutations_led_by_the_users_own(size, count, seed):
    found = orderings(make_plan(standin_spec(examples=labelled(size), orderings=count, seed=seed)))
    assert len(set(found)) == len(found) == min(count, math.factorial(size))
    assert found[0] == tuple(range(size))
    assert all(sorted(order) == list(range(size)) for order in found)


def test_sampling_is_seeded_and_balanced():
    rows = labelled(100, "aaab")
    plans = [make_plan(standin_spec(examples=rows, seed=seed)) for seed in (1, 2, 1)]
    assert plans[0].examples == plans[2].examples != plans[1].examples
    assert Counter(example.label for example in plans[0].examples) == {"class a": 16, "class b": 16}


@pytest.mark.parametrize(("room", "note"), [(60, "per class, not 4"), (12, "shorter examples")])
def test_fewer_and_then_shorter_examples_are_drawn_to_fit(room, note):
    rows = [row | {"text": "x" * (1 + i)} for i, row in enumerate(labelled(32))]
    plan = make_plan(standin_spec(examples=rows))
    settings = plan.settings.model_copy(update={"shots_per_class": 4})
    (draw,), notes = draw_examples(plan.examples, settings, lambda draw: sum(draw) < room)
    assert sum(draw) < room
    assert note in notes[0]


@given(st.text(), st.text(), st.text())
def test_templates_and_cells_stay_text(before, cell, after):
    template = parse_template(f"{escaped(before)}{{a b}}={{label}}{escaped(after)}")
    assert template.query({"a b": cell}) == f"{before}{cell}="
    assert (template.gap, template.suffix) == ("", after)


def test_proposed_templates_are_new_and_keep_the_columns():
    for own in (TEMPLATE, "{{x}} {premise}\nSo {hypothesis}? {label}"):
        found = propose_templates([own], 10, seed=1)
        assert len(set(found) - {own}) == 10
        assert {parse_template(text).fields for text in found} == {parse_template(own).fields}


def test_candidates_are_the_product_of_the_axes(storage):
    spec = standin_spec(
        examples=labelled(20),
        shots_per_class=2,
        example_sets=2,
        orderings=3,
        templates=[TEMPLATE, "In: {text} Out: {label}"],
        label_words=[{"class a": "x", "class b": "y"}, {"class b": "p", "class a": "q"}],
        instructions=["", "Sort."],
    )
    results = ps.sweep(spec, storage)
    trials = results.study.trials
    assert len({tuple(t.params.items()) for t in trials}) == len(trials) == 48
    assert {t.params["label_words"] for t in trials} == {"x / y", "q / p"}
    assert len({results.prompt(t.number).digest for t in trials}) == 48


@pytest.mark.parametrize("sampler", ["random", "tpe", "optuna.samplers:RandomSampler"])
@pytest.mark.parametrize(("size", "count"), [(24, "all"), (4, 24)])
def test_a_budget_scores_no_candidate_twice_and_is_reproducible(tmp_path, sampler, size, count):
    spec = standin_spec(examples=labelled(size), orderings=count, trials=22, sampler=sampler)
    first, second = (ps.sweep(spec, tmp_path / name).to_dataframe() for name in ("a.db", "b.db"))
    assert first.ordering.nunique() == len(first) == 22
    assert " ".join(map(str, range(size))) in set(first.ordering)
    assert first.equals(second)


def test_edit_search_climbs_and_stops(storage):
    assert len(phrases_of(INSTRUCTION)) == 5

    class Terse(StandIn):
        """The shorter the instruction, the surer it is."""

        def score(self, requests):
            signs = np.array([[1, -1] if "a" in q else [-1, 1] for q in requests[0].queries])
            return [
                signs * 20 / len(r.opening.partition("Review")[0] + "ten letters") - 3
                for r in requests
            ]

    edits = {"steps": 4, "candidates": 3}
    spec = standin_spec(orderings=2, instructions=INSTRUCTION, edits=edits, objective="information")
    results = ps.sweep(spec, storage, model=Terse())
    ranking = results.to_dataframe()
    edited = ranking[ranking.instruction != INSTRUCTION]
    assert 6 <= len(edited) == edited.instruction.nunique() <= 12
    assert edited.ordering.nunique() == 1
    assert len(phrases_of(results.best.instruction)) <= 3
    assert len(results.study.trials) == len(ranking)


def test_a_race_prunes_most_candidates_and_keeps_the_scores(tmp_path):
    keys = {"orderings": 24, "probes": 128}
    raced = ps.sweep(standin_spec(racing=True, **keys), tmp_path / "a.db")
    full = ps.sweep(standin_spec(racing=False, **keys), tmp_path / "b.db")
    states = Counter(trial.state for trial in raced.study.trials)
    assert states[optuna.trial.TrialState.PRUNED] >= 16
    assert states[optuna.trial.TrialState.COMPLETE] >= 4
    assert set(full.to_dataframe().state) == {"complete"}
    both = raced.to_dataframe().merge(full.to_dataframe(), on="ordering")
    assert both.probes_x.sum() < 0.5 * both.probes_y.sum()
    for row in both.itertuples():
        whole = full.probabilities(row.trial_y)
        assert (raced.probabilities(row.trial_x) == whole[: row.probes_x]).all()
    assert raced.best.digest in {full.prompt(trial).digest for trial in full.top_trials(4)}
