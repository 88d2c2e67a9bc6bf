"""How far a server's scores move between identical requests."""

from collections.abc import Sequence

import numpy as np

from promptsweep.search.errors import CandidateError
from promptsweep.search.models.base import Format
from promptsweep.search.observer import Observer
from promptsweep.search.plan import Plan
from promptsweep.search.prompts.prompt import Fields
from promptsweep.search.space.axes import first_candidate

REPEATED = 8  # probes: enough for the size of the drift, and the sweep reuses the first answers
ROUNDING = 1e-3  # nats; batching alone moves a float32 score by up to this


def measure_drift(
    observer: Observer, plan: Plan, probes: Sequence[Fields], format_: Format
) -> float:
    """The standard deviation of one score, in nats."""
    prompt = plan.prompt(first_candidate(plan).model_copy(update={"format": format_}))
    try:
        (first,) = observer.observe([prompt], probes[:REPEATED])
        (second,) = observer.again().observe([prompt], probes[:REPEATED])
    except CandidateError:  # the candidates will fail too, and say why
        return 0.0
    both = np.isfinite(first.log_p) & np.isfinite(second.log_p)
    gaps = first.log_p[both] - second.log_p[both]
    drift = float(np.sqrt((gaps**2).sum() / (2 * max(1, gaps.size))))
    return drift if drift > ROUNDING else 0.0
