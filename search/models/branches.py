"""Whole labels from an engine that gives the log-probabilities of chosen next tokens.

The labels' tokens form a tree. Each inner node is one prompt: the context and the path to the
node. The engine's prefix cache makes all but the first of them cheap.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from promptsweep.search.models.local.tree import Tokens

MOST_CHOICES = 128  # vLLM's limit on `logprob_token_ids`


class Branch(NamedTuple):
    path: Tokens  # the part of a label that is already written
    choices: Tokens  # the tokens that may come next


@lru_cache(maxsize=256)
def branches(labels: tuple[Tokens, ...]) -> tuple[Branch, ...]:
    following: dict[Tokens, set[int]] = {}
    for label in labels:
        for place, token in enumerate(label):
            following.setdefault(label[:place], set()).add(token)
    return tuple(
        Branch(path, tuple(sorted(tokens)[start : start + MOST_CHOICES]))
        for path, tokens in sorted(following.items())
        for start in range(0, len(tokens), MOST_CHOICES)
    )


def label_scores(labels: tuple[Tokens, ...], found: Iterable[Sequence[float]]) -> list[float]:
    """``found`` gives the log-probabilities of each branch's choices. Any more are left unread."""
    log_p = {
        (*branch.path, token): value
        for branch, values in zip(branches(labels), found)
        for token, value in zip(branch.choices, values, strict=True)
    }
    return [sum(log_p[label[: end + 1]] for end in range(len(label))) for label in labels]
