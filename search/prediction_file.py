"""The columns that `predict` adds to a table, and how to find them in its output again."""

from collections.abc import Sequence
from itertools import takewhile

from promptsweep.search.data.table import column_key
from promptsweep.search.errors import InputError

PREDICTION = "prediction"
# The second name of each is for a table that has the first as a column of its own.
_LAST = (("confidence", "prediction_confidence"), ("review", "needs_review"))


def earlier_columns(columns: Sequence[str]) -> range:
    """Where an earlier `predict` put its columns: `prediction`, two or more `p_`, and the rest."""
    for start, name in enumerate(columns):
        shares = list(takewhile(lambda each: each.startswith("p_"), columns[start + 1 :]))
        if name == PREDICTION and len(shares) > 1:
            stop = start + 1 + len(shares)
            for names in _LAST:
                stop += any(each in names for each in columns[stop : stop + 1])
            return range(start, stop)
    return range(0)


def added_columns(kept: Sequence[str], classes: Sequence[str], source: str) -> list[str]:
    """``kept`` is the table's own columns, which none of these may hide."""
    taken = {column_key(name): name for name in kept}
    last = [usual if usual not in taken else other for usual, other in _LAST]
    added = [PREDICTION, *(f"p_{name}" for name in classes), *last]
    if clashes := [taken[key] for key in map(column_key, added) if key in taken]:
        raise InputError(f"{source} already has a column {clashes[0]!r}. Rename or drop it.")
    return added
