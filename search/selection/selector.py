"""Scores candidates and ranks them. Nothing here can see an evaluation label."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from promptsweep.search.calibration.biases import CALIBRATIONS, Evidence, marginal
from promptsweep.search.calibration.class_mix import estimate_mix
from promptsweep.search.plan import Candidate, Plan, Setup
from promptsweep.search.plugins import resolve
from promptsweep.search.predictions import predicted, probabilities
from promptsweep.search.prompts.prompt import Calibration
from promptsweep.search.selection import objectives
from promptsweep.search.selection.label_check import doubtful_mappings
from promptsweep.search.selection.objectives import OBJECTIVES, cosine, normalise, responses, spread
from promptsweep.search.values import Array

LEAST_MASS = 0.01
MIX_FINISHERS = 32
_DEFAULT = "scaled_information"


@dataclass(frozen=True)
class Assessment:
    """What one candidate's own scores say about it."""

    value: float
    global_entropy: float
    local_entropy: float
    label_mass: float


class Selector:
    """Its methods take each candidate's scores on the setup's inputs, or on a start of them."""

    def __init__(self, plan: Plan, setup: Setup | None = None, calibration: str = "") -> None:
        """``calibration`` stands in for the plan's."""
        self.plan, settings = plan, plan.settings
        self.objective = resolve("objective", settings.objective, OBJECTIVES)
        name = calibration or settings.calibration
        if name == "auto":
            name = "adaptive" if settings.objective in (_DEFAULT, "information") else "none"
        self.calibrate = resolve("calibration", name, CALIBRATIONS)
        # `class_prior` describes real inputs. The model writes probes in a mix of its own.
        self.estimates_mix = name == "adaptive" and not (settings.class_prior and plan.unlabelled)
        self.reranks = settings.consensus
        if self.reranks is None:
            self.reranks = settings.objective == _DEFAULT and not plan.tuning
        weights = np.array([(settings.class_prior or {}).get(c, 1.0) for c in plan.classes])
        self.prior: Array = weights / weights.sum()
        self.checks = dict(zip(setup.label_words, setup.label_checks)) if setup else {}
        self.doubtful = doubtful_mappings(self.checks)
        self.anchors = setup.anchors if setup else ()

    def assess(self, scores: Array) -> Assessment:
        content_free, tuning, probes = self.plan.split(scores)
        log_p = self._answered(scores)
        # An estimated mix depends on other candidates, and a trial's value must not.
        fit = marginal if self.estimates_mix else self.calibrate
        calibration = fit(Evidence(log_p, self.prior, content_free))
        p, calibrated = np.exp(log_p), probabilities(log_p, calibration)
        if self.plan.tuning:
            value = self._tuning_score(probabilities(tuning, calibration), calibrated)
        else:
            value = float(self.objective(calibrated, self.prior))
        return Assessment(
            value,
            objectives.global_entropy(p, self.prior),
            objectives.local_entropy(p, self.prior),
            float(np.exp(probes).sum(1).mean()),
        )

    def class_mix(self, scores: Sequence[Array], candidates: Sequence[Candidate]) -> Array:
        """The probes' mix to calibrate for, given the finishers, best first."""
        sound = [own for own, each in zip(scores, candidates) if each.words not in self.doubtful]
        if not (self.estimates_mix and sound):
            return self.prior
        return estimate_mix(self._aligned(sound[:MIX_FINISHERS]), self.anchors)

    def calibration(self, scores: Array, mix: Array) -> Calibration | None:
        """The calibration that a candidate is delivered with."""
        evidence = Evidence(self._answered(scores), mix, self.plan.split(scores)[0])
        fitted = self.calibrate(evidence)
        if fitted and self.estimates_mix and self.plan.settings.class_prior:
            lean = min(1.0, spread(evidence.log_p)) * np.log(self.prior)
            return Calibration(bias=tuple(fitted.apply(lean).tolist()))
        return fitted

    def rank(
        self,
        scores: Sequence[Array],
        candidates: Sequence[Candidate] = (),
        assessed: Sequence[Assessment] = (),
    ) -> Array:
        """A score for each candidate; higher is better. All must have seen the same probes.

        ``assessed`` saves time for a caller that has the assessments already.
        """
        assessed = assessed or [self.assess(each) for each in scores]
        ranks = np.nan_to_num([found.value for found in assessed], nan=-1e9, neginf=-1e9)
        # The normalised probabilities of words that the model never says are noise.
        masses = np.array([found.label_mass for found in assessed])
        suspect = (masses < LEAST_MASS).astype(int)
        if self.reranks and len(scores) > 1:
            words = [candidate.words for candidate in candidates]
            if candidates:
                # Some templates make any word easy to predict, so masses compare within one.
                kinds = [repr((each.template, each.format)) for each in candidates]
                groups = np.unique(kinds, return_inverse=True)[1]
                masses = masses - (np.bincount(groups, masses) / np.bincount(groups))[groups]
            suspect += [each in self.doubtful for each in words] or 0
            checks = np.array([self.checks.get(each, 0.0) for each in words] or 0.0)
            trusted = suspect == suspect.min()
            signs = (ranks, self._consensus(scores, trusted), masses)
            ranks = 4 * checks + np.sum([_standard(sign, trusted) for sign in signs], axis=0)
        if len(set(suspect)) > 1:
            ranks = ranks - (suspect - suspect.min()) * (np.ptp(ranks) + 1)
        return ranks

    def _consensus(self, scores: Sequence[Array], trusted: np.ndarray) -> Array:
        """How well each candidate's response to the probes matches that of the trusted ones."""
        patterns = responses(self._aligned(scores))
        mean = patterns[trusted].mean(0)
        return np.array([cosine(pattern, mean) for pattern in patterns])

    def _aligned(self, scores: Sequence[Array]) -> Array:
        """Normalised [candidates, probes, classes]. An abstention counts as the usual answer."""
        log_p = normalise(np.array([self.plan.split(each)[2] for each in scores]))
        for candidate in np.flatnonzero(np.isnan(log_p).any((1, 2))).tolist():
            usual = normalise(self._answered(scores[candidate]).mean(0))
            log_p[candidate, np.isnan(log_p[candidate, :, 0])] = usual
        return log_p

    def _answered(self, scores: Array) -> Array:
        """Normalised scores on the probes, less those on which the model abstained."""
        log_p = normalise(self.plan.split(scores)[2])
        answered: Array = log_p[~np.isnan(log_p[:, 0])]
        return answered if len(answered) else normalise(np.zeros_like(log_p))

    def _tuning_score(self, p: Array, probes: Array) -> float:
        truth = np.array([self.plan.classes.index(row.label) for row in self.plan.tuning])
        right = predicted(p) == truth
        if self.plan.role == "split":
            return float(right.mean())
        # GrIPS's score (Prasad et al. 2022).
        balanced = np.mean([right[truth == label].mean() for label in set(truth)])
        return float(balanced) + 0.1 * objectives.global_entropy(probes, self.prior)


def _standard(values: Array, among: np.ndarray) -> Array:
    """z-scores. Differences that are only rounding count for nothing."""
    scaled: Array = (values - values[among].mean()) / max(values[among].std(), 1e-3)
    return scaled
