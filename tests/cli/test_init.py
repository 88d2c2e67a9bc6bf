"""`init` on files laid out as survey, ticket and annotation tools export them."""

import gzip
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from promptsweep.cli import app
from promptsweep.search.data.readers import read_labelled
from promptsweep.search.data.writers import write_table
from promptsweep.search.errors import InputError
from promptsweep.search.spec.make_plan import make_plan
from promptsweep.search.spec.yaml_file import read_specs

TEXTS = ["I paid for it twice", "The box was open", "My card was refused", "It came a week late"]
LABELS = ["billing", "shipping"] * 2
ROWS = list(zip(TEXTS, LABELS))
IDS = ["R_1a", "R_2b", "R_3c", "R_4d"]
TIMES = [f"Monday, March {day}, 2024 at 10:15 AM" for day in (4, 11, 18, 25)]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def init(*arguments):
    result = CliRunner().invoke(app, ["init", *arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def save(columns, name="t.csv"):
    write_table(name, list(columns), zip(*columns.values()))
    return name


def examples():
    """What a sweep of the written spec would read."""
    [spec] = read_specs("t.yaml")
    rows = read_labelled(spec.examples, spec.fields, spec.label_column, spec.encoding).examples
    return [(*row.fields.values(), row.label) for row in rows]


@pytest.mark.parametrize(
    ("text", "label", "others"),
    [
        ("Customer message", "Mood", {"Ticket id": IDS}),
        ("Said", "Labels", {"type": "eemm", "category": "xxxx"}),
        ("Summary", "Issue Type", {"Status": "oocc", "Priority": "hlhl", "Created": TIMES}),
        ("body", "gold_label", {"label_id": "0101", "labelled by": "aabb", "topic": "ccdd"}),
        (
            "v2",
            "v1",
            {"": ["", "", "", ""], "link": [f"https://x.org/{'abc' * 9}{i}" for i in IDS]},
        ),
        ("Comment {free\ntext}", "Team\n{final}", {}),
        (
            "text",
            "label",
            {"prediction": "abab", "meta": [{"a": [1, 2]}] * 4, "tags": [["a", "b"]] * 4},
        ),
    ],
)
@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl"])
def test_the_columns_are_found(text, label, others, suffix):
    init(save(others | {label: LABELS, text: TEXTS}, f"t.{suffix}"))
    assert examples() == ROWS


@pytest.mark.parametrize("texts", [["扣了两次款", "箱子破了", "卡被拒", "太晚了"], list("wxyz")])
def test_short_answers_beat_ids_and_timestamps(texts):
    said = init(save({"no": [11, 12, 13, 14], "when": TIMES, "Q3": texts, "label": LABELS}))
    assert "Text: Q3. Labels: label." in said


def test_two_likely_label_columns_need_a_choice():
    save({"text": TEXTS, "type": "eemm", "Mood": LABELS})
    with pytest.raises(InputError, match=r"It may be 'type', 'Mood'. Name it with --label"):
        init("t.csv")
    init("t.csv", "--label", "mood")
    assert examples() == ROWS


@pytest.mark.parametrize("options", [[], ["--text", "data.text", "--label", "annotations"]])
def test_nested_exports(options):
    def marks(label):
        return [{"id": 1, "result": [{"type": "choices", "value": {"choices": [label]}}]}]

    tasks = [
        {"predictions": marks(label[1:]), "annotations": marks(label), "data": {"text": text}}
        for text, label in ROWS
    ]
    Path("t.json").write_text(json.dumps(tasks))
    init("t.json", "--unlabelled", save({"text": TEXTS}, "more.csv"), *options)
    assert examples() == ROWS


def test_a_file_with_no_header_keeps_its_first_row():
    lines = "".join(f"{label}\t{text}\n" for text, label in ROWS)
    Path("t.tsv.gz").write_bytes(gzip.compress(lines.encode()))
    assert "has no header" in init("t.tsv.gz")
    assert examples() == ROWS
    assert read_specs("t.yaml")[0].templates == ("Text: {text}\nLabel: {label}",)


@pytest.mark.parametrize("first", [("What are your opening hours", "other"), ("Refund", "billing")])
def test_a_first_row_that_may_be_data_needs_a_choice(first):
    write_table("t.csv", first, ROWS)
    with pytest.raises(InputError, match=r"may have no header.*--header text,label"):
        init("t.csv")
    init("t.csv", "--header", "text,label")
    assert examples() == [first, *ROWS]


@pytest.mark.parametrize("header", [("What went wrong today?", "Kind"), ("text", "billing")])
def test_an_odd_header_is_a_header(header):
    write_table("t.csv", header, ROWS)
    init("t.csv")
    assert examples() == ROWS


def test_a_partly_labelled_sheet():
    said = init(save({"text": [*TEXTS, "a", "b", ""], "label": [*LABELS, "", "", "billing"]}))
    assert all(part in said for part in ("2 row(s) have no label", "skipped 1 row(s)", "will use"))
    assert examples() == ROWS


def test_a_rare_class_does_not_cut_the_others():
    init(save({"text": [f"a {i}" for i in range(41)], "label": [*LABELS * 10, "rare"]}))
    assert read_specs("t.yaml")[0].shots_per_class is None


def test_a_file_sorted_by_class():
    init(save({"said": [f"word {i}" for i in range(3000)], "mood": ["a"] * 1500 + ["b"] * 1500}))
    assert len(examples()) == 3000


def test_many_classes_fit_one_screen():
    classes = [f"card_kind_{i}" for i in range(150)]
    said = init(save({"text": [f"a {i}" for i in range(300)], "label": classes * 2}))
    assert len(said) < 600
    assert "150 in all" in said
    assert len(Path("t.yaml").read_text().splitlines()) < 40
    assert read_specs("t.yaml")[0].label_words[0] == {c: c.replace("_", " ") for c in classes}


def test_class_ids_take_their_words_from_the_column_of_names():
    init(save({"text": TEXTS, "label": "0101", "label_text": LABELS}))
    assert read_specs("t.yaml")[0].label_words == ({"0": "billing", "1": "shipping"},)


@pytest.mark.parametrize(
    ("texts", "name"),
    [
        (["Café fermé", "Đã trả tiền", "Late 箱", "Late"], "all-MiniLM-L6-v2"),
        (
            ["iPhone坏了不能用", "Где посылка", "الطرد لم يصل", "OK"],
            "paraphrase-multilingual-MiniLM-L12-v2",
        ),
    ],
)
def test_the_encoder_suits_the_script(texts, name):
    init(save({"text": texts, "label": LABELS}))
    assert read_specs("t.yaml")[0].encoder == f"sentence-transformers/{name}"
    assert "multilingual" in Path("t.yaml").read_text()


def test_the_commented_keys_work_when_switched_on():
    init(save({"Said {free}": TEXTS, "label": LABELS}))
    keys = r"(?m)^# (?=(classes|baseline|shots_per_class|class_prior|instructions):|  )"
    Path("t.yaml").write_text(re.sub(keys, "", Path("t.yaml").read_text()))
    settings = make_plan(read_specs("t.yaml")[0]).settings
    assert list(settings.classes) == ["billing"]
    assert "{Said free}" in settings.baseline


def test_odd_labels_survive_the_spec():
    labels = ["no", "010", 'a: "b" #c', "😀\x7f", "_"]
    init(save({"text": list("abcde"), "label": labels}))
    assert sorted(make_plan(read_specs("t.yaml")[0]).classes) == sorted(labels)


def test_the_encoding_reaches_every_file():
    Path("t.csv").write_bytes("text;label\ncafé;TRUE\nthé;FALSE\n".encode("cp1252"))
    Path("e.csv").write_bytes("text;label\ncrème;true\n".encode("cp1252"))
    Path("b.txt").write_bytes("un café, merci\n".encode("cp1252"))
    init("t.csv", "--encoding", "cp1252", "--unlabelled", "b.txt", "--eval", "e.csv")
    assert {"text": "un café, merci"} in make_plan(read_specs("t.yaml")[0]).unlabelled


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["t.csv", "-o", "mine.yaml"], "exists"),
        (["t.csv", "--unlabelled", "missing.csv"], r"missing\.csv"),
        (["t.csv", "--header", "none"], "give its rows"),
        (["t.csv", "--label", "same"], "1 class.* needs 2 to"),
        (["t.csv", "--endpoint", "http://localhost:8000/v1"], "--model too"),
        (["t.csv", "--eval", "other.csv"], "'refund', which no example has"),
        (["empty.csv"], "no rows below its header"),
        (["inputs.csv"], "holds the labels"),
    ],
)
def test_a_refusal_changes_no_file(arguments, message):
    save({"text": TEXTS, "label": LABELS, "same": "aaaa"})
    save({"id": IDS, "text": TEXTS}, "inputs.csv")
    save({"text": ["a"], "label": ["refund"]}, "other.csv")
    save({"text": [], "label": []}, "empty.csv")
    Path("mine.yaml").write_text("mine")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(InputError, match=message):
        init(*arguments)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_no_model_library_is_imported():
    command = [
        "-X",
        "importtime",
        "-m",
        "promptsweep",
        "init",
        save({"text": TEXTS, "label": LABELS}),
    ]
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert not {"torch", "transformers", "huggingface_hub", "pandas", "pyarrow"} & imported
