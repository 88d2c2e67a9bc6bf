"""Plots of how much the prompt matters. Each takes the DataFrame of the analysis of its name."""

import numpy as np
import pandas as pd

from promptsweep.analysis.plots.canvas import (
    COLOURS,
    SILENT_COLOUR,
    Plot,
    canvas,
    class_colour,
    facets,
    name_rows,
    percent,
    plain,
    tallest,
)
from promptsweep.analysis.quality import NO_ANSWER
from promptsweep.search.errors import InputError

_BLUE = COLOURS["selected"]
MOST_COLOURS = 10  # that a reader can tell apart, and that a legend has room for


def plot_spread(frame: pd.DataFrame, by: str = "model") -> Plot:
    """A box for each model, or for each shot count with ``by="shots"``; a panel for each task."""
    if by not in frame:
        raise InputError(f"Cannot plot by {by!r}. Use model, shots or setup.")
    frame = frame.sort_values(by, kind="stable") if by == "shots" else frame
    figure, panels = facets(frame, ["task"], (5.2, 1.1 + 0.45 * tallest(frame, ["task"])))
    for axes, rows in panels:
        names = [f"{value:g} per class" if by == "shots" else plain(value) for value in rows[by]]
        if rows[by].duplicated().any():
            names = [f"{name}\n{plain(setup)}" for name, setup in zip(names, rows.setup)]
        places = np.arange(len(rows))
        axes.hlines(places, rows["min"], rows["max"], color=_BLUE)
        axes.hlines(places, rows.q1, rows.q3, color="#9db9f0", linewidth=14)
        axes.plot(rows["median"], places, "|", color=_BLUE, markersize=14, markeredgewidth=2)
        name_rows(axes, names)
        percent(axes, "x", "accuracy over orderings: range, quartiles, median")
    return figure


def plot_calibration_effect(frame: pd.DataFrame) -> Plot:
    return plot_spread(frame, by="calibration")


def plot_axis_effects(frame: pd.DataFrame) -> Plot:
    keys = ["setup", "task"]
    figure, panels = facets(frame, keys, (5.2, 1.1 + 0.35 * tallest(frame, keys)))
    for axes, rows in panels:
        bars = axes.barh(range(len(rows)), rows.share, 0.6, color=_BLUE)
        axes.bar_label(bars, fmt="{:.0%}", padding=3, fontsize=9)
        axes.set_xlim(0, 1.1)
        name_rows(axes, [axis.replace("_", " ") for axis in rows.axis])
        percent(axes, "x", "share of the variance")
    return figure


def plot_rank_correlation(matrix: pd.DataFrame) -> Plot:
    side = 2.6 + 0.55 * len(matrix)
    figure, (axes,) = canvas(1, (side + 1, side))
    image = axes.imshow(matrix.to_numpy(), cmap="RdBu", vmin=-1, vmax=1)
    for (row, column), value in np.ndenumerate(matrix.to_numpy()):
        text, colour = "-" if np.isnan(value) else f"{value:.2f}", "w" if abs(value) > 0.6 else "k"
        axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=9)
    names = [plain(name, 32) for name in matrix.index]
    axes.set_xticks(range(len(names)), names, rotation=30, ha="right")
    axes.set_yticks(range(len(names)), names)
    figure.colorbar(image, label="Spearman correlation", shrink=0.8)
    return figure


def plot_label_balance(frame: pd.DataFrame) -> Plot:
    keys = ["setup", "study"]
    silent = {NO_ANSWER}
    prompts = frame.drop_duplicates([*keys, "group", "trial"])
    figure, panels = facets(frame, keys, (5.2, 1.1 + 0.26 * max(5, tallest(prompts, keys))))
    for axes, rows in panels:
        names = [
            row.group
            + ("" if pd.isna(row.trial) else f", trial {row.trial}")
            + ("" if pd.isna(row.accuracy) else f" ({row.accuracy:.0%})")
            for row in rows.itertuples()
        ]
        shares = rows.assign(bar=names).pivot_table("share", "bar", "class", sort=False).fillna(0)
        if shares.shape[1] > MOST_COLOURS:
            common = shares.max().nlargest(MOST_COLOURS - 1).index
            others = shares.drop(columns=common)
            shares = shares[common].assign(**{f"({others.shape[1]} others)": others.sum(axis=1)})
            silent.add(shares.columns[-1])
        starts, bars = shares.cumsum(axis=1) - shares, []
        for index, name in enumerate(shares):
            colour = SILENT_COLOUR if name in silent else class_colour(index)
            bars.append(
                axes.barh(range(len(shares)), shares[name], 0.7, starts[name], color=colour)
            )
        axes.legend(
            bars,
            [" " + plain(name, 18) for name in shares],  # a leading _ would hide one
            loc="upper left",
            bbox_to_anchor=(1, 1),
            frameon=False,
            fontsize=8,
            handlelength=1,
            handletextpad=0.2,
            labelspacing=0.3,
        )
        name_rows(axes, list(shares.index))
        percent(axes, "x", "share of predictions")
    return figure


def plot_flips(frame: pd.DataFrame) -> Plot:
    figure, panels = facets(frame, ["setup", "task"], (5.2, 2.8))
    for axes, rows in panels:
        rates = rows.flip_rate.sort_values(ascending=False).to_numpy()
        ends = np.flatnonzero(np.diff(rates, append=-1))  # one step for each distinct rate
        axes.stairs(rates[ends], np.append(0, ends + 1) / len(rates), fill=True, color=_BLUE)
        axes.set(xlim=(0, 1), ylim=(0, max(0.5, rates[0])))
        percent(axes, "x", "inputs, the least stable first")
        percent(axes, "y", "orderings that disagree")
    return figure
