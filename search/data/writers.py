"""Write a stream of rows as a table, in the format that the file's suffix names."""

import csv
import math
import pickle
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from promptsweep.search.data.atomic import atomic
from promptsweep.search.data.cells import FORMULA, HALF_CHARACTER, cell_text, native
from promptsweep.search.errors import InputError

Rows = Iterable[Sequence[object]]
EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS = 1_048_575, 16_384, 32_767
_BATCH = 5000
_TYPES = {"bool": {"bool"}, "int64": {"int", "long"}, "float64": {"int", "float"}}


def write_table(
    path: Path | str, columns: Sequence[str], rows: Rows, count: int | None = None
) -> None:
    """No row is taken until the path is known to be usable, and to have room for ``count``."""
    cells = _checked(path, columns, rows, count or 0)
    names = next(cells)  # the suffix and the size are checked by now
    with atomic(path) as draft:
        _WRITERS[Path(path).suffix.lower()](draft, names, cells)


def check_output(path: Path | str, columns: Sequence[str], rows: Rows) -> None:
    """Raise now what `write_table` would raise. A row may lack its last cells, still to come."""
    with atomic(path, keep=False):
        deque(_checked(path, columns, rows, 0), maxlen=0)


def _checked(path: Path | str, columns: Sequence[str], rows: Rows, count: int) -> Iterator[Any]:
    """The header as the format will have it, and then each row as plain values."""
    if (suffix := Path(path).suffix.lower()) not in _WRITERS:
        raise InputError(f"Cannot write {path}. End its name with one of {', '.join(_WRITERS)}.")
    excel, keyed = suffix == ".xlsx", suffix in (".json", ".jsonl", ".parquet")
    for i, row in enumerate(chain([_distinct(columns) if keyed else columns], rows)):
        if excel and (max(i, count) > EXCEL_ROWS or len(columns) > EXCEL_COLUMNS):
            most = f"at most {EXCEL_ROWS:,} rows and {EXCEL_COLUMNS:,} columns"
            raise InputError(f"Cannot write {path}: a sheet holds {most}. Write .csv instead.")
        for name, cell in zip(columns, row):
            text = "" if isinstance(cell, float) else cell_text(cell)  # most cells, and harmless
            if not text.isascii() and (half := HALF_CHARACTER.search(text)):
                fault = f"holds half a character, {half[0]!r}, as when an emoji is cut. Remove it"
            elif excel and len(text.encode("utf-16-le")) // 2 > EXCEL_CHARACTERS:  # as Excel counts
                fault = f"is over Excel's {EXCEL_CHARACTERS:,} characters a cell. Write .csv"
            else:
                continue
            raise InputError(f"Cannot write {path}: {name[:60]!r} in row {i + 1} {fault}.")
        yield list(map(native, row))


def _distinct(columns: Sequence[str]) -> list[str]:
    """JSON and Parquet find a column by name, so an unnamed or repeated one gets its position."""
    names: dict[str, None] = {}
    for position, name in enumerate(columns, 1):
        while not name or name in names or (name != columns[position - 1] and name in columns):
            name = f"{name or 'column'}_{position}"
        names[name] = None
    return list(names)


def _write_delimited(delimiter: str, path: Path, columns: Sequence[str], rows: Rows) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, delimiter=delimiter).writerows(
            ["'" + text if FORMULA.match(text) else text for text in map(cell_text, row)]
            for row in chain([columns], rows)
        )


def _write_json(lines: bool, path: Path, columns: Sequence[str], rows: Rows) -> None:
    with path.open("w", encoding="utf-8") as stream:
        stream.write("" if lines else "[")
        for i, row in enumerate(rows):
            cells = (str(c) if c in (math.inf, -math.inf) else c for c in row)  # not valid JSON
            record = cell_text(dict(zip(columns, cells)))
            stream.write(f"{record}\n" if lines else f"{',' if i else ''}\n{record}")
        stream.write("" if lines else "\n]\n")


def _write_parquet(path: Path, columns: Sequence[str], rows: Rows) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    # The schema comes first in the file, but a column's type is known only after its last row.
    with tempfile.TemporaryFile(dir=path.parent) as spool:
        kinds: list[set[str]] = [set() for _ in columns]
        remaining = iter(rows)
        while batch := list(zip(*islice(remaining, _BATCH))):
            for seen, cells in zip(kinds, batch):
                seen.update(_kind(cell) for cell in cells if cell is not None)
            pickle.dump(batch, spool)
        spool.seek(0)
        types = [next((t for t in _TYPES if s and s <= _TYPES[t]), "string") for s in kinds]
        with pq.ParquetWriter(path, pa.schema(zip(columns, types))) as writer:
            while spool.peek(1):
                arrays = [
                    [c if c is None or name != "string" else cell_text(c) for c in cells]
                    for name, cells in zip(types, pickle.load(spool))
                ]
                writer.write_batch(pa.record_batch(arrays, schema=writer.schema))


def _write_workbook(path: Path, columns: Sequence[str], rows: Rows) -> None:
    """Text is never a formula, a link or a number."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    with tempfile.TemporaryDirectory() as scratch:
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        try:
            with Workbook(path, options) as book:
                sheet = book.add_worksheet()
                sheet.freeze_panes(1, 0)
                for i, row in enumerate(chain([columns], rows)):
                    for j, cell in enumerate(row):
                        if isinstance(cell, int | float) and abs(cell) < 10**15:  # Excel's digits
                            sheet.write(i, j, cell)
                        elif (text := cell_text(cell)).startswith("<r>") and text.endswith("</r>"):
                            # XlsxWriter would take the whole for its own markup, and not escape it.
                            sheet.write_rich_string(i, j, text[0], text[1], text[2:])
                        elif text:
                            sheet.write_string(i, j, text)
        except FileCreateError as error:
            raise error.args[0] from None  # the OSError, which `atomic` explains


def _kind(cell: object) -> str:
    if type(cell) is int:  # a float holds 53 bits exactly
        return "int" if abs(cell) <= 2**53 else "long" if abs(cell) < 2**63 else "text"
    return "bool" if isinstance(cell, bool) else "float" if isinstance(cell, float) else "text"


_WRITERS: dict[str, Callable[[Path, Sequence[str], Rows], None]] = {
    ".csv": partial(_write_delimited, ","),
    ".tsv": partial(_write_delimited, "\t"),
    ".json": partial(_write_json, False),
    ".jsonl": partial(_write_json, True),
    ".parquet": _write_parquet,
    ".xlsx": _write_workbook,
}
