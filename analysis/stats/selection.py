"""How well the selection works: against k, within each template, and candidate by candidate."""

import pandas as pd

from promptsweep.analysis.baselines import picks
from promptsweep.analysis.results import Results
from promptsweep.analysis.suites import CELL, Studies, gather, over_seeds
from promptsweep.search.errors import InputError

PICKERS = ["all", "local_entropy", "global_entropy", "selected", "oracle"]
MEASURES = ["global_entropy", "local_entropy", "score"]


def top_k_curve(studies: Studies) -> pd.DataFrame:
    """The mean accuracy of each method's top k. After a race, `selected` stops at the finishers."""

    def analyse(results: Results) -> pd.DataFrame:
        found = picks(results.to_dataframe())
        curves = {name: each.expanding().mean().to_list() for name, each in found.items()}
        frame = pd.DataFrame({name: pd.Series(each, dtype=float) for name, each in curves.items()})
        return frame.assign(k=frame.index + 1, all=found["all"].mean())

    found = gather(studies, analyse)
    # A mean over fewer seeds would put a step in the curve.
    seeds = found.groupby(CELL).seed.transform("nunique")
    present = found.groupby([*CELL, "k"])[PICKERS].transform("count")
    found[PICKERS] = found[PICKERS].where(present.eq(seeds, axis=0))
    return over_seeds(found.dropna(subset="all"), ["k"], PICKERS)


def by_template(studies: Studies, top_k: int | None = None) -> pd.DataFrame:
    """Each method's accuracy when it picks within one template and its label words."""
    if top_k is not None and top_k < 1:
        raise InputError("top_k must be at least 1.")
    keys = ["template", "label_words"]

    def analyse(results: Results) -> pd.DataFrame:
        rows = []
        for values, frame in results.to_dataframe().dropna(subset="accuracy").groupby(keys):
            found = picks(frame, top_k or results.settings.top_k)
            rows.append([*values, len(frame), *(found[name].mean() for name in PICKERS)])
        return pd.DataFrame(rows, columns=[*keys, "candidates", *PICKERS])

    return over_seeds(gather(studies, analyse), keys, ["candidates", *PICKERS])


def entropy_accuracy(studies: Studies) -> pd.DataFrame:
    """The entropies, score and accuracy of each candidate that saw every probe."""

    def analyse(results: Results) -> pd.DataFrame:
        frame = results.to_dataframe().dropna(subset="accuracy")
        columns = ["trial", *MEASURES, "accuracy", "calibrated_accuracy"]
        return frame.loc[frame.state == "complete", columns]

    return gather(studies, analyse)
