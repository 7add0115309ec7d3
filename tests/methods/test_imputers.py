"""The values that each of the papers' imputers gives."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import KNNImputer

import suture
from suture.engines.row_noise import row_normals
from suture.methods.contracts import Training
from suture.methods.imputers import IMPUTERS
from suture.tables.matrix.schema import Schema

nan = np.nan
DONORS = np.array([[1, 10, 100, 5], [2, 12, 140, 7], [3, 20, 110, 9], [8, 11, 105, 20], [9, 30, 200, 30.0]])
TARGET = np.array([[2, 11, 104, nan]])
NEIGHBOURS = ["knn", "weighted-knn", "closest-fit", "lambda-cut"]
CLUSTERS = ["kmeans", "fuzzy-kmeans", "incremental-kmeans", "som"]
LINEAR = ["lls", "em", "norm", "svd", "factorisation", "bpca"]


def training(values, labels=None, seed=0):
    values = np.array(values, dtype=float)
    return Training.of(values, Schema.of_numbers(map(str, range(values.shape[1])), values), seed, labels)


def fills(spec, train, new):
    return IMPUTERS.build(spec).fit(training(train)).fill(np.array(new, dtype=float))


def correlated(rows, columns, blank, seed=0):
    """A table of two hidden causes, whole and with gaps."""
    rng = np.random.default_rng(seed)
    whole = rng.normal(size=(rows, 2)) @ rng.normal(size=(2, columns)) + rng.normal(0, 0.2, (rows, columns))
    return whole, np.where(rng.random(whole.shape) < blank, nan, whole)


def standardise(table):
    return (table - table.mean(axis=0)) / table.std(axis=0)


@pytest.mark.parametrize(
    ("spec", "expected"),
    [("lambda-cut", 10.25), ("lambda-cut:cut=0.7", 5), ("closest-fit", 5), ("knn:k=2", 6), ("knn", 14.2)],
)
def test_the_worked_example(spec, expected):
    assert fills(spec, DONORS, TARGET)[0, 3] == pytest.approx(expected)


def test_an_empty_lambda_cluster_gives_the_mean():
    assert fills("lambda-cut", DONORS, [[50, 90, 900, nan]])[0, 3] == pytest.approx(14.2)


def test_closest_fit_counts_a_gap_as_a_whole_range_and_takes_the_first_of_equals():
    train = [[0, nan, 1], [4, 4, 2], [4, 4, 3], [10, 10, 4], [0, 0, nan]]
    assert fills("closest-fit", train, [[0, 0, nan]])[0, 2] == pytest.approx(2)


@pytest.mark.parametrize(("name", "weights"), [("knn", "uniform"), ("weighted-knn", "distance")])
def test_neighbours_agree_with_scikit_learn_on_a_scaled_table(name, weights):
    table = correlated(600, 8, 0.15)[1]
    table = (table - np.nanmin(table, axis=0)) / (np.nanmax(table, axis=0) - np.nanmin(table, axis=0))
    expected = KNNImputer(n_neighbors=5, weights=weights).fit_transform(table)
    np.testing.assert_allclose(suture.Imputer(f"{name}:k=5").fit_transform(table), expected, atol=1e-5)


@pytest.mark.parametrize("name", ["knn", "closest-fit"])
def test_rows_bounds_the_donors(name):
    table = training(correlated(600, 8, 0.15)[1])
    assert [len(IMPUTERS.build(spec).fit(table).donors) for spec in (name, f"{name}:rows=50")] == [600, 50]


def test_the_nearer_donor_wins_a_weighted_vote():
    table = pd.DataFrame({"x": [0.1, 5, 5.5, 0], "kind": ["near", "far", "far", None]})
    assert suture.Imputer("knn:k=3").fit_transform(table)["kind"][3] == "far"
    assert suture.Imputer("weighted-knn:k=3").fit_transform(table)["kind"][3] == "near"


@pytest.mark.parametrize(("name", "own", "new"), [("concept-mean", 25, 17), ("concept-closest-fit", 20, 1)])
def test_concept_methods_use_the_class_of_training_rows_only(name, own, new):
    rows = training([[0, 1], [5, 20], [9, 30], [1, nan], [1, nan]], np.array([0, 1, 1, 1, 2]))
    method = IMPUTERS.build(name)
    filler = method.fit(rows)
    assert method.fill_training(filler, rows)[3:, 1] == pytest.approx([own, new])
    assert filler.fill(rows.values)[3, 1] == pytest.approx(new)


def test_local_least_squares_follows_the_formula():
    table = standardise(correlated(60, 5, 0)[0])
    known = np.array([0.3, -0.5, 0.8])
    near = table[np.argsort(((table[:, :3] - known) ** 2).sum(axis=1))[:20]]
    expected = near[:, 3:].T @ np.linalg.pinv(near[:, :3].T) @ known
    assert fills("lls:k=20", table, [[*known, nan, nan]])[0, 3:] == pytest.approx(expected, rel=0.01)


def test_lsimpute_follows_the_formula():
    table = standardise(correlated(40, 7, 0)[0])
    known = np.random.default_rng(1).normal(size=6)
    squares = np.array([np.corrcoef(known, row[:6])[0, 1] ** 2 for row in table])
    best = np.argsort(-squares)[:10]
    guesses = [np.polyval(np.polyfit(row[:6], known, 1), row[6]) for row in table[best]]
    expected = np.average(guesses, weights=(squares[best] / (1 - squares[best] + 1e-6)) ** 2)
    assert fills("lsimpute", table, [[*known, nan]])[0, 6] == pytest.approx(expected)


def test_em_without_a_ridge_is_least_squares_when_one_column_has_gaps():
    table = correlated(200, 4, 0)[0]
    table[:30, 3] = nan
    design = np.column_stack([np.ones(200), table[:, :3]])
    expected = design[:30] @ np.linalg.lstsq(design[30:], table[30:, 3])[0]
    assert fills("em:ridge=false", table, table[:30])[:, 3] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("name", ["em", "bpca"])
def test_regularised_fills_of_pure_noise_stay_near_the_mean(name):
    table = np.random.default_rng(0).normal(size=(60, 25))
    table[:20, 0] = nan
    spread = fills(name, table, table[:20])[:, 0].std()
    assert spread < 0.4 < 1 < fills("em:ridge=false", table, table[:20])[:, 0].std()


def test_norm_draws_with_the_conditional_spread():
    rng = np.random.default_rng(0)
    x = rng.normal(size=3000)
    table = np.column_stack([x, np.where(np.arange(3000) < 1000, nan, 2 * x + rng.normal(0, 0.5, 3000))])
    errors = fills("norm", table, table[:1000])[:, 1] - 2 * x[:1000]
    assert (errors.mean(), errors.std()) == pytest.approx((0, 0.5), abs=0.06)


def test_a_rows_noise_follows_its_values_and_the_seed():
    rows = np.array([[0.0, nan], [-0.0, -nan], [nan, 0.0]])
    noise = row_normals(rows, 1, 3)
    assert (noise[0] == noise[1]).all()
    assert (noise[0] != noise[2]).all()
    assert (noise != row_normals(rows, 2, 3)).all()


@pytest.mark.parametrize("name", CLUSTERS)
def test_cluster_fills_come_from_the_rows_own_cluster(name):
    rng = np.random.default_rng(0)
    side = rng.integers(2, size=200)
    table = pd.DataFrame(10.0 * side[:, None] + rng.normal(0, 0.3, (200, 3)), columns=list("abc"))
    table["kind"] = np.array(["left", "right"])[side]
    table.loc[:39, "a"] = table.loc[20:59, "kind"] = None
    filled = suture.Imputer(name, random_state=0).fit_transform(table)
    assert np.abs(filled["a"] - 10 * side).max() < 1.5
    assert ((filled["kind"] == "right") == side).all()


def test_a_row_midway_between_fuzzy_clusters_takes_half_of_each():
    train = [[0, 0]] * 5 + [[2, 10]] * 5
    # At 0.5 the distances are 1 : 3, so the memberships are 81 : 1.
    assert fills("fuzzy-kmeans:k=2", train, [[1, nan], [0.5, nan]])[:, 1] == pytest.approx([5, 10 / 82])


def test_filled_rows_join_the_incremental_pool():
    train = [[0, 0], [2, 2], [10, nan]]
    assert fills("incremental-kmeans:k=1", train, [[nan, nan]])[0] == pytest.approx([4, 1])


@pytest.mark.parametrize("name", [*NEIGHBOURS, *CLUSTERS, *LINEAR, "lsimpute"])
def test_fills_beat_the_mean_where_columns_are_related(name):
    whole, holed = correlated(400, 12, 0.1)
    error = np.linalg.norm(suture.Imputer(name, random_state=0).fit_transform(holed) - whole)
    baseline = np.linalg.norm(suture.Imputer("mean").fit_transform(holed) - whole)
    assert error < (0.4 if name in LINEAR else 0.85) * baseline


@pytest.mark.parametrize("name", ["knn", "lls", "em", "norm", "svd", "factorisation", "bpca"])
def test_columns_that_nearly_repeat_each_other_are_both_filled(name):
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    whole = np.column_stack([x, 2 * x + rng.normal(0, 1e-9, 300)])
    holed = whole.copy()
    holed[:20, 0] = holed[20:40, 1] = nan
    assert (
        np.median(np.abs(suture.Imputer(name, random_state=0).fit_transform(holed) - whole)[np.isnan(holed)])
        < 0.3
    )


@pytest.mark.parametrize("name", [*LINEAR, "lsimpute"])
def test_a_skewed_positive_value_stays_in_its_observed_range(name):
    table = np.exp(2 * correlated(200, 5, 0.2)[1])
    filled = suture.Imputer(name, random_state=0).fit_transform(table)
    assert (filled >= np.nanmin(table, axis=0)).all()
    assert (filled <= np.nanmax(table, axis=0)).all()


@pytest.mark.parametrize("name", [*NEIGHBOURS, *CLUSTERS, "lls", "lsimpute", "em", "svd", "bpca"])
def test_a_columns_unit_changes_no_fill(name):
    table, units = np.round(correlated(150, 6, 0.1)[1], 1), np.array([1000, 1, 1, 1, 1, 1])
    gaps = np.isnan(table)
    rescaled = fills(name, table * units, table * units) / units
    np.testing.assert_allclose(rescaled[gaps], fills(name, table, table)[gaps], atol=1e-6)


def test_neighbours_never_hold_all_distances():
    table = correlated(20_000, 4, 0.25)[1]
    fills("knn", table[:10], table[:10])  # Compiles the kernels.
    tracemalloc.start()
    filled = fills("knn", table, table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.isfinite(filled).all()
    assert peak < 100e6


def test_a_method_says_whether_its_state_holds_rows():
    rows = training(correlated(83, 4, 0)[0])
    for name in [*NEIGHBOURS, *CLUSTERS, *LINEAR, "lsimpute", "concept-closest-fit", "concept-mean"]:
        method = IMPUTERS.build(name)
        assert hasattr(method.fit(rows), "donors") == method.keeps_rows, name
