"""Tables whose rows name their own columns: JSON, JSON Lines and lists of dicts."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from promptsweep.search.data.cells import Numeral, cell_text, column_key, native
from promptsweep.search.data.sources import DataFile, read_lines
from promptsweep.search.data.table import Row, Table
from promptsweep.search.errors import InputError


def open_records(name: str, unit: str, records: Callable[[], Iterable[tuple[int, Any]]]) -> Table:
    keys: dict[object, object] = {}
    for number, record in records():  # any row may bring a new column
        if not isinstance(record, Mapping):
            raise InputError(f'{name}, {unit} {number} is not an object, as {{"text": ...}} is.')
        keys.update(record)

    def read() -> Iterator[Row]:
        return (Row(n, [native(record.get(key)) for key in keys]) for n, record in records())

    return Table(name, list(map(cell_text, keys)), read, unit)


def open_json(file: DataFile, expect: Sequence[str]) -> Table:
    def lines() -> Iterator[tuple[int, object]]:
        return ((n, _decode(line, file, n)) for n, line in read_lines(file) if line.strip())

    # Either layout comes under either name. JSON Lines starts with a whole object on one line.
    top = list(islice(filter(None, (line.strip() for _, line in read_lines(file, whole=True))), 2))
    if not top or (top[0][0] + top[0][-1] == "{}" and (top[1:] or file.format != ".json")):
        return open_records(str(file.path), "line", lines)
    data = _decode("".join(line for _, line in read_lines(file, whole=True)), file)
    lone = isinstance(data, dict) and any(isinstance(value, str) for value in data.values())
    if len(found := list(_row_lists(data)) or [[data]] * lone) > 1:  # as tickets and users
        wanted = {column_key(name) for name in expect}
        found = [rows for rows in found if wanted <= set(map(column_key, rows[0]))]
    if len(found) != 1:
        raise InputError(f'{file.path} must hold one list of rows: in pandas, orient="records".')
    return open_records(str(file.path), "row", lambda: enumerate(found[0], 1))


def _row_lists(data: object) -> Iterator[list[Any]]:
    if isinstance(data, dict):
        yield from (rows for value in data.values() for rows in _row_lists(value))
    elif isinstance(data, list) and data and isinstance(data[0], dict):
        yield data


def _object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """A repeated key holds a list of its values, so it is refused only if the job reads it."""
    record: dict[str, object] = {}
    for key, value in pairs:
        record[key] = [record[key], value] if key in record else value
    return record


_DECODER = json.JSONDecoder(parse_float=Numeral, object_pairs_hook=_object)


def _decode(text: str, file: DataFile, line: int | None = None) -> object:
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{file.path}, line {line or getattr(error, 'lineno', 1)} is not valid JSON "
            f"({getattr(error, 'msg', error)}: column {getattr(error, 'colno', 1)}). Correct it."
        ) from None
