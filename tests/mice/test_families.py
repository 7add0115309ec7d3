"""Ordinal, count and weighted fits. The pinned numbers are R's, on the same simulated survey."""

import numpy as np
import pandas as pd
import pytest
from clustered_studies import trial
from pytest import approx
from scipy.special import expit
from support import run, shared
from weighted_studies import GRADES, survey

import suture
from suture import SutureError, SutureWarning, pool_formula

SURVEY, RATE = survey(), "falls ~ x + arm + offset(log(years))"
GRADED = SURVEY.assign(grade=pd.Categorical.from_codes(SURVEY["grade"], GRADES, ordered=True))
# svyglm, svyolr and svycoxph: the estimates, their errors without and with sampling units, and the units' df.
DESIGN_BASED = {
    "y ~ x + arm": ([0.611583, 0.546168], [0.052778, 0.126175], [0.043346, 0.131102], 37),
    "ill ~ x + arm": ([0.413744, 0.563215], [0.114756, 0.231132], [0.110656, 0.200045], 37),
    "grade ~ x + arm": ([0.503725, 0.185814], [0.110501, 0.20469], [0.099928, 0.164757], 37),
    RATE: ([0.61045, 0.26714], [0.069292, 0.196187], [0.063632, 0.181919], 37),
    "Surv(time, died) ~ x + arm": ([0.521184, 0.532117], [0.072756, 0.125951], [0.067545, 0.105619], 38),
}


def fitted(table, formula, groups="none", **options):
    return pool_formula(table, formula, groups=groups, auxiliary=[], random_state=0, **options)


def like(numbers):
    return approx(numbers, abs=2e-6)


def test_proportional_odds_agree_with_polr():
    found = fitted(GRADED, "grade ~ x + arm")
    table = found.table()
    assert found.family == "ordinal" and list(table.index[:3]) == [f"grade >= {one}" for one in GRADES[1:]]
    assert table["estimate"].tolist() == like([1.064947, -0.52726, -1.971462, 0.539438, 0.259899])
    assert table["std_error"].tolist() == like([0.148937, 0.139429, 0.174595, 0.094625, 0.18228])
    assert table["odds_ratio"].notna().tolist() == [False] * 3 + [True] * 2
    numbered = fitted(SURVEY.assign(grade=SURVEY["grade"] ** 2), "grade ~ x + arm", model="ordinal")
    assert numbered.table()["estimate"].tolist() == approx(table["estimate"].tolist())


def test_clustered_grades_get_a_little_more_than_the_plain_sandwich():
    errors = fitted(GRADED, "grade ~ x + arm", "unit").table()["std_error"]
    ratios = errors / [0.136359, 0.174147, 0.190994, 0.094313, 0.138866]  # vcovCL of polr.
    assert ratios.between(1, 1.01).all()


def test_the_streptomycin_trial_agrees_with_polr():
    options = ["--formula", "radiologic_6m ~ arm", "--ordered", "radiologic_6m"]
    assert "5.43 (2.61 to 11.34)" in run("pool", shared("data/strep_tb.csv"), *options)


def test_the_command_states_the_direction_of_a_declared_order(tmp_path):
    GRADED[["grade", "x"]].to_csv(table := tmp_path / "grades.csv", index=False)
    printed = run("pool", table, "--formula", "grade ~ x", "--ordered", f"grade={','.join(GRADES[::-1])}")
    assert "severe < moderate < mild < none" in printed and "towards 'none'" in printed
    assert "x 0.58" in printed and ">= mild" in printed and "Test of proportional odds" in printed


def test_numbered_grades_can_be_taken_as_numbers():
    table, reading = SURVEY[["grade", "x"]], suture.ReadOptions(ordered={"grade": ()})
    found = suture.pool_table(table, "grade ~ x", model="linear", reading=reading).estimates.table()
    assert found["estimate"]["x"] == approx(np.polyfit(table["x"], table["grade"], 1)[0])
    assert suture.pool_table(table, "grade ~ x", reading=reading).estimates.family == "ordinal"


def test_an_event_cuts_an_ordered_outcome_in_two():
    assert fitted(GRADED, "grade ~ x", event=GRADES[2:]).family == "logistic"
    assert fitted(SURVEY, "ill ~ x", model="ordinal").proportionality is None


def test_the_term_whose_odds_are_not_proportional_is_named():
    latent = SURVEY["x"] + np.random.default_rng(0).logistic(size=400) * (1 + SURVEY["arm"])
    found = fitted(SURVEY.assign(grade=np.digitize(latent, [-1, 0, 1])), "grade ~ x + arm", model="ordinal")
    assert found.proportionality["p_value"]["arm"] < 0.001
    assert "not proportional for 'arm':" in found.notes[-1]
    assert fitted(GRADED, "grade ~ x + arm").notes[-1].startswith("No odds ratio was found to drift")


def test_a_grade_that_the_complete_cases_lack_has_no_cut_there():
    holed = GRADED.assign(x=GRADED["x"].mask(GRADED["grade"] == "mild"))
    table = fitted(holed, "grade ~ x", draws=2, sweeps=2).table()
    assert table["complete_estimate"].isna().tolist() == [True, False, False, False]


def test_rate_ratios_agree_with_glm_and_sandwich():
    table = fitted(SURVEY, RATE).table()
    assert table["estimate"].tolist() == like([-0.809667, 0.623778, 0.396302])
    assert table["std_error"].tolist() == like([0.141734, 0.071983, 0.180745])  # vcovHC(type = "HC2")
    assert table["rate_ratio"]["arm"] == approx(np.exp(0.396302), rel=1e-5)
    # Bell and McCaffrey's errors, from their n by n matrices on glm's fit.
    assert fitted(SURVEY, RATE, "unit").table()["std_error"].tolist() == like([0.178122, 0.062782, 0.163947])


def test_gaps_in_the_exposure_are_imputed_above_zero():
    holed = SURVEY.assign(years=SURVEY["years"].mask(SURVEY.index % 3 == 0))
    found = fitted(holed, RATE, draws=3)
    assert found.rows == 400 and found.draws.fills("years").min() > 0
    assert list(found.table().index) == ["Intercept", "x", "arm"]
    assert found.table()["estimate"].tolist() == approx([-0.81, 0.62, 0.40], abs=0.1)


@pytest.mark.parametrize("formula", DESIGN_BASED)
def test_weighted_fits_agree_with_survey(formula):
    estimates, errors, clustered, df = DESIGN_BASED[formula]
    rows = fitted(GRADED, formula, weights=1e6 * GRADED["w"].to_numpy()).table().loc[["x", "arm"]]
    units = fitted(GRADED, formula, "unit", weights="w").table().loc[["x", "arm"]]
    assert rows["estimate"].tolist() == like(estimates) and rows["std_error"].tolist() == like(errors)
    assert units["std_error"].tolist() == like(clustered) and units["df"].tolist() == [df, df]


def test_weighted_imputations_are_pooled_as_by_mitools():
    is_gap = SURVEY.index % 5 == 0
    copies = [
        SURVEY.assign(x=SURVEY["x"].mask(is_gap, np.sin(k * SURVEY.index) if k else None)) for k in range(4)
    ]
    long = pd.concat(copies, keys=range(4), names=[".imp", ".id"]).reset_index()
    with pytest.warns(SutureWarning, match="allowed for the weights"):
        table = fitted(long, "ill ~ x + arm", "unit", weights="w").table()
    assert table["estimate"].tolist() == like([-0.112212, 0.44364, 0.560188])
    assert table["std_error"].tolist() == like([0.181624, 0.113707, 0.201594])


def test_the_fills_follow_the_population_and_not_the_sample():
    """Half of the sample stands for a tenth of the population, and there the slope is -1 and not 1."""
    rng = np.random.default_rng(0)
    x, is_rare = rng.normal(size=3000), np.arange(3000) % 2 == 0
    y = np.where(is_rare, -x, x) + rng.normal(size=3000)
    table = pd.DataFrame({"y": y, "x": np.where(rng.random(3000) < expit(y), np.nan, x)})
    found = fitted(table, "y ~ x", weights=np.where(is_rare, 1, 9), draws=3)
    assert found.table()["estimate"]["x"] == approx(0.8, abs=0.07)


def test_a_term_within_one_sampling_unit_has_no_interval():
    table = fitted(SURVEY, "y ~ x + I(unit == 3)", SURVEY["unit"].to_numpy(), weights="w").table()
    assert table["low"].isna().tolist() == [False, False, True]


def test_a_weight_of_zero_leaves_the_row_out_and_a_blank_is_never_imputed(tmp_path):
    table, path = SURVEY[["y", "x", "w"]].copy(), tmp_path / "survey.csv"
    table.loc[:9, "w"], table.loc[10, ["y", "w"]] = 0, np.nan
    table.to_csv(path, index=False)
    found = suture.pool_table(path, "y ~ x", weights="W").estimates
    assert found.rows == 389 and "10 rows with a weight of 0 left out." in found.notes
    pd.testing.assert_frame_equal(found.table(), fitted(table[11:], "y ~ x", weights="w").table())
    with pytest.raises(SutureError, match="'w' are blank in 1 row"):
        suture.pool_table(path, "y ~ x", weights="w", impute_outcome=True)


def test_an_absent_visit_takes_its_patients_weight():
    table = trial()[["patient", "visit", "arm", "y"]]
    options = {"groups": "patient", "draws": 2, "sweeps": 2}
    found = fitted(table, "y ~ arm * visit", weights=1 + table["patient"] % 3, **options)
    assert (
        found.rows == 240 and len(set(zip(found.clusters, found.draws.matrix(0)[:, -1], strict=True))) == 60
    )
    with pytest.raises(SutureError, match="differ between a patient's visits"):
        fitted(table, "y ~ arm * visit", weights=1 + table["visit"], **options)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x + offset(log(years))", {}, "needs counts"),
        ("falls ~ x + offset(log(years))", {"model": "linear"}, "cannot take offset"),
        ("Surv(time, died) ~ x + offset(log(years))", {}, "belongs to a model of counts"),
        ("falls ~ x * offset(log(years))", {}, "in an interaction"),
        ("falls ~ x + offset(years) + offset(w)", {}, "one offset"),
        ("falls ~ x + offset(log(arm))", {}, "undefined"),
        ("falls ~ x + offset(1000 * years)", {"trust": "years"}, "too large for a logarithm"),
        ("falls ~ x + offset(years)", {}, r"Write offset\(log\(years\)\)"),
        ("falls ~ x + offset(years / 2)", {}, "does not seem to be one"),
        ("falls ~ x + I(falls_never)", {"model": "poisson"}, "is infinite"),
        ("grade ~ x + is_severe", {}, "'is_severe' is infinite"),
        ("grade ~ x + (1 | unit)", {}, "ordinal model takes no random effects"),
        ("y ~ x + (1 | unit)", {"weights": "w"}, "weighted model takes no random effects"),
        ("y ~ x", {"weights": "x"}, "negative"),
        ("y ~ x", {"weights": [1, 2]}, "one for each of the 400 rows"),
        ("y ~ x", {"weights": np.r_[1e6, np.ones(399)]}, "so uneven"),
    ],
)
def test_what_cannot_be_fitted_is_refused(formula, options, message):
    table = GRADED.assign(falls_never=1 * (SURVEY["falls"] == 0), is_severe=1 * (SURVEY["grade"] == 3))
    with pytest.raises(SutureError, match=message):
        fitted(table, formula, **options)


def test_an_equation_takes_no_offset():
    with pytest.raises(SutureError, match="offset"):
        method = suture.Equation("ill ~ x + offset(log(years))")
        suture.Classifier(estimator=method).fit(SURVEY[method.predictors], SURVEY["ill"])
