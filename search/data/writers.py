"""Write a stream of rows as a table, in the format that the file's suffix names."""

import csv
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from promptsweep.search.data.atomic import atomic
from promptsweep.search.data.cells import cell_text, native, to_json
from promptsweep.search.data.parquet_writer import write_parquet
from promptsweep.search.data.workbook_writer import check_sheet_size, write_workbook
from promptsweep.search.errors import InputError

Rows = Iterable[Sequence[object]]

_FORMULA = re.compile(r"\s*[=+\-@]")
# Numbers, and labels made of signs alone, cannot call anything.
_HARMLESS = re.compile(r"\s*(?:[+-]+|[+-][\d.,]+(?:[eE][+-]?\d+)?%?)\s*")


def write_table(
    path: Path | str, columns: Sequence[str], rows: Rows, count: int | None = None
) -> None:
    """Nothing is taken from ``rows`` until the path is known to be usable.

    ``count``, the number of rows if known, lets a format that is too small refuse at once.
    """
    suffix = Path(path).suffix.lower()
    writers: dict[str, Callable[[Path, Sequence[str], Rows], None]] = {
        ".csv": partial(_write_delimited, ","),
        ".tsv": partial(_write_delimited, "\t"),
        ".json": _write_json,
        ".jsonl": _write_json_lines,
        ".parquet": write_parquet,
        ".xlsx": partial(write_workbook, str(path)),
    }
    if suffix not in writers:
        raise InputError(f"Cannot write {path}. End its name with one of {', '.join(writers)}.")
    repeated = [name for name, times in Counter(columns).items() if times > 1]
    if repeated and suffix in (".json", ".jsonl", ".parquet"):
        raise InputError(
            f"Cannot write {path}: several columns are named {repeated[0]!r}. "
            "Rename them in the input, or write .csv or .xlsx."
        )
    if suffix == ".xlsx":
        check_sheet_size(str(path), count or 0, len(columns))
    with atomic(path) as draft:
        plain = ([native(cell) for _, cell in zip(columns, row, strict=True)] for row in rows)
        try:
            writers[suffix](draft, columns, plain)
        except UnicodeEncodeError as error:
            raise InputError(
                f"Cannot write {path}: a cell holds half a character, "
                f"{error.object[error.start]!r}, as when an emoji is cut. Remove it from the input."
            ) from None


def _write_delimited(delimiter: str, path: Path, columns: Sequence[str], rows: Rows) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, delimiter=delimiter)
        writer.writerows(map(_inert, row) for row in chain([columns], rows))


def _inert(cell: object) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = cell_text(cell)
    if isinstance(cell, str) and _FORMULA.match(text) and not _HARMLESS.fullmatch(text):
        return "'" + text
    return text


def _objects(columns: Sequence[str], rows: Rows) -> Iterator[str]:
    for row in rows:
        # JSON has no infinity.
        cells = (str(c) if isinstance(c, float) and math.isinf(c) else c for c in row)
        yield to_json(dict(zip(columns, cells)))


def _write_json_lines(path: Path, columns: Sequence[str], rows: Rows) -> None:
    with path.open("w", encoding="utf-8") as stream:
        stream.writelines(line + "\n" for line in _objects(columns, rows))


def _write_json(path: Path, columns: Sequence[str], rows: Rows) -> None:
    with path.open("w", encoding="utf-8") as stream:
        stream.write("[")
        for i, line in enumerate(_objects(columns, rows)):
            stream.write((",\n" if i else "\n") + line)
        stream.write("\n]\n")
