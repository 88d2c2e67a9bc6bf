"""The report's plots: those that the study has the data for."""

import base64
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import pandas as pd

from promptsweep.analysis.plots.canvas import Plot
from promptsweep.analysis.plots.quality import plot_reliability, plot_review_curve
from promptsweep.analysis.plots.selection import (
    plot_by_template,
    plot_entropy_accuracy,
    plot_top_k_curve,
)
from promptsweep.analysis.plots.spreads import (
    plot_axis_effects,
    plot_calibration_effect,
    plot_flips,
    plot_label_balance,
)
from promptsweep.analysis.reports.sections import if_possible, shown_inputs
from promptsweep.analysis.results import Results
from promptsweep.analysis.stats import answers, selection, spreads


class Chart(NamedTuple):
    title: str
    caption: str
    image: str  # SVG in base64
    wide: bool


def _chart(title: str, caption: str, figure: Plot) -> Chart:
    return Chart(title, caption, base64.b64encode(figure.svg()).decode(), figure.get_figwidth() > 8)


def quality_charts(results: Results) -> list[Chart]:
    if not results.snapshot.answers:
        return []
    quality = results.quality
    return [
        _chart(
            "Accuracy against the share reviewed",
            "What it buys to have a person check the least confident rows.",
            plot_review_curve(quality),
        ),
        _chart(
            "Can its confidence be trusted?",
            f"On the dashed line it is exact. The mean gap is {quality.calibration_error:.2f}.",
            plot_reliability(quality),
        ),
    ]


def charts(results: Results, varied: list[str], flips: pd.DataFrame | None) -> list[Chart]:
    """``varied`` names the axes, besides the ordering, on which candidates differ."""
    found = []

    def add(
        title: str,
        caption: str,
        analyse: Callable[[Results], pd.DataFrame],
        plot: Callable[[pd.DataFrame], Plot],
    ) -> None:
        if (frame := if_possible(analyse, results)) is not None:
            found.append(_chart(title, caption, plot(frame)))

    rows, measure = ("evaluation rows", "accuracy") if results.evaluated else ("probes", "score")
    if results.evaluated:
        add(
            "Does the score find accurate prompts?",
            "One point for each candidate that saw every probe.",
            selection.entropy_accuracy,
            plot_entropy_accuracy,
        )
        add(
            "Accuracy against k",
            "The mean of each method's top k candidates.",
            selection.top_k_curve,
            plot_top_k_curve,
        )
    add(
        "What good and bad prompts predict",
        f"The best and worst by {measure}, on the {rows}, before calibration.",
        partial(answers.label_balance, on=shown_inputs(results)),
        plot_label_balance,
    )
    if flips is not None:
        add(
            "How many answers depend on the order",
            f"Orderings that differ from the commonest answer, on the {rows}.",
            lambda _: flips,
            plot_flips,
        )
    if results.evaluated:
        add(
            "Spread with and without calibration",
            "The calibration is fitted without labels.",
            spreads.calibration_effect,
            plot_calibration_effect,
        )
    if varied:
        among = "" if results.evaluated else ", among the candidates that saw every probe"
        add(
            "Which choice matters",
            f"What explains the differences in {measure}{among}.",
            partial(spreads.axis_effects, of=measure),
            plot_axis_effects,
        )
    if results.evaluated and {"template", "label_words"} & set(varied):
        add(
            "Results by template",
            "Each method picks within one template and its label words.",
            selection.by_template,
            plot_by_template,
        )
    return found
