"""Find the header among the top rows of a sheet or CSV file, below any title."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import median_low

from promptsweep.search.data.cells import cell_text, is_blank
from promptsweep.search.data.table import Row, column_key

TOP_ROWS = 50


def extent(cells: Sequence[object]) -> int:
    """The length of a row without its trailing blank cells."""
    return next((i for i in range(len(cells), 0, -1) if not is_blank(cells[i - 1])), 0)


def matches(row: Row, expect: Sequence[str]) -> int:
    """How many of the expected columns the row names."""
    keys = {column_key(cell_text(cell)) for cell in row.cells}
    return sum(column_key(name) in keys for name in expect)


def find_header(top: Sequence[Row], expect: Sequence[str]) -> Row | None:
    """The row that names most expected columns, else the first that does not look like a title."""
    filled = [sum(not is_blank(cell) for cell in row.cells) for row in top]
    used = [i for i, count in enumerate(filled) if count]
    if not used:
        return None
    # A data row may hold the word "text" too, so a header must stand out from what is above it.
    possible = [
        top[i] for i in used if max(filled[:i], default=0) < max(filled[i], 2) or not filled[i - 1]
    ]
    best = max(possible, key=lambda row: matches(row, expect))
    if matches(best, expect):
        return best
    usual = median_low(extent(top[i].cells) for i in used[len(used) // 2 :])

    def is_title(i: int) -> bool:
        if filled[i] == 1 and usual > 1:
            return True
        return extent(top[i].cells) < usual and filled[i + 1 : i + 2] == [0]

    return top[next((i for i in used if not is_title(i)), used[0])]


def rows_below(header: Row, rows: Iterable[Row]) -> Iterator[Row]:
    """The data: no title, no blank rows, and no repeat of the header where files were joined."""
    names = header.cells[: extent(header.cells)]
    for row in rows:
        if row.number > header.number and (width := extent(row.cells)):
            repeated = width > 1 and row.cells[:width] == names
            if not repeated:
                yield row
