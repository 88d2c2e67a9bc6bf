"""What the plots share. Figures are made without pyplot, so no display or global state is used."""

import io
import math
import warnings
from collections.abc import Iterator, Sequence

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from promptsweep.analysis.tables.markup import one_line
from promptsweep.search.errors import InputError

COLOURS = {
    "all": "#7b8494",
    "local_entropy": "#d98e04",
    "global_entropy": "#2a9d6f",
    "selected": "#2f66d0",
    "oracle": "#1c2330",
}
_CLASS_COLOURS = (
    "#2f66d0 #e8963a #2a9d6f #c9528b #7c5cc4 #4fb3d1 #b5a11e #8c5a3c #d6493f #5b7f2b "
    "#9db9f0 #f3c793 #8fd4b7 #e6a9c7"
)
SILENT_COLOUR = "#c5cad3"


class Plot(Figure):
    def svg(self) -> bytes:
        """Text stays text, so the viewer's fonts draw the scripts that matplotlib's lack."""
        stream = io.BytesIO()
        style = matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "promptsweep"})
        with style, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            self.savefig(stream, format="svg", dpi=150, metadata={"Date": None})
        return stream.getvalue()

    def _repr_svg_(self) -> str:
        return self.svg().decode()


def plain(value: object, longest: int = 48) -> str:
    """Users' text, short and on one line, and never read as mathematics."""
    text = one_line(str(value))
    if len(text) > longest:
        text = f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"
    return text.replace("$", r"\$")


def class_colour(index: int) -> str:
    colours = _CLASS_COLOURS.split()
    return colours[index % len(colours)]


def canvas(count: int, size: tuple[float, float], across: int = 3) -> tuple[Plot, list[Axes]]:
    """A figure of ``count`` panels, each of ``size`` inches."""
    across = min(count, across)
    down = math.ceil(count / across)
    figure = Plot(figsize=(size[0] * across, size[1] * down), layout="constrained")
    panels = [figure.add_subplot(down, across, place + 1) for place in range(count)]
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color(SILENT_COLOUR)
        axes.tick_params(color=SILENT_COLOUR, labelsize=9)
    return figure, panels


def facets(
    frame: pd.DataFrame, keys: Sequence[str], size: tuple[float, float]
) -> tuple[Plot, Iterator[tuple[Axes, pd.DataFrame]]]:
    """A panel for each value of ``keys``, titled by those that vary."""
    if frame.empty:
        raise InputError("There is nothing to plot: the DataFrame has no rows.")
    groups = [group for _, group in frame.groupby(list(keys), sort=False)]
    figure, panels = canvas(len(groups), size)
    telling = [key for key in keys if frame[key].nunique() > 1]
    for axes, group in zip(panels, groups):
        axes.set_title("\n".join(plain(group[key].iloc[0]) for key in telling), fontsize=10)
    return figure, zip(panels, groups)


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """For plots with a row for each name, from the top down."""
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)


def percent(axes: Axes, which: str, title: str) -> None:
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_major_formatter(lambda value, _: f"{round(100 * value, 6):g}%")
    axis.set_label_text(title, fontsize=9)
    axis.grid(color="#eceef2")
    axes.set_axisbelow(True)


def tallest(frame: pd.DataFrame, keys: Sequence[str]) -> int:
    """The most rows that a panel has."""
    return int(max(frame.groupby(list(keys)).size(), default=0))
