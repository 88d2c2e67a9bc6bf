"""The functions that use an export. None of them needs the study."""

from pathlib import Path
from typing import Any

import pandas as pd

from promptsweep.analysis.quality import Quality
from promptsweep.launch.annotation import Annotation, Options
from promptsweep.launch.exports import open_export
from promptsweep.launch.labelling import refitted, suggestion_sheet
from promptsweep.measuring import measure
from promptsweep.search.data.readers import open_table
from promptsweep.search.data.sources import as_source
from promptsweep.search.errors import InputError
from promptsweep.search.export import Export
from promptsweep.search.observations import MemoryStore

_FILE_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".parquet", ".xlsx", ".gz")


def predict(
    prompt: str | Path | Export,
    data: Any,
    *,
    lm_share: float = 1.0,
    review_share: float | None = None,
    target_accuracy: float | None = None,
    model: Any = None,
    tokenizer: Any = None,
    backend: str | None = None,
) -> pd.DataFrame:
    """The rows of ``data``, with a prediction, its probabilities, `confidence` and `review`."""
    predictor = open_export(prompt, model=model, tokenizer=tokenizer, backend=backend)
    data = as_rows(data, predictor.export.fields)
    table = open_table(as_source(data), expect=predictor.export.fields)
    annotation = Annotation(predictor, table, Options(lm_share, review_share, target_accuracy))
    annotation.classify()
    frame = pd.DataFrame(list(annotation.rows()), columns=annotation.columns)
    if isinstance(data, pd.DataFrame) and len(frame) == len(data):
        added = frame.iloc[:, len(annotation.kept) :].set_axis(data.index)
        replaced = set(table.columns) - set(annotation.columns[: len(annotation.kept)])
        frame = pd.concat([data.drop(columns=list(replaced)), added], axis=1)
    frame.attrs["shortened"] = int(annotation.found.shortened.sum())
    frame.attrs["notes"] = [*predictor.export.notes, *annotation.notes]
    return frame


def evaluate_export(
    prompt: str | Path | Export,
    data: Any,
    *,
    lm_share: float = 1.0,
    review_share: float | None = None,
    target_accuracy: float | None = None,
    model: Any = None,
    tokenizer: Any = None,
    backend: str | None = None,
) -> Quality:
    """How good the export is on labelled ``data``."""
    predictor = open_export(prompt, model=model, tokenizer=tokenizer, backend=backend)
    return measure(predictor, as_source(data), Options(lm_share, review_share, target_accuracy))


def suggest(
    prompt: str | Path | Export,
    data: Any,
    n: int = 20,
    *,
    model: Any = None,
    tokenizer: Any = None,
    backend: str | None = None,
) -> pd.DataFrame:
    """The ``n`` rows of ``data`` that are most worth labelling, with an empty label column."""
    predictor = open_export(prompt, model=model, tokenizer=tokenizer, backend=backend)
    fields = predictor.export.fields
    table = open_table(as_source(as_rows(data, fields)), expect=fields)
    sheet = suggestion_sheet(predictor, table, n, MemoryStore())
    return pd.DataFrame(sheet.rows, columns=sheet.columns)


def refit(
    prompt: str | Path | Export,
    data: Any,
    *,
    model: Any = None,
    tokenizer: Any = None,
    backend: str | None = None,
) -> Export:
    """A new export, fitted also with the labels or the corrected predictions in ``data``."""
    predictor = open_export(prompt, model=model, tokenizer=tokenizer, backend=backend)
    return refitted(predictor, as_source(data), MemoryStore())[0]


def as_rows(data: Any, fields: tuple[str, ...]) -> Any:
    """Bare texts as rows. A string is a text, unless it is one word that ends as a table file's."""
    if isinstance(data, str):
        is_file = data.lower().endswith(_FILE_SUFFIXES) and (" " not in data or _exists(data))
        if is_file:
            return data
        data = [data]
    if getattr(data, "ndim", None) == 1 and not isinstance(data, pd.Series):
        data = data.tolist()
    bare = isinstance(data, list | tuple) and not any(isinstance(row, dict) for row in data)
    if not (bare or isinstance(data, pd.Series)):
        return data
    if len(fields) > 1 and len(data):
        raise InputError(
            f"This classifier needs the columns {list(fields)}. Give dicts or a table."
        )
    if isinstance(data, pd.Series):
        return data.to_frame(fields[0])
    return [{fields[0]: text} for text in data] or pd.DataFrame(columns=list(fields))


def _exists(path: str) -> bool:
    try:
        return Path(path).expanduser().exists()
    except OSError, ValueError, RuntimeError:
        return False
