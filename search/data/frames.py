"""Typed tables: Parquet, hub data sets, datasets.Dataset and DataFrame. Imports are lazy."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from promptsweep.search.data.cells import cell_text, native
from promptsweep.search.data.sources import DataFile, HubData
from promptsweep.search.data.table import Row, Table, column_key, listing
from promptsweep.search.errors import InputError

_BATCH = 1000


def open_parquet(file: DataFile) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def refusal(error: Exception) -> InputError:
        return InputError(f"Cannot read {file.path} as Parquet ({error}). Export it again.")

    def read() -> Iterator[Row]:
        try:
            with pq.ParquetFile(file.path, buffer_size=1 << 20, pre_buffer=False) as parquet:
                yield from _arrow_rows(parquet.iter_batches(_BATCH, use_threads=False), {})
        except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
            raise refusal(error) from None

    try:
        with pq.ParquetFile(file.path) as parquet:
            columns, size = parquet.schema_arrow.names, parquet.metadata.num_rows
    except (pa.ArrowException, OSError, ValueError) as error:
        raise refusal(error) from None
    return Table(str(file.path), columns, read, size=size)


def open_hub(source: HubData) -> Table:
    import datasets

    name = f"Data set {source.dataset!r}"
    try:
        dataset = datasets.load_dataset(source.dataset, source.config, split=source.split)
    except Exception as error:  # the hub, the network and each builder raise their own kinds
        raise InputError(
            f"{name} cannot be loaded: {error.__cause__ or error}\n"
            "Check `dataset`, `config` and `split`, and the connection to the hub."
        ) from error
    table = open_dataset(dataset, name)
    ours = {table.position(theirs): our for our, theirs in source.columns.items()}
    if len(ours) < len(source.columns):
        raise InputError(f"{name}: `columns` uses one column twice. Give each column one name.")
    # A column whose name is taken over, such as a fine `label` beside a coarse one, steps aside.
    taken = set(map(column_key, source.columns))
    columns = [
        ours.get(i, f"original_{column}" if column_key(column) in taken else column)
        for i, column in enumerate(table.columns)
    ]
    return Table(name, columns, table.read, size=table.size)


def open_dataset(dataset: Any, name: str = "The data set") -> Table:
    import datasets

    columns = dataset.column_names
    names = {
        i: dict(enumerate(dataset.features[column].names))
        for i, column in enumerate(columns)
        if isinstance(dataset.features[column], datasets.ClassLabel)
    }
    arrow = dataset.with_format("arrow")
    return Table(name, columns, lambda: _arrow_rows(arrow.iter(_BATCH), names), size=len(dataset))


def open_dataframe(frame: Any) -> Table:
    if frame.columns.nlevels > 1:
        raise InputError(
            f"The DataFrame has several header rows: {listing(list(map(str, frame.columns)))}. "
            "Give each column one name."
        )
    if ids := [name for name in frame.index.names if name not in (None, *frame.columns)]:
        frame = frame.reset_index(ids)

    def read() -> Iterator[Row]:
        filled = frame.astype(object).where(frame.notna(), None)
        for number, cells in enumerate(filled.itertuples(index=False, name=None), 1):
            yield Row(number, [native(cell) for cell in cells])

    return Table("The DataFrame", [cell_text(c) for c in frame.columns], read, size=len(frame))


def _arrow_rows(batches: Iterable[Any], names: Mapping[int, Mapping[int, str]]) -> Iterator[Row]:
    number = 0
    for batch in batches:
        columns = [column.to_pylist() for column in batch.columns]
        for i, classes in names.items():
            columns[i] = [classes.get(value) for value in columns[i]]  # -1 is a hidden label
        for cells in zip(*columns):
            number += 1
            yield Row(number, [native(cell) for cell in cells])
