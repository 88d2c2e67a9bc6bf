import numpy as np
import pytest
from pytest import approx

import promptsweep as ps
from promptsweep import analysis
from promptsweep.search.errors import PromptsweepError
from tests.analysis import scripted
from tests.conftest import TEMPLATE, standin_spec
from tests.standin import labelled

OF_ONE_STUDY = [
    "spread",
    "calibration_effect",
    "axis_effects",
    "label_balance",
    "flips",
    "top_k_curve",
    "by_template",
    "entropy_accuracy",
    "ranking_intervals",
]


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    """Candidate 0 abstains on a probe and on an evaluation row, and candidate 2 fails."""
    return scripted.sweep(
        tmp_path_factory.mktemp("troubled") / "studies.db",
        name="troubled",
        inputs=[*scripted.PROBES, "p4 - .5 ! .6"],
        evaluation=["e0 - .7 .3 .7", *scripted.EVALUATION[1:]],
    )


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    return scripted.sweep(tmp_path_factory.mktemp("bare") / "studies.db", evaluation=None)


def test_spread(worked):
    row = analysis.spread(worked).iloc[0]
    assert (row.model, row.shots, row.orderings) == ("scripted", 2, 4)
    assert row[["mean", "sd", "min", "median", "max"]].tolist() == approx(
        [0.65, 0.0875**0.5, 0.2, 0.7, 1]
    )


def test_spread_keeps_shot_counts_apart(storage):
    studies = [
        scripted.sweep(storage, name=f"s/{n}-shot", shots_per_class=n, orderings=4) for n in (2, 1)
    ]
    figure = analysis.plot_spread(analysis.spread(studies), by="shots")
    assert [t.get_text() for t in figure.axes[0].get_yticklabels()] == [
        "1 per class",
        "2 per class",
    ]


def test_calibration_is_fitted_after_the_fact(worked):
    found = analysis.calibration_effect(worked, "marginal").set_index("calibration")["mean"]
    assert found.to_dict() == approx({"none": 0.65, "marginal": (1 + 0.8 + 0.2 + 1) / 4})


def test_contextual_calibration_needs_its_inputs(worked, storage):
    with pytest.raises(PromptsweepError, match="calibration: contextual"):
        analysis.calibration_effect(worked, "contextual")
    # Content-free inputs give .9, so candidates 1 to 3 say b throughout.
    found = analysis.calibration_effect(
        scripted.sweep(storage, calibration="contextual"), "contextual"
    )
    assert found["mean"].tolist() == approx([0.65, (1 + 3 * 0.4) / 4])


def test_rank_correlation(worked, storage):
    studies = [worked, scripted.sweep(storage, model="shifted")]
    matrix = analysis.rank_correlation(studies)
    assert matrix.to_numpy() == approx(np.array([[1, -0.8], [-0.8, 1]]))  # 2 3 1 4 and 3 1 4 2
    patterns = analysis.rank_correlation(studies, of="label_pattern")
    assert patterns.loc["scripted", "shifted"] == approx(-0.5)  # .4 .8 1 and .9 .2 .6
    assert b"-0.80" in analysis.plot_rank_correlation(matrix).svg()


def test_rank_correlation_needs_two_models_and_shared_orderings(worked, storage):
    with pytest.raises(PromptsweepError, match="these studies have one"):
        analysis.rank_correlation(worked)
    other = scripted.sweep(storage, model="shifted", orderings=[[0, 1, 2, 3], [1, 3, 2, 0]])
    with pytest.raises(PromptsweepError, match="No two models share"):
        analysis.rank_correlation([worked, other])


def test_label_balance(worked, troubled):
    found = analysis.label_balance(worked, count=2)
    assert found.query("`class` == 'a'").share.tolist() == [0.6, 0.6, 0.8, 1, 0.6]
    assert found.group.tolist()[::2] == ["truth", "best", "best", "worst", "worst"]
    worst = analysis.label_balance(troubled).query("group == 'worst'")
    assert dict(zip(worst["class"], worst.share)) == {"a": 0.8, "b": 0, "(no answer)": 0.2}


def test_flips(worked, bare):
    found = analysis.flips(worked)
    assert dict(zip(found.row, found.flip_rate)) == {3: 0.5, 0: 0.25, 1: 0.25, 4: 0.25, 2: 0}
    assert found.input[0] == scripted.EVALUATION[3]
    assert analysis.flips(bare, on="probes").flip_rate.tolist() == [0.5, 0.25, 0, 0]


def test_top_k_curve(worked):
    found = analysis.top_k_curve(worked)
    assert found.local_entropy.tolist() == approx([0.2, 0.6, 1.8 / 3, 0.65])
    assert found.oracle.tolist() == approx([1, 0.9, 0.8, 0.65])


def test_entropy_accuracy(worked):
    found = analysis.entropy_accuracy(worked).sort_values("trial")
    assert found.global_entropy.tolist() == approx([0, 0.693, 0.562, 0], abs=1e-3)
    assert found.accuracy.tolist() == approx([0.6, 0.8, 0.2, 1])


def test_a_template_that_changes_nothing_explains_nothing(storage):
    results = scripted.sweep(storage, templates=[TEMPLATE, "Text: {text}\nIs: {label}"])
    shares = analysis.axis_effects(results).set_index("axis").share
    assert shares.to_dict() == approx({"template": 0, "ordering": 1, "interactions": 0})
    found = analysis.by_template(results, top_k=2)
    assert found[["all", "local_entropy", "oracle"]].to_numpy() == approx(
        np.array([[0.65, 0.6, 0.9]] * 2)
    )


def test_axis_effects_are_the_two_way_sums_of_squares(raced):
    grid = (
        raced.to_dataframe()
        .pivot(index="template", columns="ordering", values="accuracy")
        .to_numpy()
    )
    main = [grid.mean(1).var() / grid.var(), grid.mean(0).var() / grid.var()]
    assert analysis.axis_effects(raced).share.tolist() == approx([*main, 1 - sum(main)])


@pytest.mark.parametrize("name", OF_ONE_STUDY)
def test_pruned_failed_and_abstaining_candidates_give_a_frame_and_a_plot(name, raced, troubled):
    frame = getattr(analysis, name)([raced, troubled])
    assert set(frame.task) == {"toy", "troubled"}
    assert b"troubled" in getattr(analysis, f"plot_{name}")(frame).svg()


@pytest.mark.parametrize("name", [*OF_ONE_STUDY[:-1], "rank_correlation"])
def test_without_an_evaluation_the_error_gives_the_command(name, bare):
    with pytest.raises(PromptsweepError, match="promptsweep evaluate"):
        getattr(analysis, name)(bare)


@pytest.mark.parametrize("name", ["spread", "calibration_effect", "flips"])
def test_one_ordering_is_refused(name, storage):
    with pytest.raises(PromptsweepError, match="Raise `orderings`"):
        getattr(analysis, name)(scripted.sweep(storage, orderings=1))


def test_half_of_a_study_is_left_out_aloud(worked, storage, caplog):
    half = scripted.sweep(storage, name="toy/seed-2", seed=2)
    half.snapshot.records[0].tested = None
    assert analysis.spread([worked, half]).seeds.tolist() == [1]
    assert "toy/seed-2" in caplog.text
    assert "(1 unfinished)" in analysis.table([worked, half]).render()


def test_intervals_find_ties(storage):
    # Candidates 1 and 2 are the same; 0 and 3 give every probe one class.
    inputs = [f"p{i} .9 {p} {p} .6" for i, p in enumerate([".9", ".1"] * 20)]
    found = analysis.ranking_intervals(scripted.sweep(storage, inputs=inputs))
    assert found.trial.tolist() == [1, 2, 0, 3]
    assert found.tied.tolist() == [True, True, False, False]
    assert found.wins.tolist() == [0.5, 0.5, 0, 0]


@pytest.mark.parametrize("count", [200, 2000])
def test_an_interval_is_as_wide_as_the_standard_error_of_a_mean(storage, count):
    inputs = [f"p{i} {p} .9 .9 .9" for i, p in enumerate([".5", ".9"] * (count // 2))]
    results = scripted.sweep(storage, inputs=inputs, objective="local_entropy")
    best = analysis.ranking_intervals(results).iloc[0]
    assert best.high - best.low == approx(2 * 1.96 * (0.693 - 0.325) / 2 / count**0.5, rel=0.2)


def test_intervals_cover_only_the_contenders(storage):
    results = ps.sweep(
        standin_spec(examples=labelled(6), orderings=30, racing=False, probes=4), storage
    )
    assert analysis.ranking_intervals(results).trial.tolist() == results.top_trials(24)
