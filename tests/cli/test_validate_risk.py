"""A published risk: a column or a typed equation, in `validate` and in `fit --against`."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from support import run

from suture import Outcome, ReadOptions, SutureError, evaluate, fit, report, validate
from suture.metrics.calibration import distances
from suture.metrics.estimates import Z_95, Interval
from suture.tables.formula.equations import parse_equation
from suture.validation.published.pooled import pool_intervals
from suture.validation.scores import as_risks

EQUATION = "plogis(-6 + 0.06*age + 0.7*ln(crp) + 0.5*(sex == 'male'))"


def cohort(rows=800, seed=0):
    rng = np.random.default_rng(seed)
    age, crp = rng.normal(65, 10, rows).round(), rng.lognormal(1, 0.7, rows).round(2)
    male = rng.random(rows) < 0.5
    risk = expit(-6 + 0.06 * age + 0.7 * np.log(crp) + 0.5 * male)
    died = (rng.random(rows) < risk).astype(int)
    return pd.DataFrame(
        {"age": age, "crp": crp, "sex": np.where(male, "male", "female"), "risk": risk, "died": died}
    )


TABLE = cohort()


def scored(risk, table=TABLE, **options):
    return validate(table=table, risk=risk, **{"target": "died", "jobs": 1} | options)


@pytest.fixture(scope="module")
def true():
    return scored(EQUATION)


# rms 8.1.1: val.prob's Brier, Intercept, Slope, Emax, E90 and Eavg; then glm's intercept beside an offset,
# and pROC's AUC. That is val.prob's C too, except that val.prob leaves out the four rounded risks of 0.
@pytest.mark.parametrize(
    ("risks", "expected"),
    [
        (
            TABLE["risk"] / 3,
            [0.20724553, 2.3520516, 1.46019532, 0.41498356, 0.29490782, 0.16694135, 1.31624349, 0.72672927],
        ),
        (
            expit(1.5 * logit(TABLE["risk"]) - 0.3).round(2),
            [0.17900837, 0.23103393, 0.73037769, 0.15748927, 0.13464594, 0.087049, 0.64104155, 0.72621032],
        ),
        (
            TABLE["risk"].round(1).clip(0.1, 0.4),
            [0.171075, 0.38425916, 1.3589395, 0.04444444, 0.04444444, 0.029, 0.03968317, 0.71293845],
        ),
    ],
)
def test_figures_agree_with_val_prob(risks, expected):
    result = scored("risk", TABLE.assign(risk=risks))
    found, (intercept, slope) = result.figures["value"], result.updates["slope"].coefficients
    rest = found[["calibration_slope", "emax", "e90", "ici", "calibration_intercept", "auc"]]
    assert [found["brier"], intercept, *rest] == pytest.approx(expected, abs=1e-6)
    assert slope == pytest.approx(found["calibration_slope"], abs=1e-6)
    assert any("exactly 0 or 1 in 4 rows" in one.text for one in result.notices) == (risks == 0).any()


def test_a_third_of_the_risk_is_miscalibrated_with_the_same_auc(true):
    third = scored("risk / 3")
    assert third.figures.loc["auc"].tolist() == pytest.approx(true.figures.loc["auc"].tolist())
    ratio = true.figures.loc["observed_expected"]
    assert ratio["low"] < 1 < ratio["high"] and true.advised is None
    assert third.figures.loc["observed_expected"].tolist() == pytest.approx((3 * ratio).tolist())
    assert third.advised.gains.loc["brier", "high"] < 0


def test_an_updated_equation_can_be_typed_again():
    updates = scored("expit(-6 + 0.09 * age - 0.1 * log(crp))").updates
    assert updates["refit"].gains.loc["auc", "low"] > 0
    assert updates["refit"].coefficients[1:] == pytest.approx([0.06, 0.7], rel=0.3)
    for name in ("slope", "refit"):
        again = scored(updates[name].equation).figures["value"]
        assert [again["observed_expected"], again["calibration_slope"]] == pytest.approx([1, 1], abs=0.02)


def test_gaps_that_follow_the_outcome_are_imputed_and_pooled(true, tmp_path):
    is_blank = np.random.default_rng(1).random(len(TABLE)) < np.where(TABLE["died"], 0.1, 0.3)
    TABLE.drop(columns="risk").assign(crp=TABLE["crp"].mask(is_blank)).to_csv(tmp_path / "t.csv", index=False)
    flags = "--risk", EQUATION, "--target", "died", "--subgroup", "sex", "-o", tmp_path / "out", "--jobs", 1
    assert "imputed" in run("validate", tmp_path / "t.csv", *flags)
    found, full = json.loads((tmp_path / "out/results.json").read_text()), true.figures
    assert found["rows"] == {"read": 800, "without_outcome": 0, "imputed": is_blank.sum(), "used": 800}
    ratio, slope = (found["figures"][name] for name in ("observed_expected", "calibration_slope"))
    assert ratio["value"] == pytest.approx(full.loc["observed_expected", "value"], abs=0.03)
    assert slope["high"] - slope["low"] > np.ptp(full.loc["calibration_slope"])
    assert found["figures"]["ici"]["low"] is None
    rows = pd.read_csv(tmp_path / "out/predictions.csv")
    assert (rows["imputed"] == is_blank).all() and np.allclose(
        rows["risk"][~is_blank], TABLE["risk"][~is_blank]
    )
    page = (tmp_path / "out/report.html").read_text()
    assert "Decision curve" in page and "Rubin" in page and "New coefficients" in page


def test_pooling_adds_the_variance_between_imputations():
    each = [
        Interval(value, value - Z_95 * variance**0.5, value + Z_95 * variance**0.5)
        for value, variance in zip(range(13, 18), range(3, 8), strict=True)
    ]
    # The total variance is 5 + 1.2 * 2.5, on 4 * (8 / 3)^2 degrees of freedom.
    assert pool_intervals(each) == pytest.approx([15, 15 - 2.0470 * 8**0.5, 15 + 2.0470 * 8**0.5], abs=1e-3)


def test_a_risk_by_a_time_with_a_competing_event_weights_and_blanks():
    rng, table = np.random.default_rng(2), cohort(1_200)[["age"]]
    rate = 0.1 * np.exp(0.06 * (table["age"] - 65))
    times = np.array([rng.exponential(1 / rate), rng.exponential(10, 1_200), rng.uniform(0.5, 9, 1_200)])
    table = table.assign(
        risk=(rate / (rate + 0.1) * (1 - np.exp(-3 * (rate + 0.1)))).mask(rng.random(1_200) < 0.1),
        years=times.min(axis=0),
        status=np.array(["relapse", "died", "censored"])[times.argmin(axis=0)],
        w=rng.uniform(1, 2, 1_200),
    )
    options = {"target": "status", "event": "relapse", "competing": "died", "time": "years", "weights": "w"}
    with pytest.raises(SutureError, match="by one time"):
        scored("risk", table, **options)
    result = scored("risk", table, horizon=3, **options)
    ideal = result.scored.figures(["observed_expected", "calibration_slope"])
    assert (ideal["low"] < 1).all() and (ideal["high"] > 1).all() and result.inputs.auxiliaries == ("age",)


def test_the_calibration_index_heeds_weights():
    table = cohort(6_000)
    event, risk = table["died"].to_numpy() == 1, table["risk"].to_numpy()
    kept = event | (np.arange(6_000) % 3 == 0)
    assert distances(event[kept], risk[kept], np.where(event[kept], 1.0, 3.0)).mean < 0.02
    assert distances(event[kept], risk[kept], np.ones(kept.sum())).mean > 0.15


@pytest.mark.parametrize(
    ("risk", "options", "remedy"),
    [
        ("100 * risk", {}, r"\(100 \* risk\) / 100"),
        ("-6 + 0.06 * age", {}, r"write expit\(.*table of risks"),
        ("1 - risk", {}, "wrong way"),
        ("age > 70", {}, "only ever 0 or 1"),
        ("0.1 + 0.5 * died", {}, "cannot be part of the risk"),
        ("expit(sex)", {}, "compare it with a level"),
        ("expit(agee)", {}, "'age'"),
        ("expit(log(age - 65))", {}, "undefined"),
        ("expit(log(max(age - 65, 0)))", {}, "undefined"),
        ("expit(sex == 'man')", {}, "take its term out"),
        ("expit(age > 60 & crp > 3)", {}, "for both"),
        ("open('x')", {}, "not allowed"),
        ("risk", {"target": None}, "Name the outcome"),
        ("risk", {"target": "age"}, "one event"),
        ("risk", {"recalibrate": True}, "always has"),
        ("risk", {"model": "model.suture"}, "place of a model"),
    ],
)
def test_what_is_no_risk_stops_with_the_remedy(risk, options, remedy):
    with pytest.raises(SutureError, match=remedy):
        scored(risk, TABLE[:200], **options)


def test_a_saved_model_gets_the_same_calibration_figures():
    model = fit(cohort(300, 1), "died", use="age,crp", model="logistic", folds=2, repeats=1, jobs=1).model
    result = validate(model, TABLE)
    as_column = scored("risk", TABLE.assign(risk=result.scored.risks[0, :, 1]))
    expected = as_column.figures.loc[["observed_expected", "ici"], "value"]
    assert result.calibration["value"].to_dict() == pytest.approx(expected.to_dict())


def test_a_reversed_risk_is_scored_once_the_outcome_is_trusted():
    result = scored("1 - risk", TABLE[:200], reading=ReadOptions(trust=("died",)))
    assert result.figures.loc["auc", "high"] < 0.5 and "wrong way" in result.notices[-1].text


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("1 / (1 + exp(-(a / 10 - 2 * b * c)))", ["a", "2 * b * c"]),
        ("exp(1 + a + 2 * b) / (1 + exp(1 + a + 2 * b))", ["a", "b"]),
        ("1 - 0.9^exp(0.1 * (a - 60)^2 + 0.2 * max(b, 1))", ["(a - 60)^2", "max(b, 1)"]),
        (
            "ifelse(c == 1, expit(a), expit(2 * b))",
            ["(c == 1)", "ifelse(c == 1, a, 0)", "ifelse(c == 1, 0, b)"],
        ),
        ("risk (1 y)", ["`risk (1 y)`"]),
    ],
)
def test_an_equation_is_taken_apart_into_terms(text, terms):
    assert [term.label for term in parse_equation(text, ["a", "b", "c", "risk (1 y)"]).terms] == terms


def test_a_rival_risk_is_used_as_it_is_and_the_report_says_so():
    table = TABLE.assign(risk=(TABLE["risk"] / 3).mask(TABLE.index < 50))
    result = fit(table, "died", use="age,crp", model="logistic", against="risk", folds=2, repeats=1, jobs=1)
    rival = result.evaluation.rivals["risk"][1]
    assert rival.risks[0, :, 1] == pytest.approx(table["risk"].dropna())
    assert result.evaluation.differences["risk"].loc["brier", "high"] < 0
    assert report(result).html.count("used as it is") >= 3
    other = evaluate("logistic", TABLE[["age", "crp"]], TABLE["died"], against="age", folds=2, repeats=1)
    assert "was recalibrated" in other.notes["age"]


@pytest.mark.parametrize(
    ("name", "cells", "said"),
    [
        ("nt_probnp", TABLE["risk"], "its name does not say"),
        ("high_risk", TABLE["risk"] > 0.3, "only its ranking"),
        ("risk", 100 * TABLE["risk"], "only its ranking"),
        ("survival_prob", 1 - TABLE["risk"], "lower with the event"),
    ],
)
def test_any_other_rival_is_recalibrated(name, cells, said):
    risks, note = as_risks(cells.to_frame(name), Outcome.of(TABLE["died"]))
    assert risks is None and "recalibrated" in note and said in note
