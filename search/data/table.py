"""A table of any format: a header, a stream of rows, and the columns a template needs."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from promptsweep.search.data.cells import HALF_CHARACTER, cell_text, parsed, paths, values_at
from promptsweep.search.data.cells import column_key as column_key
from promptsweep.search.errors import InputError

MAX_COLUMNS, MAX_CELL_CHARACTERS = 16_384, 1_000_000


class Row(NamedTuple):
    number: int  # where the user finds it, from 1
    cells: Sequence[object]  # one per column, unchanged


@dataclass
class Table:
    name: str  # for messages
    columns: Sequence[str]
    read: Callable[[], Iterable[Row]]
    unit: str = "row"
    expect: Sequence[str] = ()
    notes: list[str] = field(default_factory=list)  # sentences on how the file was understood
    _places: dict[str, tuple[int, list[str]]] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        if not self.columns:
            raise InputError(f"{self.name} is empty. It needs column names and at least one row.")
        if len(self.columns) > MAX_COLUMNS:
            raise InputError(f"{self.name} is over the limit of {MAX_COLUMNS:,} columns.")

    def __iter__(self) -> Iterator[Row]:
        return iter(self.read())

    def count(self) -> int:
        """The number of rows. Reads them all, so a bad one is found before any model work."""
        return sum(1 for _ in map(self.pick, self))

    def where(self, row: Row) -> str:
        return f"{self.name}, {self.unit} {row.number}"

    def pick(self, row: Row, fields: Sequence[str] | None = None) -> dict[str, str]:
        """The cleaned text of ``fields``; by default, of the columns the table was opened for."""
        return {name: self.text(row, name) for name in (self.expect if fields is None else fields)}

    def text(self, row: Row, name: str, label: bool = False) -> str:
        """A list of one item is that item. A ``label`` may also be a list saved as text."""
        position, keys = self._places.get(name) or self._locate(name)
        value = row.cells[position]
        if keys or not isinstance(value, str) or (label and value.startswith(("[", "{"))):
            found = values_at(parsed(value) if label else value, keys)
            value = found[0] if found else ""
            if isinstance(value, Mapping | bytes):
                inner = listing(paths(name, found))
                raise InputError(f"{self.where(row)}: {name!r} is not text. Use one of {inner}.")
            if len(texts := list(dict.fromkeys(map(cell_text, found)))) > 1:
                raise InputError(
                    f"{self.where(row)}: {name!r} holds several {'labels' if label else 'values'} "
                    f"in one cell: {listing(texts, 3)}. Keep one for each row."
                )
        if len(text := cell_text(value)) > MAX_CELL_CHARACTERS:
            problem = f"is over the limit of {MAX_CELL_CHARACTERS:,} characters. Shorten it"
        elif not text.isascii() and (half := HALF_CHARACTER.search(text)):
            problem = f"holds half a character, {half[0]!r}, as when an emoji is cut. Remove it"
        else:
            return text.replace("\r\n", "\n").replace("\r", "\n").strip()
        raise InputError(f"{self.where(row)}: {name!r} {problem}.")

    def position(self, name: str) -> int:
        """The column that holds ``name``, which may be a dotted path into it."""
        return (self._places.get(name) or self._locate(name))[0]

    def names(self) -> list[str]:
        """What can be named: each column, or the paths inside it, going by the first rows."""
        top = [row.cells for row in islice(self, 100)]
        named = [(i, name) for i, name in enumerate(self.columns) if name.strip()]
        return [path for i, name in named for path in paths(name, [cells[i] for cells in top])]

    def _locate(self, name: str) -> tuple[int, list[str]]:
        parts = name.split(".")
        for end in range(len(parts), 0, -1):  # a column's own name may have dots
            root, keys = column_key(".".join(parts[:end])), list(map(column_key, parts[end:]))
            found = [i for i, column in enumerate(self.columns) if column_key(column) == root]
            if len(found) > 1:
                raise InputError(f"{self.name} has duplicate columns for {name!r}. Keep only one.")
            if found and (not keys or any(values_at(row.cells[found[0]], keys) for row in self)):
                return self._places.setdefault(name, (found[0], keys))
        # `text` finds `data.text`, and the reverse, if nothing else could be meant.
        names, ending = self.names(), "." + column_key(name)
        near = [n for n in names if column_key(n).endswith(ending) or n == parts[-1]]
        if len(near) == 1:
            return self._places.setdefault(name, self._locate(near[0]))
        raise InputError(
            f"{self.name} has no column {name!r}. Its columns are {listing(names)}. "
            "Use one of these. If the file has no header, add one, or give `header: [names]`."
        )


def listing(names: Sequence[str], most: int = 20) -> str:
    shown = ", ".join(repr(name if len(name) <= 60 else name[:57] + "...") for name in names[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")
