"""Tables whose rows name their own columns: JSON, JSON Lines and lists of dicts."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from promptsweep.search.data.cells import Numeral, cell_text, native
from promptsweep.search.data.sources import DataFile
from promptsweep.search.data.table import Row, Table, check_width
from promptsweep.search.data.text_files import read_lines
from promptsweep.search.errors import InputError

_SHAPE = '{"text": "...", "label": "..."}'


def open_records(name: str, records: Sequence[object]) -> Table:
    return _table(name, "row", lambda: enumerate(records, 1))


def open_json(file: DataFile) -> Table:
    text = "".join(read_lines(file, limit=file.path.stat().st_size + 1))
    data = _decode(text, file, line=None) if text.strip() else []
    if isinstance(data, dict):  # an export such as {"count": 12, "data": [...]}
        lists = [v for v in data.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
        data = lists[0] if len(lists) == 1 else data
    if not isinstance(data, list):
        raise InputError(
            f"{file.path} must hold one list of rows, as [{_SHAPE}]. "
            'From pandas, use to_json(orient="records").'
        )
    return open_records(str(file.path), data)


def open_json_lines(file: DataFile) -> Table:
    def records() -> Iterator[tuple[int, object]]:
        for number, line in enumerate(read_lines(file), 1):
            if line.strip():
                yield number, _decode(line, file, number)

    return _table(str(file.path), "line", records)


def _table(name: str, unit: str, records: Callable[[], Iterable[tuple[int, Any]]]) -> Table:
    keys: dict[object, None] = {}
    size = 0
    for number, record in records():  # any row may bring a new column
        if not isinstance(record, Mapping):
            raise InputError(f"{name}, {unit} {number} is not an object. Write it as {_SHAPE}.")
        keys.update(dict.fromkeys(record))
        check_width(name, len(keys))
        size += 1

    def read() -> Iterator[Row]:
        for number, record in records():
            yield Row(number, [native(record.get(key)) for key in keys])

    return Table(name, [cell_text(key) for key in keys], read, unit, size)


def _unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
    record = dict(pairs)
    if len(record) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"an object has the duplicate key {key!r}")
    return record


_DECODER = json.JSONDecoder(parse_float=Numeral.parse, object_pairs_hook=_unique)


def _decode(text: str, file: DataFile, line: int | None) -> object:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        layout = "one object per line, with no list around them" if line else "one list of objects"
        if not line and error.msg == "Extra data":
            layout += "; with one object per line, name it .jsonl"
        raise InputError(
            f"{file.path}, line {line or error.lineno} is not valid JSON ({error.msg}: column "
            f"{error.colno}). Correct it. A {file.path.suffix} file holds {layout}."
        ) from None
    except (ValueError, RecursionError) as error:
        where = f"{file.path}, line {line}" if line else file.path
        raise InputError(f"{where}: {error}. Correct the JSON.") from None
