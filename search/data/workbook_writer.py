"""Write rows as an Excel workbook in which text is never a formula, a link or a number."""

import math
import tempfile
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from promptsweep.search.data.cells import cell_text
from promptsweep.search.errors import InputError

EXCEL_ROWS = 1_048_576
EXCEL_COLUMNS = 16_384
EXCEL_CHARACTERS = 32_767
_EXACT_BELOW = 10**15  # Excel keeps 15 digits, and would round a longer id
_FIX = "Write .csv, .jsonl or .parquet instead."


def check_sheet_size(name: str, rows: int, columns: int) -> None:
    if rows >= EXCEL_ROWS or columns > EXCEL_COLUMNS:
        raise InputError(
            f"Cannot write {name}: a sheet holds at most {EXCEL_ROWS - 1:,} rows and "
            f"{EXCEL_COLUMNS:,} columns. {_FIX}"
        )


def write_workbook(
    name: str, path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]
) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    with tempfile.TemporaryDirectory() as scratch:
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        try:
            with Workbook(path, options) as book:
                sheet = book.add_worksheet()
                sheet.freeze_panes(1, 0)
                for i, row in enumerate(chain([columns], rows)):
                    check_sheet_size(name, i, len(row))
                    for j, cell in enumerate(row):
                        if not _write_cell(sheet, i, j, cell):
                            raise InputError(
                                f"Cannot write {name}: {columns[j][:60]!r} in row {i + 1} is over "
                                f"Excel's {EXCEL_CHARACTERS:,} characters a cell. {_FIX}"
                            )
        except FileCreateError as error:
            raise error.args[0] from None  # the OSError, which `atomic` explains


def _write_cell(sheet: Any, i: int, j: int, cell: object) -> bool:
    """False if the cell does not fit."""
    if isinstance(cell, bool):
        sheet.write_boolean(i, j, cell)
    elif (isinstance(cell, int) and abs(cell) < _EXACT_BELOW) or (
        isinstance(cell, float) and math.isfinite(cell)
    ):
        sheet.write_number(i, j, cell)
    elif text := cell_text(cell):
        if len(text.encode("utf-16-le")) // 2 > EXCEL_CHARACTERS:  # Excel counts an emoji as two
            return False
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take the whole for its own markup, and leave it unescaped.
            sheet.write_rich_string(i, j, text[0], text[1], text[2:])
        else:
            sheet.write_string(i, j, text)
    return True
