import numpy as np
import pytest
from scipy.stats import ks_2samp

from suture.metrics.fill_error import distribution_distance, relative_error


def test_relative_error_averages_the_two_kinds_by_their_cells():
    hidden, kinds = np.array([[True, True], [True, False], [True, False]]), np.array([False, True])
    losses, baseline = np.array([[1, 1], [1, 0], [1, 0.0]]), np.array([[4, 1], [4, 0], [4, 0.0]])
    assert relative_error(losses, baseline, hidden, kinds).value == pytest.approx((3 * 0.5 + 1) / 4)


def test_the_interval_of_a_relative_error_matches_its_spread_over_samples():
    rng, hidden = np.random.default_rng(0), np.ones((400, 1), dtype=bool)
    found = [
        relative_error(*rng.normal(size=(2, 400, 1)) ** 2 * [[[1]], [[4]]], hidden, np.array([False]))
        for _ in range(400)
    ]
    stated = np.mean([one.variance() for one in found]) ** 0.5
    assert stated == pytest.approx(np.std([one.value for one in found]), rel=0.1)


def test_distribution_distances():
    truth, fills = np.random.default_rng(0).poisson([[3], [4]], (2, 50)).astype(float)
    assert distribution_distance(truth, fills, False) == pytest.approx(ks_2samp(truth, fills).statistic)
    assert distribution_distance(np.array([0.0, 1, 1, 2]), np.ones(4), True) == pytest.approx(0.5)
