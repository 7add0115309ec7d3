"""Every named method passes these, through the estimators that users call."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import suture
from suture.methods.classifiers import CLASSIFIERS
from suture.methods.cleaners import CLEANERS
from suture.methods.imputers import IMPUTERS
from suture.methods.selectors import SELECTORS

PLAIN_IMPUTERS = [name for name, method in IMPUTERS.methods.items() if not method.uses_outcome]
STAGES = [
    *(("imputer", name) for name in IMPUTERS.methods),
    *(("selector", name) for name in SELECTORS.methods),
    *(("cleaner", name) for name in CLEANERS.methods),
    *(("estimator", name) for name, method in CLASSIFIERS.methods.items() if "binary" in method.kinds),
]
every_imputer = pytest.mark.parametrize("name", PLAIN_IMPUTERS)
every_stage = pytest.mark.parametrize(("stage", "name"), STAGES)


def awkward_table(rows, seed):
    """The clinic with every column type, odd names, a constant, an empty column and extreme scales."""
    table = suture.simulate_clinic(rows, seed=seed).table.drop(
        columns=["urea", "haemoglobin", "rhythm", "sodium"]
    )
    rng = np.random.default_rng(seed)
    table["smoking"] = table["smoking"].astype("category")
    table["diabetes"] = (table["diabetes"] == "yes").astype("boolean").mask(rng.random(rows) < 0.1)
    table["sex"] = table["sex"].astype(object)
    table.loc[[1, 2, 3], "sex"] = [None, np.nan, pd.NA]
    table["constant"] = np.where(rng.random(rows) < 0.1, np.nan, 7.5)
    table["empty"] = np.nan
    table["huge"] = table["bmi"] * 1e200 * rng.uniform(1, 2, rows)
    table.index = rng.permutation(rows) + 1000
    return table.rename(columns={"age": "âge, ans", "troponin": "Na+ [mmol/L]"})


TRAIN, NEW = awkward_table(130, 1), awkward_table(30, 2)
Y = TRAIN.pop("died")
del NEW["died"]
NEW.loc[NEW.index[0], "âge, ans"] = pd.NA  # complete in training
NEW.loc[NEW.index[1], NEW.columns[1:]] = None  # nothing known


def classifier(stage, name, **settings):
    return suture.Classifier(**{"estimator": "logistic", stage: name, "random_state": 3, **settings})


@cache
def fitted_imputer(name):
    return suture.Imputer(name, random_state=3).fit(TRAIN)


@cache
def fitted_classifier(stage, name):
    return classifier(stage, name).fit(TRAIN, Y)


def assert_same(left, right):
    pd.testing.assert_frame_equal(left, right, rtol=1e-9, atol=0)


@every_imputer
@pytest.mark.parametrize("table", [TRAIN, NEW], ids=["training", "new"])
def test_only_gaps_change_and_each_fill_is_valid(name, table):
    before = table.copy()
    filled = fitted_imputer(name).transform(table)

    pd.testing.assert_frame_equal(table, before)
    pd.testing.assert_series_equal(filled.dtypes, table.dtypes)
    pd.testing.assert_index_equal(filled.index, table.index)
    assert filled["empty"].isna().all()
    for column in table.columns.drop(["empty", "patient_id"]):
        gaps, seen = table[column].isna(), TRAIN[column].dropna()
        assert filled[column][~gaps].tolist() == table[column][~gaps].tolist()
        assert filled[column].notna().all()
        fills = filled[column][gaps]
        numeric = seen.dtype.kind in "if"
        assert (fills.between(seen.min(), seen.max()) if numeric else fills.isin(seen)).all()


@every_imputer
def test_a_fill_depends_on_its_own_row_alone(name, tmp_path):
    imputer = fitted_imputer(name)
    together = imputer.transform(NEW)
    imputer.save(tmp_path / "imputer.suture")

    assert_same(pd.concat(imputer.transform(NEW.iloc[[row]]) for row in range(4)), together.iloc[:4])
    assert_same(imputer.transform(NEW.iloc[::-1, ::-1]).iloc[::-1, ::-1], together)
    assert_same(suture.load(tmp_path / "imputer.suture").transform(NEW), together)


@every_imputer
def test_the_same_seed_gives_the_same_fills_on_one_core(name):
    again = suture.Imputer(name, random_state=3, n_jobs=1).fit_transform(TRAIN)
    assert_same(again, fitted_imputer(name).transform(TRAIN))


@every_imputer
@pytest.mark.parametrize(
    "values",
    [[[1.5], [np.nan], [2.5]], [[1.5, np.nan], [np.nan, 2.5]], [[1.5, 2.5, 3.5]]],
    ids=["one column", "no complete row", "one row"],
)
def test_tiny_tables_are_filled(name, values):
    imputer = suture.Imputer(name, random_state=0).fit(values)
    assert np.isfinite(imputer.transform(np.full((1, len(values[0])), np.nan))).all()


@every_stage
def test_a_risk_depends_on_its_own_row_alone(stage, name, tmp_path):
    model = fitted_classifier(stage, name)
    risks = model.predict_proba(NEW)
    model.save(tmp_path / "model.suture")

    assert (risks > 0).all()
    np.testing.assert_allclose(risks.sum(axis=1), 1)
    for other in (
        np.vstack([model.predict_proba(NEW.iloc[[row]]) for row in range(4)]),
        model.predict_proba(NEW.iloc[::-1, ::-1])[::-1],
        suture.load(tmp_path / "model.suture").predict_proba(NEW),
    ):
        np.testing.assert_allclose(other, risks[: len(other)], rtol=0, atol=1e-9)


@every_stage
def test_the_same_seed_gives_the_same_risks_on_one_core(stage, name):
    again = classifier(stage, name, n_jobs=1).fit(TRAIN, Y).predict_proba(NEW)
    np.testing.assert_allclose(again, fitted_classifier(stage, name).predict_proba(NEW), rtol=0, atol=1e-9)


@pytest.mark.parametrize(("stage", "name"), [each for each in STAGES if each[1] != "points"])
def test_a_class_of_one_row_stays_possible(stage, name):
    classes = Y.to_numpy(dtype=object)[:50].copy()
    classes[0] = "rare"
    risks = classifier(stage, name).fit(TRAIN[:50], classes).predict_proba(NEW)
    assert risks.shape == (len(NEW), 3)
    assert (risks > 0).all()
