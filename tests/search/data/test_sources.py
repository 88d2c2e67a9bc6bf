"""Naming a source, and the sources that are not files."""

from pathlib import Path

import datasets
import pandas as pd
import pytest

from promptsweep.search.data.readers import open_table, read_labelled
from promptsweep.search.data.sources import DataFile, as_source, source_paths
from promptsweep.search.errors import InputError


def pairs(value, base=Path()):
    examples = read_labelled(as_source(value, base), ["text"], "label")[0]
    return [(example.fields["text"], example.label) for example in examples]


def classified(**columns):
    data = datasets.Dataset.from_dict(columns)
    return data.cast_column("label", datasets.ClassLabel(names=["neg", "pos"]))


def test_paths_start_at_the_base(tmp_path):
    assert as_source("a.csv", tmp_path) == DataFile(path=tmp_path / "a.csv")
    assert as_source(Path("~/a.csv"), tmp_path).path == Path.home() / "a.csv"
    assert as_source({"path": "a.csv", "delimiter": "tab"}, tmp_path).delimiter == "\t"
    assert as_source({"dataset": "owner/name"}, tmp_path).dataset == "owner/name"


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (3, "from this int"),
        (["a.csv"], "list of dicts"),
        ({"file": "a.csv"}, "`path` or `dataset`"),
        ({"path": "a.csv", "shet": "A"}, "`shet`.*sheet"),
        ({"path": "a.csv", "delimiter": ";;"}, "one character"),
        ({"path": "a.csv", "header": "none"}, "`header`: give its rows"),
        (datasets.DatasetDict(), "several splits"),
        ("missing.csv", "missing.csv: No such file"),
        ([], "is empty"),
    ],
)
def test_refusals(value, message):
    with pytest.raises(InputError, match=message):
        pairs(value)


@pytest.mark.parametrize("convert", [list, pd.DataFrame, datasets.Dataset.from_list])
def test_data_in_memory(convert):
    rows = [{"Text": "null", "label": 1}, {"Text": None, "label": None}, {"Text": "b", "label": 0}]
    assert pairs(convert(rows)) == [("null", "1"), ("b", "0")]


def test_source_paths(tmp_path):
    (tmp_path / "folder").mkdir()
    values = ["a.csv", {"dataset": "folder"}, {"dataset": "owner/name"}, [{"text": "a"}]]
    found = [source_paths(as_source(value, tmp_path)) for value in values]
    assert found == [[tmp_path / "a.csv"], [tmp_path / "folder"], [], []]


def test_a_frame_with_group_headings_or_lists():
    columns = pd.MultiIndex.from_tuples([("Ticket", "text"), ("Coding", "label")])
    assert pairs(pd.DataFrame([["a", ["x"]], ["b", None]], columns=columns)) == [("a", "x")]


def test_a_named_index_is_a_column():
    table = open_table(pd.DataFrame({"id": [7], "text": ["a"]}).set_index("id"))
    assert (table.columns, [row.cells for row in table]) == (["id", "text"], [[7, "a"]])


def test_class_ids_become_names():
    data = classified(text=["a", "b", "c"], label=[0, 1, -1])
    assert pairs(data.select([1, 0])) == [("b", "pos"), ("a", "neg")]
    assert read_labelled(data, ["text"], "label").unlabelled == [{"text": "c"}]


def test_a_hub_data_set(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    (tmp_path / "reviews").mkdir()
    data = classified(sentence=["a", "b"], text=["x", "y"], label=[0, 1])
    data.to_parquet(tmp_path / "reviews" / "train.parquet")
    hub = {"dataset": "reviews", "columns": {"text": "sentence"}, "classes": {"neg": "bad"}}
    assert pairs(hub, tmp_path) == [("a", "bad"), ("b", "pos")]
    for change, message in [
        ({"split": "test"}, "cannot be loaded.*test"),
        ({"columns": {"text": "body"}}, "no column 'body'"),
        ({"classes": {"bad": "neg"}}, "none of the labels.*'neg', 'pos'"),
    ]:
        with pytest.raises(InputError, match=message):
            pairs(hub | change, tmp_path)
