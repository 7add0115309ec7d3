"""The cleaners, and the k-means engine that one of them rests on."""

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from support import shared

from suture.engines.kmeans import Centres, lloyd, weka_starts
from suture.methods.cleaners import CLEANERS
from suture.methods.cleaners.clusters import cluster_error
from suture.methods.contracts import Training
from suture.metrics.clusters import misclustered
from suture.tables.schema import Schema

nan = np.nan


def training(values, labels):
    values = np.array(values, dtype=float)
    return Training.of(
        values, Schema.of_numbers(map(str, range(values.shape[1])), values), 0, np.array(labels)
    )


def test_lloyd_agrees_with_scikit_learn():
    rows = np.random.default_rng(0).normal(size=(300, 4))
    expected = KMeans(5, init=rows[:5], n_init=1, tol=0).fit(rows)
    found = lloyd(rows, Centres.of(rows[:5]))
    np.testing.assert_array_equal(found.clusters, expected.labels_)
    np.testing.assert_allclose(found.centres.points, expected.cluster_centers_)


def test_centres_are_means_and_modes_of_observed_cells_and_empty_clusters_vanish():
    rows = np.array([[0, 2], [0.2, 2], [nan, 2], [0.4, 0], [5, 1], [6, nan]])
    found = lloyd(rows, Centres.of(np.array([[99, 0], [0, 2], [5, 1.0]]), np.array([0, 3])))
    np.testing.assert_allclose(found.centres.points, [[0.2, 2], [5.5, 1]])
    assert found.clusters.tolist() == [0, 0, 0, 0, 1, 1]


def test_starts_are_wekas_and_distinct():
    assert weka_starts(np.arange(768.0)[:, None], 2).tolist() == [105, 344]
    assert weka_starts(np.arange(155.0)[:, None], 2).tolist() == [133, 36]
    assert len(weka_starts(np.array([[0.0], [1.0]] * 9), 5)) == 2


def test_two_clusters_never_share_a_class():
    labels, clusters = np.array([0, 0, 0, 0, 0, 1, 2, 2]), np.array([0, 0, 0, 1, 1, 1, 2, 2])
    assert np.flatnonzero(misclustered(labels, clusters)).tolist() == [3, 4]


def test_the_published_error_on_wisconsin():
    table = pd.read_csv(shared("data/wbc.csv")).dropna()
    labels = pd.factorize(table.pop("diagnosis"))[0]
    assert cluster_error(training(table, labels)) == pytest.approx(27 / 683)


def test_kmeans_drops_the_rows_among_another_class():
    rows = training([[0], [0.1], [0.2], [0.3], [5], [5.1], [5.2], [5.3]], [0, 0, 0, 1, 1, 1, 1, 0])
    assert np.flatnonzero(~CLEANERS.build("kmeans").keep(rows)).tolist() == [3, 7]


def test_kmeans_never_empties_a_class():
    assert CLEANERS.build("kmeans").keep(training([[1]] * 4, [0, 0, 0, 1])).all()


def test_case_deletion_spares_a_class_without_complete_rows():
    rows = training([[1, 1], [nan, 1], [2, nan], [nan, 2]], [0, 0, 1, 1])
    assert CLEANERS.build("case-deletion").keep(rows).tolist() == [True, False, True, True]
