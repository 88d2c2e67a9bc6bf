"""The loop after a sweep, with a real encoder: suggest, label or correct, refit."""

from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import promptsweep as ps
from promptsweep.launch import exports
from promptsweep.search.data.writers import write_table
from promptsweep.search.errors import InputError, ModelError
from promptsweep.search.readout.zero_shot import CUES
from tests.cli.test_deploying import cli
from tests.conftest import write_spec
from tests.search.test_classifier import ENCODER, NEW, sweep
from tests.standin import BACKEND, StandIn

TRUTH = {row["text"]: row["label"] for row in NEW}


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    return sweep(tmp_path_factory.mktemp("study")).export()


@pytest.fixture(autouse=True)
def folder(export, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(exports, "_warm", [])
    monkeypatch.setattr(exports, "named_backends", {BACKEND})
    export.save("prompt.json")
    write_table(Path("in.xlsx"), ["id", "text"], [[i, text] for i, text in enumerate(TRUTH)])


def asked(monkeypatch):
    queries, score = [], StandIn.score
    monkeypatch.setattr(
        StandIn,
        "score",
        lambda m, rs: queries.extend(q for r in rs for q in r.queries) or score(m, rs),
    )
    return queries


def test_a_suggested_sheet_is_filled_in_and_only_its_rows_are_scored(monkeypatch):
    queries, before = asked(monkeypatch), Path("prompt.json").read_bytes()
    cli("suggest", "prompt.json", "in.xlsx", "-n", "5", "-o", "todo.xlsx")
    book = openpyxl.load_workbook("todo.xlsx")
    header, *rows = book.active.values
    assert header == ("id", "text", "label")
    assert [(list(TRUTH)[i], label) for i, _, label in rows] == [(row[1], None) for row in rows]
    assert (len(rows), queries) == (5, [])
    with pytest.raises(InputError, match="has no label"):
        cli("refit", "prompt.json", "todo.xlsx", "-o", "better.json")
    for line, row in enumerate(rows[:4], 2):
        book.active.cell(line, 3, TRUTH[row[1]].upper())
    book.save("todo.xlsx")
    with pytest.raises(InputError, match=r"4 label.* would be lost"):
        cli("suggest", "prompt.json", "in.xlsx", "-o", "todo.xlsx")
    with pytest.raises(InputError, match="would replace"):
        cli("refit", "prompt.json", "todo.xlsx", "-o", "prompt.json")

    assert "4 more label(s)" in cli("refit", "prompt.json", "todo.xlsx", "-o", "better.json")
    assert len(queries) == 4 * (1 + CUES)
    assert Path("prompt.json").read_bytes() == before
    cli("suggest", "better.json", "in.xlsx", "-n", "100", "-o", "todo.xlsx")
    assert set(TRUTH) - set(pd.read_excel("todo.xlsx", engine="openpyxl").text) == {
        row[1] for row in rows[:4]
    }
    assert len(ps.evaluate_export("better.json", NEW).rows) == len(NEW) - 4


def test_only_changed_predictions_count_as_labels(export):
    cli("predict", "prompt.json", "in.xlsx", "-o", "out.csv")
    frame = pd.read_csv("out.csv")
    pets = frame.text.str.contains("goat")
    assert set(frame.prediction[pets]) == {"animal"}
    frame.loc[pets, "prediction"] = "Vehicle"
    frame.round(2).to_csv("out.csv", index=False, sep=";", decimal=",")
    with pytest.raises(InputError, match=r"2 label.* would be lost"):
        cli("predict", "prompt.json", "in.xlsx", "-o", "out.csv")
    said = cli("refit", "prompt.json", "out.csv", "-o", "better.json")
    assert "2 more label(s), of which 2 are corrected" in said
    assert ps.Export.load("better.json").readout == ps.refit(export, frame).readout
    cli("predict", "better.json", "in.xlsx", "-o", "out.csv")
    assert (pd.read_csv("out.csv").p_vehicle > frame.p_vehicle)[pets].all()


def test_rows_that_have_a_label_are_not_suggested(export):
    sheet = ps.suggest(export, [*NEW[:-3], *({"text": row["text"]} for row in NEW[-3:])], 10)
    assert (set(sheet.text), list(sheet)) == ({row["text"] for row in NEW[-3:]}, ["text", "label"])


def test_predict_says_when_the_inputs_look_different(export, monkeypatch):
    queries = asked(monkeypatch)
    strange = [f"Error {i}: the invoice could not be exported to the ledger" for i in range(20)]
    assert "unlike" in ps.predict(export, strange, lm_share=0).attrs["notes"][-1]
    assert not any("unlike" in note for note in ps.predict(export, NEW, lm_share=0).attrs["notes"])
    assert not queries


def test_another_encoder_under_the_same_name_is_refused(export):
    moved = {ENCODER: tuple(number + 0.01 for number in export.encoder_marks[ENCODER])}
    with pytest.raises(ModelError, match="not the one"):
        ps.predict(export.model_copy(update={"encoder_marks": moved}), "a dog")


def test_check_stays_on_one_screen_with_150_classes():
    rows = [{"text": f"about topic {i} " * 3, "label": f"topic_{i % 150}"} for i in range(300)]
    spec = write_spec(".", examples=rows)
    assert cli("check", spec).count("\n") < 30
    assert cli("check", spec, "--full").count("about topic 299") == 3
