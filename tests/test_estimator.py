"""PromptClassifier follows scikit-learn."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import estimator_checks

import promptsweep as ps
from tests.standin import BACKEND, labelled
from tests.storage.outcomes import logged, watched
from tests.tiny import TEXTS, make_network, make_tokenizer

X, NEW = ([row["text"] for row in labelled(n, start=start)] for n, start in ((8, 0), (60, 100)))
Y = [7, 30] * 4


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def estimator(model="standin", **keys):
    return ps.PromptClassifier(model, **{"backend": BACKEND, "orderings": 4, "probes": 16} | keys)


def test_it_keeps_the_labels_type_and_order_and_leaves_no_file(tmp_path):
    fitted = estimator(label_words={7: "x", 30: "y"}).fit(X, Y, unlabelled=NEW)
    assert fitted.classes_.tolist() == [7, 30]
    assert fitted.score(NEW, [7, 30] * 30) > 0.75
    p = fitted.predict_proba(pd.Series([*NEW, None]))
    np.testing.assert_allclose(p[:-1, 1], ps.predict(fitted.export_, NEW).p_30, atol=1e-6)
    assert p[-1].tolist() == [0.5, 0.5]
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict_proba(NEW), p[:-1])
    assert not list(tmp_path.iterdir())
    with pytest.raises(NotFittedError):
        clone(fitted).predict(NEW)


def test_pipelines_and_searches_load_the_model_once(tmp_path):
    lower = FunctionTransformer(lambda texts: [text.lower() for text in texts])
    pipeline = make_pipeline(
        lower, estimator(watched(tmp_path), orderings=2, label_words={7: "x", 30: "y"})
    )
    assert cross_val_score(pipeline, [t.upper() for t in NEW[:16]], Y * 2, cv=2).mean() > 0.6
    search = GridSearchCV(pipeline, {"promptclassifier__seed": [1, 2]}, cv=2, refit=False)
    assert np.isfinite(search.fit(X, Y).cv_results_["mean_test_score"]).all()
    assert len(logged(tmp_path, "loads")) == 1


def test_a_storage_keeps_a_study_for_each_fit(storage):
    kept = estimator(storage=storage, orderings=2)
    kept.fit(X, Y), kept.fit(X[:4], Y[:4]), kept.fit(X, Y)
    assert len(ps.load_all(storage)) == 2


def test_paired_columns_and_a_loaded_model():
    pairs = pd.DataFrame({"claim": TEXTS["positive"], "reply": TEXTS["negative"]})
    keys = {"tokenizer": make_tokenizer(), "orderings": 1, "probes": 4, "format": "plain"}
    fitted = ps.PromptClassifier(make_network(), **keys).fit(pairs, list("AaAa"), unlabelled=pairs)
    assert fitted.export_.fields == ("claim", "reply")
    assert fitted.predict_proba(pairs[["reply", "claim"]]).shape == (4, 2)
    assert set(fitted.predict(pairs.to_numpy())) <= {"A", "a"}


def test_a_misspelt_key_is_named():
    with pytest.raises(ps.PromptsweepError, match="Did you mean `orderings`"):
        estimator(ordering=2).fit(X, Y)
    with pytest.raises(ValueError, match="Invalid parameter 'ordering'"):
        estimator().set_params(ordering=2)


@pytest.mark.parametrize(
    "check",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_estimator_tags_renamed",
        "check_valid_tag_types",
        "check_get_params_invariance",
        "check_set_params",
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_mixin_order",
        "check_estimators_unfitted",
    ],
)
def test_scikit_learns_checks_that_apply_to_text(check):
    getattr(estimator_checks, check)("PromptClassifier", ps.PromptClassifier())
