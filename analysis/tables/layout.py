"""Lays the table's cells out in rows and columns of plain text, for any markup."""

from typing import Any, NamedTuple

import pandas as pd

from promptsweep.analysis.baselines import METHODS

MEAN = "(mean)"
_STATISTICS = {
    "gain": ("gain", "{:+.1%}"),
    "gap_closed": ("gap closed", "{:.0%}"),
    "worse": ("worse", "{:.0%}"),
}
_LEGEND = (
    "Accuracy in %: the mean over a method's picks, then over seeds. ± is the sample SD of that "
    "over seeds, where there are several. "
    "Selected is calibrated if its study is; the rows above Oracle are not.",
    "gain: relative to All candidates. gap closed: share of the way from All candidates to Oracle. "
    "Both are of the means over tasks. worse: share of picks below their study's mean candidate.",
)


class Cell(NamedTuple):
    text: str
    marks: str = ""


class Grid(NamedTuple):
    """The setups that have the same tasks, so that their means can be compared."""

    columns: list[str]
    blocks: dict[str, list[list[Cell]]]  # a setup's rows, each starting with its method


class Page(NamedTuple):
    grids: list[Grid]
    footnotes: list[Cell]
    notes: list[str]


def lay_out(cells: pd.DataFrame, notes: list[str]) -> Page:
    marks: dict[str, str] = {}

    def cell(found: Any) -> Cell:
        if found is None:
            return Cell("")
        text = "-" if pd.isna(found.accuracy) else f"{100 * found.accuracy:.1f}"
        spread = "" if pd.isna(found.sd) else f" ±{100 * found.sd:.1f}"
        numbers = [marks.setdefault(note, str(len(marks) + 1)) for note in found.notes]
        return Cell(text + spread, ",".join(numbers))

    alike: dict[tuple[str, ...], list[pd.DataFrame]] = {}
    for _, block in cells.groupby("setup", sort=False):
        alike.setdefault(tuple(sorted(set(block.task))), []).append(block)
    grids = []
    for blocks in alike.values():
        tasks = list(blocks[0].task.unique())
        tasks = tasks if len(tasks) > 2 else tasks[:1]  # one task is its own mean
        grid = Grid(["method", *tasks, *(title for title, _ in _STATISTICS.values())], {})
        for block in blocks:
            rows = grid.blocks[block.setup.iloc[0]] = []
            for method, row in block.groupby("method", sort=False):
                found = {each.task: each for each in row.itertuples()}
                values = [cell(found.get(task)) for task in tasks]
                rows.append([Cell(METHODS[method]), *values, *_statistics(found[MEAN])])
        grids.append(grid)
    return Page(grids, [Cell(*pair) for pair in marks.items()], [*_LEGEND, *notes])


def _statistics(mean: Any) -> list[Cell]:
    values = [(getattr(mean, name), style) for name, (_, style) in _STATISTICS.items()]
    return [Cell("" if pd.isna(value) else style.format(value)) for value, style in values]
