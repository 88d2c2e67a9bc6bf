"""What is measured on each run. A part gives named figures; accuracies are in percent."""

from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.accuracy.runs import Run
from promptsweep.search.classifier import Classifier
from promptsweep.search.data.readers import read_inputs
from promptsweep.search.data.sources import as_source
from promptsweep.search.fitting import fit_classifier, refit
from promptsweep.search.predictions import accuracy, predicted, probabilities
from promptsweep.search.readout import pairs, self_training
from promptsweep.search.readout.fit import fit_readout
from promptsweep.search.readout.rows import STATES
from promptsweep.search.rivals import nearest_centroid
from promptsweep.search.selection.selector import Selector
from promptsweep.search.space.axes import first_candidate
from promptsweep.search.suggestions import suggest_rows

type Figures = dict[str, float]
ADDED_LABELS = (10, 20, 40)
RANDOM_DRAWS = 2


def main(run: Run, data: Path) -> Figures:
    """The classifier and its rivals, its confidence, and the cascade."""
    classifier, found = run.classifier, run.classify(run.classifier)
    right = predicted(found.probabilities) == run.truth
    bins = np.minimum(10 * found.confidence, 9).astype(int)
    estimate, centroids = classifier.estimate, nearest_centroid(run.observer, run.plan, run.rows)
    assert estimate
    prompt, selector = classifier.prompts[0], Selector(run.plan)
    probes, seen = (run.observer.observe([prompt], own)[0] for own in (run.setup.probes, run.rows))
    even = selector.calibration(probes.log_p, selector.prior)
    figures = {
        "centroids": 100 * np.mean(centroids == run.truth),
        "raw prompt": 100 * accuracy(probabilities(seen.log_p), run.truth),
        "even mix": 100 * accuracy(probabilities(seen.log_p, even), run.truth),
        "calibrated prompt": run.accuracy(run.fitted(readout="none", encoder=None)),
        "promptsweep": 100 * right.mean(),
        "share 0.25": run.accuracy(classifier, 0.25),
        "share 0.5": run.accuracy(classifier, 0.5),
        "share 0": run.accuracy(classifier, 0),
        "calibration error": np.abs(np.bincount(bins, found.confidence - right)).sum() / len(bins),
        "estimate": 100 * estimate.value,
        "covered": 100.0 * (estimate.low <= right.mean() <= estimate.high),
        "width": 100 * (estimate.high - estimate.low),
    }
    if (path := data / "real" / run.plan.task / "out_of_scope.jsonl").exists():
        strange = run.classify(classifier, 1, read_inputs(as_source(path), classifier.fields)[0])
        confidence = np.r_[found.confidence, strange.confidence]
        figures["scope AUROC"] = roc_auc_score(np.arange(len(confidence)) < len(bins), confidence)
    return figures


def ablation(run: Run, data: Path) -> Figures:
    """The classifier less one ingredient, and its prompt under the other calibrations."""
    even = dict.fromkeys(run.plan.classes, 1.0)
    figures = {
        "no hidden states": run.accuracy(_without_states(run.classifier)),
        "no zero-shot": run.accuracy(_refitted(run.classifier, zero_shot=None)),
        "no encoder": run.accuracy(bare := run.fitted(encoder=None)),
        "neither": run.accuracy(_without_states(bare)),
        "no class mix": run.accuracy(run.fitted(class_prior=even)),
        "with consensus": run.accuracy(run.fitted(consensus=True)),
    }
    prompt = run.classifier.prompts[0]
    (seen,) = run.observer.observe([prompt], run.rows)
    for name in ("contextual", "batch", "marginal"):
        selector = Selector(plan := run.changed(calibration=name))
        (probes,) = run.observer.observe([prompt], run.setup.inputs(plan))
        p = probabilities(seen.log_p, selector.calibration(probes.log_p, selector.prior))
        figures[f"{name} calibration"] = 100 * accuracy(p, run.truth)
    with patch.object(self_training, "ROUNDS", 0):
        return figures | {"no self-training": run.accuracy(run.fitted())}


def likeness(run: Run, data: Path) -> Figures:
    """A pair's fields only as one text."""
    with patch.object(pairs, "TOPICAL", -np.inf):
        return {"no likeness": run.accuracy(run.fitted())}


def search(run: Run, data: Path) -> Figures:
    """The classifier of the examples in the order in which they were drawn."""
    own = first_candidate(run.plan).model_copy(update={"format": run.setup.formats[0]})
    classifier, _ = fit_classifier(run.observer, run.plan, run.setup, [run.plan.prompt(own)])
    return {"no search": run.accuracy(classifier)}


def race(run: Run, data: Path) -> Figures:
    """The classifier and its prompt when every ordering sees every probe."""
    whole = run.swept("no race", racing=False)
    return {
        "no race": whole.accuracy(whole.classifier),
        "no race, calibrated prompt": whole.accuracy(whole.fitted(readout="none", encoder=None)),
    }


def skew(run: Run, data: Path) -> Figures:
    """Evaluation rows, thinned until one class has 70%, as both the inputs and the test."""
    random, sizes = np.random.default_rng(run.plan.settings.seed), np.bincount(run.truth)
    top = np.argsort(-sizes)[run.plan.settings.seed % 2]
    others = random.permutation(np.flatnonzero(run.truth != top))[: sizes[top] * 3 // 7]
    kept = random.permutation(np.r_[np.flatnonzero(run.truth == top), others])
    rows, truth = [run.rows[i] for i in kept], run.truth[kept]
    # The first probes stay, since the examples' stored scores are lined up by them.
    probes = (*run.setup.probes[:8], *rows)
    plan = run.plan.model_copy(update={"unlabelled": probes})
    setup, prompt = run.setup.model_copy(update={"probes": probes}), run.classifier.prompts[0]
    classifier, mix = fit_classifier(run.observer, plan, setup, [prompt])
    (seen,), selector = run.observer.observe([prompt], rows), Selector(plan)
    found = {
        "raw prompt": probabilities(seen.log_p),
        "even mix": probabilities(seen.log_p, selector.calibration(seen.log_p, selector.prior)),
        "estimated mix": probabilities(seen.log_p, selector.calibration(seen.log_p, mix)),
        "promptsweep": run.classify(classifier, 1, rows).probabilities,
    }
    answers = {name: predicted(p) for name, p in found.items()}
    answers["centroids"] = nearest_centroid(run.observer, plan, rows)
    return {f"skewed: {name}": 100 * np.mean(own == truth) for name, own in answers.items()}


def labels(run: Run, data: Path) -> Figures:
    """Rows of one half of the evaluation file are labelled, and the other half is the test."""
    found: dict[str, list[float]] = {}
    for half in (0, 1):
        pool, test = run.examples[half::2], slice(1 - half, None, 2)
        chosen = suggest_rows(run.classifier, run.observer, run.rows[half::2], max(ADDED_LABELS))
        random = np.random.default_rng([run.plan.settings.seed, half])
        orders = [("random", random.permutation(len(pool)).tolist()) for _ in range(RANDOM_DRAWS)]
        for way, order in [("suggested", chosen), *orders]:
            for count in ADDED_LABELS:
                again = refit(run.classifier, run.observer, [pool[i] for i in order[:count]])
                right = predicted(run.classify(again, 1, run.rows[test]).probabilities)
                found.setdefault(f"{way} {count}", []).append(np.mean(right == run.truth[test]))
    return {name: 100 * float(np.mean(each)) for name, each in found.items()}


def _without_states(classifier: Classifier) -> Classifier:
    assert classifier.readout
    sources = {n: own for n, own in classifier.readout.training.sources.items() if n != STATES}
    return _refitted(classifier, sources=sources, **({} if sources else {"zero_shot": None}))


def _refitted(classifier: Classifier, **changes: object) -> Classifier:
    assert classifier.readout
    fitted = fit_readout(classifier.readout.training.model_copy(update=changes))
    return classifier.model_copy(update={"readout": fitted.readout})


PARTS: dict[str, Callable[[Run, Path], Figures]] = {
    part.__name__: part for part in (main, ablation, likeness, search, race, skew, labels)
}
