"""Plots of how well selection works. Each takes the DataFrame of the analysis of its name."""

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from promptsweep.analysis.baselines import METHODS
from promptsweep.analysis.plots.canvas import (
    COLOURS,
    Plot,
    canvas,
    facets,
    name_rows,
    percent,
    plain,
    tallest,
)
from promptsweep.analysis.stats.selection import MEASURES, PICKERS

MOST_TEMPLATES = 12
MOST_MARKS = 500  # more points than this are drawn as one image


def plot_top_k_curve(frame: pd.DataFrame) -> Plot:
    figure, panels = facets(frame, ["setup", "task"], (5.2, 3.3))
    for axes, rows in panels:
        for method in PICKERS:
            style = "--" if method == "all" else ".-" if len(rows) <= 50 else "-"
            axes.plot(rows.k, rows[method], style, color=COLOURS[method], label=METHODS[method])
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        if len(rows) > 50:
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter(ScalarFormatter())
        axes.set_xlabel("k", fontsize=9)
        percent(axes, "y", "mean accuracy of the top k")
    return _with_legend(figure)


def plot_by_template(frame: pd.DataFrame) -> Plot:
    """A row for each template and its label words: the most accurate 12, if there are more."""
    height = 1.4 + 0.45 * min(tallest(frame, ["task"]), MOST_TEMPLATES)
    figure, panels = facets(frame, ["task"], (6.4, height))
    for axes, every in panels:
        rows = every.nlargest(MOST_TEMPLATES, "all")
        for method, marker in zip(PICKERS, "xvso|"):
            axes.plot(
                rows[method],
                range(len(rows)),
                marker,
                color=COLOURS[method],
                label=METHODS[method],
                markeredgewidth=2,
                markerfacecolor="none",
                markersize=8,
            )
        keys = ["template", "label_words", "setup"][: 2 + (rows.setup.nunique() > 1)]
        name_rows(axes, ["\n".join(plain(v, 40) for v in row) for row in rows[keys].to_numpy()])
        axes.tick_params(axis="y", labelsize=8)
        cut = f" (best {len(rows)} of {len(every)})" if len(rows) < len(every) else ""
        percent(axes, "x", f"accuracy{cut}")
    return _with_legend(figure)


def plot_entropy_accuracy(frame: pd.DataFrame) -> Plot:
    """A row of panels for each setup and task, with Spearman's correlation within its studies."""
    cells = frame.replace([np.inf, -np.inf], np.nan).groupby(["setup", "task"], sort=False)
    figure, panels = canvas(len(MEASURES) * max(1, len(cells)), (3.5, 3.0), len(MEASURES))
    for index, (keys, rows) in enumerate(cells):
        for axes, measure in zip(panels[index * len(MEASURES) :], MEASURES):
            # The score chooses a prompt as it is calibrated; the paper's entropies, a bare one.
            target = "calibrated_accuracy" if measure == "score" else "accuracy"
            many = len(rows) > MOST_MARKS
            axes.scatter(
                rows[measure],
                rows[target],
                4 if many else 20,
                alpha=0.2 if many else 0.7,
                color=COLOURS.get(measure, COLOURS["selected"]),
                linewidths=0,
                rasterized=many,
            )
            each = rows.groupby("seed")[[measure, target]].corr(method="spearman", min_periods=3)
            rho = each.xs(measure, level=-1)[target].mean()
            title = [plain(key, 36) for key in keys] if len(cells) > 1 else []
            title += [] if np.isnan(rho) else [f"Spearman {rho:+.2f}"]
            axes.set_title("\n".join(title), fontsize=9)
            axes.set_xlabel(METHODS.get(measure, measure), fontsize=9)
            axes.xaxis.set_major_locator(MaxNLocator(4))
            percent(axes, "y", "calibrated accuracy" if measure == "score" else "accuracy")
    return figure


def plot_ranking_intervals(frame: pd.DataFrame) -> Plot:
    keys = ["setup", "study"]
    figure, panels = facets(frame, keys, (5.2, 1.0 + 0.22 * tallest(frame, keys)))
    for axes, rows in panels:
        colours = [COLOURS["selected" if tied else "all"] for tied in rows.tied]
        axes.hlines(range(len(rows)), rows.low, rows.high, colors=colours)
        axes.scatter(rows.score, range(len(rows)), 16, color=colours)
        name_rows(axes, [f"trial {trial}" for trial in rows.trial])
        axes.set_xlabel("score and 95% interval (blue: tied with the winner)", fontsize=9)
    return figure


def _with_legend(figure: Plot) -> Plot:
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(
        handles,
        labels,
        loc="outside lower center",
        ncols=len(labels),
        frameon=False,
        fontsize=8,
        columnspacing=1,
        handlelength=1.5,
        handletextpad=0.4,
    )
    return figure
