"""Where a table comes from: a file, a hub data set, or data already in memory."""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeAlias, TypeGuard

from pydantic import Field, ValidationError, field_validator

from promptsweep.search.errors import InputError
from promptsweep.search.values import Value


class DataFile(Value):
    path: Path = Field(description="A csv, tsv, json, jsonl, parquet or xlsx file.")
    sheet: str | None = Field(default=None, description="Default: the one with the columns.")
    encoding: str | None = Field(default=None, description="Of a text file. Default: UTF-8.")
    delimiter: str | None = Field(default=None, description="Default: as in the header.")

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, delimiter: str | None) -> str | None:
        if delimiter in ("tab", r"\t"):
            return "\t"
        if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
            raise ValueError("give one character other than a quote, such as ';', or 'tab'")
        return delimiter


class HubData(Value):
    dataset: str = Field(description="A hub name or a local folder.")
    config: str | None = Field(default=None, description="The data set's subset.")
    split: str = Field(default="train", description="May be a slice, such as train[:1000].")
    columns: dict[str, str] = Field(default={}, description="Our column name -> theirs.")
    classes: dict[str, str] = Field(default={}, description="Their class name -> ours.")


class Frame(Protocol):
    """A pandas DataFrame or a datasets.Dataset, named without importing either."""

    def to_dict(self) -> Any: ...


Source: TypeAlias = DataFile | HubData | Frame | Sequence[Mapping[str, object]]


def is_dataframe(value: object) -> TypeGuard[Frame]:
    return _is_loaded_instance(value, "pandas", "DataFrame")


def is_dataset(value: object) -> TypeGuard[Frame]:
    return _is_loaded_instance(value, "datasets", "Dataset")


def _is_loaded_instance(value: object, module: str, name: str) -> bool:
    # These modules take a second to import, and no instance can exist before they are.
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def as_source(value: object, base: Path = Path()) -> Source:
    """Validate what a user gave as a table. Relative paths start at ``base``."""
    if isinstance(value, str | os.PathLike):
        value = {"path": value}
    if isinstance(value, Mapping) and ("path" in value or "dataset" in value):
        value = _validate(DataFile if "path" in value else HubData, value)
    if isinstance(value, DataFile):
        return value.model_copy(update={"path": _locate(value.path, base)})
    if isinstance(value, HubData):
        folder = _locate(value.dataset, base)
        local = os.path.isdir(folder)  # noqa: PTH112 (Path.is_dir raises on an overlong name)
        return value.model_copy(update={"dataset": str(folder)}) if local else value
    if is_dataframe(value) or is_dataset(value):
        return value
    if isinstance(value, list | tuple) and all(isinstance(row, Mapping) for row in value):
        return value
    if _is_loaded_instance(value, "datasets", "DatasetDict"):
        raise InputError("This data set has several splits. Pass one, such as data['train'].")
    raise InputError(
        f"Cannot read a table from this {type(value).__name__}. Give a file's path, a mapping "
        "with `path` or `dataset`, a pandas DataFrame, a datasets.Dataset or a list of dicts."
    )


def source_paths(source: object) -> list[Path]:
    """The local files or folders that a source reads."""
    if isinstance(source, HubData) and os.path.isdir(source.dataset):  # noqa: PTH112
        return [Path(source.dataset)]
    return [source.path] if isinstance(source, DataFile) else []


def _locate(path: Path | str, base: Path) -> Path:
    return base / os.path.expanduser(path)  # noqa: PTH111 (Path.expanduser raises on `~$a.xlsx`)


def _validate(kind: type[Value], options: Mapping[str, object]) -> Value:
    try:
        return kind.model_validate(dict(options))
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"Bad data option `{first['loc'][0]}`: {first['msg'].removeprefix('Value error, ')}. "
            f"The options are {', '.join(kind.model_fields)}."
        ) from None
