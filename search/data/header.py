"""Tell the header of a sheet or CSV file from the titles above it and the data below."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, zip_longest
from statistics import median_low
from typing import NamedTuple

from promptsweep.search.data.cells import CODE, cell_text, column_key
from promptsweep.search.data.sources import DataFile
from promptsweep.search.data.table import Row, Table
from promptsweep.search.errors import InputError

type Rows = Sequence[Sequence[str]]  # the text of each cell, in lower case
TOP_ROWS = 50
_HEADING = re.compile(r"labels?|category|class|topics?|themes?|response")
_CODE_HEADING = re.compile(r"\b(id|number|date|time)\b")
_NO_VALUE = re.compile(r"\W*|n/?a|nan|none|null|unknown|other")


class Header(NamedTuple):
    names: list[str]
    rows: list[Row]  # with any titles above
    first: int = 0  # the number of the row that has the names
    matches: int = 0  # how many of the expected columns it names
    doubtful: Row | None = None  # the row below, if it may be either header or data

    def table(self, name: str, unit: str, rows: Callable[[], Iterable[Row]]) -> Table:
        """No title, no blank row, and no repeat of the header where files were joined."""
        first, last = self.first, self.rows[-1].number if self.rows else 0
        if self.doubtful:
            raise InputError(
                f"{name}: {unit} {self.doubtful.number} may be data or a second header row. Give "
                f"--header {first}-{last} if it is data, or --header {first}-"
                f"{self.doubtful.number} if not. In a spec, put `header` beside `path`."
            )
        repeats = [row.cells[:n] for row in self.rows if (n := extent(row.cells)) > 1]

        def read() -> Iterator[Row]:
            for row in rows():
                if row.number > last and (n := extent(row.cells)) and row.cells[:n] not in repeats:
                    yield row

        notes = [f"{name}: {unit}s {first} to {last} are the header."] * (first < last)
        return Table(name, self.names, read, unit, notes=notes)


def extent(cells: Sequence[object]) -> int:
    """The length of a row without its trailing blank cells."""
    width = len(cells)
    while width and not cell_text(cells[width - 1]).strip():
        width -= 1
    return width


def find_header(file: DataFile, rows: Iterable[Row], expect: Sequence[str]) -> Header:
    wanted = set(map(column_key, expect or ("text", "label")))
    if isinstance(file.header, tuple):
        return Header(list(file.header), [], matches=len(expect))
    top = list(islice((row for row in rows if extent(row.cells)), TOP_ROWS))
    keys = [[cell_text(cell).strip().lower() for cell in row.cells] for row in top]
    block, signs = [_names_row(keys, wanted)] if top else [], 0
    if file.header:
        first, _, last = file.header.partition("-")
        block = [i for i, row in enumerate(top) if int(first) <= row.number <= int(last or first)]
    if not block:
        return Header([], [])
    while not file.header and (signs := _header_signs(keys[block[0]], keys[block[-1] + 1 :])) > 1:
        block.append(block[-1] + 1)
    # Any header row may name a column, as may a group heading above that is merged downwards.
    group = [i for i in range(block[0])[-1:] if len(set(keys[i]) - {""}) > 1 and not file.header]
    missing = wanted - set(map(column_key, keys[block[0]]))
    cells = [top[i].cells[: len(keys[block[0]])] for i in [*block, *group]]
    columns = [map(cell_text, column) for column in zip_longest(*cells)]
    names = [max(c, key=lambda name: (column_key(name) in missing, bool(name))) for c in columns]
    matches = len(wanted & set(map(column_key, names)))
    end = block[-1] + 1
    return Header(names, top[:end], top[block[0]].number, matches, top[end] if signs else None)


def _names_row(top: Rows, wanted: set[str]) -> int:
    """The row with most of the wanted names, or else the fullest row above the data."""
    filled = [sum(map(bool, row)) for row in top]
    full = (i for i, count in enumerate(filled) if count >= median_low(filled))
    data = next((i for i in full if _is_data(top[i], top[i + 1 :])), len(top))
    # A data row may hold the word "text" too, but is then no wider than the rows above it.
    wider = [count > max(filled[:i], default=0) for i, count in enumerate(filled)]
    found = [len(wanted.intersection(map(column_key, row))) for row in top]
    found = [n if i < data + (n > 1) or wider[i] else 0 for i, n in enumerate(found)]
    # Group headings repeat or leave gaps. pandas leaves only the first column, its index, unnamed.
    names = [len(set(row[1:]) - {"", row[0]}) for row in top[: data or 1]]
    return found.index(max(found)) if any(found) else names.index(max(names))


def _header_signs(names: Sequence[str], rows: Rows) -> int:
    """How many signs say that the first of ``rows`` is more header. One alone leaves a doubt."""
    # Qualtrics ends its header with a row of ids, and SurveyMonkey with the kinds of answer.
    ids = any(re.match(r"{.importid.:", cell) for row in rows[:2] for cell in row)
    if ids or (rows and "open-ended response" in rows[0]):
        return 2
    if len(rows) < 3 or len(names) < 2 or _is_data(rows[0], rows[1:]):
        return 0
    signs = 0
    for name, (cell, below, codes) in zip(names, _columns(rows[0], rows[1:])):
        classes = 0 < 2 * len(set(below)) <= len(below)
        question = " " in cell and cell.endswith("?")
        signs += bool(cell) and re.sub("[ _]", "", cell) == re.sub("[ _]", "", name)
        signs += codes and not _NO_VALUE.fullmatch(cell)
        signs += codes and bool(_CODE_HEADING.search(cell))
        signs += classes and bool(question or _HEADING.fullmatch(cell))
        signs += question and bool(re.match(r"[qv]\d", name))  # a question below its number
    return signs


def _is_data(row: Sequence[str], rest: Rows) -> bool:
    """Whether a cell recurs lower in its column, or is a number or id above others."""
    columns = _columns(row, [other for other in rest if other != row])
    return any(cell in below or (codes and CODE.fullmatch(cell)) for cell, below, codes in columns)


def _columns(row: Sequence[str], rest: Rows) -> Iterator[tuple[str, list[str], bool]]:
    """Each cell, the filled cells below it, and whether nearly all of those are numbers or ids."""
    for j, cell in enumerate(row):
        below = [other[j] for other in rest if j < len(other) and other[j]]
        yield cell, below, sum(1 for one in below if CODE.fullmatch(one)) > max(1, 0.7 * len(below))
