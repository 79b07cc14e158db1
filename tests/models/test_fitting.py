"""The classifier's arithmetic in blocks, against the same on whole matrices."""

import numpy as np
import pytest

from posewords.models.detectors.taught.detector import predict
from posewords.models.detectors.taught.fitting import Recipe, Samples, _Regression, fit, squared_distances


@pytest.mark.parametrize("count", [3, 256, 600])
def test_the_regression_in_blocks_gives_the_scores_of_a_whole_one_in_float64(count):
    random = np.random.default_rng(count)
    points = random.standard_normal((1500, 8), np.float32)
    groups, weights = points[:, :3].argmax(axis=1), random.dirichlet(np.full(1500, 5))
    regression = _Regression(points[:count], 10.0, 1e-5, 3)
    for rows in np.array_split(np.arange(1500), 7):
        regression.add(squared_distances(points[rows], points[:count]), groups[rows], weights[rows])
    nearness = np.exp(-((points[:, None].astype(float) - points[:count]) ** 2).sum(axis=2) / 10)
    weighed = nearness.T * weights
    stiffness = 1e-5 * nearness[:count] + 2e-7 * np.eye(count)
    exact = np.linalg.solve(weighed @ nearness + stiffness, weighed @ np.eye(3)[groups])
    assert nearness @ regression.solve().T == pytest.approx(nearness @ exact, abs=0.01)


def test_the_size_of_the_batches_does_not_matter_and_an_input_never_seen_counts_for_nothing():
    random = np.random.default_rng(0)
    groups = np.arange(700) % 3
    inputs = (np.eye(12)[groups] + random.normal(0, 0.1, (700, 12))).astype(np.float32)
    inputs[:, -1] = np.nan
    samples, recipe = Samples(inputs, groups, np.arange(700)), Recipe(8, 60, 0.1, 1.0, 1e-4, 3.0, 1.5)
    batches = [Samples._make(array[rows] for array in samples) for rows in np.array_split(np.arange(700), 9)]
    whole, parted = (fit(given, np.ones(12, np.float32), recipe) for given in ([samples], batches))
    np.testing.assert_equal(tuple(whole), tuple(parted))
    assert np.isnan(whole.centre[-2])
    assert [predict(whole, row, -1)[0] for row in inputs[:30]] == groups[:30].tolist()
