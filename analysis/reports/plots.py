"""The report's plots: those that the study has the data for."""

import base64
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import pandas as pd

from promptsweep.analysis.plots import selection as merit_plots
from promptsweep.analysis.plots import spreads as spread_plots
from promptsweep.analysis.plots.canvas import Plot
from promptsweep.analysis.reports.sections import if_possible, shown_inputs
from promptsweep.analysis.results import Results
from promptsweep.analysis.stats import answers, spreads
from promptsweep.analysis.stats import selection as merits


class Chart(NamedTuple):
    title: str
    caption: str
    image: str  # SVG in base64
    wide: bool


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
            figure = plot(frame)
            image = base64.b64encode(figure.svg()).decode()
            found.append(Chart(title, caption, image, figure.get_figwidth() > 8))

    rows, measure = ("evaluation rows", "accuracy") if results.evaluated else ("probes", "score")
    if results.evaluated:
        add(
            "Does the score find accurate prompts?",
            "One point for each candidate that saw every probe.",
            merits.entropy_accuracy,
            merit_plots.plot_entropy_accuracy,
        )
        add(
            "Accuracy against k",
            "The mean of each method's top k candidates.",
            merits.top_k_curve,
            merit_plots.plot_top_k_curve,
        )
    add(
        "What good and bad prompts predict",
        f"The best and worst by {measure}, on the {rows}, before calibration.",
        partial(answers.label_balance, on=shown_inputs(results)),
        spread_plots.plot_label_balance,
    )
    if flips is not None:
        add(
            "How many answers depend on the order",
            f"Orderings that differ from the commonest answer, on the {rows}.",
            lambda _: flips,
            spread_plots.plot_flips,
        )
    if results.evaluated:
        add(
            "Spread with and without calibration",
            "The calibration is fitted without labels.",
            spreads.calibration_effect,
            spread_plots.plot_calibration_effect,
        )
    if varied:
        among = "" if results.evaluated else ", among the candidates that saw every probe"
        add(
            "Which choice matters",
            f"What explains the differences in {measure}{among}.",
            partial(spreads.axis_effects, of=measure),
            spread_plots.plot_axis_effects,
        )
    if results.evaluated and {"template", "label_words"} & set(varied):
        add(
            "Results by template",
            "Each method picks within one template and its label words.",
            merits.by_template,
            merit_plots.plot_by_template,
        )
    return found
