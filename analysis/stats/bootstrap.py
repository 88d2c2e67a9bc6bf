"""How much of a ranking would survive another draw of the probes."""

import pandas as pd

from promptsweep.analysis.results import Results
from promptsweep.analysis.suites import Studies, gather
from promptsweep.search.errors import InputError
from promptsweep.search.selection import ties
from promptsweep.search.selection.selector import without_plugins


def ranking_intervals(studies: Studies, resamples: int = ties.RESAMPLES) -> pd.DataFrame:
    """95% bootstrap intervals over the probes, for the scores of the best 24 finishers.

    ``tied``: the interval of the gap to the winner, on the same resamples, reaches zero.
    ``wins``: the share of resamples in which the candidate comes first.
    """
    if resamples < 1:
        raise InputError("resamples must be at least 1.")
    return gather(studies, lambda results: _intervals(results, resamples), evaluated=False)


def _intervals(results: Results, resamples: int) -> pd.DataFrame:
    snapshot, top = results.snapshot, results.snapshot.finishers[: ties.CONTENDERS]
    found = snapshot.outcome.intervals if snapshot.outcome else ()
    # Resampling takes the objective, and reading a study runs none of the user's own code.
    if (resamples != ties.RESAMPLES or not found) and without_plugins(
        snapshot.plan
    ) is snapshot.plan:
        entries, seen = [record.entry for record in top], [record.seen for record in top]
        found = ties.ranking_intervals(snapshot.plan, snapshot.setup, entries, seen, resamples)
    rows = [each.model_dump() for each in found]
    rows = rows or [{"trial": r.trial, "score": r.entry.rounds[-1].value} for r in top]
    return pd.DataFrame(rows, columns=list(ties.Interval.model_fields))
