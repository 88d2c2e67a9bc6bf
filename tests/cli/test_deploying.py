"""From a spreadsheet to predictions, through the commands."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from typer.testing import CliRunner

import promptsweep as ps
from promptsweep.cli import app
from promptsweep.search.data.writers import write_table
from promptsweep.search.errors import InputError, ModelError
from promptsweep.search.predictions import probabilities
from tests.conftest import ROOT, write_spec
from tests.search.readout.test_pairs import PAIR_KEYS
from tests.standin import StandIn, labelled
from tests.tiny import TEXTS

BACKLOG = [["007", "=SUM(A1) {x} <script>"], ["8", ""], ["9", "I loved it <|end|>"], ["10", "dull"]]


def cli(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [[f"T{i}{c}", text, c] for c, texts in TEXTS.items() for i, text in enumerate(texts[:2])]
    write_table(Path("tickets.xlsx"), ["Ticket id", "Customer message", "Mood"], rows)
    write_table(Path("backlog.xlsx"), ["id", "customer message"], BACKLOG)


@pytest.fixture
def exported():
    cli("run", write_spec(".", eval=labelled(20, start=50)))
    cli("export")
    write_table(Path("in.csv"), ["text"], [[row["text"]] for row in labelled(1200)])
    return Path("prompt.json")


def test_four_commands_take_a_workbook_to_predictions(tiny_model):
    said = cli("init", "tickets.xlsx", "--model", tiny_model, "--unlabelled", "backlog.xlsx")
    assert "Text: Customer message. Labels: Mood." in said
    spec = Path("tickets.yaml")  # tests download nothing
    spec.write_text(spec.read_text().replace("\nencoder:", "\n# encoder:"))
    preview = cli("check", "tickets.yaml")
    assert "Customer message: a fine film\nMood: positive\n\n" in preview
    assert all(
        part in preview for part in ("[assistant] positive", "window is 512", "24 candidates")
    )
    assert not Path("promptsweep.db").exists()
    assert "24 candidates" in cli("run", "tickets.yaml", "-o", "prompt.json")
    assert "128 predictions agree" in cli("export", "--verify", "-o", "again.json")
    assert "1 row(s) were empty" in cli("predict", "prompt.json", "backlog.xlsx", "-o", "out.xlsx")
    header, *rows = openpyxl.load_workbook("out.xlsx").active.rows
    assert [c.value for c in header] == [
        "id",
        "customer message",
        "prediction",
        "p_negative",
        "p_positive",
        "confidence",
        "review",
    ]
    assert [[cell.value or "" for cell in row[:2]] for row in rows] == BACKLOG
    assert rows[0][1].data_type == "s"
    assert [row[2].value in TEXTS for row in rows] == [True, False, True, True]
    assert rows[0][3].value + rows[0][4].value == pytest.approx(1)


def test_init_keeps_an_existing_spec_and_writes_no_broken_one():
    Path("tickets.yaml").write_text("mine")
    with pytest.raises(InputError, match="exists"):
        cli("init", "tickets.xlsx")
    with pytest.raises(InputError, match="holds the labels"):
        cli("init", "backlog.xlsx")
    with pytest.raises(InputError, match=r"missing\.csv"):
        cli("init", "tickets.xlsx", "-o", "new.yaml", "--unlabelled", "missing.csv")
    assert sorted(os.listdir()) == ["backlog.xlsx", "tickets.xlsx", "tickets.yaml"]  # noqa: PTH208


def test_a_failed_prediction_leaves_the_old_output(exported, monkeypatch):
    cli("predict", exported, "in.csv", "-o", "out.csv")
    before, calls, score = Path("out.csv").read_bytes(), [], StandIn.score
    assert [row["text"] for row in csv.DictReader(before.decode("utf-8-sig").splitlines())] == [
        row["text"] for row in labelled(1200)
    ]

    def fail_later(self, requests):
        calls.append(requests)
        if len(calls) > 1:
            raise ModelError("gone")
        return score(self, requests)

    monkeypatch.setattr(StandIn, "score", fail_later)
    files = set(Path().iterdir())
    with pytest.raises(ModelError):
        cli("predict", exported, "in.csv", "-o", "out.csv")
    assert (Path("out.csv").read_bytes(), set(Path().iterdir())) == (
        before,
        files | {Path("out.csv.resume")},
    )
    with pytest.raises(InputError, match="would replace"):
        cli("predict", exported, "in.csv", "-o", "in.csv")


def test_verify_notices_a_changed_model(exported, monkeypatch):
    score = StandIn.score
    monkeypatch.setattr(StandIn, "score", lambda *a: [s[:, ::-1] for s in score(*a)])
    with pytest.raises(ModelError, match="no longer gives"):
        cli("export", "--verify")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.update(format_version=4), "Upgrade"),
        (lambda d: d["rendered"][0].update(opening="x"), "no longer matches"),
        (lambda d: d["prompts"][0]["label_words"].popitem(), "damaged"),
        (lambda d: d.clear(), "not an exported prompt"),
    ],
)
def test_a_damaged_export_is_refused(exported, change, message):
    document = json.loads(exported.read_text())
    change(document)
    exported.write_text(json.dumps(document))
    with pytest.raises(InputError, match=message):
        ps.Export.load(exported)


def test_a_version_1_export_still_opens():
    (prompt,) = ps.Export.load(ROOT / "tests/cli/export_v1.json").prompts
    assert (
        prompt.render(text="x")
        == "Sort {it}.\n\nIn: é\nOut: bad.\n\nIn: b\nOut: good.\n\nIn: x\nOut:"
    )
    assert prompt.calibration.apply(np.zeros(2)).tolist() == [0.25, -0.25]


def tiny_study(tiny_model, **keys):
    rows = [{"text": text, "label": c} for c, texts in TEXTS.items() for text in texts]
    rows[2]["text"] = "{{ 6 * 7 }} {x}"
    spec = {"model": tiny_model, "dtype": "float32", "orderings": 2, "format": "plain", "probes": 8}
    data = {"examples": rows[2:6], "unlabelled": rows, "eval": rows[:2] + rows[6:]}
    return ps.sweep(ps.Spec(templates="Review: {text}\nSentiment: {label}", **spec | data | keys))


def test_the_standalone_example_agrees_with_predict(tiny_model):
    tiny_study(tiny_model, encoder="sentence-transformers/all-MiniLM-L6-v2").export().save(
        "prompt.json"
    )
    script = [sys.executable, ROOT / "examples/standalone.py", "prompt.json", "a {fine} film"]
    theirs = json.loads(subprocess.run(script, capture_output=True, check=True).stdout)
    ours = ps.predict("prompt.json", [{"text": "a {fine} film"}])
    assert theirs["positive"] == pytest.approx(ours.p_positive[0], abs=1e-4)


def test_the_standalone_example_takes_a_pair(tiny_model):
    keys = {"model": tiny_model, "dtype": "float32", "orderings": 2, "format": "plain"}
    export = ps.sweep(ps.Spec(**keys | PAIR_KEYS)).export()
    assert export.readout.training.likeness
    export.save("prompt.json")
    script = [sys.executable, ROOT / "examples/standalone.py", "prompt.json", "a car", "my van"]
    theirs = json.loads(subprocess.run(script, capture_output=True, check=True).stdout)
    ours = ps.predict("prompt.json", [{"second": "my van", "first": "a car"}])
    assert theirs["yes"] == pytest.approx(ours.p_yes[0], abs=1e-4)


@pytest.mark.parametrize("format_", ["plain", "chat"])
def test_the_harness_task_gives_the_studys_probabilities(tiny_model, format_):
    lm_eval = pytest.importorskip("lm_eval")
    from lm_eval.tasks import TaskManager

    results = tiny_study(tiny_model, format=format_, instructions='Sort {{ "it" }}.')
    cli("export", "--lm-eval", "task")
    found = lm_eval.simple_evaluate(
        "hf",
        {"pretrained": tiny_model, "dtype": "float32"},
        ["promptsweep_sweep"],
        device="cpu",
        task_manager=TaskManager(include_path="task", include_defaults=False),
        apply_chat_template=format_ == "chat",
        fewshot_as_multiturn=format_ == "chat",
    )
    samples = found["samples"]["promptsweep_sweep"]
    log_p = np.array([[answer[0] for answer in sample["filtered_resps"]] for sample in samples])
    stored = results.evaluation_probabilities(results.top_trials(1)[0])
    np.testing.assert_allclose(probabilities(log_p), stored, atol=1e-4)
    delivered = results.to_dataframe().calibrated_accuracy[0]
    assert found["results"]["promptsweep_sweep"]["calibrated_acc,none"] == delivered
