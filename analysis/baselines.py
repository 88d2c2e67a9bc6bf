"""One study's picks beside the baselines: the paper's rows, the calibrated ones, and the export."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from promptsweep.analysis.intervals import wilson

METHODS = {
    "majority": "Majority",
    "fine_tuning": "Fine-tuning",
    "all": "All candidates",
    "local_entropy": "LocalE",
    "global_entropy": "GlobalE",
    "split_training_set": "Split training set",
    "oracle": "Oracle",
    "calibrated_all": "All, calibrated",
    "selected": "Selected",
    "calibrated_oracle": "Oracle, calibrated",
    "baseline": "Your baseline prompt",
    "nearest_centroid": "Nearest centroid",
    "delivered": "Exported classifier",
}
BLOCKS = {
    "The classifier and its rivals": ("delivered", "nearest_centroid", "baseline", "majority"),
    "Single prompts, calibrated": ("calibrated_all", "selected", "calibrated_oracle"),
    "Single prompts, as in the paper": (
        "all",
        "local_entropy",
        "global_entropy",
        "split_training_set",
        "selected",
        "oracle",
    ),
}
_ROUNDING = 1e-9  # the mean of equal accuracies can exceed each of them


def picks(ranking: pd.DataFrame, top_k: int | None = None) -> dict[str, pd.Series]:
    """The accuracies of the candidates that each method picks, in its order of preference.

    Only `selected` is calibrated, as the study calibrates it.
    """
    tested = ranking.dropna(subset="accuracy")

    def highest(column: str) -> pd.Series:
        known = tested.dropna(subset=column)
        return known.sort_values([column, "trial"], ascending=[False, True]).accuracy

    ordered = {
        "local_entropy": highest("full_local_entropy"),
        "global_entropy": highest("full_global_entropy"),
        "selected": tested[tested.state == "complete"].calibrated_accuracy,
        "oracle": tested.accuracy.sort_values(ascending=False),
    }
    return {"all": tested.accuracy} | {name: each.iloc[:top_k] for name, each in ordered.items()}


def compare(
    ranking: pd.DataFrame,
    truth: NDArray[np.int64],
    top_k: int,
    *,
    calibrated: bool,
    predictions: Mapping[str, list[int]],
    split: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Each method's mean accuracy over its picks from ``ranking``, with a 95% interval.

    ``sd`` is over those picks, and ``worse`` is the share of them below the mean candidate.
    ``split`` is the ranking of the companion study, which shows half of the examples.
    """
    found = {"majority": pd.Series([np.bincount(truth).max() / len(truth)])} | picks(ranking, top_k)
    if split is not None:
        found["split_training_set"] = picks(split, top_k)["selected"]
    if calibrated:
        found["calibrated_all"] = ranking.calibrated_accuracy.dropna()
        found["calibrated_oracle"] = found["calibrated_all"].nlargest(top_k)
    found |= {name: pd.Series([(truth == own).mean()]) for name, own in predictions.items()}
    bar = found["all"].mean() - _ROUNDING
    table = pd.DataFrame(
        {
            "accuracy": [values.mean() for values in found.values()],
            "sd": [values.std(ddof=0) for values in found.values()],
            "worse": [(values < bar).mean() for values in found.values()],
            "note": "",
        },
        index=pd.Index(list(found), name="method"),
    )
    table["low"], table["high"] = wilson(table.accuracy.to_numpy(), len(truth))
    table["block"] = [next(t for t, own in BLOCKS.items() if name in own) for name in found]
    if not calibrated:
        table.loc["selected", "block"] = list(BLOCKS)[-1]
    table.loc[["majority", *predictions], "worse"] = np.nan  # they pick no candidate
    if (ranked := ranking.full_global_entropy.count()) < ranking.accuracy.count():
        table.loc[["local_entropy", "global_entropy"], "note"] = (
            f"among {ranked} that saw every probe"
        )
    if len(found["selected"]) < top_k and (ranking.state == "pruned").any():
        table.loc["selected", "note"] = f"of the {len(found['selected'])} that finished the race"
    for methods, frame in ((["all", "oracle"], ranking), (["split_training_set"], split)):
        if frame is not None and (tested := frame.accuracy.count()) < len(frame):
            table.loc[methods, "note"] = f"of {tested} evaluated, out of {len(frame)}"
    return table


def in_blocks(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The rows of `compare` for people to read. Only rows of one block are on equal terms."""
    blocks = {
        title: table.loc[[m for m in methods if m in table.index and table.block[m] == title]]
        for title, methods in BLOCKS.items()
    }
    return {title: rows for title, rows in blocks.items() if len(rows)}
