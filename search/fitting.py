"""Fits the classifier from a finished search. It sees no evaluation row."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from promptsweep.search.calibration.anchors import find_anchors
from promptsweep.search.calibration.class_mix import estimate_mix
from promptsweep.search.classifier import Classifier
from promptsweep.search.observer import Observer
from promptsweep.search.plan import Plan, Setup
from promptsweep.search.prompts.prompt import Fields, Prompt
from promptsweep.search.selection.objectives import normalise
from promptsweep.search.selection.selector import answered
from promptsweep.search.values import Array


def class_mix(observer: Observer, plan: Plan, setup: Setup, finishers: Sequence[Prompt]) -> Array:
    """Each class's share of the probes. ``finishers`` are best first."""
    log_p = normalise(np.array([seen.log_p for seen in observer.observe(finishers, setup.probes)]))
    for own in log_p:  # an abstention counts as the prompt's usual answer
        own[np.isnan(own[:, 0])] = normalise(answered(own).mean(0))
    return estimate_mix(log_p, find_anchors(observer, plan, setup))


def fit_classifier(
    observer: Observer, plan: Plan, setup: Setup, finishers: Sequence[Prompt], mix: Array
) -> Classifier:
    """``finishers`` are best first, and calibrated to ``mix``."""
    return prompts_alone(plan, setup, finishers[:1])


def prompts_alone(plan: Plan, setup: Setup, prompts: Sequence[Prompt]) -> Classifier:
    """A classifier with no read-out: the mean of the prompts' calibrated probabilities."""
    exact = {"dtype": setup.identity.dtype, "revision": setup.identity.revision}
    return Classifier(
        model=plan.settings.model_settings.model_copy(update=exact),
        identity=setup.identity,
        prompts=tuple(prompts),
        label_column=plan.settings.label_column,
    )


def nearest_centroid(observer: Observer, plan: Plan, rows: Sequence[Fields]) -> NDArray[np.int64]:
    """The class whose examples and name have the nearest mean embedding."""
    encoder = plan.settings.encoder or ""
    names = [{"text": plan.settings.descriptions.get(c, c.replace("_", " "))} for c in plan.classes]
    known = observer.embed(encoder, [*names, *(row.fields for row in plan.labelled)])
    labels = np.array([*plan.classes, *(row.label for row in plan.labelled)])
    centres = np.array([known[labels == name].mean(0) for name in plan.classes])
    centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    nearest: NDArray[np.int64] = (observer.embed(encoder, rows) @ centres.T).argmax(1)
    return nearest
