"""Excel workbooks. Rows are numbered as Excel shows them."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from promptsweep.search.data.header import extent, find_header
from promptsweep.search.data.sources import DataFile
from promptsweep.search.data.table import Row, Table, listing
from promptsweep.search.errors import InputError

MAX_UNPACKED_BYTES, MAX_SHEET_CELLS = 1_000_000_000, 100_000_000


def open_workbook(file: DataFile, expect: Sequence[str]) -> Table:
    try:
        _check_size(file.path)
        with CalamineWorkbook.from_path(file.path) as book:
            names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            if file.sheet:
                names = [one for one in book.sheet_names if one.casefold() == file.sheet.casefold()]
            sheets = [book.get_sheet_by_name(name, load_merged_cells=True) for name in names]
    except (CalamineError, zipfile.BadZipFile, zlib.error, OSError) as error:
        raise InputError(
            f"Cannot read {file.path} as a workbook ({error}). Save it as .xlsx, with no password."
        ) from None
    if not sheets:
        choices = listing(book.sheet_names)
        raise InputError(f"{file.path} has no sheet {file.sheet!r}. Choose from {choices}.")
    headers = [find_header(file, _rows(sheet), expect) for sheet in sheets]
    fits = [(h.matches, min(extent(h.names), 1 if expect else 2)) for h in headers]
    sheet, header = sheets[best := fits.index(max(fits))], headers[best]
    rivals = [name for name, fit in zip(names, fits) if fit == fits[best]]
    if len(rivals) > 1 and header.names and header.matches >= len(expect):
        raise InputError(
            f"{file.path} has several sheets that could hold the data: {listing(rivals)}. Choose "
            f"one with --sheet, or in a spec as {{path: {file.path.name}, sheet: {rivals[0]}}}."
        )
    name = f"{file.path}, sheet {sheet.name!r}" if len(sheets) > 1 or file.sheet else str(file.path)
    table = header.table(name, "row", lambda: _rows(sheet))
    if merged := sum(first[0] < last[0] for first, last in sheet.merged_cell_ranges):
        table.notes.append(f"{name}: {merged:,} merged cell(s) apply to every row that they span.")
    return table


def _rows(sheet: CalamineSheet) -> Iterator[Row]:
    merges, spanning = sorted(sheet.merged_cell_ranges, reverse=True), {}
    for i, stored in enumerate(sheet.iter_rows() if sheet.start else ()):
        # Excel stores every number as a float, ids included.
        cells = [int(c) if isinstance(c, float) and c.is_integer() else c for c in stored]
        while merges and merges[-1][0][0] <= i:
            (_, column), (last, _) = merges.pop()
            if 0 <= (j := column - (sheet.start or (0, 0))[1]) < len(cells):
                spanning[j] = last, cells[j]
        for j, (last, value) in spanning.items() if spanning and extent(cells) else ():
            cells[j] = value if i <= last else cells[j]
        yield Row(i + 1, cells)


def _check_size(path: Path) -> None:
    """A sheet is loaded as a full rectangle, so a small file can need more memory than exists."""
    with zipfile.ZipFile(path) as archive:
        parts = [part for part in archive.infolist() if part.filename.endswith(".xml")]
        if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
            raise InputError(f"{path} unpacks to over the limit of 1,000 MB. Save it as CSV.")
        for part in parts:
            with archive.open(part) as stream:
                corner = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', stream.read(4096))
            letters, height = (corner[1], int(corner[2])) if corner else (b"", 0)
            if (
                height * sum((c - 64) * 26**i for i, c in enumerate(letters[::-1]))
                > MAX_SHEET_CELLS
            ):
                raise InputError(
                    f"{path} has a sheet that reaches cell {letters.decode()}{height}, over the "
                    f"limit of {MAX_SHEET_CELLS:,} cells. Copy the table to a new workbook."
                )
