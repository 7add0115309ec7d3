from dataclasses import replace

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from suture.engines.losses import LogLoss
from suture.engines.trees.boosting import fit_boosted_trees
from suture.engines.trees.forest import fit_forest, fit_random_forest
from suture.engines.trees.symmetric import Bins, _best_edge, _draw_sample, _Sample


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
        features, labels, LogLoss(3), np.ones(400), [(np.arange(300), test)], rng
    )
    initial = LogLoss(3).initial(labels, np.ones(400))
    np.testing.assert_allclose(initial + trees.predict(features[test]), unseen[test], atol=1e-5)
    assert (unseen[test].argmax(axis=1) == labels[test]).mean() > 0.95


def test_every_boosted_leaf_holds_five_training_rows():
    rng = np.random.default_rng(0)
    features, train = rng.normal(size=(300, 4)), np.arange(200)
    labels = (features.sum(axis=1) > rng.normal(size=300)).astype(int)
    trees, _ = fit_boosted_trees(
        features, labels, LogLoss(2), np.ones(300), [(train, np.arange(200, 300))], rng
    )
    count = len(trees.leaves)
    counting = replace(trees, outputs=count, leaves=np.eye(count, dtype=np.float32))
    assert counting.predict(features[train]).sum(axis=0).min() == 5


def test_bins_agree_with_the_thresholds_that_trees_store():
    rng = np.random.default_rng(0)
    neighbours = np.nextafter(np.float32(1), np.float32([1, 2]))[rng.integers(2, size=500)]
    columns = [rng.normal(size=500), rng.integers(3, size=500), np.ones(500), neighbours]
    features = np.column_stack(columns).astype(np.float32)
    bins = Bins.of(features, 10)
    assert bins.counts.tolist() == [15, 2, 0, 1]
    np.testing.assert_allclose(np.bincount(bins.codes[0]), [6, 6, 12, 25, *[50] * 8, 25, 12, 6, 6], atol=2)
    for column, codes, edges, count in zip(features.T, *bins, strict=True):
        np.testing.assert_array_equal(codes, (column[:, None] > edges[:count]).sum(axis=1))


def test_weights_decide_between_identical_rows_in_boosting():
    class FromEvenOdds(LogLoss):
        def initial(self, target, weights):
            return np.zeros(1)

    labels, splits = np.arange(400) % 2, [(np.arange(300), np.arange(300, 400))]
    weights, rng = np.where(labels, 1.6, 0.4), np.random.default_rng(0)
    trees, _ = fit_boosted_trees(np.ones((400, 1)), labels, FromEvenOdds(2), weights, splits, rng)
    assert trees.predict(np.ones((1, 1))).item() == pytest.approx(np.log(4), abs=0.05)


def test_a_boosting_sample_stands_for_all_the_rows():
    rng = np.random.default_rng(0)
    gradients, weights = rng.beta(0.5, 3, 20_000), rng.uniform(0.5, 1.5, 20_000)
    sample, _ = _draw_sample(np.arange(20_000), weights, gradients, gradients * (1 - gradients), 2_000.0, 0.5)
    assert len(sample.rows) == 2_000
    assert gradients[sample.rows].mean() > 1.3 * gradients.mean()
    assert [sample.gradient.sum(), sample.weight.sum()] == pytest.approx(
        [gradients.sum(), weights.sum()], rel=0.1
    )


def test_a_splits_gain_is_summed_over_both_sides_of_every_cell():
    rng = np.random.default_rng(0)
    codes, cell = rng.integers(4, size=(2, 200), dtype=np.uint8)
    gradient, weight = rng.normal(size=200).astype(np.float32), rng.random(200, dtype=np.float32)
    parts = [2 * cell + (codes > edge) for edge in range(3)]
    gains = [(np.bincount(part, gradient) ** 2 / (np.bincount(part, weight) + 1)).sum() for part in parts]
    sample = _Sample(np.arange(200, dtype=np.uint32), cell, gradient, weight)
    found = _best_edge(codes, 3, sample, 4, np.empty(32, dtype=np.float32))
    assert found == pytest.approx((np.argmax(gains), max(gains)), rel=1e-4)


@pytest.mark.parametrize(("width", "leaf"), [(1, 1), (3, 40)])
def test_a_random_tree_that_tries_every_feature_is_scikit_learns(width, leaf):
    rng = np.random.default_rng(0)
    values = (1 + rng.integers(900, size=(2000, width)) * 2.0**-20).astype(np.float32)
    labels = 2 * (values[:, 0] + rng.normal(0, 3e-4, 2000) > 1.0004)
    settings = {"classes": 3, "trees": 1, "sample": 2000, "tried": width, "leaf": leaf}
    ours = fit_random_forest(values, labels, np.ones(2000), np.random.default_rng, **settings)
    drawn = np.random.default_rng(0).uniform(0, 2000, 2000).astype(int)
    theirs = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=leaf, random_state=0)
    theirs.fit(values, labels, np.bincount(drawn, minlength=2000))
    rows = values if width == 1 else values[drawn]
    np.testing.assert_allclose(ours.predict(rows)[:, [0, 2]], theirs.predict_proba(rows), atol=1e-6)
