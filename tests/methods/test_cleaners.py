import numpy as np
import pandas as pd
import pytest
from support import shared

from suture.methods.cleaners import CLEANERS
from suture.methods.contracts import Training
from suture.methods.literature.cleaners.misclustered import cluster_error
from suture.tables.matrix.schema import Schema

nan = np.nan


def training(values, labels):
    values = np.array(values, dtype=float)
    return Training.of(
        values, Schema.of_numbers(map(str, range(values.shape[1])), values), 0, np.array(labels)
    )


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
