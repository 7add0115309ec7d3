import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from suture.engines.logistic import fit_logistic, probabilities
from suture.engines.normal import fit_normal
from suture.engines.trees.boosting import fit_boosted_trees
from suture.engines.trees.forest import fit_forest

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


def test_stored_boosted_trees_give_the_scores_that_stopped_them():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(400, 3))
    labels, test = np.digitize(features[:, 0], [-0.5, 0.5]), np.arange(300, 400)
    trees, unseen = fit_boosted_trees(
        features, labels, np.ones(400), np.zeros(3), [(np.arange(300), test)], rng
    )
    np.testing.assert_allclose(trees.predict(features[test]), unseen[test], atol=1e-5)
    assert (unseen[test].argmax(axis=1) == labels[test]).mean() > 0.95
