"""A cell of any format, as the text that its author typed."""

import datetime
import json
import math
import re
import unicodedata
from collections.abc import Mapping

import numpy as np

# Pasted from web pages and invisible on screen, but not whitespace to str.strip.
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff"))
HALF_CHARACTER = re.compile("[\ud800-\udfff]")
# Numbers, and labels made of signs alone, cannot call anything.
_FORMULA = re.compile(r"'*\s*+(?!([+-]+|[+-][\d.,]+([eE][+-]?\d+)?%?)\s*\Z)[=+\-@]")


class Numeral(float):
    """A JSON number that remembers its spelling, so that 1.10 and 1.1 stay different labels."""

    text: str

    @classmethod
    def parse(cls, text: str) -> "Numeral":
        number = cls(text)
        number.text = text
        return number


def native(value: object) -> object:
    """The plain Python value. NaN, which marks an empty cell in most libraries, is None."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if type(value).__name__ in ("NAType", "NaTType"):  # by name, to leave pandas unimported
        return None
    return None if isinstance(value, float) and math.isnan(value) else value


def is_nested(value: object) -> bool:
    return isinstance(value, list | tuple | Mapping)


def cell_text(value: object) -> str:
    if isinstance(value, str):
        return value
    value = native(value)
    if value is None:
        return ""
    if isinstance(value, Numeral):
        return value.text
    if isinstance(value, float):
        # Spreadsheets, and data frames with gaps, hold whole numbers as floats.
        return repr(value).removesuffix(".0")
    if isinstance(value, bool) or is_nested(value):
        return to_json(value)
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def is_blank(value: object) -> bool:
    return not cell_text(value).strip()


def is_formula(text: str) -> bool:
    """Whether a spreadsheet would run it, but for any apostrophes that it starts with."""
    return bool(_FORMULA.match(text))


def to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=cell_text)


def clean_text(text: str) -> str:
    """Drop what differs between saves of the same text: line endings and outer whitespace."""
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def clean_name(text: str) -> str:
    """A column or class name without the differences that cannot be seen."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())
