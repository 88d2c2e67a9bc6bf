"""CSV and TSV files. Rows are numbered by the line on which they start."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from promptsweep.search.data.cells import cell_text
from promptsweep.search.data.header import TOP_ROWS, extent, find_header, matches, rows_below
from promptsweep.search.data.sources import DataFile
from promptsweep.search.data.table import MAX_CELL_CHARACTERS, Row, Table
from promptsweep.search.data.text_files import read_lines
from promptsweep.search.errors import InputError

_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_QUOTE_FIX = 'Put "quotes" around the whole cell, and write a quote inside it twice.'


def open_delimited(file: DataFile, expect: Sequence[str]) -> Table:
    # The limit is shared by the whole process, so it is never lowered.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    usual = "\t,;|" if file.path.suffix.lower() == ".tsv" else ",;\t|"
    delimiter = file.delimiter or max(usual, key=lambda one: _fit(file, one, expect))
    quoted = _uses_quoting(file, delimiter)
    header = find_header(list(islice(_parse(file, delimiter, quoted), TOP_ROWS)), expect)
    if header is None:
        return Table(str(file.path), [], list)
    columns = [cell_text(cell) for cell in header.cells[: extent(header.cells)]]

    def read() -> Iterator[Row]:
        width = len(columns)
        for number, cells in rows_below(header, _parse(file, delimiter, quoted)):
            if len(cells) < width or extent(cells) > width:
                raise InputError(
                    f"{file.path}, line {number} has {len(cells)} cell(s), but the header has "
                    f"{width}. Give each row one cell per column, and put quotes around a text "
                    f"that holds {delimiter!r} or a line break."
                )
            yield Row(number, cells[:width])

    return Table(str(file.path), columns, read, unit="line")


def _fit(file: DataFile, delimiter: str, expect: Sequence[str]) -> tuple[int, int]:
    """How well a delimiter explains the top of the file; higher is better."""
    top: list[Row] = []
    with suppress(InputError):  # a true fault is raised again once the delimiter is chosen
        top.extend(islice(_parse(file, delimiter, _uses_quoting(file, delimiter)), TOP_ROWS))
    header = find_header(top, expect)
    if header is None:
        return 0, 0
    width = extent(header.cells)
    even = sum(extent(row.cells) <= width <= len(row.cells) for row in top)
    return matches(header, expect), even if width > 1 else 0


def _uses_quoting(file: DataFile, delimiter: str) -> bool:
    """Many TSV corpora never quote: each line is a row, and a text may just begin with a quote."""
    if delimiter != "\t":
        return True
    widths, stray = set(), False
    for line in read_lines(file):
        if line.strip():
            cells = line.rstrip("\r\n").split("\t")
            widths.add(len(cells))
            if len(widths) > 1 or 1 in widths:
                return True
            stray = stray or any(c.startswith('"') and not _QUOTED.fullmatch(c) for c in cells)
    return not stray


def _parse(file: DataFile, delimiter: str, quoted: bool) -> Iterator[Row]:
    reader = csv.reader(
        read_lines(file),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=delimiter not in "\t ",  # for `a, "b, c"`
        strict=True,
    )
    start = 1
    try:
        for cells in reader:
            yield Row(start, cells)
            start = reader.line_num + 1
    except csv.Error as error:
        cause = "a quote is not closed, or text follows the closing quote"
        if "field limit" in str(error):
            cause = f"a cell is over {MAX_CELL_CHARACTERS:,} characters, or a quote is not closed"
        raise InputError(f"{file.path}, line {start}: {cause}. {_QUOTE_FIX}") from None
