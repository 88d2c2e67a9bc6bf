"""CSV, TSV and plain text files. Rows are numbered by the line on which they start."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from promptsweep.search.data.cells import FORMULA, column_key
from promptsweep.search.data.header import TOP_ROWS, extent, find_header
from promptsweep.search.data.sources import DataFile, read_lines
from promptsweep.search.data.table import MAX_CELL_CHARACTERS, Row, Table
from promptsweep.search.errors import InputError

_STRAY_QUOTE = re.compile(r'(?:^|\t)(?!"(?:[^"\t]|"")*+"(?:\t|$))"')


def open_delimited(file: DataFile, expect: Sequence[str]) -> Table:
    def lines() -> Iterator[Row]:
        return (Row(n, [line.strip()]) for n, line in read_lines(file) if line.strip())

    # A .txt file has one input a line, unless its lines have tabs or the first names the column.
    if file.format == ".txt" and len(expect) == 1 and not (file.delimiter or file.header):
        top = [str(row.cells[0]) for row in islice(lines(), TOP_ROWS)]
        names = map(column_key, re.split('[,;|"]', "".join(top[:1])))
        if column_key(expect[0]) not in names and 2 * sum("\t" in one for one in top) <= len(top):
            return Table(str(file.path), expect, lines, "line")
    # The limit is shared by the whole process, so it is never lowered.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    # A file of one column has no delimiter, so its commas are text. \x1f stands for none.
    usual = "\x1f,;\t|" if file.format == ".csv" else "\t,;|"
    delimiter = file.delimiter or max(usual, key=lambda one: _fit(file, one, expect))
    quoted = delimiter != "\t" or _uses_quoting(file)
    header = find_header(file, _parse(file, delimiter, quoted), expect)
    parsed = header.table(str(file.path), "line", lambda: _parse(file, delimiter, quoted))
    width = named = extent(header.names)
    if named < len(header.names):  # unnamed columns, or only trailing delimiters
        width = min(len(header.names), max([named, *{extent(row.cells) for row in parsed}]))

    def read() -> Iterator[Row]:
        for number, cells in parsed:
            if len(cells) < named or (len(cells) > len(header.names) and extent(cells) > named):
                raise InputError(
                    f"{file.path}, line {number} has {len(cells)} cell(s), but the header has "
                    f"{len(header.names)}. Give each row one cell per column, and put quotes "
                    f"around a text that holds {delimiter!r} or a line break."
                )
            yield Row(number, cells if len(cells) == width else [*cells, *[""] * width][:width])

    return Table(parsed.name, header.names[:width], read, "line", notes=parsed.notes)


def _fit(file: DataFile, delimiter: str, expect: Sequence[str]) -> tuple[int, int, bool]:
    """How well a delimiter explains the top of the file; higher is better."""
    top: list[Row] = []
    with suppress(InputError):  # a true fault is raised again once the delimiter is chosen
        top.extend(islice(_parse(file, delimiter, quoted=delimiter != "\t"), TOP_ROWS))
    header = find_header(file, top, expect)
    even = sum(extent(cells) <= len(header.names) <= len(cells) for _, cells in top)
    trailing = sum(len(cells) > 1 and not cells[-1] for _, cells in top[1:])
    return header.matches, even * (len(header.names) > 1), 2 * trailing >= len(top) > 0


def _uses_quoting(file: DataFile) -> bool:
    """Many TSV corpora never quote: each line is a row, and a text may just begin with a quote."""
    tabs, stray = set(), False
    for line in (line.rstrip("\r\n") for _, line in read_lines(file) if line.strip()):
        tabs.add(line.count("\t"))
        if len(tabs) > 1 or 0 in tabs:
            return True
        stray = stray or ('"' in line and bool(_STRAY_QUOTE.search(line)))
    return not stray


def _parse(file: DataFile, delimiter: str, quoted: bool) -> Iterator[Row]:
    reader = csv.reader(
        (line for _, line in read_lines(file)),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=delimiter not in "\t ",  # for `a, "b, c"`
        strict=True,
    )
    start = 1
    try:
        for cells in reader:  # an apostrophe before a formula is the guard that writers add
            yield Row(start, [c[1:] if c[:1] == "'" and FORMULA.match(c) else c for c in cells])
            start = reader.line_num + 1
    except csv.Error as error:
        long = f"a cell is over {MAX_CELL_CHARACTERS:,} characters"
        raise InputError(
            f"{file.path}, line {start}: a quote is not closed, or "
            f"{long if 'field limit' in str(error) else 'text follows the closing quote'}. "
            'Put "quotes" around the whole cell, and write a quote inside it twice.'
        ) from None
