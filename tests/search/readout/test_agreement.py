"""Two heads that describe the rows alike, with and without classes among those rows."""

import numpy as np
import pytest

from promptsweep.search.readout.agreement import agreements, correlation
from promptsweep.search.readout.features import Source
from promptsweep.search.readout.rows import Role, Rows
from promptsweep.search.readout.self_training import Trainer


def heads_agreement(apart, seed, shots=8):
    """The two heads' plain correlation, and the agreement that each is credited with."""
    random = np.random.default_rng(seed)
    truth = np.arange(200 + 2 * shots) % 2
    inputs = np.arange(len(truth)) < 200
    common = apart * np.eye(2, 24)[truth] + random.normal(size=(len(truth), 24))
    points = {
        name: Source.of(common + random.normal(scale=0.3, size=common.shape), inputs).points.array
        for name in ("states", "encoder")
    }
    roles, labels = np.where(inputs, Role.UNLABELLED, Role.LABELLED), np.where(inputs, -1, truth)
    rows = Rows(roles, labels, np.ones(len(truth), bool), np.zeros((len(truth), 2)), points)
    heads = Trainer(rows).heads
    votes = {name: head.from_labels(labels, 2) for name, head in heads.items()}
    plain = correlation(*(vote.outputs[inputs] for vote in votes.values()))
    return plain, agreements(rows, votes, heads)[0]


def test_heads_get_no_credit_for_sharing_labels_that_mean_nothing():
    plain, credited = np.mean([heads_agreement(0, seed) for seed in range(10)], axis=0)
    assert plain > 0.75
    assert abs(credited) < 0.15


def test_heads_keep_their_credit_where_there_are_classes():
    assert np.mean([heads_agreement(4, seed)[1] for seed in range(10)]) > 0.6


def test_with_one_example_a_class_nothing_is_taken_off():
    plain, credited = heads_agreement(4, 0, shots=1)
    assert credited == pytest.approx(plain)
