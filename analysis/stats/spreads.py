"""How far accuracy moves with the order, with calibration, and with each axis."""

import numpy as np
import pandas as pd

from promptsweep.analysis.results import Results
from promptsweep.analysis.stats.variants import AXES, candidates, one_ordering, reordered
from promptsweep.analysis.suites import Studies, gather, over_seeds
from promptsweep.search.calibration.biases import CALIBRATIONS, Evidence
from promptsweep.search.errors import InputError
from promptsweep.search.plugins import resolve
from promptsweep.search.selection.selector import answered, calibration_name, class_prior

QUANTILES = {"min": 0.0, "q1": 0.25, "median": 0.5, "q3": 0.75, "max": 1.0}
_STATISTICS = ["orderings", "mean", "sd", *QUANTILES]


def spread(studies: Studies) -> pd.DataFrame:
    """Accuracy over the orderings of one prompt, for each model, shot count and task.

    Each statistic is taken within a variant and then averaged, so no other axis adds to it.
    """
    return _averaged(gather(studies, lambda results: _over_orderings(candidates(results))), [])


def calibration_effect(studies: Studies, calibration: str | None = None) -> pd.DataFrame:
    """`spread` without calibration, and with one that is fitted on each candidate's stored probes.

    By default that is the study's own calibration, or marginal if it has none.
    """

    def analyse(results: Results) -> pd.DataFrame:
        frame, own = candidates(results), calibration_name(results.snapshot.plan)
        name = (calibration != "auto" and calibration) or ("marginal" if own == "none" else own)
        if name != own:
            frame["calibrated_accuracy"] = _refitted_accuracy(results, name)
        frame = frame[frame.state.isin(["complete", "pruned"])]  # the same on both sides
        sides = {"none": frame, name: frame.assign(accuracy=frame.calibrated_accuracy)}
        return pd.concat(_over_orderings(f).assign(calibration=side) for side, f in sides.items())

    return _averaged(gather(studies, analyse), ["calibration"])


def axis_effects(studies: Studies, of: str = "accuracy") -> pd.DataFrame:
    """The share of the variance of a ranking's column that each axis explains.

    Axes take their sum of squares in turn, coarsest first and the ordering last. On a full grid
    the turn does not matter; on a sample, an earlier axis keeps what it shares with a later one.
    """
    columns = ("accuracy", "calibrated_accuracy", "score", "global_entropy", "local_entropy")
    if of not in columns:
        raise InputError(f"Unknown column {of!r}. Use {', '.join(columns)}.")

    def analyse(results: Results) -> pd.DataFrame:
        frame = candidates(results)
        if "accuracy" not in of:  # entropies compare only at equal numbers of probes
            frame = frame[frame.state == "complete"]
        frame = frame[np.isfinite(frame[of])]
        levels, shares = frame[[*AXES, "ordering"]].nunique(), {}
        if frame[of].nunique() > 1:
            left = frame[of] - frame[of].mean()
            total = (left**2).sum()
            for axis in [*levels[AXES].sort_values(kind="stable").index, "ordering"]:
                if levels[axis] > 1:
                    effect = left.groupby(frame[axis]).transform("mean")
                    shares[axis], left = (effect**2).sum() / total, left - effect
            if len(shares) > 1:
                shares["interactions"] = (left**2).sum() / total
        return pd.DataFrame({"axis": list(shares), "share": list(shares.values())})

    found = gather(studies, analyse, evaluated="accuracy" in of)
    if found.empty:
        raise InputError(f"Every candidate has the same {of}, so there is no spread to explain.")
    return over_seeds(found, ["axis"], ["share"])


def _over_orderings(frame: pd.DataFrame) -> pd.DataFrame:
    groups = reordered(frame.dropna(subset="accuracy")).groupby("variant").accuracy
    moments = {"orderings": groups.size(), "mean": groups.mean(), "sd": groups.std(ddof=0)}
    return pd.DataFrame(moments | {name: groups.quantile(q) for name, q in QUANTILES.items()})


def _averaged(found: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    if found.empty:
        raise one_ordering()
    return over_seeds(found, keys, _STATISTICS)


def _refitted_accuracy(results: Results, name: str) -> list[float]:
    snapshot = results.snapshot
    if name == "contextual" and not snapshot.plan.content_free:
        raise InputError(
            f"The study {results.name!r} did not score the content-free inputs that contextual "
            "calibration needs. Use marginal, or run the spec with `calibration: contextual`."
        )
    calibrate, accuracies = resolve("calibration", name, CALIBRATIONS), []
    mix = snapshot.mix if name == "adaptive" else class_prior(snapshot.plan)
    for record in snapshot.records:
        content_free, _, probes = snapshot.plan.split(record.scores)
        if record.assessment:
            accuracies.append(
                snapshot.accuracy(record, calibrate(Evidence(answered(probes), mix, content_free)))
            )
        else:
            accuracies.append(np.nan)
    return accuracies
