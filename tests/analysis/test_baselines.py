import random

import pytest
from pytest import approx

import promptsweep as ps
from tests.analysis import scripted
from tests.conftest import standin_spec
from tests.standin import labelled


@pytest.mark.parametrize(
    ("method", "top_1", "top_2", "worse_of_2"),
    [
        ("all", 0.65, 0.65, 0.5),
        ("local_entropy", 0.2, 0.6, 0.5),
        ("global_entropy", 0.8, 0.5, 0.5),
        ("selected", 0.8, 0.5, 0.5),
        ("oracle", 1.0, 0.9, 0.0),
    ],
)
def test_each_method_by_hand(worked, method, top_1, top_2, worse_of_2):
    assert worked.compare(1).accuracy[method] == approx(top_1)
    assert worked.compare(2).accuracy[method] == approx(top_2)
    assert worked.compare(2).worse[method] == worse_of_2


def test_majority_is_the_evaluations_commonest_class(worked):
    assert worked.compare().accuracy["majority"] == approx(0.6)


def test_equal_entropies_go_to_the_earlier_trial(worked):
    assert worked.compare(3).accuracy["global_entropy"] == approx((0.8 + 0.2 + 0.6) / 3)


def test_only_selected_is_calibrated(storage):
    # The thresholds move to each candidate's mean, which makes candidate 0 right on every row.
    found = scripted.sweep(storage, calibration="marginal").compare(4).accuracy
    assert found["selected"] == approx((1 + 0.8 + 0.2 + 1) / 4)
    assert found[["all", "local_entropy", "global_entropy", "oracle"]].tolist() == approx(
        [0.65] * 4
    )


def test_split_training_set_chooses_by_the_held_out_labels(storage):
    # Examples 0 and 1 are shown. On 2 and 3, order (0, 1) is sure and wrong, and (1, 0) is right.
    results = scripted.sweep(storage, split_training_set=True)
    assert results.compare(1).loc["split_training_set", ["accuracy", "worse"]].tolist() == [0.8, 0]
    assert results.compare(2).accuracy["split_training_set"] == approx(0.7)


def test_an_abstention_is_a_wrong_answer(storage):
    results = scripted.sweep(storage, evaluation=["e0 - - - -", *scripted.EVALUATION[1:]])
    assert results.compare(1).accuracy["oracle"] == approx(0.8)


def test_after_a_race_the_entropy_rows_still_rank_every_candidate(tmp_path):
    keys = {"orderings": 24, "probes": 128, "eval": labelled(60, start=100)}
    raced, whole = (
        ps.sweep(standin_spec(racing=racing, **keys), tmp_path / f"{racing}.db")
        for racing in (True, False)
    )
    assert (raced.to_dataframe().state == "pruned").sum() > 12
    rows = ["all", "local_entropy", "global_entropy", "oracle"]
    assert raced.compare().loc[rows].equals(whole.compare().loc[rows])


def test_each_block_has_its_own_oracle_and_each_row_an_interval(raced):
    table = raced.compare()
    assert (
        table.accuracy["calibrated_oracle"] >= table.accuracy[["selected", "calibrated_all"]].max()
    )
    assert table.accuracy["oracle"] >= table.accuracy[["global_entropy", "all"]].max()
    assert table.block["selected"] == table.block["calibrated_oracle"] != table.block["oracle"]
    assert ((table.low < table.accuracy) & (table.accuracy <= table.high)).all()
    found = ps.predict(raced.export(), [row.fields for row in raced.evaluation_rows])
    right = found.prediction == [row.label for row in raced.evaluation_rows]
    assert table.accuracy["delivered"] == right.mean()


def test_a_member_that_abstains_has_no_say_in_the_ensemble(storage):
    evaluation = ["e0 - .9 - -", "e1 .9 - .9 .9", "e2 .9 .9 - .9", "e3 - - .1 .1", "e4 - - - -"]
    results = scripted.sweep(storage, evaluation=evaluation)
    found = ps.predict(results.export(top_k=4), evaluation)
    assert results.ensemble_accuracy(4) == (found.prediction == list("aaabb")).mean() == 0.8


@pytest.mark.parametrize("racing", [False, True])
def test_shuffled_evaluation_labels_leave_the_selection_unchanged(tmp_path, racing):
    rows = labelled(40, start=100)
    labels = random.Random(0).sample([row["label"] for row in rows], len(rows))
    shuffled = [row | {"label": label} for row, label in zip(rows, labels)]
    true, false = (
        ps.sweep(standin_spec(eval=data, racing=racing), tmp_path / f"{i}.db", workers=1)
        for i, data in enumerate([rows, shuffled])
    )
    chosen = ["trial", "state", "score", "ordering"]
    assert true.to_dataframe()[chosen].equals(false.to_dataframe()[chosen])
    assert true.export() == false.export()
    assert true.compare().accuracy["oracle"] > false.compare().accuracy["oracle"]
