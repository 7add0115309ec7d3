"""Imputation where rows are visits, or lie in centres."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from support import run, shared

from suture import MultipleImputer, SutureError, pool_formula
from suture.base.errors import SutureWarning

pytestmark = pytest.mark.filterwarnings("ignore:.*names the patient")

EFFECT = "y ~ arm * C(visit)"


def trial(patients=1500, is_binary=False):
    """No effect, but the treated leave after a high value and the controls after a low one."""
    rng, visits = np.random.default_rng(0), np.arange(3)
    y = rng.multivariate_normal(np.zeros(3), 0.8 ** abs(visits - visits[:, None]), patients)
    arm, seen = np.arange(patients) % 2, np.sign(y) if is_binary else y
    leaves = rng.random(y.shape) < expit(-1.2 + 1.3 * seen * (2 * arm[:, None] - 1))
    y = np.where(leaves.cumsum(axis=1) > leaves, np.nan, y > 0 if is_binary else y)
    who = np.arange(patients).repeat(3)
    return pd.DataFrame(
        {"patient_id": who, "arm": arm[who], "visit": np.tile(visits, patients), "y": y.ravel()}
    )


def cohort(patients=300):
    rng = np.random.default_rng(1)
    who = np.arange(patients).repeat(5)
    x, level, own = rng.normal(size=(3, patients))[:, who]
    w = own + 0.5 * rng.normal(size=len(who))
    y = x + w + 0.5 * level + 0.5 * rng.normal(size=len(who))
    return pd.DataFrame({"patient_id": who, "visit": np.arange(len(who)) % 5, "x": x, "w": w, "y": y})


def last(table, formula, draws=3, **options):
    return pool_formula(table, formula, draws=draws, sweeps=4, random_state=0, **options).table().iloc[-1]


def filled(table, formula=None, draws=2, **options):
    return MultipleImputer(draws, formula=formula, sweeps=4, random_state=0).impute(table, **options)


@pytest.mark.parametrize("formula", [EFFECT, f"{EFFECT} + (1 | patient_id)"])
@pytest.mark.parametrize("rows", ["blank", "absent"])
def test_dropout_after_a_bad_visit_makes_no_effect(formula, rows):
    found = last(trial() if rows == "blank" else trial().dropna(), formula)
    assert abs(found["estimate"]) < 0.2  # Between such trials it has a standard deviation of 0.07.
    assert "|" in formula or found["complete_estimate"] < -0.5
    assert found["missing_information"] > 0


def test_nor_does_it_for_a_yes_or_no():
    found = last(trial(is_binary=True).dropna(), EFFECT)
    assert abs(found["estimate"]) < 0.4 < 1 < -found["complete_estimate"]


def test_nor_at_irregular_visits_in_any_order():
    table = trial().rename(columns={"visit": "month"}).sample(frac=1, random_state=0)
    table["month"] += np.random.default_rng(0).uniform(0, 0.5, len(table))
    found = last(table, "y ~ arm * month")
    assert abs(found["estimate"]) < 0.1 < 0.25 < -found["complete_estimate"]


def test_absent_visits_are_added_under_their_actual_times_or_no_term_for_time():
    table = trial().dropna()
    assert (
        abs(last(table, "y ~ arm")["estimate"])
        < 0.15
        < -last(table, "y ~ arm", impute_outcome=False)["estimate"]
    )
    table["month"] = table["visit"] + np.random.default_rng(0).uniform(0, 0.5, len(table))
    assert abs(last(table, "y ~ arm * month")["estimate"]) < 0.1
    assert "no schedule" in pool_formula(table.drop(columns="visit"), "y ~ arm * month").notes[0]


def test_draws_without_a_formula_keep_an_effect_that_grows():
    table = trial().assign(y=lambda table: table["y"] + table["arm"] * table["visit"])
    found = pool_formula(filled(table, draws=3).long(), EFFECT).table()
    assert found["estimate"].iloc[-1] == pytest.approx(2, abs=0.2)


def test_a_real_trial_has_one_effect_in_long_and_wide_form():
    wide = pd.read_csv(shared("data/btheb.csv")).rename(columns=lambda name: name.replace(".", "_"))
    long = wide.reset_index(names="patient_id").melt(["patient_id", *wide.columns[:4]], var_name="month")
    long["month"] = long["month"].str[4].astype(int)
    formula = "value ~ (bdi_pre + treatment) * C(month, ref=8)"
    ours = pool_formula(long, formula, draws=40, sweeps=2, random_state=0).table().loc["treatment[TAU]"]
    theirs = last(wide, "bdi_8m ~ bdi_pre + treatment", 40, impute_outcome=True)
    chance = np.hypot(ours["monte_carlo_error"], theirs["monte_carlo_error"])
    assert abs(ours["estimate"] - theirs["estimate"]) < 2.5 * chance < 1


@pytest.mark.parametrize("formula", [None, "y ~ w + I(x * 1)"])
def test_a_constant_column_is_copied_or_gets_one_draw_a_patient(formula):
    truth = cohort()
    is_unknown = truth["patient_id"] % 5 < 2
    table = truth.assign(x=truth["x"].mask(is_unknown | (truth["visit"] == 0)))
    for draw in filled(table, formula):
        assert draw.groupby("patient_id")["x"].nunique().max() == 1
        assert draw["x"][~is_unknown].equals(truth["x"][~is_unknown])
        # Given y - w, whose mean over five visits has noise of variance 0.3, a proper draw correlates 0.77.
        assert draw["x"][is_unknown].corr(truth["x"]) == pytest.approx(0.77, abs=0.1)


@pytest.mark.parametrize("formula", [None, "y ~ x + I(w * 1)"])
def test_a_measurement_keeps_its_spread_within_patients(formula):
    truth = cohort()
    table = truth.assign(w=truth["w"].mask(np.random.default_rng(0).random(len(truth)) < 0.4))
    draw = filled(table, formula)[0]
    assert draw.groupby("patient_id")["w"].var().mean() == pytest.approx(0.25, abs=0.04)


def test_centres_that_do_not_differ_are_not_made_to():
    rng = np.random.default_rng(0)
    x = np.where(rng.random(1200) < 0.7, np.nan, rng.normal(size=1200))
    table = pd.DataFrame(
        {"centre": [f"c{at % 40}" for at in range(1200)], "x": x, "z": rng.normal(size=1200)}
    )

    def between(table):
        draws = MultipleImputer(4, random_state=0).impute(table)
        return np.mean([30 * draw.groupby(table.columns[0])["x"].mean().var() for draw in draws])

    assert between(table) < 2.2 < 3 < between(table.rename(columns={"centre": "kind"}))


def test_patients_within_centres():
    table = cohort().assign(centre=lambda table: table["patient_id"] % 10)
    table["x"] += 3 * (table["centre"] * 7 % 10)
    table["beds"] = (100.0 + table["centre"] ** 2).mask(table["centre"] == 4)
    truth, is_gap = table["x"], table["patient_id"] % 3 == 0
    draw = filled(table.assign(x=truth.mask(is_gap)))[0]
    assert draw.groupby("centre")["beds"].nunique().max() == 1
    assert draw.groupby("patient_id")["x"].nunique().max() == 1
    assert (draw["x"] - truth)[is_gap].std() < 1.5


def test_the_order_is_asked_for_where_it_matters(tmp_path):
    table = trial(60).rename(columns={"visit": "k"})
    for rows in (table, table.dropna()):
        with pytest.raises(SutureError, match="--visit COL"):
            last(rows, "y ~ arm * k")
    table.dropna().to_csv(path := tmp_path / "trial.csv", index=False)
    command = ("pool", path, "--formula", "y ~ arm * k", "--visit", "k", "--draws", 2)
    assert f"{table['y'].isna().sum()} scheduled visits without a row" in run(*command)
    assert "scheduled" not in run(*command, "--no-impute-outcome")


def test_imputations_without_the_rows_of_those_who_left_are_not_pooled():
    table = (
        trial(60).dropna().assign(z=lambda table: (table["y"] + table.index % 3).mask(table.index % 4 == 0))
    )
    with pytest.warns(SutureWarning, match="lacks the row of"):
        long = filled(table).long()
    with pytest.raises(SutureError, match="Pool the original table"):
        pool_formula(long, EFFECT)
