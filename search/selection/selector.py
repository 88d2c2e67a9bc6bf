"""Judges one candidate by its own scores. Nothing here can see an evaluation label."""

from collections.abc import Sequence

import numpy as np
from pydantic import ConfigDict

from promptsweep.search.calibration.biases import CALIBRATIONS, Evidence, marginal
from promptsweep.search.observations import Observation
from promptsweep.search.plan import Plan, Setup
from promptsweep.search.plugins import resolve
from promptsweep.search.predictions import predicted, probabilities
from promptsweep.search.prompts.prompt import Calibration
from promptsweep.search.selection import objectives
from promptsweep.search.selection.label_check import doubtful_mappings
from promptsweep.search.selection.objectives import OBJECTIVES, normalise, spread
from promptsweep.search.values import Array, Value

DEFAULT_OBJECTIVE = "scaled_information"
LEAST_MASS = 0.01  # below this, the normalised probabilities of the label words are noise
CONSTRAINTS = ("label_mass", "label_check")
_FAR_BELOW = 10.0  # nats under its bound, where a label no longer has any probability to speak of


class Assessment(Value):
    """What one candidate's scores on the first ``probes`` probes say about it."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    probes: int
    value: float  # the objective, which alone orders the candidates that meet the constraints
    constraints: tuple[float, ...]  # as in Optuna, one above 0 is broken
    global_entropy: float
    local_entropy: float
    label_mass: float
    calibration: Calibration | None = None

    @property
    def merit(self) -> tuple[int, float]:
        """Higher is better."""
        return -sum(constraint > 0 for constraint in self.constraints), self.value


def label_mass(log_p: Array) -> float:
    """The probability that the model puts on the label words, on the mean row."""
    return float(np.nansum(np.exp(log_p), axis=1).mean())


def calibration_name(plan: Plan) -> str:
    settings = plan.settings
    if settings.calibration != "auto":
        return settings.calibration
    return "adaptive" if settings.objective in (DEFAULT_OBJECTIVE, "information") else "none"


def estimates_mix(plan: Plan) -> bool:
    # `class_prior` describes real inputs. The model writes probes in a mix of its own.
    given = plan.settings.class_prior and plan.has_real_probes
    return calibration_name(plan) == "adaptive" and not given


def class_prior(plan: Plan) -> Array:
    weights = np.array([(plan.settings.class_prior or {}).get(c, 1.0) for c in plan.classes])
    prior: Array = weights / weights.sum()
    return prior


def without_plugins(plan: Plan) -> Plan:
    """The plan with built-in parts in place of the user's own, for code that may not run those."""
    settings, keys = plan.settings, {"calibration": calibration_name(plan)}
    if ":" not in settings.objective + settings.calibration:
        return plan
    keys |= {"objective": "global_entropy"} if ":" in settings.objective else {}
    keys |= {"calibration": "contextual"} if ":" in settings.calibration else {}
    return plan.model_copy(update={"settings": settings.model_copy(update=keys)})


class Selector:
    """Its methods take a candidate's scores on the setup's inputs, or on a start of them.

    Making one imports the user's own objective and calibration, so reading a study makes none.
    """

    def __init__(self, plan: Plan, setup: Setup | None = None) -> None:
        self.plan, self.prior = plan, class_prior(plan)
        self.objective = resolve("objective", plan.settings.objective, OBJECTIVES)
        self.calibrate = resolve("calibration", calibration_name(plan), CALIBRATIONS)
        self.estimates_mix = estimates_mix(plan)
        checks = dict(zip(setup.label_words, setup.label_checks)) if setup else {}
        self.doubtful = doubtful_mappings(checks)

    def assess(self, seen: Observation, words: Sequence[str]) -> Assessment:
        probes = self.plan.split(seen.log_p)[2]
        p, mass = np.exp(answered(probes)), label_mass(probes)
        value, calibration = self.value(seen)
        return Assessment(
            probes=len(probes),
            value=value,
            constraints=(LEAST_MASS - mass, float(tuple(words) in self.doubtful)),
            global_entropy=objectives.global_entropy(p, self.prior),
            local_entropy=objectives.local_entropy(p, self.prior),
            label_mass=mass,
            calibration=calibration,
        )

    def value(self, seen: Observation) -> tuple[float, Calibration | None]:
        """The objective, and the calibration under which it was taken."""
        value, calibration = self._value(seen.log_p)
        if seen.bounded.any():
            # The truth is anywhere under the bounds, so the candidate is held to its worse case.
            value = min(value, self._value(seen.log_p - _FAR_BELOW * seen.bounded)[0])
        return value, calibration

    def calibration(self, scores: Array, mix: Array) -> Calibration | None:
        """The calibration that a candidate is delivered with."""
        content_free, _, probes = self.plan.split(scores)
        evidence = Evidence(answered(probes), mix, content_free)
        fitted = self.calibrate(evidence)
        if fitted and self.estimates_mix and self.plan.settings.class_prior:
            lean = min(1.0, spread(evidence.log_p)) * np.log(self.prior)
            return Calibration(bias=tuple(fitted.apply(lean).tolist()))
        return fitted

    def _value(self, scores: Array) -> tuple[float, Calibration | None]:
        content_free, tuning, probes = self.plan.split(scores)
        log_p = answered(probes)
        # An estimated mix depends on other candidates, and a trial's value must not.
        fit = marginal if self.estimates_mix else self.calibrate
        calibration = fit(Evidence(log_p, self.prior, content_free))
        calibrated = probabilities(log_p, calibration)
        if self.plan.tuning:
            value = self._tuning_score(probabilities(tuning, calibration), calibrated)
        else:
            value = float(self.objective(calibrated, self.prior))
        return value if np.isfinite(value) else -np.inf, calibration

    def _tuning_score(self, p: Array, probes: Array) -> float:
        truth = np.array([self.plan.classes.index(row.label) for row in self.plan.tuning])
        right = predicted(p) == truth
        if self.plan.role == "split":
            return float(right.mean())
        # GrIPS's score (Prasad et al. 2022).
        balanced = np.mean([right[truth == label].mean() for label in set(truth)])
        return float(balanced) + 0.1 * objectives.global_entropy(probes, self.prior)


def answered(scores: Array) -> Array:
    """Normalised scores, less the rows on which the model abstained."""
    log_p = normalise(scores)
    kept: Array = log_p[~np.isnan(log_p).all(1)]
    return kept if len(kept) else normalise(np.zeros_like(log_p))
