"""Cuts a prefix tree into rows for a model whose cache must be copied at every fork."""

from collections.abc import Iterator
from typing import NamedTuple

from promptsweep.search.models.local.tree import Tree

# A fork costs a copy and smaller batches. So a shared start is computed again in its place, and
# short rows are padded, where that adds at most this share of tokens.
SPARE = 0.2


class Branch(NamedTuple):
    nodes: list[int]  # of the tree, each the parent of the next
    repeated: int  # how many of the first nodes an earlier branch has too
    children: list[Branch]  # they continue from a copy of the cache after the last node


def branches_of(tree: Tree) -> list[Branch]:
    ends = tree.ends.tolist()

    def siblings(first: int, stop: int) -> Iterator[int]:
        while first < stop:
            yield first
            first = ends[first]

    roots: list[Branch] = []
    # The next node, the nodes that lead to it, how many of those are repeated, and its list.
    waiting = [(node, list[int](), 0, roots) for node in siblings(0, len(ends))]
    while waiting:
        node, nodes, repeated, family = waiting.pop()
        nodes, children = [*nodes], [node]
        while len(children) == 1:
            nodes.append(node := children[0])
            children = list(siblings(node + 1, ends[node]))
        if children and (len(children) - 1) * len(nodes) <= SPARE * (ends[node] - node):
            waiting.append((children[0], nodes, repeated, family))
            waiting += [(child, nodes, len(nodes), family) for child in children[1:]]
        else:
            family.append(Branch(nodes, repeated, []))
            waiting += [(child, [], 0, family[-1].children) for child in children]
    return roots


def batches(
    branches: list[tuple[int, Branch]], budget: int, most_rows: int
) -> Iterator[list[tuple[int, Branch]]]:
    """Longest first. Only a branch without children is padded: padding spoils a cache."""
    batch: list[tuple[int, Branch]] = []
    for entry in sorted(branches, key=lambda e: (bool(e[1].children), -len(e[1].nodes))):
        if batch:
            first, branch = batch[0][1], entry[1]
            least = len(first.nodes) * (1 if branch.children else 1 - SPARE)
            full = len(batch) >= min(most_rows, budget // len(first.nodes))
            if full or not least <= len(branch.nodes) <= len(first.nodes):
                yield batch
                batch = []
        batch.append(entry)
    yield batch
