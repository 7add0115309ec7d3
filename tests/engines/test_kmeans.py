import numpy as np
from sklearn.cluster import KMeans

from suture.engines.kmeans import Centres, lloyd, weka_starts


def test_lloyd_agrees_with_scikit_learn():
    rows = np.random.default_rng(0).normal(size=(300, 4))
    expected = KMeans(5, init=rows[:5], n_init=1, tol=0).fit(rows)
    found = lloyd(rows, Centres.of(rows[:5]))
    np.testing.assert_array_equal(found.clusters, expected.labels_)
    np.testing.assert_allclose(found.centres.points, expected.cluster_centers_)


def test_centres_are_means_and_modes_of_observed_cells_and_empty_clusters_vanish():
    rows = np.array([[0, 2], [0.2, 2], [np.nan, 2], [0.4, 0], [5, 1], [6, np.nan]])
    found = lloyd(rows, Centres.of(np.array([[99, 0], [0, 2], [5, 1.0]]), np.array([0, 3])))
    np.testing.assert_allclose(found.centres.points, [[0.2, 2], [5.5, 1]])
    assert found.clusters.tolist() == [0, 0, 0, 0, 1, 1]


def test_starts_are_wekas_and_distinct():
    assert weka_starts(np.arange(768.0)[:, None], 2).tolist() == [105, 344]
    assert weka_starts(np.arange(155.0)[:, None], 2).tolist() == [133, 36]
    assert len(weka_starts(np.array([[0.0], [1.0]] * 9), 5)) == 2
