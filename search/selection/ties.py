"""How much of a ranking would survive another draw of the probes, or another day at the server."""

from collections.abc import Sequence

import numpy as np
from pydantic import ConfigDict

from promptsweep.search.observations import Observation
from promptsweep.search.plan import Plan, Setup, random_stream
from promptsweep.search.selection.entries import Entry
from promptsweep.search.selection.selector import Selector
from promptsweep.search.values import Array, Value

CONTENDERS = 24  # the paper's number of orderings
RESAMPLES = 200
MOST_ROWS = 512  # in one resample
LEAST_ROWS = 10  # resamples of fewer are too alike to tell candidates apart
_TAILS = (0.025, 0.975)
_ROUNDING = 1e-9


class Interval(Value):
    """A finisher's 95% bootstrap interval."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    trial: int
    score: float
    low: float
    high: float
    wins: float  # the share of resamples in which it comes first
    tied: bool  # its gap to the winner, on the same resamples, may be zero


def too_few_rows(plan: Plan, setup: Setup) -> bool:
    return (len(plan.tuning) or len(setup.probes)) < LEAST_ROWS


def ranking_intervals(
    plan: Plan,
    setup: Setup,
    finishers: Sequence[Entry],
    seen: Sequence[Observation],
    resamples: int = RESAMPLES,
) -> tuple[Interval, ...]:
    """For the first `CONTENDERS` of ``finishers``, best first, with their scores ``seen``."""
    merits = [entry.rounds[-1].merit for entry in finishers[:CONTENDERS]]
    rivals, score = np.array([(met == merits[0][0], value) for met, value in merits]).T
    moves = _moves(plan, setup, seen[:CONTENDERS], resamples)
    # The lowest float stands for minus infinity, whose differences are undefined.
    draws = np.nan_to_num(score + moves, nan=-1e300, neginf=-1e300)
    low, high = np.where(np.isfinite(score), np.quantile(draws, _TAILS, axis=0), np.nan)
    draws = np.where(rivals, draws, -1e301)  # one that breaks a constraint cannot win
    first = draws >= draws.max(1, keepdims=True) - _ROUNDING
    wins = (first / first.sum(1, keepdims=True)).mean(0)
    tied = np.quantile(draws[:, :1] - draws, _TAILS[0], axis=0) <= _ROUNDING
    tied |= too_few_rows(plan, setup)
    names = list(Interval.model_fields)
    columns = [e.number for e in finishers], *(c.tolist() for c in (score, low, high, wins, tied))
    return tuple(Interval(**dict(zip(names, row))) for row in zip(*columns))


def _moves(plan: Plan, setup: Setup, seen: Sequence[Observation], resamples: int) -> Array:
    """How far each candidate's value moves in each resample: [resamples, candidates]."""
    random, selector = random_stream(plan.settings.seed, "bootstrap"), Selector(plan)
    fixed, tuning, probes = (
        part.astype(int) for part in plan.split(np.arange(float(len(seen[0].log_p))))
    )
    base, drawn = [selector.value(each)[0] for each in seen], []
    for _ in range(resamples):
        # Labelled rows that the selection reads are as much a sample as the probes are.
        chosen = random.integers(len(tuning) or 1, size=min(len(tuning), MOST_ROWS))
        selector.plan = plan.model_copy(update={"tuning": tuple(plan.tuning[i] for i in chosen)})
        sample = random.choice(probes, min(len(probes), MOST_ROWS))
        rows = np.concatenate([fixed, tuning[chosen], sample])
        taken = [each.take(rows) for each in seen]
        for each in taken if setup.drift else ():
            each.log_p[:] += random.normal(scale=setup.drift, size=each.log_p.shape)
        drawn.append([selector.value(each)[0] for each in taken])
    # A resample of m out of n rows moves sqrt(n / m) times too far (Bickel et al. 1997).
    total = len(tuning) or len(probes)
    with np.errstate(invalid="ignore"):
        moves: Array = (np.array(drawn) - base) * np.sqrt(min(total, MOST_ROWS) / total)
    return moves
