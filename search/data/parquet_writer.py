"""Write rows of unknown types as Parquet, in flat memory."""

import pickle
import tempfile
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

from promptsweep.search.data.cells import cell_text

_BATCH = 5000
_TYPES = {"bool": {"bool"}, "int64": {"int", "long"}, "float64": {"int", "float"}}


def write_parquet(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    # The schema comes first in the file, but a column's type is known only after its last row.
    with tempfile.TemporaryFile(dir=path.parent) as spool:
        kinds: list[set[str]] = [set() for _ in columns]
        batches, remaining = 0, iter(rows)
        while batch := list(zip(*islice(remaining, _BATCH))):
            for seen, cells in zip(kinds, batch):
                seen.update(_kind(cell) for cell in cells if cell is not None)
            pickle.dump(batch, spool)
            batches += 1
        spool.seek(0)
        types = [_arrow_type(seen) for seen in kinds]
        with pq.ParquetWriter(path, pa.schema(zip(columns, types))) as writer:
            for _ in range(batches):
                arrays = [
                    pa.array(map(_text, cells) if name == "string" else cells, name)
                    for name, cells in zip(types, pickle.load(spool))
                ]
                writer.write_batch(pa.record_batch(arrays, schema=writer.schema))


def _kind(cell: object) -> str:
    if isinstance(cell, bool):
        return "bool"
    if isinstance(cell, int):
        return "int" if abs(cell) <= 2**53 else "long" if abs(cell) < 2**63 else "text"
    if isinstance(cell, float):
        return "float"
    return "text"


def _arrow_type(kinds: set[str]) -> str:
    """The type that holds every kind without loss; text, where no other does."""
    return next((name for name, holds in _TYPES.items() if kinds and kinds <= holds), "string")


def _text(cell: object) -> str | None:
    return None if cell is None else cell_text(cell)
