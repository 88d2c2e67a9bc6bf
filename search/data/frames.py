"""Typed tables: Parquet, hub data sets, datasets.Dataset and DataFrame. Imports are lazy."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from promptsweep.search.data.cells import cell_text, column_key, native
from promptsweep.search.data.sources import DataFile, HubData
from promptsweep.search.data.table import Row, Table
from promptsweep.search.errors import InputError

_BATCH = 1000


def open_parquet(file: DataFile) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def parts() -> Iterator[Any]:
        """The column names, and then each row."""
        try:
            with pq.ParquetFile(file.path, buffer_size=1 << 20, pre_buffer=False) as parquet:
                yield parquet.schema_arrow.names
                for batch in parquet.iter_batches(_BATCH, use_threads=False):
                    yield from zip(*(column.to_pylist() for column in batch.columns))
        except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
            raise InputError(f"Cannot read {file.path} as Parquet ({error}).") from None

    return Table(str(file.path), next(parts()), lambda: _rows(islice(parts(), 1, None)))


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
    spare = [f"original_{one}" if column_key(one) in taken else one for one in table.columns]
    return Table(name, [ours.get(i, column) for i, column in enumerate(spare)], table.read)


def open_dataset(dataset: Any, name: str = "The data set") -> Table:
    classes = {c: dict(enumerate(getattr(f, "names", ()))) for c, f in dataset.features.items()}

    def cells() -> Iterator[Sequence[object]]:
        for batch in dataset.with_format("arrow").iter(_BATCH):
            columns = batch.to_pydict().items()  # a class id of -1 is a hidden label
            yield from zip(*(map(classes[c].get, ids) if classes[c] else ids for c, ids in columns))

    return Table(name, dataset.column_names, lambda: _rows(cells()))


def open_frame(frame: Any) -> Table:
    if ids := [name for name in frame.index.names if name not in (None, *frame.columns)]:
        frame = frame.reset_index(ids)
    levels = (name if isinstance(name, tuple) else [name] for name in frame.columns)
    columns = [".".join(filter(None, map(cell_text, name))) for name in levels]
    return Table("The DataFrame", columns, lambda: _rows(frame.itertuples(False)))


def _rows(rows: Iterable[Sequence[object]]) -> Iterator[Row]:
    return (Row(number, list(map(native, cells))) for number, cells in enumerate(rows, 1))
