import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx
from scipy.special import expit
from support import shared

from suture import SutureError, SutureWarning, simulate_clinic
from suture.mice.chained.regressions import cumulative_hazard
from suture.mice.imputer import MultipleImputer
from suture.mice.pooling.formula import pool_formula
from suture.mice.pooling.likelihood import fit_by_likelihood
from suture.mice.pooling.statsmodels_results import pool

MODELS = {
    "urea ~ age + np.log(creatinine)": lambda table: smf.ols("urea ~ age + np.log(creatinine)", table).fit(),
    "died ~ age + bmi": lambda table: smf.logit("died ~ age + bmi", table).fit(disp=False),
    "Surv(years, died) ~ age + bmi": lambda table: smf.phreg(
        "years ~ age + bmi", table, status=table["died"].to_numpy(), ties="efron"
    ).fit(),
}


@pytest.fixture
def table():
    table = simulate_clinic(200, censored=0.3).table.astype({"age": float})
    return table.assign(died=(table["died"] == "yes").astype(int))[
        ["age", "bmi", "smoking", "urea", "creatinine", "years", "died"]
    ]


def pooled(table, formula, **options):
    return pool_formula(table, formula, **{"draws": 4, "random_state": 0} | options)


@pytest.mark.parametrize("formula", MODELS)
def test_a_formula_gives_what_pooling_statsmodels_results_gives(table, formula):
    table["urea"] = table["urea"].fillna(7.0)
    by_hand = pool(map(MODELS[formula], MultipleImputer(4, formula=formula, random_state=0).impute(table)))
    found, expected = pooled(table, formula).table(), by_hand.table()
    assert found[expected.columns].to_numpy() == approx(expected.to_numpy(), rel=1e-4)
    assert found.index[-2] == expected.index[-2] == "age"
    used = table.dropna(subset=[name for name in table if name in formula])
    assert found[["complete_low", "complete_high"]].to_numpy() == approx(
        np.asarray(MODELS[formula](used).conf_int()), rel=1e-4
    )


def test_a_table_without_gaps_gets_the_plain_fit_and_its_f_test(table):
    found, plain = pooled(table.dropna(), "urea ~ smoking"), smf.ols("urea ~ smoking", table.dropna()).fit()
    assert found.imputations == 0
    assert found.table()["p_value"].to_numpy() == approx(plain.pvalues.to_numpy())
    assert found.tests().loc["smoking", "p_value"] == approx(plain.f_pvalue)


@pytest.mark.parametrize("family", ["linear", "logistic", "cox"])
def test_an_interaction_survives_imputation(family):
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=3000), rng.random(3000) < 0.5
    score = x * (1.5 * z - 0.5)
    table = pd.DataFrame({"x": np.where(rng.random(3000) < 0.5, np.nan, x), "z": z})
    table["y"] = score + rng.normal(size=3000) if family == "linear" else rng.random(3000) < expit(score)
    if family == "cox":
        death = rng.exponential(np.exp(-score))
        table["t"], table["y"] = np.minimum(death, 2).round(2), death < 2
    formula = f"{'Surv(t, y)' if family == 'cox' else 'y'} ~ x * z"
    assert pooled(table, formula).table().loc["x:z", "estimate"] == approx(1.5, abs=0.2)
    with pytest.warns(SutureWarning, match="biased"):
        blind = pool_formula(MultipleImputer(2, random_state=0).impute(table).long(), formula)
    assert blind.table().loc["x:z", "estimate"] < 1.1


def test_gaps_that_depend_on_the_outcome_bias_only_the_complete_cases():
    rng = np.random.default_rng(0)
    x = rng.lognormal(0, 0.5, 4000)
    y = x + rng.normal(size=4000)
    found = pooled(pd.DataFrame({"x": np.where(rng.random(4000) < expit(y - 2), np.nan, x), "y": y}), "y ~ x")
    assert found.table().loc["x", "estimate"] == approx(1, abs=0.08)
    assert found.table().loc["x", "complete_high"] < 0.97


def test_a_cox_model_converges_on_a_predictor_with_a_long_tail():
    table = pd.read_csv(shared("data/flchain.csv"))[["futime", "death", "kappa"]]
    found = pool_formula(table, "Surv(futime, death) ~ kappa", trust=True).table().loc["kappa"]
    # R: coxph(Surv(futime, death) ~ kappa, flchain)
    assert [found["estimate"], found["std_error"]] == approx([0.25641444154, 0.00779847961], rel=1e-7)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("start", [0.0, 5.0, -30.0])
def test_newton_s_method_converges_from_where_a_full_step_overshoots(start):
    model = smf.logit("y ~ 1", pd.DataFrame({"y": [1] * 30 + [0] * 70}))
    estimates, covariance = fit_by_likelihood(model, np.array([start]))
    assert [estimates[0], covariance[0, 0]] == approx([np.log(30 / 70), 1 / 30 + 1 / 70], rel=1e-10)


def test_complete_cases_that_allow_no_fit_are_noted_with_the_cause(table):
    table["bmi"] = table["bmi"].mask(table["died"] == 1)
    found = pooled(table, "age ~ bmi + died", draws=2)
    assert found.complete_cases is None and found.family == "linear"
    assert found.notes[-1].endswith(
        "'died' cannot be estimated, being constant or determined by the terms before."
    )


def test_the_nelson_aalen_hazard():
    hazard = cumulative_hazard(np.array([3.0, 1, 2, 2]), np.array([1.0, 1, 1, 0]))
    assert hazard == approx([1 / 4 + 1 / 3 + 1, 1 / 4, 1 / 4 + 1 / 3, 1 / 4 + 1 / 3])


def test_a_long_table_in_any_row_order_is_pooled_as_it_stands(table):
    formula = "died ~ bmi + smoking"
    long = MultipleImputer(4, formula=formula, random_state=0).impute(table).long()
    found = pool_formula(long.sample(frac=1, random_state=0), formula).table()
    assert found.to_numpy() == approx(pooled(table, formula).table().to_numpy(), nan_ok=True, rel=1e-5)
    with pytest.raises(SutureError, match="include = TRUE"):
        pool_formula(long[long[".imp"] > 0], formula)


def test_blank_outcomes_are_counted_and_left_out_unless_asked(table):
    table["died"] = table["died"].mask(table.index < 15)
    left_out, imputed = (pooled(table, "died ~ age", impute_outcome=asked) for asked in (False, True))
    assert (left_out.rows, left_out.notes) == (185, ("15 rows without an outcome left out.",))
    assert (imputed.rows, imputed.complete_rows, imputed.imputations) == (200, 185, 4)


def test_the_event_sets_the_direction(table):
    table["fate"] = table.pop("died").map({1: "died", 0: "survived"})
    died, lived = (
        pooled(table, "fate ~ age", event=e).table()["odds_ratio"]["age"] for e in (None, "survived")
    )
    assert died > 1 and died * lived == approx(1)


def test_rare_and_declared_levels_stay_apart_and_in_order():
    rng = np.random.default_rng(0)
    grade = pd.Categorical(["low"] * 600 + ["mid"] * 3 + ["high"] * 2, ["low", "mid", "high"])
    found = pooled(pd.DataFrame({"grade": grade, "y": rng.normal(size=605)}), "y ~ grade")
    assert list(found.table().index) == ["Intercept", "grade[mid]", "grade[high]"]


@pytest.mark.parametrize("formula", MODELS)
def test_repeating_each_patient_does_not_narrow_the_intervals(table, formula):
    once = table.dropna().rename_axis("patient").reset_index()
    once.loc[0, ["years", "died"]] = 0.0, 0  # Censored before any event, and so never at risk.
    once["patient"] //= 3  # Families, whose members have follow-ups of their own.
    twice, four_times = (pooled(pd.concat([once] * times), formula, groups="patient") for times in (2, 4))
    assert four_times.table()["std_error"].to_numpy() == approx(twice.table()["std_error"], rel=0.03)


def test_results_of_other_models_are_pooled_by_name(table):
    tables = MultipleImputer(3, random_state=0).impute(table)
    fits = [
        smf.mnlogit("k ~ age", t.assign(k=pd.factorize(t["smoking"], sort=True)[0])).fit(disp=0)
        for t in tables
    ]
    found = pool(fits).table()
    assert found["estimate"].iloc[1] == approx(np.mean([fit.params.iloc[1, 0] for fit in fits]))
    assert found["std_error"].iloc[1] == approx(fits[0].bse.iloc[1, 0], rel=0.3)
    same = [smf.ols(formula, tables[0]).fit() for formula in ("urea ~ age + bmi", "urea ~ bmi + age")]
    assert pool(same).table()["estimate"].to_dict() == approx(same[0].params.to_dict())
    for results, message in (
        ([same[0], fits[0]], "differ"),
        (same[:1], "at least two"),
        ([1, 2], "no params"),
    ):
        with pytest.raises(SutureError, match=message):
            pool(results)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("died ~ agee", {}, "Did you mean 'age'"),
        ("died ~ age + I(2 * age)", {}, r"'I\(2 \* age\)' cannot be estimated"),
        ("died ~ age + spared", {}, "'spared' is infinite"),
        ("Surv(years, died) ~ age + spared", {}, "'spared' is infinite"),
        ("died ~ age + score", {}, "is infinite"),
        ("smoking ~ age", {}, "Name the event"),
        ("Surv(years, status) ~ age", {}, "which is the event"),
        ("urea ~ age", {"model": "logistic"}, "continuous"),
        ("died ~ age", {"model": "cox"}, r"Surv\(time, event\)"),
        ("died ~ C(bmi)", {}, "levels"),
        ("died ~ bmi", {"draws": 1}, "at least 2"),
    ],
)
def test_models_that_cannot_be_fitted_are_refused(table, formula, options, message):
    spared = (table["died"] == 0) & (table.index % 7 == 0)
    table = table.assign(spared=spared, status=table["died"] + 1, score=table["died"] + table.index / 1000)
    with pytest.raises(SutureError, match=message):
        pooled(table, formula, **options)
