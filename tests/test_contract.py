"""The documented Python API, end to end on a tiny real model."""

import inspect
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.stats import entropy
from transformers import AutoModelForCausalLM, AutoTokenizer

import promptsweep as ps
from tests.conftest import TEMPLATE
from tests.tiny import TEXTS

ROWS = [{"text": text, "label": label} for label, texts in TEXTS.items() for text in texts]
OTHERS = [row | {"text": f"{row['text']}, really"} for row in ROWS]


def make_spec(model, **keys):
    paper = {"objective": "global_entropy", "racing": False, "format": "plain", "dtype": "float32"}
    data = {"examples": ROWS[2:6], "eval": OTHERS, "templates": [TEMPLATE], "probes": 12}
    return ps.Spec(name="reviews", model=model, **paper | data | keys)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    return f"sqlite:///{tmp_path_factory.mktemp('study {1}') / 'reviews.db'}"


@pytest.fixture(scope="module")
def results(tiny_model, url):
    return ps.sweep(make_spec(tiny_model), storage=url)


def test_each_candidate_is_one_trial_valued_by_its_entropy(results):
    assert [trial.number for trial in results.study.trials] == list(range(24))
    assert (results.classes, len(results.probes)) == (["negative", "positive"], 12)
    for trial in results.study.trials:
        p = results.probabilities(trial.number)
        np.testing.assert_allclose(p.sum(1), 1)
        assert trial.value == pytest.approx(entropy(np.bincount(p.argmax(1))))
        assert trial.user_attrs["local_entropy"] == pytest.approx(entropy(p, axis=1).mean())
        order = [ROWS[2 + int(i)]["text"] for i in trial.params["ordering"].split()]
        assert [e.fields["text"] for e in results.prompt(trial.number).examples] == order


def test_the_rendered_context_is_what_was_scored(results, tiny_model):
    network, tokenizer = (
        AutoModelForCausalLM.from_pretrained(tiny_model),
        AutoTokenizer.from_pretrained(tiny_model),
    )
    context = results.best.render(**results.probes[0])
    assert context.endswith(f"\n\nReview: {results.probes[0]['text']}\nSentiment:")
    texts = [
        tokenizer(f"{context} {word}", return_tensors="pt").input_ids for word in results.classes
    ]
    log_p = torch.tensor(
        [-network(ids, labels=ids).loss.item() * (ids.numel() - 1) for ids in texts]
    )
    best = results.to_dataframe().trial[0]
    np.testing.assert_allclose(results.probabilities(best)[0], log_p.softmax(0), atol=1e-4)


def test_the_papers_objective_selects_the_papers_row(results):
    table, ranking = results.compare(top_k=4).accuracy, results.to_dataframe()
    assert list(table.index) == [
        "majority",
        "all",
        "local_entropy",
        "global_entropy",
        "selected",
        "oracle",
        "delivered",
    ]
    assert table["selected"] == table["global_entropy"] == ranking.accuracy[:4].mean()
    assert ranking.global_entropy.is_monotonic_decreasing
    assert results.best.calibration is None


def test_loading_and_rerunning_import_no_torch(results, url, tiny_model):
    code = (
        f"import sys, promptsweep as ps; r = ps.load({url!r}); r.compare(); r.study.trials;"
        f"ps.evaluate({OTHERS!r}, {url!r}); print(r.best.digest, 'torch' in sys.modules)"
    )
    output = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert output.stdout.split() == [results.best.digest, "False"]


def test_predictions_equal_the_evaluation_and_keep_the_frame(results):
    frame = pd.DataFrame(OTHERS, index=range(10, 18))
    found = ps.predict(results.export(), frame)
    assert found[["text", "label"]].equals(frame)
    stored = results.evaluation_probabilities(results.top_trials(1)[0], calibrated=True)
    np.testing.assert_allclose(found[["p_negative", "p_positive"]], stored, atol=1e-5)
    ensemble = ps.predict(results.export(top_k=4), OTHERS)
    assert (ensemble.prediction == ensemble.label).mean() == results.ensemble_accuracy(4)


def test_a_loaded_model_gives_the_same_study(results, tiny_model, storage):
    network = AutoModelForCausalLM.from_pretrained(tiny_model)
    again = ps.sweep(make_spec(tiny_model), storage, model=network)
    assert again.to_dataframe().equals(results.to_dataframe())
    network.lm_head.weight.data += 1
    with pytest.raises(ps.PromptsweepError, match="Use the same model"):
        ps.sweep(make_spec(tiny_model), storage, model=network)


def test_a_model_that_does_not_load_is_named(storage, tmp_path):
    with pytest.raises(ps.PromptsweepError, match="Cannot load the model"):
        ps.sweep(make_spec(str(tmp_path)), storage)


def test_every_public_signature_can_be_inspected():
    public = [getattr(ps, name) for name in ps.__all__]
    public += [member for own in public if inspect.isclass(own) for member in vars(own).values()]
    assert len([inspect.signature(each) for each in public if inspect.isfunction(each)]) > 30
