import numpy as np
import pytest

from promptsweep.search.readout.features import kernel
from promptsweep.search.readout.ridge import GUESS_NOISE, LABEL_NOISE, Ridge

RANDOM = np.random.default_rng(0)
POINTS = (RANDOM.normal(size=(40, 6)) / 6**0.5).astype(np.float32)
INPUTS = np.arange(40) < 30


def test_a_rows_output_is_that_of_a_fit_without_it():
    targets = RANDOM.dirichlet(np.ones(3), 40)
    vote = Ridge(POINTS, INPUTS).from_targets(targets)
    noisy = kernel(POINTS, POINTS) + np.diag(np.where(INPUTS, GUESS_NOISE, LABEL_NOISE))
    targets -= targets[INPUTS].mean(0)
    slow = []
    for row in range(40):
        rest = np.arange(40) != row
        slow.append(noisy[row, rest] @ np.linalg.solve(noisy[rest][:, rest], targets[rest]))
    slow -= np.mean(slow[:30], axis=0)
    assert vote.outputs == pytest.approx(slow / slow[:30].std(), abs=1e-3)


def test_the_weights_and_offset_give_the_outputs_of_rows_that_were_not_fitted_on():
    labels = np.where(INPUTS, -1, np.arange(40) % 3)
    vote = Ridge(POINTS, INPUTS).from_labels(labels, 3)
    again = kernel(POINTS[:30], POINTS) @ vote.weights + vote.offset
    assert again == pytest.approx(vote.outputs[:30], abs=1e-3)
