"""Write a stream of rows as a table, in the format that the file's suffix names."""

import csv
import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from promptsweep.search.data.atomic import atomic
from promptsweep.search.data.binary_writers import Rows, write_parquet, write_workbook
from promptsweep.search.data.cells import HALF_CHARACTER, cell_text, is_formula, native, to_json
from promptsweep.search.errors import InputError

EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS = 1_048_575, 16_384, 32_767


def write_table(
    path: Path | str, columns: Sequence[str], rows: Rows, count: int | None = None
) -> None:
    """No row is taken until the path is known to be usable, and to have room for ``count``."""
    suffix = _format(path, columns, count or 0)
    names = columns if suffix in (".csv", ".tsv", ".xlsx") else _distinct(columns)
    with atomic(path) as draft:
        _WRITERS[suffix](draft, names, _checked(path, columns, rows))


def check_output(path: Path | str, columns: Sequence[str], rows: Rows) -> None:
    """Raise now what `write_table` would raise. A row may lack its last cells, still to come."""
    with atomic(path, keep=False):
        deque(_checked(path, columns, rows), maxlen=0)


def _format(path: Path | str, columns: Sequence[str], count: int) -> str:
    if (suffix := Path(path).suffix.lower()) not in _WRITERS:
        raise InputError(f"Cannot write {path}. End its name with one of {', '.join(_WRITERS)}.")
    if suffix == ".xlsx" and (count > EXCEL_ROWS or len(columns) > EXCEL_COLUMNS):
        raise InputError(
            f"Cannot write {path}: a sheet holds at most {EXCEL_ROWS:,} rows and "
            f"{EXCEL_COLUMNS:,} columns. Write .csv, .jsonl or .parquet instead."
        )
    return suffix


def _checked(path: Path | str, columns: Sequence[str], rows: Rows) -> Iterator[list[object]]:
    excel = _format(path, columns, 0) == ".xlsx"
    for count, row in enumerate(chain([columns], rows)):
        for name, text in zip(columns, map(cell_text, row)):
            if not text.isascii() and (half := HALF_CHARACTER.search(text)):
                fault = f"holds half a character, {half[0]!r}, as when an emoji is cut. Remove it"
            elif excel and len(text.encode("utf-16-le")) // 2 > EXCEL_CHARACTERS:  # as Excel counts
                fault = f"is over Excel's {EXCEL_CHARACTERS:,} characters a cell. Write .csv"
            else:
                continue
            raise InputError(f"Cannot write {path}: {name[:60]!r} in row {count + 1} {fault}.")
        if count > EXCEL_ROWS and excel:
            _format(path, columns, count)
        if count:
            yield [native(cell) for cell in row]


def _distinct(columns: Sequence[str]) -> list[str]:
    """JSON and Parquet find a column by name, so an unnamed or repeated one gets its position."""
    names: dict[str, None] = {}
    for position, name in enumerate(columns, 1):
        if not name or name in names:
            while not name or name in names or name in columns:
                name = f"{name or 'column'}_{position}"
        names[name] = None
    return list(names)


def _write_delimited(delimiter: str, path: Path, columns: Sequence[str], rows: Rows) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, delimiter=delimiter).writerows(
            ["'" + text if is_formula(text) else text for text in map(cell_text, row)]
            for row in chain([columns], rows)
        )


def _write_json(lines: bool, path: Path, columns: Sequence[str], rows: Rows) -> None:
    with path.open("w", encoding="utf-8") as stream:
        stream.write("" if lines else "[")
        for i, row in enumerate(rows):
            # JSON has no infinity.
            cells = (str(c) if isinstance(c, float) and math.isinf(c) else c for c in row)
            record = to_json(dict(zip(columns, cells)))
            stream.write(f"{record}\n" if lines else f"{',' if i else ''}\n{record}")
        stream.write("" if lines else "\n]\n")


_WRITERS: dict[str, Callable[[Path, Sequence[str], Rows], None]] = {
    ".csv": partial(_write_delimited, ","),
    ".tsv": partial(_write_delimited, "\t"),
    ".json": partial(_write_json, False),
    ".jsonl": partial(_write_json, True),
    ".parquet": write_parquet,
    ".xlsx": write_workbook,
}
