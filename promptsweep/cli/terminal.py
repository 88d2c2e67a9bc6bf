"""Printing. Users' text is never read as markup, and its control characters are shown escaped."""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence

from rich import box
from rich import progress as bars
from rich.console import Console
from rich.table import Table

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def console(*, stderr: bool = False) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else 1000  # in a log or a pipe, nothing is wrapped
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def say(text: str = "", style: str | None = None) -> None:
    console().print(_visible(text), style=style, soft_wrap=True)


def show_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in columns:
        table.add_column(_visible(column), overflow="fold")
    for row in rows:
        table.add_row(*(_visible(str(cell)).replace("\n", "\\n") for cell in row))
    console().print(table)


def bar() -> bars.Progress:
    return bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
        bars.TimeRemainingColumn(),
        console=console(stderr=True),
        refresh_per_second=2,
    )


def shares(found: Mapping[str, float]) -> str:
    """Every class, the commonest first."""
    ordered = sorted(found.items(), key=lambda pair: -pair[1])
    digits = int(any(0 < share < 0.02 for share in found.values()))
    return ", ".join(f"{name} {share:.{digits}%}" for name, share in ordered)


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def _visible(text: str) -> str:
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)
