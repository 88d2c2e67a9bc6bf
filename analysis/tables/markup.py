"""Writes the laid-out table as plain text, Markdown or LaTeX, with users' text kept inert."""

import re
import textwrap
from collections.abc import Iterator

from rich.cells import cell_len

from promptsweep.analysis.tables.layout import Cell, Grid, Page

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
} | {special: "\\" + special for special in "&%$#_{}"}
_GAP = 2


def one_line(text: str) -> str:
    """Line breaks and control characters written out, as in a Python string."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def text(page: Page, width: int | None = None) -> str:
    parts = [panel for grid in page.grids for panel in _panels(grid, width)]
    notes = [f"[{note.marks}] {note.text}" for note in page.footnotes] + page.notes
    wrapped = (
        textwrap.fill(one_line(n), max(width or 100, 20), subsequent_indent="  ") for n in notes
    )
    return "\n\n".join([*parts, "\n".join(wrapped)]) + "\n"


def markdown(page: Page) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&$~#]", r"\\\g<0>", one_line(text))

    def line(texts: list[str]) -> str:
        return f"| {' | '.join(texts)} |"

    def marked(cell: Cell) -> str:
        return escape(cell.text) + (f"<sup>{cell.marks}</sup>" if cell.marks else "")

    parts = []
    for grid in page.grids:
        rest = len(grid.columns) - 1
        lines = [line(list(map(escape, grid.columns))), line(["---", *["--:"] * rest])]
        for setup, rows in grid.blocks.items():
            lines.append(line([f"**{escape(setup)}**", *[""] * rest]))
            lines += [line(list(map(marked, row))) for row in rows]
        parts.append("\n".join(lines))
    notes = [f"- <sup>{note.marks}</sup> {escape(note.text)}" for note in page.footnotes]
    notes += [f"- {escape(note)}" for note in page.notes]
    return "\n\n".join([*parts, "\n".join(notes)]) + "\n"


def latex(page: Page) -> str:
    """Needs no package, so that it can be \\input anywhere."""

    def escape(text: str) -> str:
        return "".join(_LATEX.get(c, c) for c in one_line(text))

    def line(texts: list[str]) -> str:
        return " & ".join(texts) + r" \\"

    def marked(cell: Cell) -> str:
        return escape(cell.text) + (f"$^{{{cell.marks}}}$" if cell.marks else "")

    parts = []
    for grid in page.grids:
        size = len(grid.columns)
        lines = [rf"\begin{{tabular}}{{l{'r' * (size - 1)}}}", r"\hline"]
        lines.append(line(list(map(escape, grid.columns))))
        for setup, rows in grid.blocks.items():
            lines += [
                r"\hline",
                line([rf"\multicolumn{{{size}}}{{l}}{{\textbf{{{escape(setup)}}}}}"]),
            ]
            lines += [line(list(map(marked, row))) for row in rows]
        parts.append("\n".join([*lines, r"\hline", r"\end{tabular}\par\medskip"]))
    notes = [f"$^{{{note.marks}}}$ {escape(note.text)}" for note in page.footnotes]
    notes += map(escape, page.notes)
    parts += [rf"\noindent{{\footnotesize {note}\par}}" for note in notes]
    return "\n\n".join(parts) + "\n"


def _panels(grid: Grid, width: int | None) -> Iterator[str]:
    """The grid in as few pieces as fit ``width``, each with the column of methods."""

    def marked(cell: Cell) -> str:
        return cell.text + (f"[{cell.marks}]" if cell.marks else "")

    header = list(map(one_line, grid.columns))
    blocks = {
        setup: [list(map(marked, row)) for row in rows] for setup, rows in grid.blocks.items()
    }
    columns = zip(header, *(row for rows in blocks.values() for row in rows))
    sizes = [max(map(cell_len, column)) + _GAP for column in columns]
    panels = [[0, 1]]
    for column in range(2, len(sizes)):
        if width and sum(sizes[i] for i in panels[-1]) + sizes[column] > width:
            panels.append([0])
        panels[-1].append(column)

    def line(row: list[str], panel: list[int]) -> str:
        return "".join(row[i] + " " * (sizes[i] - cell_len(row[i])) for i in panel).rstrip()

    for panel in panels:
        lines = [line(header, panel), "-" * (sum(sizes[i] for i in panel) - _GAP)]
        for setup, rows in blocks.items():
            lines += [one_line(setup), *("  " + line(row, panel) for row in rows)]
        yield "\n".join(["  " + lines[0], "--" + lines[1], *lines[2:]])
