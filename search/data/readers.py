"""Read examples and inputs from any source, as strings."""

import stat
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

from promptsweep.search.data.cells import clean_name
from promptsweep.search.data.delimited import open_delimited
from promptsweep.search.data.frames import open_dataframe, open_dataset, open_hub, open_parquet
from promptsweep.search.data.labels import combined_labels, spellings
from promptsweep.search.data.records import open_json, open_json_lines, open_records
from promptsweep.search.data.sources import DataFile, HubData, Source, is_dataframe, is_dataset
from promptsweep.search.data.table import Row, Table, check_width, column_key, listing
from promptsweep.search.data.workbook import open_workbook
from promptsweep.search.errors import InputError
from promptsweep.search.prompts.prompt import Example, Fields

MAX_HELD_ROWS = 1_000_000
# JSON and workbooks are parsed whole; the others stream.
MAX_MEGABYTES = {
    ".csv": 2000, ".tsv": 2000, ".json": 200, ".jsonl": 2000, ".parquet": 2000, ".xlsx": 200,
}  # fmt: skip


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
        raise InputError(
            f"Column {label_column!r} is both the label and an input, which gives the answer "
            "away. Write {label} for it in the template."
        )
    table = open_table(source, encoding, [*fields, label_column])
    notes: list[str] = []
    first_rows: dict[str, Row] = {}
    labelled, unlabelled = [], []
    for row, texts in _rows_with_text(table, fields, notes):
        if clean_name(label := table.pick(row, [label_column])[label_column]):
            labelled.append((texts, label))
            first_rows.setdefault(label, row)
        else:
            unlabelled.append(texts)
    # A slice of a split may lack some classes, so only a mapping that matches none is a mistake.
    renames = source.classes if isinstance(source, HubData) else {}
    if renames and first_rows and first_rows.keys().isdisjoint(renames):
        theirs = listing(sorted(first_rows))
        raise InputError(f"{table.name} has none of the labels in `classes`. Map from {theirs}.")
    if several := combined_labels(first_rows, [*classes, *renames]):
        raise InputError(
            f"{table.where(first_rows[several[0]])}: {several[0]!r} is several labels in one cell. "
            "Keep one for each row. If it is one class, name it in the spec's `classes`."
        )
    counts = Counter(renames.get(label, label) for _, label in labelled)
    names = spellings(counts, classes)
    if unlabelled:
        notes.append(f"{table.name}: {len(unlabelled):,} row(s) have no label.")
    if merged := [label for label in counts if names[label] != clean_name(label)]:
        shown = ", ".join(f"{label!r} as {names[label]!r}" for label in merged[:3])
        total = sum(counts[label] for label in merged)
        notes.append(f"{table.name}: {total:,} label(s) were respelled, such as {shown}.")
    examples = [Example(fields=texts, label=names[renames.get(x, x)]) for texts, x in labelled]
    return Labelled(examples, unlabelled, notes)


def read_inputs(
    source: Source, fields: Sequence[str], encoding: str | None = None
) -> tuple[list[Fields], list[str]]:
    """Rows and notes. Only ``fields`` are returned, so selection cannot see a label column."""
    table = open_table(source, encoding, fields)
    notes: list[str] = []
    inputs = [texts for _, texts in _rows_with_text(table, fields, notes)]
    if not inputs:
        raise InputError(f"{table.name} has no row with text in {listing(fields)}. Add some.")
    return inputs, notes


def open_table(source: Source, encoding: str | None = None, expect: Sequence[str] = ()) -> Table:
    """``expect`` names columns that must exist. They also tell the header from a title."""
    if isinstance(source, DataFile):
        file = source.model_copy(update={"encoding": source.encoding or encoding})
        table = _open_file(file, expect)
    elif isinstance(source, HubData):
        table = open_hub(source)
    elif is_dataframe(source):
        table = open_dataframe(source)
    elif is_dataset(source):
        table = open_dataset(source)
    else:
        table = open_records("The list of rows", cast(Sequence[object], source))
    if not table.columns:
        raise InputError(f"{table.name} is empty. It needs column names and at least one row.")
    check_width(table.name, len(table.columns))
    for name in expect:
        table.position(name)
    table.expect = tuple(expect)
    return table


def _open_file(file: DataFile, expect: Sequence[str]) -> Table:
    suffix = file.path.suffix.lower()
    try:
        status = file.path.stat()
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"Cannot read {file.path}: {cause}. Check the path.") from None
    if not stat.S_ISREG(status.st_mode) or suffix not in MAX_MEGABYTES:
        raise InputError(f"Cannot read {file.path}. Give a {', '.join(MAX_MEGABYTES)} file.")
    if status.st_size > MAX_MEGABYTES[suffix] * 10**6:
        raise InputError(
            f"{file.path} is over the limit of {MAX_MEGABYTES[suffix]:,} MB for {suffix} files. "
            "Split it, or use a sample."
        )
    for option, suffixes in (("sheet", [".xlsx"]), ("delimiter", [".csv", ".tsv"])):
        if getattr(file, option) and suffix not in suffixes:
            raise InputError(f"{file.path}: `{option}` does not apply to {suffix}. Remove it.")
    if suffix in (".csv", ".tsv"):
        return open_delimited(file, expect)
    if suffix == ".xlsx":
        return open_workbook(file, expect)
    return {".json": open_json, ".jsonl": open_json_lines, ".parquet": open_parquet}[suffix](file)


def _rows_with_text(
    table: Table, fields: Sequence[str], notes: list[str]
) -> Iterator[tuple[Row, Fields]]:
    skipped = []
    for count, row in enumerate(table, 1):
        if (table.size or count) > MAX_HELD_ROWS:
            raise InputError(
                f"{table.name} is over the limit of {MAX_HELD_ROWS:,} rows for a study. "
                "Use a sample; for a hub data set, a split such as train[:10000]."
            )
        if any((texts := table.pick(row, fields)).values()):
            yield row, texts
        else:
            skipped.append(row.number)
    if skipped:
        notes.append(
            f"{table.name}: skipped {len(skipped):,} row(s) with no text, "
            f"the first in {table.unit} {skipped[0]}."
        )
