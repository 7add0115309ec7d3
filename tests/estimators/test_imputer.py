import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.impute import KNNImputer

from suture import Imputer, SutureError, SutureWarning, simulate_clinic


def fill(table, method="default"):
    return Imputer(method, random_state=0).fit_transform(table)


def test_fills_beat_the_mean_by_about_the_stated_error():
    clinic = simulate_clinic(1500, seed=3)
    imputer = Imputer(random_state=0).fit(clinic.table)
    filled, stated = imputer.transform(clinic.table), imputer.estimate_errors(clinic.table)
    # Urea would give creatinine away, but the two are always missing together.
    for name in ["creatinine", "haemoglobin", "sodium", "ejection_fraction"]:
        gaps = clinic.table[name].isna()
        misses = (filled[name] - clinic.complete[name])[gaps].astype(float)
        assert stated.loc[name, "gaps"] == gaps.sum()
        assert stated.loc[name, "error"] == pytest.approx(np.sqrt((misses**2).mean()), rel=0.2)
        assert stated.loc[name, "error"] < 0.95 * stated.loc[name, "mean_fill_error"]


def test_noise_is_not_claimed_to_be_predictable():
    rng = np.random.default_rng(0)
    noise = np.where(rng.random((80, 40)) < 0.1, np.nan, rng.normal(size=(80, 40)))
    errors = Imputer(random_state=0).fit(noise).estimate_errors(noise)
    assert 0.98 < (errors["error"] / errors["mean_fill_error"]).mean() < 1.06


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("known", [0, 1])
def test_no_error_is_claimed_for_a_column_with_nothing_to_learn_from(clinic, known):
    table = clinic.table.assign(bmi=[25.5] + [np.nan] * 239)
    imputer = Imputer("mean", random_state=0).fit(table)
    errors = imputer.estimate_errors(table[1 - known :])
    assert errors.loc["bmi", "cells_tested"] == 0
    assert np.isnan(errors.loc["bmi", "error"])
    assert imputer.estimate_errors(table[:0]).empty


def test_collinear_columns_fill_each_other():
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    truth = np.column_stack([x, 2 * x + rng.normal(scale=1e-9, size=300)])
    holed = truth.copy()
    holed[:30, 0] = holed[30:60, 1] = np.nan
    assert np.median(np.abs(fill(holed) - truth)[np.isnan(holed)]) < 0.05


def test_one_mistyped_value_does_not_spoil_its_column(clinic):
    mistyped = clinic.table.copy()
    mistyped.loc[mistyped["haemoglobin"].first_valid_index(), "haemoglobin"] = 1e6
    gaps = mistyped["haemoglobin"].isna()
    assert (fill(mistyped)["haemoglobin"] - clinic.complete["haemoglobin"])[gaps].abs().mean() < 1.5


def test_scattered_codes_are_filled_with_codes():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"thal": pd.array(rng.choice([3, 6, 7], 200), dtype="Int64"), "x": rng.normal(size=200)}
    )
    table.loc[:39, "thal"] = pd.NA
    assert set(fill(table)["thal"]) <= {3, 6, 7}


def test_rare_levels_are_pooled_but_come_back_as_typed():
    rng = np.random.default_rng(0)
    ward = np.array([*rng.choice(["a", "b"], 500), *(f"rare {n}" for n in range(30))], dtype=object)
    table = pd.DataFrame({"ward": ward, "x": rng.normal(size=530)})
    table.loc[:49, "ward"] = None
    filled = fill(table)["ward"]
    assert filled[50:].tolist() == ward[50:].tolist()
    assert set(filled[:50]) <= {"a", "b"}


def test_identifiers_dates_and_empty_columns_pass_through(clinic):
    table = clinic.table.assign(seen=pd.Timestamp("2020-01-01"), blank=np.nan)
    table.loc[0, ["patient_id", "seen"]] = None
    imputer = Imputer("mean").fit(table)
    assert imputer.carried_ == {
        "patient_id": "identifier or free text",
        "seen": "date or time",
        "blank": "empty",
    }
    pd.testing.assert_frame_equal(
        imputer.transform(table)[list(imputer.carried_)], table[list(imputer.carried_)]
    )


def test_a_lone_row_with_blank_columns_of_any_type_gets_the_same_fills(clinic):
    imputer = Imputer(random_state=0).fit(clinic.table)
    typed = clinic.table.iloc[[0]].copy()
    typed.loc[0, ["smoking", "age", "bmi"]] = None
    expected = imputer.transform(typed).iloc[0].tolist()
    for blank in (np.nan, None, pd.array([pd.NA], dtype="Int64"), pd.array([None], dtype="string")):
        assert (
            imputer.transform(typed.assign(smoking=blank, age=blank, bmi=blank)).iloc[0].tolist() == expected
        )


def test_polars_comes_back_as_polars_with_the_same_fills(clinic):
    table = pl.from_pandas(clinic.table).with_columns(pl.col("smoking").cast(pl.Categorical))
    filled = fill(table)
    assert filled.schema == table.schema
    assert filled.to_dict(as_series=False) == fill(clinic.table).to_dict("list")


def test_an_unseen_level_is_kept_and_named(clinic):
    imputer = Imputer("normal").fit(clinic.table)
    with pytest.warns(SutureWarning, match="'smoking' holds 'pipe'"):
        assert imputer.transform(clinic.table.head(1).assign(smoking="pipe")).loc[0, "smoking"] == "pipe"


def test_a_list_chooses_the_better_imputer(clinic):
    assert Imputer(["mean", "normal"], random_state=0).fit(clinic.table).chosen_ == {"imputer": "normal"}


def test_a_scikit_learn_imputer_fills_but_is_not_saved(clinic, tmp_path):
    imputer = Imputer(KNNImputer()).fit(clinic.table)
    assert not imputer.transform(clinic.table).isna().any(axis=None)
    with pytest.raises(SutureError, match="cannot hold KNNImputer"):
        imputer.save(tmp_path / "model.suture")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pd.DataFrame({"a": [1.5, np.inf, 2.5]}), "'a' needs finite numbers, but holds 'inf' at index 1"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "Several columns are named 'a'"),
        (pd.DataFrame({"a": []}), "0 rows"),
        (np.random.default_rng(0).normal(size=(3, 2001)), "limit is 2,000"),
    ],
)
def test_bad_tables_are_refused(table, message):
    with pytest.raises(SutureError, match=message):
        fill(table)
