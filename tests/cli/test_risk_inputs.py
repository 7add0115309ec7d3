"""What `validate --risk` and `--against` ask, say and read of their inputs."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import suture
from suture import Outcome, ReadOptions, SutureError, fit, validate
from suture.base.questions import OpenQuestions
from suture.tables.formula.equations import parse_equation
from suture.validation.scores import as_risks

RNG = np.random.default_rng(0)
AGE, SMOKES, GRADE = RNG.integers(50, 95, 240), RNG.random(240) < 0.4, RNG.integers(4, size=240)
RISK = expit(-4.5 + 0.05 * AGE + SMOKES)
TABLE = pd.DataFrame(
    {
        "age": AGE,
        "smoker": np.where(SMOKES, "Yes", "No"),
        "grade": np.array(["I", "II", "III", "IV"])[GRADE],
        "died": (RNG.random(240) < RISK).astype(int),
    }
)
EQUATION = "expit(-4.5 + 0.05*age + smoker)"


def scored(risk, reading=None, /, **columns):
    table = TABLE.assign(**columns)
    return validate(table=table, risk=risk, target="died", reading=ReadOptions(**reading or {}), jobs=1)


def risks(*arguments, **columns):
    return scored(*arguments, **columns).inputs.risks[0]


def said(result):
    return " ".join(one.text for one in result.notices)


@pytest.mark.parametrize(("tick", "blank"), [("ja", "nein"), (1, "0")])
def test_a_tick_box_is_asked_about_and_never_imputed(tick, blank):
    smoker = pd.Series(tick, TABLE.index).where(SMOKES)
    with pytest.raises(OpenQuestions, match="'smoker' holds one value or none"):
        scored(EQUATION, smoker=smoker)
    assert risks(EQUATION, {"blank": {"smoker": blank}}, smoker=smoker) == pytest.approx(RISK)


def test_an_input_that_a_whole_level_lacks_is_asked_about():
    with pytest.raises(OpenQuestions, match="'age' is never known where 'smoker' is 'Yes'"):
        scored(EQUATION, age=TABLE["age"].mask(SMOKES))


def test_yes_counts_as_one_whichever_is_commoner():
    assert risks(EQUATION) == pytest.approx(RISK)
    assert risks("expit(-3.5 + 0.05*age - never)", never=~SMOKES) == pytest.approx(RISK)
    assert risks("expit(-3.5 + 0.05*age - (never == True))", never=~SMOKES) == pytest.approx(RISK)


def test_grades_are_compared_in_their_order():
    found = risks("expit(-4.5 + 0.05*age + (grade >= 'III'))", {"ordered": "grade"})
    assert found == pytest.approx(expit(-4.5 + 0.05 * AGE + (GRADE >= 2)))


def test_a_limit_lies_on_its_own_side_of_a_cut_off():
    ages = np.where(AGE > 89, ">89", np.where(AGE < 55, "<55", AGE.astype(str)))
    found = risks("0.3 + 0.2*(age >= 90) - 0.1*(age < 55)", age=ages)
    assert found == pytest.approx(0.3 + 0.2 * (AGE > 89) - 0.1 * (AGE < 55))


def test_cells_in_per_cent_are_hundredths():
    cells, low = [f"{risk:.4f}%" for risk in RISK], RISK.round(4) / 100
    assert risks("risk", risk=cells) == pytest.approx(low)
    assert risks("risk / 100", risk=cells) == pytest.approx(low)
    with pytest.raises(OpenQuestions, match="never above 1"):
        scored("risk_pct", risk_pct=RISK)
    options = {"use": "age", "model": "logistic", "folds": 2, "repeats": 1, "jobs": 1}
    rival = fit(TABLE.assign(risk=cells), "died", against="risk", **options).evaluation.rivals["risk"][1]
    assert rival.risks[0, :, 1] == pytest.approx(low)


def test_a_date_is_only_subtracted_from_another():
    seen = pd.Timestamp("2018-01-01") + pd.to_timedelta(RNG.integers(900, size=240), "D")
    dates = {"seen": seen, "born": seen - pd.to_timedelta(AGE * 365, "D")}
    with pytest.raises(SutureError, match="'seen' holds dates"):
        scored("expit(0.05*age - 4 + (seen > 2018))", **dates)
    assert risks("expit(-4.5 + 0.05*(seen - born)/365 + smoker)", **dates) == pytest.approx(RISK)


def test_unused_follow_up_a_leak_and_a_constant_term_are_named():
    time = np.where(TABLE["died"], RNG.integers(1, 900, 240), RNG.integers(600, 2000, 240))
    assert "left early" in said(scored(EQUATION, futime=time))
    assert "'futime' is a follow-up time" in said(scored("expit(1 - futime/500 + 0.01*age)", futime=time))
    assert "(age > 600) is the same" in said(scored("expit(-4 + 0.05*age + (age > 600))"))
    assert not any(one.doubtful for one in scored(EQUATION).notices)


@pytest.mark.parametrize(
    ("printed", "typed"),
    [
        ("1/[1+e^(−0·5×a – 2 x b)]", "1 / (1 + exp(-0.5*a - 2*b))"),
        ("0.1·a² + (b − 1)³", "0.1*a^2 + (b - 1)^3"),
        ("0.2*(1 < a ≤ 2)", "0.2*((1 < a)*(a <= 2))"),
        ("(a == ‘x–y’) ÷ max(b, 1, `c×d`)", "(a == 'x–y') / max(max(b, 1), `c×d`)"),
    ],
)
def test_a_papers_typography_is_read(printed, typed):
    read, meant = (parse_equation(text, ["a", "b", "c×d", "E"]) for text in (printed, typed))
    assert read.expression == meant.expression and read.text == meant.text


@pytest.mark.parametrize(
    ("name", "is_risk"), [("risk5", True), ("qrisk", True), ("risk2", False), ("frailty_score", False)]
)
def test_a_rival_is_a_risk_only_if_named_so_for_the_horizon(name, is_risk):
    outcome = Outcome.of(TABLE["died"], time=np.where(TABLE["died"], 900 + AGE, 2000 + AGE), horizon=1825)
    assert (as_risks(pd.DataFrame({name: RISK}), outcome)[0] is not None) == is_risk


def test_a_rival_that_may_be_a_risk_is_compared_both_ways():
    table = suture.simulate_clinic(400)
    X, y = table.table[["age", "sodium"]], table.table["died"]
    whole, third = (
        suture.evaluate(
            "logistic", X, y, against=pd.DataFrame({"euroscore": table.risk / by}), repeats=1, baseline=False
        ).differences
        for by in (1, 3)
    )
    as_it_is, recalibrated = (
        [one[name].loc["brier", "value"] for one in (whole, third)]
        for name in ("euroscore", "euroscore, recalibrated")
    )
    assert as_it_is[0] - as_it_is[1] > 0.03
    assert recalibrated[0] == pytest.approx(recalibrated[1], abs=1e-6)
