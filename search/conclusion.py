"""Ends a search: ranks and calibrates its candidates, and fits the classifier."""

from collections.abc import Sequence

import numpy as np

from promptsweep.search.classifier import Classifier
from promptsweep.search.fitting import fit_classifier
from promptsweep.search.observer import Observer
from promptsweep.search.plan import Plan, Setup
from promptsweep.search.rivals import baseline_predictions
from promptsweep.search.selection.entries import Entry, ranked
from promptsweep.search.selection.outcome import Outcome
from promptsweep.search.selection.selector import Selector
from promptsweep.search.selection.ties import CONTENDERS, ranking_intervals

MOST_BASELINE_ROWS = 256  # as many as the paper evaluates on


def conclude(
    observer: Observer, plan: Plan, setup: Setup, entries: Sequence[Entry]
) -> tuple[Outcome, Classifier]:
    """At least one of ``entries`` must have finished."""
    order, selector, inputs = ranked(entries), Selector(plan, setup), setup.inputs(plan)
    contenders = [entry for entry in order if entry.state == "complete"][:CONTENDERS]
    prompts = [plan.prompt(entry.candidate) for entry in contenders]
    # Those that break more constraints than the winner would only mislead the fit.
    broken = [entry.rounds[-1].merit[0] for entry in contenders]
    sound = prompts[: broken.count(broken[0])]
    classifier, mix = fit_classifier(observer, plan, setup, sound)
    calibrations = {}
    for entry in order:
        if found := entry.assessment:
            calibration = found.calibration
            if selector.estimates_mix:  # its value was taken before the mix was known
                rows = inputs[: plan.first_probe + found.probes]
                (seen,) = observer.observe([plan.prompt(entry.candidate)], rows)
                calibration = selector.calibration(seen.log_p, mix)
            if calibration:
                calibrations[entry.number] = calibration
    outcome = Outcome(
        ranking=tuple(entry.number for entry in order),
        class_mix=tuple(mix.tolist()),
        calibrations=calibrations,
        intervals=ranking_intervals(plan, setup, contenders, observer.observe(prompts, inputs)),
        baseline_right=_baseline_right(observer, plan),
    )
    winner = prompts[0].model_copy(update={"calibration": calibrations.get(order[0].number)})
    return outcome, classifier.model_copy(update={"prompts": (winner,)}).with_encoder_marks(
        observer
    )


def _baseline_right(observer: Observer, plan: Plan) -> list[bool]:
    rows = plan.labelled[:: 1 + len(plan.labelled) // (MOST_BASELINE_ROWS + 1)]
    if not (plan.settings.baseline and rows):
        return []
    answers = baseline_predictions(observer, plan, [row.fields for row in rows])
    return list((answers == np.array([plan.classes.index(row.label) for row in rows])).tolist())
