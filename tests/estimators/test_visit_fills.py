import numpy as np
import pandas as pd
import pytest

import suture
from suture import Imputer, SutureError, SutureWarning
from suture.engines.kriging import krige


def simulate(patients=120, visits=4, seed=0):
    """A random walk for each patient, which nothing else in the row predicts."""
    rng, rows = np.random.default_rng(seed), patients * visits
    walk = rng.normal(0, 3, (patients, 1)) + rng.normal(size=(patients, visits)).cumsum(axis=1)
    return pd.DataFrame(
        {
            "patient_id": np.repeat([f"P{seed}{number:03}" for number in range(patients)], visits),
            "visit": np.tile(np.arange(visits), patients),
            "sex": np.repeat(rng.choice(["f", "m"], patients), visits),
            "height": np.repeat(rng.normal(170, 9, patients).round(1), visits),
            "marker": 50 + walk.ravel(),
            "noise": rng.normal(size=rows),
        }
    )


def holed(table, seed=1):
    hidden = np.random.default_rng(seed).random(table.shape) < 0.25
    return table.mask(hidden & ~table.columns.isin(["patient_id", "visit"]))


def rmse(filled, truth, gaps):
    return np.sqrt(((filled - truth)[gaps] ** 2).mean())


@pytest.fixture(scope="module")
def imputer():
    return Imputer(random_state=0).fit(holed(simulate()))


@pytest.mark.parametrize("later", [True, False])
def test_kriging_is_the_normal_conditional_mean(later):
    times, values = np.array([0, 0.5, 0.5, 3, 4, 9]), np.array([1.0, -0.3, 0.4, np.nan, 2, 0.7])
    covariance = 0.3 + 0.5 * np.exp(-abs(times - times[:, None]) / 2) + 0.2 * np.eye(6)
    expected = []
    for row in range(6):
        seen = ~np.isnan(values) & ((np.arange(6) != row) if later else (np.arange(6) < row))
        expected.append(covariance[row, seen] @ np.linalg.solve(covariance[seen][:, seen], values[seen]))
    steps = np.tile(np.diff(times, prepend=np.nan), 2)
    found = krige(np.tile(values, 2)[:, None], steps, np.array([[0.3, 0.5, 2]]), later)
    assert found[:, 0] == pytest.approx(expected * 2)


@pytest.mark.parametrize("method", ["default", "knn"])
def test_no_fill_contradicts_the_patients_own_record(method):
    truth = simulate(60)
    truth.loc[:3, "sex"] = "intersex"  # Too rare for the model to know.
    table = truth.copy()
    table.loc[(table["visit"] > 0) | (table.index >= 200), ["sex", "height"]] = None
    result = suture.impute(table, imputer=method)
    assert (
        result.filled[["sex", "height"]]
        .head(200)
        .astype(object)
        .equals(truth[["sex", "height"]].head(200).astype(object))
    )
    assert (result.filled.groupby("patient_id")[["sex", "height"]].nunique() == 1).all(axis=None)
    assert "'sex', 'height'" in next(one.text for one in result.notices if one.code == "constant-columns")
    assert result.errors.loc["height", "error"] < 0.7 * result.errors.loc["height", "mean_fill_error"]


def test_redcaps_repeating_rows_keep_one_race_and_their_instance_numbers():
    rng, table = np.random.default_rng(0), simulate(60).rename(columns={"patient_id": "record_id"})
    instance = table.pop("visit")
    table["redcap_repeat_instrument"] = np.where(instance > 0, "labs", None)
    table["redcap_repeat_instance"] = instance.where(instance > 0)
    table["race"] = pd.Series(rng.choice(["a", "b", "c"], 240)).where(instance == 0)
    table["ferritin"] = pd.Series(rng.normal(100, 20, 240)).where(instance == 0)
    table["marker"] = table["marker"].where(instance > 0)
    result = suture.impute(table)
    by_patient = result.filled.groupby("record_id")
    assert (by_patient["race"].nunique() == 1).all()
    assert result.unfilled["redcap_repeat_instance"] == (60, "orders the visits")
    assert (by_patient["ferritin"].nunique() == 1).all()
    assert "'ferritin'" in next(one.text for one in result.notices if one.code == "one-visit-columns")
    assert np.isnan(result.errors.loc["ferritin", "error"])


def test_a_slip_is_not_copied_nor_a_death_to_earlier_visits_and_the_row_overrules_a_copy():
    rng, table = np.random.default_rng(0), simulate(100).drop(columns="noise")
    table.loc[:3, "height"] = [175, 157, np.nan, 175]
    table.loc[4:7, "height"] = [160, 160, 106, np.nan]
    table["died"] = pd.Series(rng.choice(["no", "yes"], 400, p=[0.8, 0.2])).where(table["visit"] == 3)
    table["ferritin"] = pd.Series(rng.normal(100, 20, 400)).where(table["visit"] == table.index // 4 % 4)
    is_high = (table.index // 4 % 2 == 0) ^ (table.index == 11)
    table["inr"] = (1 + 1.5 * is_high + rng.normal(0, 0.15, 400)).round(2)
    table["drug"] = pd.Series(np.where(is_high, "warfarin", "apixaban")).mask(table.index == 11)
    result = suture.impute(table)
    filled, by_patient = result.filled, result.filled.groupby("patient_id")
    assert filled.loc[[2, 7], "height"].tolist() == [175, 160]
    assert [one.count for one in result.notices if one.code == "records-disagree"] == [2]
    assert filled.loc[8:11, "drug"].tolist() == ["warfarin"] * 3 + ["apixaban"]
    assert (by_patient["died"].first()[by_patient["died"].last() == "yes"] == "no").mean() > 0.7
    assert (by_patient["ferritin"].nunique() > 1).all()
    assert by_patient["ferritin"].first().corr(by_patient["ferritin"].last()) > 0.9
    earlier = Imputer("mean").fit_transform(table[["patient_id", "visit", "height"]])
    assert earlier.loc[[2, 7], "height"].tolist() == [157, 160]


def test_the_stated_error_allows_for_dropout():
    truth = simulate(300, 5)
    last = np.repeat(np.random.default_rng(0).choice([1, 4], 300), 5)
    gaps = truth["visit"] > last
    result = suture.impute(truth.assign(marker=truth["marker"].mask(gaps)))
    error = rmse(result.filled["marker"], truth["marker"], gaps)
    assert error < 1.15 * np.sqrt(2)  # The least possible, one to three steps on.
    assert result.errors.loc["marker", "error"] == pytest.approx(error, rel=0.2)


def test_both_sides_fill_better_than_the_earlier_alone_which_beat_the_row_alone(imputer):
    truth = simulate(seed=2)
    table = holed(truth)
    both = Imputer(later_visits=True, random_state=0).fit(holed(simulate()))
    fills = (
        both.transform(table),
        imputer.transform(table),
        imputer.transform(table.drop(columns="patient_id")),
    )
    errors = [rmse(filled["marker"], truth["marker"], table["marker"].isna()) for filled in fills]
    assert errors[0] < 0.7 * errors[1] < 0.5 * errors[2]


def test_a_row_sees_no_later_visit_and_no_other_patient(imputer, tmp_path, monkeypatch):
    table = holed(simulate(30, seed=3))
    table.loc[5, "visit"] = None
    filled = imputer.transform(table)
    assert filled.isna().sum().sum() == 1
    imputer.save(tmp_path / "imputer.suture")
    monkeypatch.setattr("suture.estimators.visit_filling._MOST_ROWS", 50)
    loaded = suture.load(tmp_path / "imputer.suture")
    for part in (table[table["visit"] < 2], table.head(12), table.sample(frac=1, random_state=0), table[5:6]):
        pd.testing.assert_frame_equal(loaded.transform(part), filled.loc[part.index])


def test_an_unknown_order_is_said_and_can_be_given():
    table = holed(simulate(40)).rename(columns={"visit": "stay"})
    with pytest.warns(SutureWarning, match="share only their constant columns"):
        assert Imputer().fit(table).model_.visits.history is None
    for visit, said in ((None, "in no order"), ("stay", "order of 'stay'"), ("rows", "order of the rows")):
        assert any(said in one.text for one in suture.impute(table.head(80), visit=visit).notices)
    with pytest.raises(SutureError, match="no column names a patient twice"):
        suture.impute(table, visit="stay", drop="patient_id")


def test_centres_are_not_patients():
    table = (
        simulate(6, 50).drop(columns=["sex", "height"]).assign(marker=np.random.default_rng(0).random(300))
    )
    assert Imputer("mean").fit(table, groups="patient_id").model_.visits is None


def test_a_list_compares_the_default_with_its_history():
    assert (
        Imputer(["knn", "default"], random_state=0).fit(holed(simulate(40))).chosen_["imputer"] == "default"
    )


def test_a_bmi_agrees_with_the_patients_one_height():
    truth = simulate(80).rename(columns={"marker": "weight"}).round(1)
    table = holed(truth.assign(bmi=(truth["weight"] / (truth["height"] / 100) ** 2).round(2)))
    table.loc[:79, "height"] = None
    table.loc[:39, "bmi"] = None
    filled = Imputer(later_visits=True, random_state=0).fit_transform(table)
    assert (filled.groupby("patient_id")["height"].nunique() == 1).all()
    assert np.allclose(filled["bmi"], filled["weight"] / (filled["height"] / 100) ** 2, atol=0.05)


def test_a_long_table_is_learnt_from_whole_patients_but_all_its_gaps_count(monkeypatch):
    monkeypatch.setattr("suture.estimators.visit_filling._MOST_ROWS", 160)
    table = holed(simulate(300))
    errors = Imputer(later_visits=True, random_state=0).fit(table).estimate_errors(table)
    assert errors["gaps"].to_dict() == table[errors.index].isna().sum().to_dict()
    assert errors.loc["marker", "cells_tested"] < 160
    assert errors.loc["marker", "error"] < 0.6 * errors.loc["marker", "mean_fill_error"]


def test_the_user_may_name_the_patient_or_say_that_there_is_none():
    table = holed(simulate(40)).rename(columns={"patient_id": "who"})
    named, alone = (
        suture.impute(table, group=group).filled.groupby("who")["sex"].nunique() for group in ("who", "none")
    )
    assert named.max() == 1 and alone.max() == 2
