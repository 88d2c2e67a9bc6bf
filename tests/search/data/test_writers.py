import csv
import json
import tracemalloc

import openpyxl
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from promptsweep.search.data import writers
from promptsweep.search.data.cells import cell_text
from promptsweep.search.data.readers import open_table
from promptsweep.search.data.sources import DataFile
from promptsweep.search.data.writers import check_output, write_table
from promptsweep.search.errors import InputError

SUFFIXES = ["csv", "tsv", "json", "jsonl", "parquet", "xlsx"]
TEXTS = st.text(st.sampled_from(",;|\t\r\n\"' =-a1é😀") | st.characters(codec="utf-8"), max_size=12)


def untouched():
    pytest.fail("A row was taken before the path was checked.")
    yield


@pytest.mark.parametrize("suffix", SUFFIXES)
@settings(max_examples=30, derandomize=True, database=None, deadline=None)
@given(texts=st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=4))
@example(texts=[("<r>a & b</r>", "_x000D_"), ("01", "1.10"), ('"', "\r\n")])
@example(texts=[("=A1", "'=A1"), ("''-a", "'a"), (" @b", "'-1")])
def test_round_trip(tmp_path_factory, suffix, texts):
    path = tmp_path_factory.getbasetemp() / f"round_trip.{suffix}"
    rows = [[str(i), *pair, "0.25"] for i, pair in enumerate(texts)]
    write_table(path, ["id", "a", "b", "p"], ([*row[:3], 0.25] for row in rows))
    table = open_table(DataFile(path=path), expect=["a", "b"])
    assert table.columns == ["id", "a", "b", "p"]
    assert [list(map(cell_text, row.cells)) for row in table] == rows


def test_csv_disarms_formulas_but_not_numbers(tmp_path):
    formulas = ["=SUM(A1)", "+A1", "-2+A1", "@SUM(A1)", "\t=A1"]
    plain = ["-1", "+1.5e-3", "-1,5", "-", "a=b"]
    write_table(tmp_path / "a.csv", ["=name"], [[cell] for cell in [*formulas, *plain, -0.5]])
    with (tmp_path / "a.csv").open(newline="") as stream:
        cells = [cell for [cell] in csv.reader(stream)]
    assert cells == ["'=name", *("'" + formula for formula in formulas), *plain, "-0.5"]


def test_xlsx_cells_keep_their_types(tmp_path):
    write_table(tmp_path / "a.xlsx", list("abcde"), [["=SUM(A1)", "007", 0.25, 7, 10**17 + 1]])
    cells = openpyxl.load_workbook(tmp_path / "a.xlsx").active[2]
    assert [cell.value for cell in cells] == ["=SUM(A1)", "007", 0.25, 7, str(10**17 + 1)]
    assert [cell.data_type for cell in cells] == list("ssnns")


def test_xlsx_refuses_what_it_cannot_hold(tmp_path):
    with pytest.raises(InputError, match=r"a.xlsx: 'text' in row 3 is over Excel's 32,767"):
        write_table(tmp_path / "a.xlsx", ["text"], [["a" * 32_767], ["a" * 32_768]])
    with pytest.raises(InputError, match="at most 1,048,575 rows"):
        write_table(tmp_path / "a.xlsx", ["text"], untouched(), count=1_048_576)
    assert not list(tmp_path.iterdir())


def test_parquet_types_suit_every_row(tmp_path, monkeypatch):
    monkeypatch.setattr(writers, "_BATCH", 1)
    rows = [[None, 1, 1, True, None], [2**60, 0.5, "a", False, None]]
    write_table(tmp_path / "a.parquet", list("abcde"), rows)
    assert pq.read_table(tmp_path / "a.parquet").to_pydict() == {
        "a": [None, 2**60], "b": [1.0, 0.5], "c": ["1", "a"], "d": [True, False], "e": [None, None],
    }  # fmt: skip


def test_json_keeps_types_and_stays_valid(tmp_path):
    write_table(tmp_path / "a.json", list("abcd"), [[1, {"x": ["y"]}, float("nan"), float("inf")]])
    rows = json.loads((tmp_path / "a.json").read_text())
    assert rows == [{"a": 1, "b": {"x": ["y"]}, "c": None, "d": "inf"}]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.txt", "End its name with"),
        ("missing/a.csv", "no folder"),
        ("folder.csv", "not a writable file"),
    ],
)
def test_the_path_is_checked_before_any_row(tmp_path, name, message):
    (tmp_path / "folder.csv").mkdir()
    with pytest.raises(InputError, match=message):
        write_table(tmp_path / name, ["a", "a"], untouched())


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("failure", [KeyboardInterrupt, ConnectionError])
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, suffix, failure):
    def rows():
        yield ["a"]
        raise failure

    path = tmp_path / f"a.{suffix}"
    path.write_text("old")
    with pytest.raises(failure):
        write_table(path, ["text"], rows())
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


@pytest.mark.parametrize(
    ("name", "cell", "message"),
    [
        ("a.txt", "", "End its name with"),
        ("missing/a.csv", "", "no folder"),
        ("a.xlsx", "😀" * 16_384, "'a' in row 2 is over Excel's 32,767"),
        ("a.xlsx", {"b": "c" * 40_000}, "over Excel's 32,767"),
        *((f"a.{suffix}", ["\ud83d"], "half a character") for suffix in SUFFIXES),
    ],
    ids=lambda value: ascii(value)[:12],
)
def test_check_output_raises_what_writing_would(tmp_path, name, cell, message):
    with pytest.raises(InputError, match=message):
        check_output(tmp_path / name, ["a", "p"], [[cell]])
    with pytest.raises(InputError, match=message):
        write_table(tmp_path / name, ["a", "p"], [[cell, 0.5]])
    assert not list(tmp_path.iterdir())


def test_check_output_counts_rows_and_keeps_the_old_file(tmp_path, monkeypatch):
    monkeypatch.setattr(writers, "EXCEL_ROWS", 2)
    (path := tmp_path / "a.xlsx").write_text("old")
    check_output(path, ["a"], [[1], [2]])
    with pytest.raises(InputError, match="at most 2 rows"):
        check_output(path, ["a"], [[1], [2], [3]])
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_unnamed_repeated_and_nested_columns_pass_through(tmp_path, suffix):
    path, columns = tmp_path / f"a.{suffix}", ["", "tag", "tag", "tag_3", "data", "label"]
    write_table(path, columns, [["k", "a", "b", "c", {"text": "=A1", "n": [1]}, None]])
    table = open_table(DataFile(path=path), expect=["data.text", "label"])
    [row] = table
    assert list(row.cells[:4]) == ["k", "a", "b", "c"]
    assert table.pick(row) == {"data.text": "=A1", "label": ""}
    renamed = ["column_1", "tag", "tag_3_3", "tag_3", "data", "label"]
    assert table.columns == (columns if suffix in ("csv", "tsv", "xlsx") else renamed)


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_rows_stream_in_flat_memory(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    tracemalloc.start()
    try:
        write_table(path, ["id", "text"], ([i, "word " * 1000] for i in range(2000)))
        assert open_table(DataFile(path=path), expect=["text"]).count() == 2000
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < path.stat().st_size / 4
