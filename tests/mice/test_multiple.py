import numpy as np
import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal
from pytest import approx
from sklearn.base import clone

from suture import SutureError, SutureWarning, simulate_clinic
from suture.mice.imputer import MultipleImputer


def impute(table, draws=3, **options):
    return MultipleImputer(draws, random_state=0, **options).impute(table)


def hidden(values, share, rng):
    return pd.Series(values).mask(rng.random(len(values)) < share)


@pytest.fixture
def bodies():
    rng = np.random.default_rng(0)
    height = rng.normal(1.7, 0.1, 300)
    weight = rng.normal(26, 4, 300) * height**2
    columns = {"height": height, "weight": weight, "bmi": weight / height**2}
    table = pd.DataFrame({name: hidden(values, 0.2, rng) for name, values in columns.items()})
    return table.assign(sbp=100 + columns["bmi"] + rng.normal(size=300))


def test_only_gaps_change_and_each_takes_an_observed_value(clinic):
    table = clinic.table.set_axis(range(1000, 760, -1)).assign(empty=np.nan)
    tables = impute(table)
    assert tables.carried.keys() == {"patient_id", "empty"}
    for filled in tables:
        assert_frame_equal(filled.mask(table.isna()), table)
        assert all(filled[name].isin(table[name].dropna()).all() for name in clinic.table)


def test_workers_do_not_change_the_draws_which_differ_from_each_other():
    table = simulate_clinic(2500).table
    one, two = (impute(table, sweeps=2, n_jobs=jobs) for jobs in (1, 2))
    assert_frame_equal(one.long(), two.long(), check_exact=True)
    assert not one[0].equals(one[1])


def test_a_clone_draws_the_same_and_takes_checked_parameters(bodies):
    imputer = MultipleImputer(2, formula="sbp ~ bmi", delta={"bmi": 1}, random_state=0)
    assert_frame_equal(clone(imputer).impute(bodies).long(), imputer.impute(bodies).long())
    assert (clone(imputer).set_params(draws=3).draws, imputer.draws) == (3, 2)
    for faulty, message in (({"draws": 0}, "from 1 to"), ({"draw": 3}, "Did you mean 'draws'")):
        with pytest.raises(SutureError, match=message):
            imputer.set_params(**faulty)
    assert imputer.draws == 2


def test_the_long_table_starts_with_the_original(clinic):
    tables = impute(clinic.table)
    long = tables.long()
    assert long[".imp"].tolist() == np.repeat(range(4), 240).tolist()
    assert long[".id"].tolist() == list(range(1, 241)) * 4
    assert_frame_equal(long.iloc[:240, 2:], clinic.table)
    assert_frame_equal(long.iloc[-240:, 2:].reset_index(drop=True), tables[2])


def test_the_default_count_follows_the_incomplete_rows():
    table = pd.DataFrame({"x": np.arange(100.0), "y": [np.nan] * 37 + list(range(63))})
    assert len(impute(table, None, sweeps=1)) == 37


def test_arrays_and_polars_come_back_as_given(bodies):
    assert not np.isnan(impute(bodies.to_numpy())[0]).any()
    assert impute(pl.from_pandas(bodies))[0].null_count().sum_horizontal().item() == 0


def test_collinear_columns_that_are_missing_together_keep_their_tie_to_the_outcome():
    rng = np.random.default_rng(0)
    x = rng.normal(size=600)
    table = pd.DataFrame({"x": hidden(x, 0.4, rng), "outcome": x + rng.normal(size=600), "constant": 1.0})
    table["twice"], table["again"] = 2 * table["x"] + 1e-9 * rng.normal(size=600), table["outcome"]
    filled = impute(table)[0][table["x"].isna()]
    assert filled["x"].corr(filled["twice"]) > 0.99
    assert filled["x"].corr(filled["outcome"]) == approx(0.71, abs=0.1)


def test_all_rows_of_a_group_donate_where_the_predictors_are_categories():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"sex": rng.choice(["f", "m"], 600), "x": hidden(rng.normal(size=600), 0.4, rng)})
    assert impute(table)[0]["x"][table["x"].isna()].nunique() > 100


def test_categories_are_drawn_in_proportion_given_the_other_columns():
    rng = np.random.default_rng(0)
    x = rng.normal(size=3000)
    stage = pd.Series(np.array(["I", "II", "III"])[np.digitize(2 * x + rng.logistic(size=3000), [-1, 1])])
    gaps = rng.random(3000) < 0.6 * (x > 0)
    drawn = pd.concat(
        filled["stage"][gaps] for filled in impute(pd.DataFrame({"x": x, "stage": stage.mask(gaps)}))
    )
    assert drawn.value_counts(True).to_dict() == approx(stage[gaps].value_counts(True).to_dict(), abs=0.04)


def test_a_sharp_boundary_between_skewed_columns_is_learned():
    rng = np.random.default_rng(0)
    stay = rng.lognormal(0, 1.5, 2000)
    order = rng.random(2000) < 0.4
    table = pd.DataFrame(
        {"stay": stay, "day": stay * np.where(order, 0.5, 1), "order": hidden(order, 0.2, rng)}
    )
    assert (impute(table)[0]["order"] == order)[stay > 3].mean() > 0.99


def test_units_and_awkward_tables_do_not_matter(bodies):
    assert np.allclose(impute(bodies * 1e200)[0] / 1e200, impute(bodies)[0])
    rng = np.random.default_rng(0)
    wide = pd.DataFrame({f"x{at}": hidden(rng.normal(size=12), 0.2, rng) for at in range(30)})
    wide["once"], wide["level"] = [1.5, *[np.nan] * 11], ["a", "a", *[None] * 10]
    assert impute(wide)[0].notna().all(axis=None)
    assert impute(pd.DataFrame({"x": [1.5, np.nan, 2.5]}))[0]["x"][1] in (1.5, 2.5)


@pytest.mark.parametrize("formula", [None, "sbp ~ bmi"])
def test_passive_columns_agree_with_their_definition_in_every_row(bodies, formula):
    filled = impute(bodies, passive=["obese = bmi >= 30", "bmi = weight / height^2"], formula=formula)[0]
    assert_frame_equal(filled[bodies.columns].mask(bodies.isna()), bodies)
    assert filled["bmi"].to_numpy() == approx(filled["weight"] / filled["height"] ** 2, rel=1e-3)
    assert (filled["obese"] == (filled["bmi"] >= 30)).all()


def test_a_recorded_threshold_bounds_the_draws_without_piling_them_up():
    rng = np.random.default_rng(0)
    bmi = rng.normal(28, 5, 300)
    table = pd.DataFrame({"bmi": hidden(bmi, 0.4, rng), "obese": bmi >= 30})
    filled = impute(table, passive="obese = bmi >= 30")[0]
    assert (filled["obese"] == (filled["bmi"] >= 30)).all()
    assert filled["bmi"].std() == approx(5, abs=0.6)


def test_a_few_recorded_values_may_disagree_with_the_definition(bodies):
    bodies.loc[bodies.dropna().index[0], "bmi"] = 99
    with pytest.warns(SutureWarning, match="in 1 row"):
        assert impute(bodies, passive="bmi = weight / height^2")[0]["bmi"].max() == 99


def test_a_delta_shifts_only_the_imputed_values(clinic):
    table = clinic.table
    plain, shifted = impute(table)[0], impute(table, delta={"sodium": -2.5, "smoking": {"current": 20}})[0]
    assert (shifted["sodium"] - plain["sodium"]).tolist() == (-2.5 * table["sodium"].isna()).tolist()
    assert shifted["smoking"].equals(table["smoking"].fillna("current"))


def test_gaps_that_do_not_apply_stay_gaps(clinic):
    table = clinic.table
    skipped = table[["smoking", "troponin"]].isna() & (table[["sex"]] == "male").to_numpy()
    filled = MultipleImputer(2, random_state=0).impute(table, not_applicable=skipped)[0]
    assert_frame_equal(filled[["smoking", "troponin"]].isna(), skipped)


def test_chains_that_still_drift_are_reported():
    rng = np.random.default_rng(0)
    x = rng.normal(size=1000)
    table = pd.DataFrame({"x": x, "y": x + 0.05 * rng.normal(size=1000)})
    table = table.assign(
        x=table["x"].mask((x > 0) & (table.index < 600)), y=table["y"].mask(table.index > 600)
    )
    with pytest.warns(SutureWarning, match="drifting"):
        impute(table, 20, sweeps=3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"draws": 0}, "from 1 to 1,000"),
        ({"passive": "bmi = weight / (height * 100)^2"}, "Check its units"),
        ({"passive": ["bmi = weight", "weight = bmi"]}, "circle"),
        ({"passive": "bmi = wieght"}, "Did you mean 'weight'"),
        ({"passive": "bmi"}, "does not define"),
        ({"delta": {"sbp": 1}}, "no gaps"),
        ({"delta": {"bmi": {"high": 1}}}, "a number and no level"),
        ({"delta": {"bmi": np.nan}}, "finite"),
        ({"formula": "Surv(height, sbp > 126) ~ bmi"}, "never imputed"),
    ],
)
def test_faulty_options_are_refused(bodies, options, message):
    with pytest.raises(SutureError, match=message):
        impute(bodies, **options)
