"""Token sequences merged into a prefix tree, so that each distinct prefix is computed once."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from promptsweep.search.values import Array, Indices

type Tokens = tuple[int, ...]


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
    spans: Indices  # [n, 3] by node: a node of a query, its question, and 1 if it is the last

    def totals(self, values: NDArray[np.float32]) -> Array:
        """Each label's log-probability, from those of the reads."""
        return np.bincount(self.reads[:, 2], values).astype(np.float64)


@lru_cache(maxsize=256)
def nested(labels: tuple[Tokens, ...]) -> bool:
    """Whether one label is empty or opens another."""
    ordered = sorted(labels)
    return not ordered[0] or any(b[: len(a)] == a for a, b in itertools.pairwise(ordered))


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


@dataclass
class Ending:
    """What is read at the end of one sequence."""

    labels: list[tuple[int, Tokens]] = field(default_factory=list)  # numbered over all questions
    questions: list[int] = field(default_factory=list)  # whose hidden states it supplies


def paths_of(questions: Sequence[Question], skip: int) -> dict[Tokens, Ending]:
    """Each distinct sequence to run. A label's last token is read, and never run."""
    paths: dict[Tokens, Ending] = defaultdict(Ending)
    number = 0
    for row, question in enumerate(questions):
        context = question.context[skip:]
        paths[context + (question.labels[0][:-1] if question.labels else ())].questions.append(row)
        for label in question.labels:
            paths[context + label[:-1]].labels.append((number, label))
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
    spans: dict[int, Sequence[int]] = {}
    for path in sorted(paths):
        shared = common_length(previous, path)
        ends[branch[shared:]] = len(tokens)
        branch[shared:] = range(len(tokens), len(tokens) + len(path) - shared)
        tokens += path[shared:]
        positions += range(skip + shared, skip + len(path))
        for number, label in paths[path].labels:
            reads += [(node, token, number) for node, token in zip(branch[-len(label) :], label)]
        for row in paths[path].questions:
            spans[row] = branch[questions[row].span.start - skip : questions[row].span.stop - skip]
        previous = path
    ends[branch] = len(tokens)
    tables = _by_node(np.array(reads, dtype=np.int64).reshape(-1, 3)), _by_node(span_table(spans))
    return Tree(np.array(tokens), np.array(positions), ends[: len(tokens)], *tables)


def span_table(spans: dict[int, Sequence[int]]) -> Indices:
    """From each question's places to [n, 3]: a place, its question, and 1 if it is the last."""
    lengths = np.array([len(span) for span in spans.values()], dtype=np.int64)
    table = np.zeros((lengths.sum(), 3), dtype=np.int64)
    table[:, 0] = list(itertools.chain(*spans.values()))
    table[:, 1] = np.repeat(list(spans), lengths)
    table[lengths.cumsum() - 1, 2] = 1
    return table


def chain(tokens: Tokens) -> Tree:
    """The tree of one sequence from which nothing is read."""
    size, nothing = len(tokens), np.empty((0, 3), np.int64)
    return Tree(np.array(tokens), np.arange(size), np.full(size, size), nothing, nothing)


def _by_node(table: Indices) -> Indices:
    return table[np.argsort(table[:, 0], kind="stable")]
