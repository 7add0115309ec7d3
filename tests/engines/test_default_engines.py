from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from suture.engines.logistic import fit_logistic, probabilities
from suture.engines.normal import Normal, fit_normal
from suture.engines.pooling import fit_pool
from suture.engines.trees.boosting import fit_boosted_trees
from suture.engines.trees.forest import fit_forest
from suture.engines.trees.symmetric import Bins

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


@pytest.mark.parametrize(("classes", "width"), [(2, 5), (2, 300), (4, 5)])
def test_logistic_regression_equals_scikit_learns(classes, width):
    rng = np.random.default_rng(0)
    features, weights = rng.normal(size=(200, width)), rng.uniform(0.5, 2, 200)
    labels = (features[:, :classes] + rng.normal(size=(200, classes))).argmax(axis=1)
    ours = fit_logistic(features, labels, classes, weights, 2.0, tolerance=1e-10)
    theirs = LogisticRegression(C=0.5, tol=1e-10, max_iter=1000).fit(features, labels, weights)
    np.testing.assert_allclose(
        probabilities(ours.predict(features)), theirs.predict_proba(features), atol=1e-4
    )


def test_every_leaf_holds_five_rows():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(300, 4))
    tree, _ = fit_forest(features, rng.normal(size=300), rng, trees=1, sample=300, share=1.0)
    sizes = np.unique(tree.predict(features), return_counts=True)[1]
    assert len(sizes) == len(tree.leaves) > 30
    assert sizes.min() == 5


def test_out_of_bag_predictions_know_nothing_of_their_row():
    rng = np.random.default_rng(0)
    features, noise = rng.normal(size=(500, 4)), rng.normal(size=500)
    forest, unseen = fit_forest(features, noise, rng, trees=50, sample=350, share=1.0, scored=500)
    assert np.corrcoef(forest.predict(features)[:, 0], noise)[0, 1] > 0.6
    assert abs(np.corrcoef(unseen[:, 0], noise)[0, 1]) < 0.15


def test_one_tree_predicts_out_of_bag_exactly_the_rows_that_it_did_not_see():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(200, 4))
    tree, unseen = fit_forest(features, features[:, 0], rng, trees=1, sample=120, share=1.0, scored=200)
    left_out = ~np.isnan(unseen[:, 0])
    assert left_out.sum() == 80
    np.testing.assert_allclose(unseen[left_out], tree.predict(features[left_out]))


def test_stored_boosted_trees_give_the_scores_that_stopped_them():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(400, 3))
    labels, test = np.digitize(features[:, 0], [-0.5, 0.5]), np.arange(300, 400)
    trees, unseen = fit_boosted_trees(
        features, labels, np.ones(400), np.zeros(3), [(np.arange(300), test)], rng
    )
    np.testing.assert_allclose(trees.predict(features[test]), unseen[test], atol=1e-5)
    assert (unseen[test].argmax(axis=1) == labels[test]).mean() > 0.95


def test_every_boosted_leaf_holds_five_training_rows():
    rng = np.random.default_rng(0)
    features, train = rng.normal(size=(300, 4)), np.arange(200)
    labels = (features.sum(axis=1) > rng.normal(size=300)).astype(int)
    trees, _ = fit_boosted_trees(
        features, labels, np.ones(300), np.zeros(1), [(train, np.arange(200, 300))], rng
    )
    count = len(trees.leaves)
    counting = replace(trees, outputs=count, leaves=np.eye(count, dtype=np.float32))
    assert counting.predict(features[train]).sum(axis=0).min() == 5


def test_bins_agree_with_the_thresholds_that_trees_store():
    rng = np.random.default_rng(0)
    neighbours = np.nextafter(np.float32(1), np.float32([1, 2]))[rng.integers(2, size=500)]
    columns = [rng.normal(size=500), rng.integers(3, size=500), np.ones(500), neighbours]
    features = np.column_stack(columns).astype(np.float32)
    bins = Bins.of(features, 9)
    assert bins.counts.tolist() == [9, 2, 0, 1]
    assert np.bincount(bins.codes[0]).min() >= 49
    for column, codes, edges, count in zip(features.T, *bins, strict=True):
        np.testing.assert_array_equal(codes, (column[:, None] > edges[:count]).sum(axis=1))


def test_the_pool_does_not_mind_a_members_scale():
    rng = np.random.default_rng(0)
    parts = rng.normal(size=(2, 400, 1))
    labels = (parts.sum(axis=0)[:, 0] > rng.logistic(size=400)).astype(int)
    first, timid = (fit_pool([parts[0], parts[1] / by], labels, 2, np.ones(400)) for by in (1, 3))
    np.testing.assert_allclose(timid.weights, first.weights * [1, 3], rtol=0.03)


def test_a_column_that_is_hardly_seen_does_not_hold_em_up(monkeypatch):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(500, 1)) + rng.normal(size=(500, 30))
    features[rng.random(features.shape) < 0.3] = np.nan
    features[4:, 0], rounds, expect = np.nan, [], Normal.expect
    monkeypatch.setattr(Normal, "expect", lambda *given: rounds.append(1) or expect(*given))
    fit_normal((features - np.nanmean(features, axis=0)) / np.nanstd(features, axis=0), 0.05)
    assert 3 < len(rounds) < 25
