import numpy as np
import pytest

from suture.engines.normal import Normal, fit_normal

COVARIANCE = 0.6 ** np.abs(np.subtract.outer(range(6), range(6)))


@pytest.fixture
def holed():
    rng = np.random.default_rng(0)
    values = rng.multivariate_normal(np.zeros(6), COVARIANCE, 4000)
    chance = np.where(values[:, :1] > 0, 0.7, 0.1) * (np.arange(6) > 0)
    return np.where(rng.random(values.shape) < chance, np.nan, values)


def test_em_recovers_what_the_seen_values_alone_would_bias(holed):
    normal = fit_normal(holed, 1e-6)
    assert np.nanmean(holed[:, 1]) < -0.15
    np.testing.assert_allclose(normal.mean, 0, atol=0.06)
    np.testing.assert_allclose(normal.covariance, COVARIANCE, atol=0.1)


def test_conditioning_follows_the_textbook_formulas(holed):
    normal = fit_normal(holed, 0.01)
    row = np.array([0.5, np.nan, -1.0, np.nan, np.nan, 2.0])
    gaps, seen = np.isnan(row), ~np.isnan(row)
    slopes = np.linalg.solve(normal.covariance[np.ix_(seen, seen)], normal.covariance[np.ix_(seen, gaps)]).T
    given = normal.given(row[None])
    np.testing.assert_allclose(given.filled[0, gaps], normal.mean[gaps] + slopes @ (row - normal.mean)[seen])
    expected = normal.covariance[np.ix_(gaps, gaps)] - slopes @ normal.covariance[np.ix_(seen, gaps)]
    np.testing.assert_allclose(given.gaps(0)[1], expected, atol=1e-12)


def test_forgetting_a_block_equals_filling_without_it(holed):
    normal, block = fit_normal(holed, 0.01), slice(2, 4)
    rows = np.flatnonzero(~np.isnan(holed[:, block]).any(axis=1))
    blanked = holed[rows]
    blanked[:, block] = np.nan
    np.testing.assert_allclose(normal.given(holed).without(block, rows), normal.fill(blanked), atol=1e-10)


def test_the_distance_without_a_block_is_that_of_the_refilled_row(holed):
    normal, block = fit_normal(holed, 0.01), slice(2, 4)
    rows, given = np.flatnonzero(~np.isnan(holed[:, block]).any(axis=1)), normal.given(holed)
    centred = given.without(block, rows) - normal.mean
    found = given.distance_without(block, rows, holed[rows, block] - normal.mean[block] - centred[:, block])
    np.testing.assert_allclose(found, ((centred @ normal.precision) * centred).sum(axis=1), atol=1e-9)


def test_a_column_that_is_hardly_seen_does_not_hold_em_up(monkeypatch):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(500, 1)) + rng.normal(size=(500, 30))
    features[rng.random(features.shape) < 0.3] = np.nan
    features[4:, 0], rounds, expect = np.nan, [], Normal.expect
    monkeypatch.setattr(Normal, "expect", lambda *given: rounds.append(1) or expect(*given))
    fit_normal((features - np.nanmean(features, axis=0)) / np.nanstd(features, axis=0), 0.05)
    assert 3 < len(rounds) < 25
