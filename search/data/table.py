"""A table of any format: a header, a stream of rows, and the columns a template needs."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from promptsweep.search.data.cells import cell_text, clean_name, clean_text, is_nested
from promptsweep.search.errors import InputError

MAX_COLUMNS = 16_384
MAX_CELL_CHARACTERS = 1_000_000

_SURROGATE = re.compile("[\ud800-\udfff]")


class Row(NamedTuple):
    number: int  # where the user finds it, from 1
    cells: Sequence[object]  # one per column, unchanged


def column_key(name: str) -> str:
    """Equal for headers that differ only in case, or in spaces for underscores."""
    return clean_name(name.replace("_", " ")).casefold()


@dataclass
class Table:
    name: str  # for messages
    columns: Sequence[str]
    read: Callable[[], Iterable[Row]]
    unit: str = "row"
    size: int | None = None  # the number of rows, where the format states it
    expect: Sequence[str] = ()
    _positions: dict[str, int] = field(default_factory=dict, init=False, repr=False)

    def __iter__(self) -> Iterator[Row]:
        return iter(self.read())

    def count(self) -> int:
        """The number of rows. Reads them all, so a bad one is found before any model work."""
        total = 0
        for row in self:
            self.pick(row)
            total += 1
        return total

    def where(self, row: Row) -> str:
        return f"{self.name}, {self.unit} {row.number}"

    def pick(self, row: Row, fields: Sequence[str] | None = None) -> dict[str, str]:
        """The cleaned text of ``fields``; by default, of the columns the table was opened for."""
        return {name: self._text(row, name) for name in (self.expect if fields is None else fields)}

    def position(self, name: str) -> int:
        if name not in self._positions:
            self._positions[name] = self._find(name)
        return self._positions[name]

    def _find(self, name: str) -> int:
        found = [i for i, one in enumerate(self.columns) if column_key(one) == column_key(name)]
        if not found:
            raise InputError(
                f"{self.name} has no column {name!r}. Its columns are {listing(self.columns)}. "
                "Use one of these names, or correct the header."
            )
        if len(found) > 1:
            raise InputError(
                f"{self.name} has duplicate columns for {name!r}: "
                f"{listing([self.columns[i] for i in found])}. Rename or remove all but one."
            )
        return found[0]

    def _text(self, row: Row, name: str) -> str:
        value = row.cells[self.position(name)]
        if not isinstance(value, str) and (is_nested(value) or isinstance(value, bytes)):
            problem = f"holds a {type(value).__name__} value. Put one text or number in each cell"
        elif len(text := cell_text(value)) > MAX_CELL_CHARACTERS:
            problem = f"is over the limit of {MAX_CELL_CHARACTERS:,} characters. Shorten it"
        elif not text.isascii() and (half := _SURROGATE.search(text)):
            problem = f"holds half a character, {half[0]!r}, as when an emoji is cut. Remove it"
        else:
            return clean_text(text)
        raise InputError(f"{self.where(row)}: {name!r} {problem}.")


def check_width(name: str, width: int) -> None:
    if width > MAX_COLUMNS:
        raise InputError(f"{name} is over the limit of {MAX_COLUMNS:,} columns. Remove some.")


def listing(names: Sequence[str], most: int = 20) -> str:
    shown = ", ".join(repr(name if len(name) <= 60 else name[:57] + "...") for name in names[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")
