"""How well the sources agree on the unlabelled rows.

Two sources that share no evidence agree only where both follow the classes.
"""

import numpy as np

from promptsweep.search.readout.blending import SHARPNESS, separation
from promptsweep.search.readout.ridge import Ridge, Vote
from promptsweep.search.readout.rows import ENCODER, PROMPT, UNKNOWN, ZERO_SHOT, Role, Rows
from promptsweep.search.selection.objectives import centred, cosine
from promptsweep.search.values import Array

ALONE = 0.4  # for a source that has no other: a usual correlation with the truth


def agreements(rows: Rows, votes: dict[str, Vote], heads: dict[str, Ridge]) -> list[float]:
    """Each vote's with the others, before any teaching."""
    inputs = rows.inputs & rows.scored
    outputs = {name: vote.outputs[inputs[rows.seen_by(name)]] for name, vote in votes.items()}
    unearned, found = _by_chance(rows, heads), []
    for name, own in outputs.items():
        # With or without examples, a model has the same wrong ideas about the label words.
        alike = {PROMPT, ZERO_SHOT} if name in (PROMPT, ZERO_SHOT) else {name}
        each = [
            correlation(own, theirs) - unearned * ({name, other} == set(heads))
            for other, theirs in outputs.items()
            if other not in alike
        ] or [ALONE]
        if name == ZERO_SHOT:
            # Heads that follow a chance pattern in the labels agree with each other and not with
            # it. So the prompt may vouch for it, the more so the fewer ways there are to be wrong.
            each.append(correlation(own, outputs[PROMPT]) / (rows.classes - 1))
        if name == ENCODER:
            each.append(names_agree(rows, heads[ENCODER]))
        if not rows.labelled.any():  # only the shape of its scores can tell it from the others
            found.append(max(*each, separation(SHARPNESS * own)))
        else:  # the best is partly luck, and the mean is lowered by a source that knows nothing
            found.append((max(each) + float(np.mean(each))) / 2)
    return found


def names_agree(rows: Rows, encoder: Ridge) -> float:
    """Whether the rows that lie near a class's name also lie near its examples."""
    by_examples, by_names = (
        encoder.nearness(np.where(chosen, rows.labels, UNKNOWN), rows.classes)[rows.inputs]
        for chosen in (rows.labelled, rows.roles == Role.NAME)
    )
    return correlation(by_examples, by_names)


def correlation(a: Array, b: Array) -> float:
    return cosine(centred(a), centred(b)) if len(a) else 0.0


def _by_chance(rows: Rows, heads: dict[str, Ridge]) -> float:
    """The part of two heads' correlation that they would also have if the labels were shuffled.

    Both give a row the label of the examples that it resembles, in whatever way it does.
    """
    known, inputs = rows.labelled & rows.scored, rows.inputs & rows.scored
    if len(heads) < 2 or known.sum() <= rows.classes:
        return 0.0
    a, b = (
        centred(head.influence(known[rows.seen_by(name)])[inputs[rows.seen_by(name)]].astype(float))
        for name, head in heads.items()
    )
    targets = centred(np.eye(rows.classes)[rows.labels[known]])
    shuffled = (a * b).sum() * np.square(targets).sum() / (len(targets) - 1)
    size = np.linalg.norm(a @ targets) * np.linalg.norm(b @ targets)
    # With one example a class, a shuffle only renames the classes, and so shows nothing.
    return float((1 - rows.classes / len(targets)) * shuffled / max(size, 1e-12))
