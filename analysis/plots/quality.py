"""Plots of how far a classifier's confidence can be trusted."""

import numpy as np

from promptsweep.analysis.intervals import wilson
from promptsweep.analysis.plots.canvas import COLOURS, SILENT_COLOUR, Plot, canvas, percent
from promptsweep.analysis.quality import Quality

_SIZE = (5.2, 3.0)


def plot_reliability(quality: Quality) -> Plot:
    figure, (axes,) = canvas(1, _SIZE)
    bands = quality.reliability
    axes.plot([0, 1], [0, 1], "--", color=SILENT_COLOUR)
    low, high = wilson(bands.accuracy.to_numpy(), bands.rows.to_numpy())
    axes.vlines(bands.confidence, low, high, color="#9db9f0")
    sizes = 12 + 200 * bands.rows / bands.rows.sum()
    axes.scatter(bands.confidence, bands.accuracy, sizes, COLOURS["selected"], zorder=3)
    axes.set(xlim=(0, 1.03), ylim=(-0.03, 1.05))
    percent(axes, "x", "confidence")
    percent(axes, "y", "right, with its 95% interval")
    return figure


def plot_review_curve(quality: Quality) -> Plot:
    figure, (axes,) = canvas(1, _SIZE)
    curve = quality.review_curve(np.linspace(0, 0.6, 31).tolist())
    axes.plot(curve.reviewed, curve.overall, color=COLOURS["oracle"], label="all, once corrected")
    axes.plot(curve.reviewed, curve.rest, color=COLOURS["selected"], label="the rows not reviewed")
    axes.legend(frameon=False, fontsize=8)
    percent(axes, "x", "share reviewed, the least confident first")
    percent(axes, "y", "accuracy")
    return figure
