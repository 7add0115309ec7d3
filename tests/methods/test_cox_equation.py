"""The Cox equation. Pinned figures are from R's survival 3.8: coxph, survfit and cox.zph."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.optimize import minimize
from scipy.special import expit
from statsmodels.duration.hazard_regression import PHReg
from support import run, shared

import suture
from suture import Equation, Outcome, Survival, SutureError
from suture.engines.hazards.regression import CoxFit, RiskSets
from suture.engines.whitening import Whitened
from suture.mice.families import COX, Response
from suture.mice.pooling.clusters import Clustering
from suture.mice.pooling.contrasts import pool_contrasts
from suture.tables.matrix.encoding import encode
from suture.tasks.fit.equation_section import equation_blocks
from suture.validation.diagnostics.equation import find_equation

TERMS = "cr(age, knots=[45, 60, 75]) + stage + treated"
FORMULA, HORIZONS = f"Surv(years, status) ~ {TERMS}", [1, 3, 5]
ALONE, COMPETING = {"censored": ["censored", "transplant"]}, {"competing": "transplant"}
SLOPES = [
    [-0.0379848, 0.0932390, 0.0190204, 0.559502, -0.638925],
    [-0.0479941, -0.0169286, -0.0674964, -0.025871, -0.155701],
]
ERRORS = [
    [0.0171520, 0.0190958, 0.1757443, 0.170563, 0.141536],
    [0.0219073, 0.0392913, 0.2507493, 0.271645, 0.211641],
]
ROBUST_ERRORS = [0.0174560, 0.0177781, 0.1811448, 0.1710037, 0.1343576]
CHI_SQUARES = [[5.20589, 3.86115, 22.43894, 33.06510], [3.369259, 0.186204, 3.628897, 6.863946]]


def cohort(rows=400):
    """Tied times, a curved effect, a factor, a competing event, and patients with two rows."""
    rng = np.random.default_rng(0)
    age, stage, treated = rng.normal(60, 10, rows), rng.integers(3, size=rows), rng.integers(2, size=rows)
    frailty = rng.normal(0, 0.5, rows // 2).repeat(2)
    score = ((age - 55) / 20) ** 2 + 0.4 * stage + frailty
    died = 8 * (rng.exponential(size=rows) / np.exp(score)) ** np.where(treated, 0.6, 1.2)
    ends = np.array([rng.uniform(1, 12, rows), died, rng.exponential(15 * np.exp((age - 60) / 20))])
    return pd.DataFrame(
        {
            "age": age.round(1),
            "stage": np.array(["I", "II", "III"])[stage],
            "treated": treated,
            "years": np.ceil(ends.min(axis=0) * 4) / 4,
            "status": np.array(["censored", "died", "transplant"])[ends.argmin(axis=0)],
        }
    )


def fitted(table, formula=FORMULA, endings=ALONE, groups=None, **options):
    method = Equation(formula, **{"draws": 4} | options)
    y = Outcome.of(table["status"], event="died", time=table["years"], horizon=HORIZONS, **endings)
    return Survival(estimator=method, random_state=0).fit(table[method.predictors], y, groups)


def equation(model):
    return model.model_.chain.predictor


def every_coefficient(state, event, clusters=None):
    """Their intervals, those of the spline included."""
    table = cohort()
    design = Whitened.of([state.design.matrix(encode(table, state.schema), state.schema)])
    response = Response((table["status"] == event).to_numpy(float), table["years"].to_numpy())
    return pool_contrasts(design, np.eye(len(state.slopes)), COX, response, clusters)


def score_by_hand(text, name, table):
    score = " ".join(re.search(rf"^{name} = (.*(\n    .*)*)", text, re.MULTILINE)[1].split())
    score = re.sub(r"\[(\w+) = (\w+)\]", r"(str(\1) == '\2')", score.replace("^", "**"))
    return np.array([eval(score, {"log": np.log}, row) for row in table.to_dict("records")])


def risks_by_hand(text, scores):
    survival = np.array(re.findall(r"^S0\(.*\) = (.*)", text, re.MULTILINE), dtype=float)
    return 1 - survival ** np.exp(scores)[:, None]


def test_each_cause_s_ratios_and_test_of_proportional_hazards_are_r_s():
    state = equation(fitted(cohort(), endings=COMPETING, shrink=False))
    assert state.slopes.transpose() == approx(np.array(SLOPES), abs=1e-5)
    for cause, slopes, errors, tests in zip((0, 1), SLOPES, ERRORS, CHI_SQUARES, strict=True):
        theirs = (slopes + np.outer([0, -1.959964, 1.959964], errors)).T
        assert every_coefficient(state, ["died", "transplant"][cause]) == approx(theirs, abs=1e-5)
        assert state.effects.estimates[cause, 1:] == approx(theirs[2:], abs=1e-5)
        assert state.effects.proportionality[cause][:, :2] == approx(
            np.column_stack([tests, [2, 2, 1, 5]]), abs=1e-4
        )
    assert state.effects.proportionality[0][:2, 2] == approx([0.0740552, 0.145065], abs=1e-5)


def test_the_risks_are_r_s():
    table = cohort()
    alone = [
        [0.0751406, 0.125079, 0.294991],
        [0.2279007, 0.357530, 0.685691],
        [0.3805659, 0.559257, 0.882722],
    ]
    assert fitted(table, shrink=False).predict_risk(table[:3]).transpose() == approx(
        np.array(alone), abs=1e-5
    )
    untied = table.assign(years=table["years"] - np.arange(400) / 1601)
    competing = [[0.073572, 0.12161, 0.29234], [0.209729, 0.31717, 0.64768], [0.328945, 0.45707, 0.80354]]
    found = fitted(untied, endings=COMPETING, shrink=False).predict_risk(table[:3]).T
    assert found == approx(np.array(competing), abs=5e-4)


def test_cluster_robust_errors_are_pool_s_and_a_little_above_r_s():
    table, pairs = cohort(), np.arange(400) // 2
    pooled = suture.pool_formula(table, FORMULA, event="died", groups=pairs, **COMPETING).table()
    assert pooled["estimate"].to_numpy() == approx(SLOPES[0], abs=1e-5)
    assert (pooled["std_error"] / ROBUST_ERRORS).between(1, 1.03).all()  # R does not correct for leverage.
    model = fitted(table, groups=pairs)
    theirs = pooled[["estimate", "low", "high"]].to_numpy()
    assert every_coefficient(equation(model), "died", Clustering(pairs)) == approx(theirs, abs=1e-5)
    assert equation(model).effects.estimates[0, 1:] == approx(theirs[2:], abs=1e-5)
    assert "cluster-robust" in model.equation_


def test_the_printed_equation_gives_the_risks_before_and_after_recalibration(tmp_path):
    table = cohort()
    model = suture.fit(
        table, formula=FORMULA, event="died", horizon=HORIZONS, folds=2, repeats=1, **ALONE
    ).model
    other = cohort(300).assign(years=lambda rows: rows["years"] * 0.8)
    updated = suture.validate(model, other, recalibrate=True).recalibration.model
    updated.save(tmp_path / "model.suture")
    for one in (model, suture.load(tmp_path / "model.suture")):
        scores = score_by_hand(one.equation_, "score", table)
        assert risks_by_hand(one.equation_, scores) == approx(one.predict_risk(table), abs=1e-7)
    assert np.abs(updated.predict_risk(table) - model.predict_risk(table)).max() > 0.05
    assert "Hazards are not proportional for 'treated':" in model.equation_


def test_a_recalibrated_logistic_equation_prints_what_it_computes():
    table, other = (cohort(rows).assign(well=lambda rows: rows["status"] != "died") for rows in (400, 300))
    model = suture.fit(table, formula="well ~ age + stage", event=False, folds=2, repeats=1).model
    updated = suture.validate(model, other, recalibrate=True).recalibration.model
    risks = pd.DataFrame({"risk": expit(score_by_hand(updated.equation_, "score", table))})
    found = expit(score_by_hand(updated.equation_, "recalibrated score", risks))
    assert found == approx(updated.predict_proba(table)[:, 0], abs=1e-7)


def test_the_printed_steps_give_the_cumulative_incidences():
    table = cohort()
    model = fitted(table, endings=COMPETING)
    text = model.equation_
    steps = pd.read_csv(io.StringIO(text.partition("steps:\n")[2].partition("\n\n")[0]))
    a = np.outer(np.exp(score_by_hand(text, "score", table)), steps["event_hazard"])
    b = np.outer(np.exp(score_by_hand(text, "competing score", table)), steps["competing_hazard"])
    gains = np.exp(a + b - (a + b).cumsum(axis=1)) * a / (a + b) * (1 - np.exp(-a - b))
    assert gains @ (steps[["time"]].to_numpy() <= HORIZONS) == approx(model.predict_risk(table), abs=1e-7)
    assert "Cause-specific hazard ratios of the competing event" in text


@pytest.mark.parametrize("method", ["cox", "naive-bayes"])
def test_the_report_shows_the_penalised_cox_model(method):
    table = cohort()
    result = suture.fit(
        table, "status", time="years", event="died", horizon=3, model=method, folds=2, repeats=1, **ALONE
    )
    introduction, code, terms, *_ = equation_blocks(find_equation(result), result.card.kind)
    assert ("Cox regression that it was compared with" in introduction.text) == (method != "cox")
    assert terms.headers[-1] == "Hazard ratio"
    slope, shown = terms.data.set_index("term").loc["age"].iloc[0], {row[0]: row[-1] for row in terms.rows}
    ratio, step = shown["age"].split(" per ")
    assert float(ratio) == approx(np.exp(slope * float(step)), abs=0.005)
    summed = " + ".join(f"{size} * {term}" for term, size in terms.data.to_numpy()).replace("Intercept", "1")
    cox = Survival(estimator="cox", random_state=0).fit(result.predictors, result.evaluation.trial.outcome)
    by_hand = risks_by_hand(code.text, score_by_hand(f"score = {summed}", "score", table))
    assert by_hand == approx((result.model if method == "cox" else cox).predict_risk(table), abs=1e-6)


def test_firth_s_fit_maximises_the_penalised_likelihood():
    table = cohort(60)
    sets = RiskSets(table["years"].to_numpy(), (table["status"] == "died").to_numpy())
    features = np.column_stack([table["treated"], table["status"] == "transplant"]) - 0.3

    def loss(slopes):
        fit = CoxFit(features, sets, slopes)
        return -fit.log_likelihood - np.linalg.slogdet(fit.information())[1] / 2

    assert CoxFit.best(features, sets, firth=True).slopes == approx(minimize(loss, np.zeros(2)).x, abs=2e-3)


def test_a_level_without_events_and_a_repeated_column_leave_the_other_ratios():
    table = cohort().assign(spared=lambda rows: (rows["status"] != "died") & (rows.index < 30))
    model = fitted(table.assign(twice=2 * table["treated"]), "Surv(years, status) ~ treated + spared + twice")
    state = equation(model)
    assert -5 < state.slopes[1, 0] < -1
    assert state.slopes[2, 0] == 0
    assert np.isnan(state.effects.estimates[0]).all(axis=1).tolist() == [False, True, True]
    assert "n/a marks" in model.equation_


def test_noise_is_shrunk_and_the_baseline_is_estimated_after_that():
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(400, 12))).add_prefix("x")
    table = cohort().join(noise).assign(years=lambda rows: rows["years"] - rows.index / 1601)
    model = fitted(table, "Surv(years, status) ~ " + " + ".join(noise))
    theirs = PHReg(
        table["years"].to_numpy(), noise.to_numpy(), (table["status"] == "died").to_numpy(), ties="efron"
    )
    best = theirs.fit().params
    factor = 1 - 12 / (2 * (theirs.loglike(best) - theirs.loglike(0 * best)))
    assert equation(model).slopes[:, 0] == approx(factor * best, abs=0.001)
    ratios, years = np.exp(noise.to_numpy() @ equation(model).slopes[:, 0]), table["years"].to_numpy()
    breslow = sum(
        1 / ratios[years >= time].sum() for time in years[(table["status"] == "died") & (years <= 3)]
    )
    assert model.predict_risk(table, 3)[:, 0] == approx(1 - np.exp(-breslow * ratios))


@pytest.fixture(scope="module")
def gappy():
    """x raises the hazard of the event and lowers its competitor's. Half of it is missing."""
    rng = np.random.default_rng(0)
    z = rng.normal(size=3000)
    x = 0.5 * z + rng.normal(size=3000)
    ends = rng.exponential([np.full(3000, 20), 4 * np.exp(-x - 0.5 * z), 4 * np.exp(x)])
    status = np.array(["censored", "died", "transplant"])[ends.argmin(axis=0)]
    lacks = rng.random(3000) < expit(0.5 * z + 1.5 * (status == "transplant") - 0.6)
    return pd.DataFrame(
        {"x": np.where(lacks, np.nan, x), "true_x": x, "z": z, "years": ends.min(axis=0), "status": status}
    )


def test_imputing_weakens_no_cause_s_ratio(gappy):
    formula = "Surv(years, status) ~ x + z"
    state = equation(fitted(gappy, formula, COMPETING))
    complete = equation(fitted(gappy, "Surv(years, status) ~ true_x + z", COMPETING)).slopes
    assert state.slopes == approx(complete, abs=0.08)
    assert min(tests[-1, 2] for tests in state.effects.proportionality) > 0.01
    pooled = suture.pool_formula(
        gappy, formula, auxiliary=[], event="transplant", competing="died", draws=4, random_state=0
    )
    assert pooled.table()["estimate"].to_numpy() == approx(complete[:, 1], abs=0.08)


def test_a_patient_with_a_gap_gets_the_mean_curve(gappy):
    model = fitted(gappy, "Surv(years, status) ~ x + z", COMPETING, draws=2)
    alike = pd.DataFrame({"x": 0.5 + np.random.default_rng(0).normal(size=4000), "z": 1.0})
    found = model.predict_risk(pd.DataFrame({"x": [np.nan], "z": [1.0]}))[0]
    assert found == approx(model.predict_risk(alike).mean(axis=0), abs=0.03)  # The mean x is 0.09 out.


def test_the_command_takes_the_time_and_the_event_from_the_formula(tmp_path):
    cohort().to_csv(path := tmp_path / "cohort.csv", index=False)
    formula = "Surv(years, status == 'died') ~ age + treated"
    common = (path, "--formula", formula, "--competing", "transplant")
    printed = run("fit", *common, "--horizon", 3, "--folds", 2, "--repeats", 1, "-o", tmp_path / "out")
    assert "Cause-specific hazard ratios of the event" in printed
    for name in ("baseline_hazard", "hazard_ratios", "proportional_hazards_competing"):
        assert (tmp_path / "out" / "report_tables" / f"{name}.csv").exists()
    assert "different times" in run("fit", *common, "--time", "age", "-o", tmp_path / "no", expect=1)
    assert "Cause-specific hazard ratio" in run("pool", *common)


def test_refusals():
    table = cohort()
    with pytest.raises(SutureError, match="one column"):
        Equation("Surv(days / 365, status) ~ age")
    with pytest.raises(SutureError, match="needs follow-up"):
        suture.Classifier(estimator=Equation(FORMULA)).fit(table.iloc[:, :3], table["status"] == "died")
    with pytest.raises(SutureError, match="names the event already"):
        suture.fit(table, formula="Surv(years, status == 'died') ~ age", event="transplant")


def test_hormone_therapy_protects_in_rotterdam():
    table = pd.read_csv(shared("data/rotterdam.csv"))
    method = Equation(
        "first_event ~ age + meno + size + grade + log1p(nodes) + log1p(pgr) + hormon + chemo + year"
    )
    y = Outcome.of(table["first_event"], event=["recurrence", "death"], time=table["first_event_days"])
    state = equation(Survival(estimator=method, trust=True).fit(table[method.predictors], y, table["pid"]))
    assert np.exp(state.table().loc["hormon", "coefficient"]) == approx(0.72, abs=0.03)
