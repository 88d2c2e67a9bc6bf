"""What becomes of a spec's rows, and what the user is told of it."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import promptsweep as ps
from promptsweep.search.errors import InputError
from promptsweep.search.spec.make_plan import make_plan
from tests.conftest import standin_spec
from tests.standin import labelled


def test_evaluation_rows_that_are_examples_are_left_out_and_counted(storage):
    respaced = {"text": " B  1", "label": "class b"}
    rows = [labelled(1)[0], respaced, *labelled(5, start=50)]
    results = ps.sweep(standin_spec(eval=rows), storage)
    assert len(results.evaluation_rows) == 5
    assert "2 of the 7 evaluation rows are also examples, and were left out." in results.notes
    with pytest.raises(InputError, match="also examples"):
        ps.evaluate(labelled(4), storage)


def test_repeated_examples_and_a_text_with_two_labels_are_named(storage):
    rows = [*labelled(4), labelled(1)[0], {"text": "b 1", "label": "class a"}]
    results = ps.sweep(standin_spec(examples=rows), storage)
    assert "1 text(s) are repeated among the examples: 'a 0'." in results.notes
    assert "1 text(s) have two or more labels: 'b 1' (class a, class b)." in results.notes


@given(st.lists(st.sampled_from("aaaaabbc"), min_size=25, max_size=60), st.sampled_from("abcd"))
def test_a_further_label_is_used_and_the_prompt_stays_full(letters, further):
    letters = "ab" + "".join(letters) + further
    plan = make_plan(standin_spec(examples=labelled(len(letters), letters)))
    assert len(plan.labelled) == len(letters)
    assert len(plan.examples) >= min(32, len(letters))
    shown, given_ = Counter(e.label[-1] for e in plan.examples), Counter(letters)
    assert all(shown[letter] >= min(4, count) for letter, count in given_.items())
    assert bool(plan.unshown) == any("A prompt shows" in note for note in plan.data_notes)


def test_a_rare_class_does_not_cut_the_others():
    rows = labelled(49, "ab" * 24 + "c")
    plan = make_plan(standin_spec(examples=rows, shots_per_class=4))
    assert Counter(e.label for e in plan.examples) == {"class a": 4, "class b": 4, "class c": 1}


def test_too_few_unlabelled_rows_are_filled_up_aloud(storage):
    results = ps.sweep(standin_spec(unlabelled=[{"text": "a lone row"}]), storage)
    assert (len(results.probes), results.probes[0]) == (32, {"text": "a lone row"})
    assert any("the model wrote 31 more" in note for note in results.notes)
    enough = ps.sweep(standin_spec(name="enough", unlabelled=labelled(20, start=9)), storage)
    assert len(enough.probes) == 20


def test_one_sheet_gives_the_examples_and_the_unlabelled_rows():
    blank = [row | {"label": ""} for row in labelled(40, start=10)]
    plan = make_plan(standin_spec(examples=[*blank[:20], *labelled(4), *blank[20:]]))
    assert (len(plan.examples), len(plan.unlabelled)) == (4, 40)


@pytest.mark.parametrize("examples", [None, labelled(2, "a")], ids=["none", "one class"])
@pytest.mark.parametrize("unlabelled", [None, labelled(32, start=9)], ids=["generated", "real"])
def test_a_described_class_needs_no_example(storage, examples, unlabelled):
    classes = {"class a": "a kind of {thing}", "class b": "b kinds"}
    data = {"examples": examples, "unlabelled": unlabelled, "eval": labelled(40, start=100)}
    results = ps.sweep(standin_spec(classes=classes, **data), storage)
    assert results.best.render(text="x").startswith(
        "class a: a kind of {thing}\nclass b: b kinds\n\n"
    )
    assert set(ps.predict(results.export(), data["eval"]).prediction) == set(classes)


def test_the_baseline_is_scored_as_it_is_and_judged(storage):
    from promptsweep.analysis.verdicts import on_baseline
    from tests.standin import StandIn

    class Literal(StandIn):
        def _score(self, request):
            if not request.queries[0].startswith("Mine"):
                return super()._score(request)
            assert (request.opening, request.labels) == ("", (" class a", " class b"))
            return [[-0.1, -3.0]] * len(request.queries)

    spec = standin_spec(baseline="Mine: {text}\nIs: {label}")
    results = ps.sweep(spec, storage, model=Literal())
    assert "right on 2 of 4 labelled examples" in on_baseline(results.snapshot).reason
    results = ps.evaluate(labelled(90, "abb", start=50), storage, model=Literal())
    assert results.compare().accuracy["baseline"] == pytest.approx(1 / 3)
    assert on_baseline(results.snapshot).headline == "The classifier beats your baseline"
