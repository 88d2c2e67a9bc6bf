"""Read examples and inputs from any source, as strings."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from promptsweep.search.data.cells import clean_name, column_key
from promptsweep.search.data.delimited import open_delimited
from promptsweep.search.data.frames import open_dataset, open_frame, open_hub, open_parquet
from promptsweep.search.data.labels import combined_labels, spellings
from promptsweep.search.data.records import open_json, open_records
from promptsweep.search.data.sources import MAX_MEGABYTES, DataFile, HubData, Source
from promptsweep.search.data.table import Row, Table, listing
from promptsweep.search.data.workbook import open_workbook
from promptsweep.search.errors import InputError
from promptsweep.search.prompts.prompt import Example, Fields

MAX_HELD_ROWS = 1_000_000


class Labelled(NamedTuple):
    examples: list[Example]
    unlabelled: list[Fields]  # the rows that have a text and no label
    notes: list[str]  # sentences that count what was skipped or merged


def read_labelled(
    source: Source,
    fields: Sequence[str],
    label_column: str,
    encoding: str | None = None,
    classes: Sequence[str] = (),
) -> Labelled:
    """Another spelling of one of ``classes`` becomes that class. Other labels are kept."""
    if column_key(label_column) in map(column_key, fields):
        raise InputError(f"{label_column!r} is both the label and an input. Call it {{label}}.")
    table = open_table(source, encoding, [*fields, label_column])
    first_rows: dict[str, Row] = {}
    labelled, unlabelled = [], []
    for row, texts in _rows_with_text(table, fields):
        if clean_name(label := table.text(row, label_column, label=True)):
            labelled.append((texts, label))
            first_rows.setdefault(label, row)
        else:
            unlabelled.append(texts)
    # A slice of a split may lack some classes, so only a mapping that matches none is a mistake.
    renames = source.classes if isinstance(source, HubData) else {}
    if renames and first_rows and first_rows.keys().isdisjoint(renames):
        raise InputError(f"`classes` maps none of the labels. Map from {listing([*first_rows])}.")
    if several := combined_labels(first_rows, [*classes, *renames]):
        raise InputError(
            f"{table.where(first_rows[several[0]])}: {several[0]!r} is several labels in one cell. "
            "Keep one for each row. If it is one class, name it in the spec's `classes`."
        )
    counts = Counter(renames.get(label, label) for _, label in labelled)
    names = spellings(counts, classes)
    if unlabelled:
        table.notes.append(f"{table.name}: {len(unlabelled):,} row(s) have no label.")
    if merged := [label for label in counts if names[label] != clean_name(label)]:
        shown = ", ".join(f"{label!r} as {names[label]!r}" for label in merged[:3])
        total = sum(counts[label] for label in merged)
        table.notes.append(f"{table.name}: {total:,} label(s) were respelled, such as {shown}.")
    examples = [Example(fields=texts, label=names[renames.get(x, x)]) for texts, x in labelled]
    return Labelled(examples, unlabelled, table.notes)


def read_inputs(
    source: Source, fields: Sequence[str], encoding: str | None = None
) -> tuple[list[Fields], list[str]]:
    """Rows and notes. Only ``fields`` are returned, so selection cannot see a label column."""
    table = open_table(source, encoding, fields)
    inputs = [texts for _, texts in _rows_with_text(table, fields)]
    if not inputs:
        raise InputError(f"{table.name} has no row with text in {listing(fields)}. Add some.")
    return inputs, table.notes


def open_table(source: Source, encoding: str | None = None, expect: Sequence[str] = ()) -> Table:
    """``expect`` names columns that must exist. They also tell the header from a title."""
    if isinstance(source, DataFile):
        file = source.model_copy(update={"encoding": source.encoding or encoding})
        table = _open_file(file, expect)
    elif isinstance(source, HubData):
        table = open_hub(source)
    elif isinstance(source, Sequence):
        table = open_records("The list of rows", "row", lambda: enumerate(source, 1))
    else:
        table = open_frame(source) if hasattr(source, "itertuples") else open_dataset(source)
    for name in expect:
        table.position(name)
    table.expect = tuple(expect)
    return table


def _open_file(file: DataFile, expect: Sequence[str]) -> Table:
    if not os.path.isfile(file.path):  # noqa: PTH113 (Path.is_file raises on an overlong name)
        raise InputError(f"Cannot read {file.path}: No such file. Check the path.")
    if file.format not in MAX_MEGABYTES:
        raise InputError(f"Cannot read {file.path}. Give a {', '.join(MAX_MEGABYTES)} file.")
    if file.path.stat().st_size > (limit := MAX_MEGABYTES[file.format]) * 10**6:
        raise InputError(f"{file.path} is over the limit of {limit:,} MB. Split it, or sample it.")
    text, book = file.format in (".csv", ".tsv", ".txt"), file.format.startswith(".xls")
    for option, applies in {"sheet": book, "delimiter": text, "header": text or book}.items():
        if getattr(file, option) and not applies:
            raise InputError(f"{file.path}: `{option}` does not apply to {file.format}. Remove it.")
    if text or book:
        return open_delimited(file, expect) if text else open_workbook(file, expect)
    return open_parquet(file) if file.format == ".parquet" else open_json(file, expect)


def _rows_with_text(table: Table, fields: Sequence[str]) -> Iterator[tuple[Row, Fields]]:
    skipped = 0
    for count, row in enumerate(table, 1):
        if count > MAX_HELD_ROWS:
            raise InputError(f"{table.name} is past the limit of {MAX_HELD_ROWS:,} rows. Split it.")
        if any((texts := table.pick(row, fields)).values()):
            yield row, texts
        else:
            skipped += 1
    if skipped:
        table.notes.append(f"{table.name}: skipped {skipped:,} row(s) with no text.")
