"""Excel workbooks. Rows are numbered as Excel shows them."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from promptsweep.search.data.cells import cell_text
from promptsweep.search.data.header import TOP_ROWS, extent, find_header, matches, rows_below
from promptsweep.search.data.sources import DataFile
from promptsweep.search.data.table import Row, Table, listing
from promptsweep.search.errors import InputError

MAX_UNPACKED_BYTES = 1_000_000_000
MAX_SHEET_CELLS = 100_000_000

_DIMENSION = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')


def open_workbook(file: DataFile, expect: Sequence[str]) -> Table:
    try:
        _check_size(file.path)
        with CalamineWorkbook.from_path(file.path) as book:
            names = _sheet_names(book, file)
            sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    except (CalamineError, zipfile.BadZipFile, zlib.error, OSError) as error:
        raise InputError(
            f"Cannot read {file.path} as a workbook ({error}). "
            "Save it again as .xlsx, with no password."
        ) from None
    found = [
        (sheet, header)
        for sheet in sheets
        if (header := find_header(list(islice(_rows(sheet), TOP_ROWS)), expect))
    ]
    if not found:
        return Table(str(file.path), [], list)

    def fit(header: Row) -> int:
        return matches(header, expect) if expect else extent(header.cells) > 1

    sheet, header = max(found, key=lambda pair: fit(pair[1]))
    rivals = [one.name for one, other in found if fit(other) == fit(header)]
    if len(rivals) > 1 and fit(header) >= len(expect):
        raise InputError(
            f"{file.path} has several sheets that could hold the data: {listing(rivals)}. Choose "
            f"one, as {{path: {file.path.name}, sheet: {rivals[0]}}}, or save it as its own file."
        )
    name = f"{file.path}, sheet {sheet.name!r}" if len(sheets) > 1 or file.sheet else str(file.path)
    columns = [cell_text(cell) for cell in header.cells]
    return Table(name, columns, lambda: rows_below(header, _rows(sheet)))


def _sheet_names(book: CalamineWorkbook, file: DataFile) -> list[str]:
    if file.sheet is None:
        return [one.name for one in book.sheets_metadata if one.visible == SheetVisibleEnum.Visible]
    if named := [name for name in book.sheet_names if name.casefold() == file.sheet.casefold()]:
        return named
    raise InputError(
        f"{file.path} has no sheet {file.sheet!r}. Choose from {listing(book.sheet_names)}."
    )


def _rows(sheet: CalamineSheet) -> Iterator[Row]:
    if sheet.start is not None:
        for number, cells in enumerate(sheet.iter_rows(), 1):
            yield Row(number, [_whole(cell) for cell in cells])


def _whole(cell: object) -> object:
    """Excel stores every number as a float, ids included."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def _check_size(path: Path) -> None:
    """A sheet is loaded as a full rectangle, so a small file can need more memory than exists."""
    with zipfile.ZipFile(path) as archive:
        parts = [part for part in archive.infolist() if part.filename.endswith(".xml")]
        if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{path} unpacks to over the limit of {MAX_UNPACKED_BYTES // 10**6:,} MB. "
                "Save the sheet as CSV."
            )
        for part in parts:
            with archive.open(part) as stream:
                corner = _DIMENSION.search(stream.read(4096))
            if corner:
                letters, height = corner[1], int(corner[2])
                width = sum((letter - 64) * 26**i for i, letter in enumerate(reversed(letters)))
                if width * height > MAX_SHEET_CELLS:
                    raise InputError(
                        f"{path} has a sheet that reaches cell {letters.decode()}{height}, over "
                        f"the limit of {MAX_SHEET_CELLS:,} cells. Copy the table to a new workbook."
                    )
