import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.metrics import f1_score, recall_score

from promptsweep.analysis.quality import Quality
from promptsweep.search.prompts.prompt import Example


def quality(labels, answers, confidence):
    rows = [Example(fields={"text": str(i)}, label=label) for i, label in enumerate(labels)]
    confidence = np.array(confidence)
    return Quality("abc", rows, np.array(answers), confidence, confidence < 0.5)


def test_a_case_worked_by_hand():
    # Two rows of no class, of which one goes to review, and one mistake.
    found = quality("aabb??", [0, 0, 1, 0, 1, 1], [0.95, 0.95, 0.95, 0.35, 0.15, 0.55])
    assert found.rows.right.tolist() == [True, True, True, False, True, False]
    assert found.confusions.to_numpy().tolist() == [["b", "a", 1], ["?", "b", 1]]
    curve = found.review_curve([0, 1 / 3, 0.5])
    assert curve.rest.tolist() == [0.5, 0.75, 1]
    assert curve.overall.tolist() == pytest.approx([0.5, 5 / 6, 1])
    assert found.calibration_error == pytest.approx((3 * 0.05 + 0.35 + 0.15 + 0.55) / 6)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), min_size=1, max_size=40))
def test_the_figures_are_scikit_learns_and_scipys(pairs):
    truth, answers = map(list, zip(*pairs))
    found = quality(["abc"[i] for i in truth], answers, [1] * len(truth))
    assert found.macro_f1 == pytest.approx(f1_score(truth, answers, average="macro"))
    present = sorted(set(truth))
    recall = recall_score(truth, answers, labels=present, average=None)
    assert found.by_class.recall[["abc"[i] for i in present]].tolist() == pytest.approx(recall)
    interval = binomtest(int(found.rows.right.sum()), len(truth)).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(tuple(interval), abs=1e-4)
