"""Labelled rows are observed as new inputs would be."""

import numpy as np
import pytest

from promptsweep.search.calibration.anchors import folds, observe_examples
from promptsweep.search.observer import Observer
from promptsweep.search.prompts.prompt import Example, Prompt
from promptsweep.search.selection.objectives import normalise
from tests.conftest import TEMPLATE
from tests.standin import Biased, labelled

PROBES = [{"text": row["text"]} for row in labelled(16, start=100)]


def examples(count):
    return [Example(fields={"text": row["text"]}, label=row["label"]) for row in labelled(count)]


def showing(shown):
    words = {"class a": "word a", "class b": "word b"}
    return Prompt(template=TEMPLATE, examples=tuple(shown), label_words=words)


@pytest.mark.parametrize(("count", "shown"), [(2, 2), (5, 5), (12, 12), (40, 8)])
def test_no_example_is_scored_by_a_prompt_that_shows_it(count, shown):
    model, rows = Biased([0, 0]), examples(count)
    seen = observe_examples(Observer(lambda: model), showing(rows[:shown]), rows, PROBES)
    assert np.isfinite(seen.log_p).all()
    assert len({request.opening for request in model.requests}) <= 5
    for request in model.requests:
        assert not any(query in request.opening for query in request.queries)
        assert "word a" in request.opening and "word b" in request.opening


def test_the_bias_of_the_shorter_prompts_is_taken_out():
    class Swayed(Biased):
        def _score(self, request):
            sway = np.array([5 * request.opening.count("\n\n"), 0])
            return normalise(super()._score(request) + sway)

    rows = examples(8)
    seen = observe_examples(Observer(lambda: Swayed([0, 0])), showing(rows), rows, PROBES)
    assert np.mean(seen.log_p @ [1, -1]) == pytest.approx(5 * 8, abs=2)


def test_every_ordering_asks_the_same_shorter_prompts():
    rows, openings = examples(8), []
    for order in (rows, rows[::-1]):
        model = Biased([0, 0])
        observe_examples(Observer(lambda model=model: model), showing(order), rows, PROBES)
        openings.append({request.opening for request in model.requests[1:]})
    assert openings[0] == openings[1]


def test_folds_share_out_every_class():
    labels = list("aaaabbbbbbbbcccc")
    dealt = folds(labels)
    assert sorted(np.concatenate(dealt)) == list(range(16))
    assert ["".join(labels[i] for i in fold) for fold in dealt] == ["abbc"] * 4
