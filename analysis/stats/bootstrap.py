"""How much of a ranking would survive another draw of the probes."""

import numpy as np
import pandas as pd

from promptsweep.analysis.results import Results
from promptsweep.analysis.suites import Studies, gather
from promptsweep.search.errors import InputError
from promptsweep.search.plan import random_stream
from promptsweep.search.selection.selector import Selector
from promptsweep.search.values import Array
from promptsweep.storage.snapshot import Record, Snapshot

CONTENDERS = 24
MOST_ROWS = 512  # in one resample
LEAST_ROWS = 10  # resamples of fewer are too alike to tell candidates apart
_TAILS = (0.025, 0.975)
_ROUNDING = 1e-9


def ranking_intervals(studies: Studies, resamples: int = 200) -> pd.DataFrame:
    """95% bootstrap intervals over the probes, for the scores of the best 24 finishers.

    ``tied``: the interval of the gap to the winner, on the same resamples, reaches zero.
    ``wins``: the share of resamples in which the candidate comes first.
    """
    if resamples < 1:
        raise InputError("resamples must be at least 1.")
    return gather(studies, lambda results: _intervals(results, resamples), evaluated=False)


def too_few_rows(results: Results) -> bool:
    return (len(results.snapshot.plan.tuning) or len(results.probes)) < LEAST_ROWS


def _intervals(results: Results, resamples: int) -> pd.DataFrame:
    finishers = results.snapshot.finishers
    top, rest = finishers[:CONTENDERS], finishers[CONTENDERS:]
    # A score may be relative to the whole field, so an even sample of the others stands in for it.
    field = top + rest[:: max(1, -(-len(rest) // CONTENDERS))]
    score = np.array([record.score for record in top])
    moves = _moves(results.snapshot, field, resamples)
    # The lowest float stands for minus infinity, whose differences are undefined.
    draws = np.nan_to_num(score + moves[:, : len(top)], nan=-1e300, neginf=-1e300)
    low, high = np.where(np.isfinite(score), np.quantile(draws, _TAILS, axis=0), np.nan)
    first = draws >= draws.max(1, keepdims=True) - _ROUNDING
    tied = np.quantile(draws[:, :1] - draws, _TAILS[0], axis=0) <= _ROUNDING
    return pd.DataFrame(
        {
            "trial": [record.trial for record in top],
            "score": score,
            "low": low,
            "high": high,
            "wins": (first / first.sum(1, keepdims=True)).mean(0),
            "tied": tied | too_few_rows(results),
        }
    )


def _moves(snapshot: Snapshot, field: list[Record], resamples: int) -> Array:
    """How far each candidate's score moves in each resample: [resamples, candidates]."""
    plan, scores = snapshot.plan, np.stack([record.scores for record in field])
    rivals = [record.candidate for record in field]
    random = random_stream(plan.settings.seed, "bootstrap")
    fixed, tuning, probes = (
        part.astype(int) for part in plan.split(np.arange(float(scores.shape[1])))
    )
    size = min(len(probes), MOST_ROWS)
    base, drawn = snapshot.selector.rank(list(scores), rivals), []
    for _ in range(resamples):
        # Labelled rows that the selection reads are as much a sample as the probes are.
        chosen = random.integers(len(tuning) or 1, size=min(len(tuning), MOST_ROWS))
        redrawn = plan.model_copy(update={"tuning": tuple(plan.tuning[i] for i in chosen)})
        rows = np.concatenate([fixed, tuning[chosen], random.choice(probes, size)])
        drawn.append(Selector(redrawn, snapshot.setup).rank(list(scores[:, rows]), rivals))
    # A resample of m out of n rows moves sqrt(n / m) times too far (Bickel et al. 1997).
    total = len(tuning) or len(probes)
    with np.errstate(invalid="ignore"):
        moves: Array = (np.array(drawn) - base) * np.sqrt(min(total, MOST_ROWS) / total)
    return moves
