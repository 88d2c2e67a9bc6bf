"""Token sequences merged into a prefix tree, so that each distinct prefix is computed once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Tokens = tuple[int, ...]
Indices = NDArray[np.int64]


class Question(NamedTuple):
    context: Tokens
    labels: tuple[Tokens, ...]
    opening: int  # leading tokens that are the same for every query of the request

    @property
    def length(self) -> int:
        return len(self.context) + max(map(len, self.labels), default=0)

    @property
    def span(self) -> slice:
        """The query's own tokens in the context: at least one."""
        return slice(min(self.opening, len(self.context) - 1), len(self.context))


@dataclass(frozen=True)
class Tree:
    """Nodes in depth-first order: node j is an ancestor of node i when ``j <= i < ends[j]``."""

    tokens: Indices
    positions: Indices
    ends: Indices
    reads: Indices  # [n, 3] by node: the node, the next token, and the label it counts towards
    spans: list[list[int]]  # for each question, its context's nodes after the opening


def common_length(a: Tokens, b: Tokens) -> int:
    # Bisection compares slices in C, which beats a Python loop over hundreds of tokens.
    low, high = 0, min(len(a), len(b))
    if a[:high] == b[:high]:
        return high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if a[low:middle] == b[low:middle] else (low, middle)
    return low


def trunk_of(questions: Sequence[Question]) -> Tokens:
    """The opening shared by all questions, leaving each a token from which to read its labels."""
    contexts = [question.context for question in questions]
    limit = min(min(q.opening, len(q.context) - 1) for q in questions)
    return contexts[0][: min(limit, common_length(min(contexts), max(contexts)))]


def paths_of(questions: Sequence[Question], skip: int) -> dict[Tokens, list[tuple[int, Tokens]]]:
    """Each distinct sequence to run, with the numbered labels that are read at its end."""
    paths: dict[Tokens, list[tuple[int, Tokens]]] = {}
    number = 0
    for question in questions:
        context = question.context[skip:]
        for label in question.labels:
            paths.setdefault(context + label[:-1], []).append((number, label))
            number += 1
    return paths


def build_tree(questions: Sequence[Question], skip: int) -> Tree:
    """The tree of the questions after their first ``skip`` tokens."""
    paths = paths_of(questions, skip)
    tokens: list[int] = []
    positions: list[int] = []
    reads: list[tuple[int, int, int]] = []
    ends = np.empty(sum(map(len, paths)), dtype=np.int64)
    branch: list[int] = []  # the nodes of the previous path
    previous: Tokens = ()
    owners = [row for row, question in enumerate(questions) for _ in question.labels]
    spans: list[list[int]] = [[] for _ in questions]
    for path in sorted(paths):
        shared = common_length(previous, path)
        ends[branch[shared:]] = len(tokens)
        branch[shared:] = range(len(tokens), len(tokens) + len(path) - shared)
        tokens += path[shared:]
        positions += range(skip + shared, skip + len(path))
        for number, label in paths[path]:
            reads += [(node, token, number) for node, token in zip(branch[-len(label) :], label)]
            if not spans[row := owners[number]]:
                spans[row] = branch[
                    questions[row].span.start - skip : questions[row].span.stop - skip
                ]
        previous = path
    ends[branch] = len(tokens)
    return Tree(
        np.array(tokens), np.array(positions), ends[: len(tokens)], np.array(sorted(reads)), spans
    )


def chain(tokens: Tokens) -> Tree:
    """The tree of one sequence from which nothing is read."""
    size = len(tokens)
    return Tree(
        np.array(tokens), np.arange(size), np.full(size, size), np.empty((0, 3), np.int64), []
    )
