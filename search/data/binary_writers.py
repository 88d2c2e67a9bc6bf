"""Write rows as Parquet or as an Excel workbook, in flat memory."""

import pickle
import tempfile
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path

from promptsweep.search.data.cells import cell_text

Rows = Iterable[Sequence[object]]

_BATCH = 5000
_TYPES = {"bool": {"bool"}, "int64": {"int", "long"}, "float64": {"int", "float"}}


def write_parquet(path: Path, columns: Sequence[str], rows: Rows) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    # The schema comes first in the file, but a column's type is known only after its last row.
    with tempfile.TemporaryFile(dir=path.parent) as spool:
        kinds: list[set[str]] = [set() for _ in columns]
        remaining = iter(rows)
        while batch := list(zip(*islice(remaining, _BATCH))):
            for seen, cells in zip(kinds, batch):
                seen.update(_kind(cell) for cell in cells if cell is not None)
            pickle.dump(batch, spool)
        spool.seek(0)
        types = [next((t for t in _TYPES if s and s <= _TYPES[t]), "string") for s in kinds]
        with pq.ParquetWriter(path, pa.schema(zip(columns, types))) as writer:
            while spool.peek(1):
                arrays = [
                    [c if c is None or name != "string" else cell_text(c) for c in cells]
                    for name, cells in zip(types, pickle.load(spool))
                ]
                writer.write_batch(pa.record_batch(arrays, schema=writer.schema))


def write_workbook(path: Path, columns: Sequence[str], rows: Rows) -> None:
    """Text is never a formula, a link or a number."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    with tempfile.TemporaryDirectory() as scratch:
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        try:
            with Workbook(path, options) as book:
                sheet = book.add_worksheet()
                sheet.freeze_panes(1, 0)
                for i, row in enumerate(chain([columns], rows)):
                    for j, cell in enumerate(row):
                        if isinstance(cell, int | float) and abs(cell) < 10**15:  # Excel's digits
                            sheet.write(i, j, cell)
                        elif (text := cell_text(cell)).startswith("<r>") and text.endswith("</r>"):
                            # XlsxWriter would take the whole for its own markup, and not escape it.
                            sheet.write_rich_string(i, j, text[0], text[1], text[2:])
                        elif text:
                            sheet.write_string(i, j, text)
        except FileCreateError as error:
            raise error.args[0] from None  # the OSError, which `atomic` explains


def _kind(cell: object) -> str:
    if type(cell) is int:  # a float holds 53 bits exactly
        return "int" if abs(cell) <= 2**53 else "long" if abs(cell) < 2**63 else "text"
    return "bool" if isinstance(cell, bool) else "float" if isinstance(cell, float) else "text"
