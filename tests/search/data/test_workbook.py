import datetime

import openpyxl
import pytest

from promptsweep.search.data.readers import open_table, read_labelled
from promptsweep.search.data.sources import DataFile
from promptsweep.search.errors import InputError

HEADER = ["text", "label"]


@pytest.fixture
def book(tmp_path):
    def save(**sheets):
        workbook = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = workbook.create_sheet(name)
            sheet.sheet_state = "hidden" if name == "Hidden" else "visible"
            for row in rows:
                sheet.append(row)
        workbook.save(tmp_path / "data.xlsx")
        return tmp_path / "data.xlsx"

    return save


def labels(path, **options):
    return [e.label for e in read_labelled(DataFile(path=path, **options), ["text"], "label")[0]]


def test_cells_read_as_typed(book):
    cells = [1, "01", 2.5, "1.10", True, "NA", datetime.datetime(2024, 2, 1)]
    path = book(Data=[HEADER, *(["a", cell] for cell in cells)])
    assert labels(path) == ["1", "01", "2.5", "1.10", "true", "NA", "2024-02-01"]


def test_rows_are_numbered_as_excel_shows_them(book):
    rows = [[], [], ["Tickets"], ["Text", "Label"], [], ["a", "#N/A"], ["b", "x"], ["c", "y"]]
    path = book(Data=[[None, *row] for row in rows])
    assert open_table(DataFile(path=path)).columns == ["Text", "Label"]
    assert [row.number for row in open_table(DataFile(path=path))] == [6, 7, 8]
    assert labels(path) == ["x", "y"]


def test_the_sheet_with_the_columns_is_found(book):
    path = book(Notes=[["Read me"]], Hidden=[HEADER, ["a", "old"]], Data=[HEADER, ["a", "new"]])
    assert labels(path) == ["new"]
    assert open_table(DataFile(path=path)).columns == HEADER


def test_rival_sheets_need_a_choice(book):
    path = book(Train=[HEADER, ["a", "x"]], Test=[HEADER, ["a", "y"]])
    assert labels(path, sheet="test") == ["y"]
    with pytest.raises(InputError, match=r"several sheets.*'Train', 'Test'.*sheet: Train"):
        labels(path)
    with pytest.raises(InputError, match=r"no sheet 'Dev'.*'Train'"):
        labels(path, sheet="Dev")


def test_a_stray_far_cell_is_refused_before_loading(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = workbook.active["XFD1048576"] = "text"
    workbook.save(tmp_path / "data.xlsx")
    with pytest.raises(InputError, match="reaches cell XFD1048576"):
        labels(tmp_path / "data.xlsx")


def test_merged_cells(tmp_path):
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    rows = [["Id", "Ticket", None, "label"], [None, "Channel", "text", None], [1, "web", "a", "x"]]
    rows += [[2, "web", "b"], [3, "web", "c", "y"], [], [4, "web", "d"]]
    for row in rows:
        sheet.append([None, *row])
    for cells in ("B1:B2", "C1:D1", "E1:E2", "E3:E4", "D5:D6", "E5:E6"):
        sheet.merge_cells(cells)
    workbook.save(tmp_path / "data.xlsx")
    source = DataFile(path=tmp_path / "data.xlsx")
    assert open_table(source).columns == ["Id", "Channel", "text", "label"]
    examples, unlabelled, notes = read_labelled(source, ["text"], "label")
    assert [(e.fields["text"], e.label) for e in examples] == [("a", "x"), ("b", "x"), ("c", "y")]
    assert unlabelled == [{"text": "d"}]
    assert "merged cell(s)" in notes[0]
