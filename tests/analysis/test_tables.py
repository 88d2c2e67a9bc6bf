import csv
import io
import re

import pytest
from markdown_it import MarkdownIt
from pytest import approx

import promptsweep as ps
from promptsweep import api
from promptsweep.analysis import table
from promptsweep.search.errors import PromptsweepError
from tests.analysis import scripted
from tests.standin import labelled

ODD = "=1+$x$ <b>|_{a}_ 5% & \\par\x1b"


def cells(studies, **keys):
    return table(studies, **keys).to_dataframe().set_index(["task", "method"]).sort_index()


def run(storage, task, seed, suite="s", **keys):
    return scripted.sweep(storage, name=f"{suite}/{task}/seed-{seed}", task=task, seed=seed, **keys)


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    """Two tasks by two seeds. The second seed of `one` has the shifted accuracies."""
    folder = tmp_path_factory.mktemp("suite")
    studies = [run(folder / "a.db", *cell) for cell in [("one", 1), ("two", 1), ("two", 2)]]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scripted.Scripted, "shift", 1)
        return [*studies, run(folder / "b.db", "one", 2)]


def test_each_statistic_by_hand(suite):
    found = cells(suite, top_k=1)
    cell, mean = found.loc["one", "local_entropy"], found.loc["(mean)", "local_entropy"]
    assert (cell.accuracy, cell.sd, cell.seeds) == approx(((0.2 + 1) / 2, 0.8 / 2**0.5, 2))
    assert found.candidate_sd["one", "all"] == approx(0.0875**0.5)
    assert mean.accuracy == approx((0.6 + 0.2) / 2)
    assert mean.gain == approx((0.4 - 0.65) / 0.65)
    assert mean.gap_closed == approx((0.4 - 0.65) / (1 - 0.65))
    assert mean.worse == 3 / 4
    assert not found.incomplete.any()


def test_text_says_what_the_sd_is_over_and_folds(suite):
    text = table(suite, 1).render(width=50)
    assert re.search(r"LocalE +60\.0 ±56\.6 +20\.0 ±0\.0", text)
    assert "SD of that over seeds" in " ".join(text.split())
    assert max(map(len, text.splitlines())) <= 50
    assert text.count("LocalE") > 1


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"suite": "other"}, "other"),
        ({"model": "shifted"}, "shifted"),
        ({"shots_per_class": 2}, "shots_per_class: 2"),
        ({"templates": ["Text: {text}\nIs: {label}"]}, "Is: {label}"),
        ({"calibration": "marginal"}, "calibration: marginal"),
        ({"evaluation": scripted.EVALUATION[:4]}, "eval: "),
        ({"inputs": scripted.PROBES[::-1]}, "unlabelled: "),
    ],
)
def test_studies_that_differ_are_never_averaged(storage, suite, change, named):
    found = table([suite[0], run(storage, "one", 2, **change)]).to_dataframe()
    assert found.setup.nunique() == 2
    assert found.seeds.max() == 1
    assert named in found.setup.iloc[-1]


def test_one_seed_run_twice_is_not_two_seeds(storage, suite):
    assert table([suite[0], run(storage, "one", 1)]).to_dataframe().seeds.max() == 1


def test_tasks_keep_their_own_shots_and_the_table_says_so(storage, suite):
    found = table([suite[0], run(storage, "two", 1, shots_per_class=2)])
    assert found.to_dataframe().setup.nunique() == 1
    assert "shots_per_class (not set for one; 2 for two)" in found.notes[0]


def test_incomplete_cells_are_marked(storage):
    run(storage, "whole", 1), run(storage, "whole", 2), run(storage, "short", 1)
    run(storage, "flawed", 1, inputs=["p0 .9 .9 .55 !", *scripted.PROBES[1:]])
    run(storage, "failed", 1, inputs=["p0 ! ! ! !", *scripted.PROBES[1:]])
    run(storage, "bare", 1, evaluation=None)
    api.submit(scripted.spec(name="s/waiting/seed-1", task="waiting"), storage)
    found = cells(ps.load_all(storage)).xs("all", level="method")
    assert found.notes.to_dict() == {
        "whole": "",
        "short": "Incomplete: 1 of 2 seeds.",
        "flawed": "Incomplete: 1 of 2 seeds (1 with failed candidates).",
        "failed": "Incomplete: 0 of 2 seeds (1 failed).",
        "bare": "Incomplete: 0 of 2 seeds (1 not evaluated).",
        "waiting": "Incomplete: 0 of 2 seeds (1 unfinished).",
        "(mean)": "Incomplete: over 3 of 6 tasks.",
    }
    assert found.incomplete.equals(found.notes != "")
    text = table(ps.load_all(storage)).render()
    mark = re.search(r"\[(\d)\] Incomplete: 1 of 2 seeds\.", text)[1]
    assert f"65.0[{mark}]" in text


def test_footnotes_carry_the_plans_notes(raced, monkeypatch):
    study = raced.snapshot.study
    noted = study.plan.model_copy(update={"notes": ("1 per class, not 4, to fit the window",)})
    monkeypatch.setitem(vars(study), "plan", noted)
    notes = cells(raced).notes["toy"]
    assert "1 per class, not 4" in notes["oracle"]


def test_a_suites_name_chooses_it_and_companions_only_feed_their_row(storage):
    run(storage, "one", 1, split_training_set=True), run(storage, "one", 1, suite="s2")
    studies = ps.load_all(storage, "s")
    assert [results.name for results in studies] == ["s/one/seed-1"]
    assert cells(studies).accuracy["one", "split_training_set"] == approx(0.7)
    assert len(ps.load_all(storage, ["s", "s2", "s/one"])) == 2


def test_published_figures_are_marked_and_give_the_papers_means(worked):
    found = table(worked, published=True).to_dataframe()
    assert found.published.equals(found.setup.str.endswith("(published)"))
    means = found[found.task == "(mean)"].set_index(["setup", "method"]).accuracy.dropna()
    assert means["GPT-2 0.1B (published)"].round(3).tolist() == [0.519, 0.565, 0.568, 0.628]
    assert means["Full training set (published)", "fine_tuning"] == approx(9.815 / 11)


def test_published_means_cover_the_same_tasks_as_ours(storage):
    found = table([run(storage, "trec", 1), run(storage, "cb", 1)], published=True).to_dataframe()
    paper = found[found.published & (found.method == "all")]
    assert paper.task.tolist() == ["trec", "cb", "(mean)"]
    assert paper.accuracy.tolist() == approx([0.492, 0.501, 0.4965])


def test_users_text_stays_text_in_every_format(storage):
    found, shown = table(scripted.sweep(storage, task=ODD)), ODD.replace("\x1b", r"\x1b")
    assert shown in found.render("text")
    html = MarkdownIt().enable("table").render(found.render("markdown"))
    assert shown.replace("&", "&amp;").replace("<b>", "&lt;b&gt;") + "</th>" in html
    assert next(csv.DictReader(io.StringIO(found.render("csv"))))["task"] == "'" + ODD
    assert (
        r"=1+\$x\$ \textless{}b\textgreater{}\textbar{}\_\{a\}\_ 5\% \& \textbackslash{}par"
        in found.render("latex")
    )


def test_the_suffix_chooses_the_format(worked, tmp_path):
    table(worked).save(tmp_path / "table.tex")
    assert (tmp_path / "table.tex").read_text().startswith(r"\begin{tabular}{lrrrr}")
    with pytest.raises(PromptsweepError, match=r"\.md, \.csv"):
        table(worked).save(tmp_path / "studies.db")


def test_refusals_give_the_fix(storage):
    with pytest.raises(PromptsweepError, match="promptsweep evaluate"):
        table(scripted.sweep(storage, evaluation=None))
    with pytest.raises(PromptsweepError, match="load_all"):
        table(labelled(2))
