"""Inside a predictor, a row's gaps are filled from its patient's earlier visits and from nothing else."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from cohorts_in_time import flare_visits

import suture
from suture.estimators.earlier_visits import earlier_values
from suture.tables.files import streams
from suture.tables.patients import Visits
from suture.tasks.fit.words import describe_run

VISITS, NEW = flare_visits(200), flare_visits(200, seed=1)
nan = np.nan


def fitted(table, **options):
    return suture.fit(table, "flare", **{"model": "logistic", "repeats": 1, "folds": 2, "jobs": 1} | options)


@cache
def usual():
    return fitted(VISITS)


def carried(result):
    carrying = result.model.model_.carrying
    return [[carrying.schema.names[at] for at in part] for part in (carrying.constant, carrying.lasting)]


def risks(table):
    return suture.predict(usual().model, table, risk_only=True).risks["risk"].to_numpy()


def test_an_earlier_value_is_the_same_patients_at_a_strictly_earlier_time():
    visits = Visits(np.array([1, 0, 0, 0, 0, 0, -1, -1, 1]), np.array([1, 3, 1, 2, 2, nan, 1, 2, 0]))
    found = earlier_values(np.array([[1, 2, 3, nan, 5, 6, 7, 8, nan]]).T, visits)
    assert np.array_equal(found[:, 0], [nan, 5, nan, 3, 3, nan, nan, nan, nan], equal_nan=True)


def test_only_what_lasts_is_carried():
    assert carried(usual()) == [["sex"], ["marker"]]
    assert carried(fitted(flare_visits(200, persistence=0.1))) == [["sex"], []]
    assert carried(fitted(flare_visits(200, tested_when_ill=True))) == [["sex"], []]
    assert carried(fitted(flare_visits(60, gaps=0), model=None, formula="flare ~ sex + marker")) == [
        ["sex"],
        [],
    ]


def test_it_helps_and_says_what_its_figures_assume():
    evaluation, plain = usual().evaluation, fitted(VISITS, visit="none")
    assert plain.model.model_.carrying is None and plain.evaluation.alone is None
    assert evaluation.scored.differences(plain.evaluation.scored).loc["auc", "low"] > 0
    alone = evaluation.alone.figures()
    found = suture.validate(usual().model, flare_visits(1000, seed=2).assign(patient_id=range(5000))).figures
    for name in ("auc", "calibration_slope", "calibration_intercept"):
        assert alone.loc[name, "low"] < found.loc[name, "value"] < alone.loc[name, "high"]
    assert found.loc["auc", "high"] < evaluation.figures.loc["auc", "value"]
    assert f"row alone, as on the bedside page, the AUC is {alone.loc['auc', 'value']:.3f}" in "".join(
        describe_run(usual())
    )
    keyless = suture.predict(usual().model, NEW.drop(columns="patient_id"), risk_only=True)
    assert any("no gap is filled from an earlier visit" in one.text for one in keyless.notices)
    assert np.array_equal(keyless.risks["risk"], risks(NEW.assign(patient_id=NEW.index)))


def test_no_risk_rests_on_a_later_visit_another_patient_or_an_outcome():
    rng, expected = np.random.default_rng(0), risks(NEW)
    kept = ((NEW["visit"] <= 3) & (NEW["patient_id"] % 2 == 0)).to_numpy()
    scrambled = NEW.assign(flare="no")
    for name in ("sex", "marker", "pulse"):
        scrambled.loc[~kept, name] = rng.choice(NEW[name].dropna(), (~kept).sum())
    assert risks(scrambled.iloc[::-1])[::-1][kept] == pytest.approx(expected[kept], abs=1e-12)
    assert risks(NEW[kept]) == pytest.approx(expected[kept], abs=1e-12)


def test_nor_does_a_held_out_risk():
    is_held = VISITS["patient_id"] >= 1120
    table, late = VISITS.assign(half=is_held.astype(int)), is_held & (VISITS["visit"] > 3)
    scrambled = table.assign(marker=table["marker"].mask(late, np.resize([30.0, 70.0, 50.0], len(late))))
    first, second = (fitted(one, holdout="half = 1").evaluation.scored.risks[0] for one in (table, scrambled))
    assert np.array_equal(first[~late[is_held]], second[~late[is_held]])
    assert not np.array_equal(first, second)


def test_every_way_in_gives_the_same_risks(tmp_path, monkeypatch):
    usual().model.save(model := tmp_path / "model.suture")
    NEW.to_csv(path := tmp_path / "new.csv", index=False)
    monkeypatch.setattr(streams, "LARGE_BYTES", 0)
    monkeypatch.setattr("suture.tables.reading.streaming.CHUNK_CELLS", 100)
    suture.predict(model, path, tmp_path / "risks.csv")
    assert pd.read_csv(tmp_path / "risks.csv")["risk"].to_numpy() == pytest.approx(risks(NEW))
    assert suture.load(model).predict_proba(NEW)[:, 1] == pytest.approx(risks(NEW))
    assert suture.validate(model, path).scored.risks[0, :, 1] == pytest.approx(risks(NEW))


def test_an_old_value_narrows_the_range_but_may_still_be_measured():
    rows = pd.DataFrame({"visit": [1, 2, 2], "sex": ["m", None, "m"], "marker": [56, nan, nan], "pulse": 75})
    _, followed, lone = suture.predict(usual().model, rows.assign(patient_id=[7, 7, 8])).risks.itertuples()
    assert (followed.gaps, followed.next_test, pd.isna(followed.assumed_sex)) == (1, "marker", True)
    assert lone.assumed_marker + 2 < followed.assumed_marker < 56
    assert followed.range_low < followed.risk < followed.range_high
    assert 0.1 < followed.range_high - followed.range_low < lone.range_high - lone.range_low


def test_rows_in_no_known_order_see_nothing_of_each_other():
    result = fitted(VISITS.drop(columns="visit"))
    assert result.model.model_.carrying is None
    assert any("--visit rows" in one.text and not one.is_open for one in result.notices)
    assert carried(fitted(VISITS.drop(columns="visit"), visit="rows")) == carried(usual())
