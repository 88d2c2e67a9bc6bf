"""A cell of any format, as the text that its author typed, and the values nested in it."""

import ast
import datetime
import json
import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np

HALF_CHARACTER = re.compile("[\ud800-\udfff]")
# What a spreadsheet would run, after any apostrophes. A number or a bare sign calls nothing.
FORMULA = re.compile(r"'*+\s*+(?!([+-]+|[+-][\d.,]+([eE][+-]?\d+)?%?)\s*\Z)[=+\-@]")
# An id, a number or a timestamp.
CODE = re.compile(r"(?ai)(?=.{,60}\Z)[\w#$.:/+-]*\d[\w.:/+%,-]*( [\d:.+-]+| [ap]m| utc)*")
# Pasted from web pages and invisible on screen, but not whitespace to str.strip.
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff"))


class Numeral(float):
    """A JSON number that remembers its spelling, so that 1.10 and 1.1 stay different labels."""

    def __init__(self, text: str) -> None:
        self.text = text


def native(value: object) -> object:
    """The plain Python value. NaN, which marks an empty cell in most libraries, is None."""
    if type(value) in (str, int):  # most cells
        return value
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if type(value).__name__ in ("NAType", "NaTType"):  # by name, to leave pandas unimported
        return None
    return None if isinstance(value, float) and math.isnan(value) else value


def cell_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if (value := native(value)) is None:
        return ""
    if isinstance(value, float):  # workbooks, and frames with gaps, hold whole numbers as floats
        return value.text if isinstance(value, Numeral) else repr(value).removesuffix(".0")
    if type(value) is not int and isinstance(value, bool | list | tuple | Mapping):
        return json.dumps(value, ensure_ascii=False, default=cell_text)
    return str(value).removesuffix(" 00:00:00" if isinstance(value, datetime.datetime) else "")


def clean_name(text: str) -> str:
    """A column or class name without the differences that cannot be seen."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """Equal for names that differ only in case, spaces, underscores, braces or line breaks."""
    return clean_name(re.sub("[_{}]", " ", name)).casefold()


def parsed(value: object) -> object:
    """A list or an object that was saved as text: as JSON, or as Python or NumPy prints it."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        for parse in (json.loads, lambda text: ast.literal_eval(text.replace("' '", "', '"))):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return parse(value)
    return native(value)


def values_at(value: object, keys: Sequence[str]) -> list[object]:
    """The filled values at a dotted path, which passes through every item of a list."""
    value = parsed(value) if keys else native(value)
    if isinstance(value, list | tuple):
        if keys and keys[0].isdecimal():
            value, keys = value[int(keys[0]) :][:1], keys[1:]
        return [found for item in value for found in values_at(item, keys)]
    if keys and isinstance(value, Mapping):
        items = [item for key, item in value.items() if column_key(str(key)) == keys[0]]
        return [found for item in items for found in values_at(item, keys[1:])]
    return [value] if not keys and cell_text(value).strip() else []


def paths(name: str, cells: Sequence[object]) -> list[str]:
    """The dotted path of every plain value in the cells of the column ``name``."""
    values = values_at([parsed(cell) for cell in cells], ())
    items = [item for value in values if isinstance(value, Mapping) for item in value.items()]
    found = [path for key, value in items for path in paths(f"{name}.{key}", [value])]
    return list(dict.fromkeys(found)) or [name]
