"""`predict`: what it takes, what it adds, and how it resumes."""

import csv
import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import promptsweep as ps
from promptsweep.launch import exports, predict
from promptsweep.search.data.writers import write_table
from promptsweep.search.errors import InputError
from tests.cli.test_deploying import cli
from tests.conftest import standin_spec
from tests.launch.processes import CLI
from tests.standin import BACKEND, StandIn, labelled
from tests.storage.outcomes import until

TEXTS = [row["text"] for row in labelled(100, start=100)]


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    return ps.sweep(standin_spec(), tmp_path_factory.mktemp("study") / "studies.db").export()


@pytest.fixture(autouse=True)
def folder(export, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(exports, "_warm", [])
    monkeypatch.setattr(exports, "named_backends", {BACKEND})
    export.save("prompt.json")
    write_table(Path("in.csv"), ["text"], [[text] for text in TEXTS])


def read(path):
    return list(csv.DictReader(Path(path).read_text(encoding="utf-8-sig").splitlines()))


def test_a_string_a_list_an_array_and_a_series_are_texts(export):
    listed = ps.predict(export, TEXTS[:3])
    assert list(listed) == ["text", "prediction", "p_class a", "p_class b", "confidence", "review"]
    assert ps.predict(export, np.array(TEXTS[:3])).equals(listed)
    series = ps.predict(export, pd.Series(TEXTS[:3], index=[7, 7, 9], name="body"))
    assert (list(series.index), list(series.prediction)) == ([7, 7, 9], list(listed.prediction))
    assert ps.predict(export, TEXTS[0]).prediction[0] == listed.prediction[0]
    assert len(ps.predict(export, "a look at the attached in.csv")) == 1
    assert len(ps.predict(export, "in.csv")) == 100
    assert list(ps.predict(export, [])) == list(listed)
    assert ps.predict(export, ["", None]).review.all()


def test_the_least_confident_go_to_review(export):
    found = ps.predict(export, TEXTS, review_share=0.2)
    assert found.review.sum() == 20
    assert found.confidence[found.review].max() <= found.confidence[~found.review].min()
    target = found.confidence.quantile(0.7)
    found = ps.predict(export, TEXTS, target_accuracy=target)
    ordered = found.confidence.sort_values().to_numpy()
    assert ordered[found.review.sum() :].mean() >= target > ordered[found.review.sum() - 1 :].mean()
    with pytest.raises(InputError, match="from 0 to 1"):
        ps.predict(export, TEXTS, review_share=20)
    said = cli("predict", "prompt.json", "in.csv", "-o", "out.csv", "--review-share", "0.1")
    assert "10 row(s) need review (10%)" in said
    assert "Predicted: class " in said


def test_it_takes_its_own_output_and_keeps_a_column_called_review(export):
    frame = pd.DataFrame({"text": TEXTS, "review": "mine"})
    once = ps.predict(export, frame)
    assert (set(once.review), once.needs_review.dtype) == ({"mine"}, bool)
    assert ps.predict(export, once).equals(once)
    cli("predict", "prompt.json", "in.csv", "-o", "once.csv")
    cli("predict", "prompt.json", "once.csv", "-o", "twice.csv")
    assert read("twice.csv") == read("once.csv")
    with pytest.raises(InputError, match="already has a column 'prediction'"):
        ps.predict(export, frame.assign(prediction="mine"))


def test_the_exports_warnings_are_shown(export):
    export.model_copy(update={"notes": ("No usable winner: noise.",)}).save("prompt.json")
    assert "No usable winner" in cli("predict", "prompt.json", "in.csv", "-o", "out.csv")
    assert ps.predict("prompt.json", TEXTS).attrs["notes"][0] == "No usable winner: noise."


def test_a_cell_that_the_output_cannot_hold_is_found_before_any_scoring(monkeypatch):
    write_table(Path("in.csv"), ["text", "log"], [["a", ""]] * 600 + [["b", "x" * 40_000]])
    monkeypatch.setattr(StandIn, "score", None)
    with pytest.raises(InputError, match="32,767"):
        cli("predict", "prompt.json", "in.csv", "-o", "out.xlsx")


def test_a_killed_run_resumes_and_leaves_nothing_behind(export, monkeypatch):
    rows = [[row["text"]] for row in labelled(3 * predict.CHUNK)]
    write_table(Path("in.csv"), ["text"], rows)
    slow = export.model.model_copy(update={"name": f"standin,sleep=1,folder={Path.cwd()}"})
    export.model_copy(update={"model": slow}).save("prompt.json")
    arguments = ["predict", "prompt.json", "in.csv", "-o", "out.csv", "--backend", BACKEND]
    with subprocess.Popen([*CLI, *arguments]) as process:
        until(lambda: Path("scores").exists() and Path("scores").read_text().count("\n") > 1)
        process.kill()
    done = Path("scores").read_text().count("\n") - 1
    assert not Path("out.csv").exists()
    asked = []
    monkeypatch.setattr(StandIn, "score", lambda self, r: asked.append(r) or [self._score(*r)])
    cli(*arguments)
    assert len(asked) == 3 - done
    assert [row["prediction"] for row in read("out.csv")] == list(
        ps.predict(export, "in.csv").prediction
    )
    assert sorted(os.listdir()) == ["in.csv", "loads", "out.csv", "prompt.json", "scores"]  # noqa: PTH208


def test_chunks_go_to_every_gpu_and_come_back_in_order(export, monkeypatch):
    import torch

    devices, expected = [], ps.predict(export, TEXTS)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    monkeypatch.setattr(predict, "CHUNK", 8)
    monkeypatch.setattr(
        predict, "load_model", lambda _, device=None: devices.append(device) or StandIn()
    )
    local = export.model_copy(update={"model": export.model.model_copy(update={"backend": None})})
    pd.testing.assert_frame_equal(ps.predict(local, TEXTS), expected)
    assert set(devices) == {None, "cuda:1", "cuda:2"}


def test_evaluate_measures_an_export_and_counts_reviewed_strangers_as_right(export):
    rows = [*labelled(100, start=100), *labelled(2), {"text": "c 7", "label": "other"}]
    write_table(Path("eval.csv"), ["text", "label"], [list(row.values()) for row in rows])
    right = (ps.predict(export, TEXTS).prediction == [row["label"] for row in rows[:100]]).sum()
    said = cli("evaluate", "prompt.json", "--data", "eval.csv", "--review-share", "1")
    assert f"Accuracy: {(right + 1) / 101:.1%} on 101 rows" in said
    assert "2 of the 103 evaluation rows are also examples" in said
    assert all(part in said for part in ("Macro-F1", "Recall", "confusions", "share reviewed"))
    assert ps.evaluate_export(export, rows, review_share=0).accuracy == right / 101
    assert not Path("promptsweep.db").exists()
