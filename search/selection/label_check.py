"""Checks each label mapping against the few labels that are known: the examples' own.

No entropy can tell a mapping from its mirror image, because the two give equally varied and
equally sure predictions. The bare template can: with no example to copy from, only words that
mean their classes follow the labels.
"""

from collections.abc import Sequence

import numpy as np

from promptsweep.search.errors import CandidateError
from promptsweep.search.models.base import Format
from promptsweep.search.observer import Observer
from promptsweep.search.plan import Plan
from promptsweep.search.selection.objectives import centred, cosine, normalise
from promptsweep.search.space.axes import first_candidate

MOST_EXAMPLES = 128
CLEAR = 0.25  # a correlation below this may be chance
DOUBTFUL_SHARE = 0.6  # of the best correlation

type Words = tuple[str, ...]


def check_label_words(
    observer: Observer, plan: Plan, mappings: Sequence[Words], format_: Format
) -> tuple[float, ...]:
    """For each mapping, the correlation of its scores with the known labels, from -1 to 1."""
    if len(mappings) < 2:
        return ()
    examples = plan.examples[:: 1 + len(plan.examples) // MOST_EXAMPLES]
    # A class's name is an input of that class too, and often a very clear one.
    names = [dict.fromkeys(plan.settings.fields, name.replace("_", " ")) for name in plan.classes]
    rows = [*(example.fields for example in examples), *names]
    labels = np.array([*(example.label for example in examples), *plan.classes])
    truth = centred((labels[:, None] == np.array(plan.classes)).astype(float))

    def check(words: Words) -> float:
        keys = {"order": (), "words": words, "format": format_}
        bare = plan.prompt(first_candidate(plan).model_copy(update=keys))
        try:
            (scores,) = observer.observe([bare.showing(())], rows)
        except CandidateError:
            return 0.0  # its candidates will fail and say why
        return cosine(centred(np.nan_to_num(normalise(scores.log_p))), truth)

    return tuple(map(check, mappings))


def doubtful_mappings(checks: dict[Words, float]) -> set[Words]:
    """Those that fall well short of the best, or of another arrangement of the same words."""
    best = max(checks.values(), default=0.0)
    if best < CLEAR:
        return set()
    return {
        words
        for words, check in checks.items()
        if check < DOUBTFUL_SHARE * best
        or any(set(other) == set(words) and checks[other] > check for other in checks)
    }
