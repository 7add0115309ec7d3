import numpy as np
import pandas as pd
import pytest
from related_columns import ITEMS, RACES, broken, related_table, with_gaps
from support import run

import suture

TRUTH = related_table(400)
HOLED = with_gaps(TRUTH)
BODY = ["age", "height", "weight", "bmi", "obese", "marker"]


def draws(table, count=8, **options):
    return list(suture.MultipleImputer(count, random_state=0, **options).impute(table))


@pytest.mark.parametrize("formula", [None, "marker ~ bmi + black + asian + age_group + q1"])
def test_every_draw_keeps_every_relation_and_a_determined_cell_does_not_vary(formula):
    first, second = draws(HOLED, 2, formula=formula, sweeps=3)
    assert not broken(first) | broken(second)
    pd.testing.assert_frame_equal(first.mask(HOLED.isna()), HOLED)
    is_determined = HOLED[["weight", "height"]].notna().all(axis=1)
    assert (first.bmi == TRUTH.bmi)[is_determined].all()
    assert (first.bmi != second.bmi)[HOLED.bmi.isna() & ~is_determined].mean() > 0.8


@pytest.mark.parametrize(
    ("columns", "blank", "watched"),
    [
        (BODY, ["weight", "bmi", "obese"], "bmi"),
        (BODY, ["weight", "bmi"], "bmi"),
        (BODY, ["weight", "height"], "height"),
        ([*ITEMS, "total", "marker"], ITEMS, "q1"),
        ([*RACES, "marker"], RACES, "black"),
    ],
)
def test_draws_spread_as_far_as_they_miss(columns, blank, watched):
    holed = TRUTH[columns].copy()
    holed.loc[:149, blank] = np.nan
    drawn = np.array([table[watched][:150] for table in draws(holed, 6, sweeps=4)])
    missed = ((drawn - TRUTH[watched][:150].to_numpy()) ** 2).mean()
    assert 2 * drawn.var(axis=0, ddof=1).mean() == pytest.approx(missed, rel=0.25)


def test_an_outcome_in_a_relation_is_never_calculated_from_draws():
    holed = HOLED[["age", "sbp", "dbp", "marker"]].assign(pulse_pressure=TRUTH.pulse_pressure)
    (filled,) = draws(holed, 1, formula="pulse_pressure ~ age")
    assert (filled.sbp - filled.dbp == TRUTH.pulse_pressure).all()


def test_a_delta_carries_through_a_relation():
    holed = TRUTH[BODY].copy()
    holed.loc[:99, ["weight", "bmi", "obese"]] = np.nan
    (plain,), (shifted,) = draws(holed, 1), draws(holed, 1, delta={"weight": 5})
    assert np.allclose((shifted.weight - plain.weight)[:100], 5)
    assert (shifted.bmi - 1e4 * shifted.weight / shifted.height**2).abs().max() < 0.051


def test_a_patient_keeps_one_height_and_one_race_over_visits():
    rng = np.random.default_rng(0)
    visits = TRUTH.loc[np.arange(120).repeat(3), ["height", "weight", *RACES]].reset_index(drop=True)
    visits["weight"] = rng.normal(visits.weight, 2).round(1)
    visits["bmi"] = (1e4 * visits.weight / visits.height**2).round(1)
    holed = visits.mask(rng.random(visits.shape) < 0.3)
    holed.loc[:89, ["height", *RACES]] = np.nan
    holed = holed.assign(patient_id=np.arange(120).repeat(3), visit=np.tile([1, 2, 3], 120))
    for filled in (
        *draws(holed, 1, sweeps=3),
        suture.Imputer(later_visits=True, random_state=0).fit_transform(holed),
    ):
        assert (filled.groupby("patient_id")[["height", *RACES]].nunique() == 1).all().all()
        assert (filled[RACES].sum(axis=1) == 1).all()
        assert (filled.bmi - 1e4 * filled.weight / filled.height**2).abs().max() < 0.5


def test_the_commands_name_the_relations_and_write_them_true(tmp_path):
    HOLED[BODY].head(150).to_csv(table := tmp_path / "table.csv", index=False)
    said = [
        run("impute", table, "-o", tmp_path / "draws.csv", "--draws", 2, "--sweeps", 2),
        run("pool", table, "--formula", "marker ~ bmi", "--draws", 2, "--sweeps", 2),
        run("impute", table, "-o", tmp_path / "filled.csv"),
        run("profile", table),
    ]
    assert all("bmi = weight / height² (height in cm)" in text for text in said)
    for written in (pd.read_csv(tmp_path / name).tail(150) for name in ("filled.csv", "draws.csv")):
        assert not broken(TRUTH.head(150).assign(**written[BODY[1:]].reset_index(drop=True)))
