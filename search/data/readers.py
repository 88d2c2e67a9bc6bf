"""Read examples and inputs from any source, as strings."""

import stat
from collections.abc import Iterator, Sequence
from typing import cast

from promptsweep.search.data.cells import clean_name, is_blank, label_key
from promptsweep.search.data.delimited import open_delimited
from promptsweep.search.data.frames import open_dataframe, open_dataset, open_hub, open_parquet
from promptsweep.search.data.records import open_json, open_json_lines, open_records
from promptsweep.search.data.sources import DataFile, HubData, Source, is_dataframe, is_dataset
from promptsweep.search.data.table import Row, Table, check_width, column_key, listing
from promptsweep.search.data.workbook import open_workbook
from promptsweep.search.errors import InputError
from promptsweep.search.prompts.prompt import Example

MAX_HELD_ROWS = 1_000_000
# JSON and workbooks are parsed whole; the others stream.
MAX_MEGABYTES = {
    ".csv": 2000, ".tsv": 2000, ".json": 200, ".jsonl": 2000, ".parquet": 2000, ".xlsx": 200,
}  # fmt: skip


def read_examples(
    source: Source, fields: Sequence[str], label_column: str, encoding: str | None = None
) -> list[Example]:
    if column_key(label_column) in map(column_key, fields):
        raise InputError(
            f"Column {label_column!r} is both the label and an input, which gives the answer "
            "away. Write {label} for it in the template."
        )
    table = open_table(source, encoding, [*fields, label_column])
    renames = source.classes if isinstance(source, HubData) else {}
    theirs: set[str] = set()
    spellings: dict[str, tuple[str, int]] = {}
    examples = []
    for row in _held_rows(table):
        texts = table.pick(row)
        texts[label_column] = clean_name(texts[label_column])
        if empty := [name for name, text in texts.items() if not text]:
            if all(map(is_blank, row.cells)):
                continue
            raise InputError(
                f"{table.where(row)}: {empty[0]!r} is empty. Fill it in, or remove the row."
            )
        theirs.add(written := texts.pop(label_column))
        label = renames.get(written, written)
        first, number = spellings.setdefault(label_key(label), (label, row.number))
        if first != label:
            raise InputError(
                f"{table.where(row)}: label {label!r} is nearly the same as {first!r} in "
                f"{table.unit} {number}. Spell them alike, or rename one if they are two classes."
            )
        examples.append(Example(fields=texts, label=label))
    if not examples:
        raise InputError(f"{table.name} has no rows below its header. Add labelled examples.")
    # A slice of a split may lack some classes, so only a mapping that matches none is a mistake.
    if renames and theirs.isdisjoint(renames):
        raise InputError(
            f"{table.name} has none of the labels in `classes`. Map from {listing(sorted(theirs))}."
        )
    return examples


def read_inputs(
    source: Source, fields: Sequence[str], encoding: str | None = None
) -> list[dict[str, str]]:
    """Only ``fields`` are returned, so selection cannot see a label column."""
    table = open_table(source, encoding, fields)
    inputs = [texts for row in _held_rows(table) if any((texts := table.pick(row)).values())]
    if not inputs:
        raise InputError(f"{table.name} has no row with text in {listing(fields)}. Add some.")
    return inputs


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


def _held_rows(table: Table) -> Iterator[Row]:
    for count, row in enumerate(table, 1):
        if (table.size or count) > MAX_HELD_ROWS:
            raise InputError(
                f"{table.name} is over the limit of {MAX_HELD_ROWS:,} rows for a study. "
                "Use a sample; for a hub data set, a split such as train[:10000]."
            )
        yield row
