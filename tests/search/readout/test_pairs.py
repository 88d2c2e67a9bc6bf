"""Pairs, with a real encoder and a language model that knows nothing."""

import numpy as np
import pytest

import promptsweep as ps
from promptsweep.search.fitting import refit
from promptsweep.search.observer import Observer
from promptsweep.search.prompts.prompt import Example
from promptsweep.search.suggestions import suggest_rows
from tests.conftest import standin_spec
from tests.search.test_classifier import ENCODER, FRAMES, THINGS
from tests.standin import StandIn

WORDS = [word for words in THINGS.values() for word in words]


def pairs(count, seed):
    """Half of them name the same thing twice."""
    random, found = np.random.default_rng(seed), []
    for label in ["yes", "no"] * (count // 2):
        (one, other), frames = (random.choice(each, 2, replace=False) for each in (WORDS, FRAMES))
        texts = frames[0].format(one), frames[1].format(one if label == "yes" else other)
        found.append({"first": texts[0], "second": texts[1], "label": label})
    return found


def inputs(rows):
    return [{"first": row["first"], "second": row["second"]} for row in rows]


PAIR_KEYS = {
    "templates": ["A: {first}\nB: {second}\nSame: {label}"],
    "examples": pairs(8, 0),
    "unlabelled": inputs(pairs(100, 1)),
    "encoder": ENCODER,
    "probes": 32,
}
NEW = pairs(60, 2)


def sweep(folder, **keys):
    return ps.sweep(standin_spec(**PAIR_KEYS | keys, orderings=2), folder / "studies.db").export()


def accuracy(export, share=1.0):
    p = export.classify(Observer(StandIn), inputs(NEW), share).probabilities
    return np.mean([export.classes[c] == row["label"] for c, row in zip(p.argmax(1), NEW)])


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    return sweep(tmp_path_factory.mktemp("study"))


def test_it_learns_whether_two_texts_say_the_same(export, tmp_path):
    export.save(tmp_path / "prompt.json")
    assert accuracy(ps.Export.load(tmp_path / "prompt.json")) > 0.9
    assert accuracy(export, 0) > 0.9


def test_suggested_pairs_can_be_added(export):
    more = pairs(30, 3)
    chosen = [more[i] for i in suggest_rows(export, Observer(StandIn), inputs(more), 6)]
    added = [Example(fields=f, label=row["label"]) for f, row in zip(inputs(chosen), chosen)]
    again = refit(export, Observer(StandIn), added)
    assert len(again.readout.training.keys) == 8 + 6
    assert accuracy(again) > 0.9


def test_a_title_and_a_body_about_one_topic_stay_one_text(tmp_path):
    rows = [
        {"first": f"a {word}", "second": f"that {words[i - 1]}", "label": name}
        for name, words in THINGS.items()
        for i, word in enumerate(words)
    ]
    export = sweep(tmp_path, examples=rows[::4], unlabelled=inputs(rows))
    assert not export.readout.training.likeness
