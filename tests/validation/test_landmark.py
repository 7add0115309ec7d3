"""One row a patient from the visits up to a landmark."""

import json
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from cohorts_in_time import marker_visits
from support import run

import suture
from suture.base.errors import SutureError
from suture.tables.files import streams
from suture.tasks.predict import run as predicting
from suture.tasks.predict.advice.adviser import Adviser
from suture.validation.cohort import CohortOptions, read_cohort
from suture.web.bedside.answers import risk
from suture.web.bedside.form import Form
from suture.web.bedside.uploads import score_file

VISITS, TREND = marker_visits(), "marker_change_per_month"
IS_LAST = ~VISITS.duplicated("patient_id", keep="last")
QUICK = {"landmark": 12, "repeats": 1, "folds": 2, "jobs": 1}


def cohort(table, reading=None, **options):
    return read_cohort(table, CohortOptions("died", **{"time": "months", "landmark": 12} | options), reading)


def fitted(table):
    return suture.fit(table, "died", time="months", horizon=24, model="cox", **QUICK)


@cache
def usual():
    return fitted(VISITS)


def test_cox_agrees_with_r():
    """Slopes by lm() on month <= 12, and coxph(Surv(months - 12, died) ~ ...) on the 130 with months > 12."""
    formula = f"Surv(months, died) ~ age + marker + {TREND}"
    result = suture.fit(VISITS, formula=formula, shrink=False, **QUICK)
    slopes = np.ravel(result.model.model_.chain.predictor.slopes)
    assert slopes == pytest.approx([-0.00659254465, -0.01703257679, 1.93301294560], rel=1e-6)
    assert (len(result.frame), *result.flow.left_out.values()) == (130, 20, 0)


@pytest.mark.filterwarnings("ignore:The visits of")
def test_nothing_after_the_landmark_bears_on_a_risk():
    rng, late = np.random.default_rng(0), VISITS["month"] > 12
    scrambled = VISITS.assign(biopsy=np.where(late, rng.normal(size=len(late)), np.nan))
    scrambled.loc[late, ["age", "marker"]] = rng.integers(900, 1000, (late.sum(), 2))
    scrambled.loc[late, ["sex", "oedema"]] = rng.choice(["x", "M", "none"], (late.sum(), 2))
    scrambled = pd.concat([scrambled[late].iloc[::-1], scrambled[~late]])
    expected = suture.predict(usual().model, VISITS, risk_only=True).risks
    for table in (scrambled, VISITS[~late]):
        result = fitted(table)
        assert np.array_equal(result.evaluation.scored.risks, usual().evaluation.scored.risks)
        pd.testing.assert_frame_equal(suture.predict(result.model, table, risk_only=True).risks, expected)


def intervals():
    stop = VISITS["month"].shift(-1).mask(IS_LAST, VISITS["months"])
    return VISITS.assign(stop=stop, died=VISITS["died"] * IS_LAST).rename(columns={"month": "start"})


def dated():
    entry = pd.Timestamp("2015-01-01") + pd.to_timedelta(VISITS["patient_id"] % 97, "D")
    days = {name: entry + pd.to_timedelta((100 * VISITS[name]).round(), "D") for name in ("month", "months")}
    table = VISITS.drop(columns=["month", "months"])
    return table.assign(entry=entry, visit_date=days["month"], last_seen=days["months"])


@pytest.mark.parametrize(
    ("table", "options", "scale"),
    [
        (VISITS.assign(months=VISITS["months"].where(IS_LAST), died=VISITS["died"].where(IS_LAST)), {}, 1),
        (intervals().drop(columns="months"), {"time": "stop"}, 1),
        (VISITS.assign(days=VISITS["months"] * 30.4375).drop(columns="months"), {"time": "days"}, 30.4375),
        (
            VISITS.assign(t=VISITS["months"] * 30).drop(columns="months"),
            {"time": "t", "landmark": "12,360"},
            30,
        ),
        (VISITS.rename(columns={"months": "fu"}), {"time": "fu"}, 1),
        (dated(), {"time": "last_seen", "since": "entry", "landmark": 1200}, 100),
    ],
)
def test_each_layout_of_follow_up_gives_the_same_patients(table, options, scale):
    found, expected = cohort(table, **options), usual()
    times = expected.evaluation.trial.outcome.follow_up
    assert found.outcome.follow_up.time == pytest.approx(scale * times.time)
    assert np.array_equal(found.outcome.follow_up.cause, times.cause)
    assert found.predictors.shape == expected.predictors.shape
    assert found.predictors["marker"].tolist() == expected.predictors["marker"].tolist()
    assert "landmark" in found.outcome.kind.describe()


@pytest.mark.parametrize(
    ("table", "options", "said"),
    [
        (VISITS, {"landmark": None}, "--landmark T"),
        (VISITS, {"landmark": "soon"}, "not 'soon'"),
        (VISITS, {"landmark": 500}, "followed beyond"),
        (VISITS[IS_LAST], {}, "several rows a patient"),
        (VISITS.assign(fu=VISITS["months"] * 30), {"time": "fu"}, "--landmark 12,T"),
        (VISITS.assign(fu=VISITS["months"] / 12), {"time": "fu"}, "--landmark 12,T"),
        (
            VISITS.assign(months=VISITS["months"] - VISITS["month"]),
            {"visit": "month"},
            "counted from each visit",
        ),
        (VISITS.assign(died=VISITS.index % 2), {}, "changes before the last row"),
        (intervals(), {"time": None, "visit": "start"}, "changes between visits"),
        (intervals(), {"time": "stop", "visit": "stop"}, "--visit start"),
        (dated().assign(months=VISITS["months"]), {}, "--since COL"),
    ],
)
def test_it_stops_where_no_reading_is_safe(table, options, said):
    with pytest.raises(SutureError, match=said):
        cohort(table, **options)


def test_columns_written_with_hindsight_are_left_out():
    by_patient = VISITS.groupby("patient_id")["month"]
    table = intervals().assign(
        seen=by_patient.transform("size"),
        until=by_patient.transform("max"),
        exit=np.where(IS_LAST, VISITS["oedema"], None),
    )
    assert cohort(table, visit="start").decisions.predictors[:3] == ["age", "sex", "marker"]
    assert len(cohort(table, visit="start").decisions.predictors) == 5


def test_a_trend_goes_with_its_column_and_needs_no_follow_up():
    found = cohort(VISITS, time=None, drop=["marker", "months"])
    assert found.decisions.predictors == ["age", "sex", "oedema"] and len(found.outcome) == 150
    assert any(notice.code == "landmark-untimed" for notice in found.notices)
    found = cohort(VISITS, suture.ReadOptions(trust=TREND), use="marker")
    assert (found.decisions.predictors, found.decisions.trusted) == (["marker", TREND], [TREND])


def test_validation_converts_follow_up_to_the_unit_of_the_landmark():
    in_days = VISITS.assign(days=VISITS["months"] * 30.4375).drop(columns="months")
    times = suture.validate(usual().model, in_days, time="days").scored.outcome.follow_up.time
    assert times == pytest.approx(usual().evaluation.trial.outcome.follow_up.time)


def test_a_saved_model_takes_visits(tmp_path, monkeypatch):
    new = marker_visits(80, seed=1)
    unseen = new["patient_id"][new["month"].idxmax()]
    new = new[(new["patient_id"] != unseen) | (new["month"] > 12)]
    new.to_csv(path := tmp_path / "new.csv", index=False)
    usual().model.save(model := tmp_path / "model.suture")
    monkeypatch.setattr(streams, "LARGE_BYTES", 0)
    said = run("predict", model, path, "-o", tmp_path / "risks.csv")
    assert "1 patient had no visit by month 12" in said and "stop before halfway" in said
    risks = pd.read_csv(tmp_path / "risks.csv", index_col="patient_id")
    assert len(risks) == 80 and risks.index[risks["risk"].isna()].tolist() == [unseen]
    assert TREND not in set(risks["next_test"])

    said = run("validate", model, path, "-o", tmp_path / "checked")
    assert "The landmark is month 12" in said and "1 (no visit by the landmark)" in said
    scored = pd.read_csv(tmp_path / "checked" / "predictions.csv", index_col="patient_id")["risk"]
    assert scored.to_numpy() == pytest.approx(risks["risk"][scored.index].to_numpy())
    flow = json.loads((tmp_path / "checked" / "results.json").read_text())["landmark"]
    assert flow["patients"] - sum(flow["left_out"].values()) == len(scored) < 79

    state = usual().model.model_
    assert score_file(Adviser.of(state), "new.csv", path.read_bytes()).rows == 80
    record = json.loads(usual().predictors.iloc[0].to_json(double_precision=15))
    expected = usual().model.predict_risk(usual().predictors)[0, 0]
    assert risk(Adviser.of(state), Form(state), record).risk == pytest.approx(expected)
    with pytest.raises(SutureError, match="Give a table of visits"):
        usual().model.predict_risk(new)
    monkeypatch.setattr(predicting, "MOST_CELLS_OF_VISITS", 100)
    assert "files of whole patients" in run("predict", model, path, "-o", tmp_path / "r.csv", expect=1)


def test_the_end_of_an_interval_predicts_in_no_unit():
    rng, rows = np.random.default_rng(0), []
    for patient in range(150):
        end, edges = rng.exponential(30), rng.uniform(3, 12, 12).cumsum()
        edges = np.r_[0, edges[edges < end], end].round(3)
        rows += [
            (patient, a, b, rng.normal(), b == edges[-1] and patient % 4 > 0) for a, b in pairwise(edges)
        ]
    table = pd.DataFrame(rows, columns=["patient_id", "start", "stop", "noise", "died"])
    table["until"] = (table["stop"] / 12).round(3)
    result = suture.fit(table, "died", time="stop", landmark=12, horizon=18, model="cox", folds=2, repeats=1)
    assert {name.split("_")[0] for name in result.predictors} == {"noise"}
