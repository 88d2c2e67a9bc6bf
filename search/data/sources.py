"""Where a table comes from: a file, a hub data set, or data already in memory."""

import gzip
import json
import os
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from os.path import expanduser, isdir
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError, field_validator

from promptsweep.search.errors import InputError
from promptsweep.search.values import Value

# JSON and workbooks are parsed whole; the others stream.
MAX_MEGABYTES = dict.fromkeys([".csv", ".tsv", ".txt", ".jsonl", ".ndjson", ".parquet"], 2000)
MAX_MEGABYTES |= dict.fromkeys([".json", ".xlsx", ".xlsm"], 200)


class DataFile(Value):
    path: Path
    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header: str | tuple[str, ...] | None = None  # its rows, such as "1-3", or names in its place

    @property
    def format(self) -> str:
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    @field_validator("header", mode="before")
    @classmethod
    def _rows_or_names(cls, header: object) -> object:
        if not isinstance(header, str | int):
            return header
        if re.fullmatch(r"(?i)0|none|no|false|true|", text := str(header)):
            raise ValueError("give its rows, such as 2 or 1-3, or names, such as label,text")
        return text if re.fullmatch(r"\d+(-\d+)?", text) else [n.strip() for n in text.split(",")]

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, delimiter: str | None) -> str | None:
        if delimiter in ("tab", r"\t"):
            return "\t"
        if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
            raise ValueError("give one character other than a quote, such as ';', or 'tab'")
        return delimiter


class HubData(Value):
    dataset: str  # a hub name or a local folder
    config: str | None = None
    split: str = "train"
    columns: dict[str, str] = Field(default={}, description="Our column name -> theirs.")
    classes: dict[str, str] = Field(default={}, description="Their class name -> ours.")


# Any stands for a pandas DataFrame or a datasets.Dataset, neither of which has types.
type Source = DataFile | HubData | Sequence[Mapping[str, object]] | Any


def as_source(value: object, base: Path = Path()) -> Source:
    """Validate what a user gave as a table. Relative paths start at ``base``."""
    value = {"path": value} if isinstance(value, str | os.PathLike) else value
    if isinstance(value, Mapping) and ("path" in value or "dataset" in value):
        kind = DataFile if "path" in value else HubData
        try:
            value = kind.model_validate(dict(value))
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(
                f"Bad data option `{first['loc'][0]}`: {first['msg'].removeprefix('Value error, ')}"
                f". The options are {', '.join(kind.model_fields)}."
            ) from None
    # os.path is used here because Path raises on `~$a.xlsx` and on an overlong name.
    if isinstance(value, DataFile):
        return value.model_copy(update={"path": base / expanduser(value.path)})  # noqa: PTH111
    if isinstance(value, HubData):
        folder = str(base / expanduser(value.dataset))  # noqa: PTH111
        return value.model_copy(update={"dataset": folder}) if isdir(folder) else value  # noqa: PTH112
    # These libraries take a second to import, so their classes are known by name.
    kinds = {f"{kind.__module__.split('.')[0]}.{kind.__name__}" for kind in type(value).__mro__}
    records = isinstance(value, list | tuple) and all(isinstance(row, Mapping) for row in value)
    if records or kinds & {"pandas.DataFrame", "datasets.Dataset"}:
        return value
    if "datasets.DatasetDict" in kinds:
        raise InputError("This data set has several splits. Pass one, such as data['train'].")
    raise InputError(
        f"Cannot read a table from this {type(value).__name__}. Give a file's path, a mapping "
        "with `path` or `dataset`, a pandas DataFrame, a datasets.Dataset or a list of dicts."
    )


def source_paths(source: object) -> list[Path]:
    """The local files or folders that a source reads."""
    if isinstance(source, HubData) and isdir(source.dataset):  # noqa: PTH112
        return [Path(source.dataset)]
    return [source.path] if isinstance(source, DataFile) else []


def read_lines(file: DataFile, whole: bool = False) -> Iterator[tuple[int, str]]:
    """Numbered lines. A file to be held ``whole`` may be one long line, but is smaller in all."""
    room = MAX_MEGABYTES[".json" if whole else file.format] * 10**6
    encoding, limit = file.encoding or "utf-8", room if whole else 10_000_000
    opener = gzip.open if file.path.suffix.lower() == ".gz" else open
    try:
        with opener(file.path, "rb") as raw:
            marked = json.detect_encoding(raw.read(4))  # by the byte-order mark, if any
        encoding = encoding if marked == "utf-8" else marked
        with opener(file.path, "rt", encoding=encoding, newline="") as stream:
            for number, line in enumerate(iter(lambda: stream.readline(limit + 1), ""), 1):
                if len(line) > limit or (room := room - len(line)) < 0:
                    what = "the size limit" if room < 0 else f"the limit of {limit:,} characters"
                    raise InputError(f"{file.path}, line {number} is past {what}. Split it.")
                yield number, line
    except (LookupError, UnicodeError) as error:
        raise InputError(
            f"{file.path} is not {encoding} text ({getattr(error, 'reason', error)}). Name its "
            "encoding with `encoding:` in the spec or --encoding. Excel's CSV may be windows-1252."
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {file.path} ({error}). Export it again.") from None
