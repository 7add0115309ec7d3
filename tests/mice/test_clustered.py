"""Mixed, GEE, cluster-robust and interval fits. The pinned numbers are R's, on the same simulated tables."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from clustered_studies import cohort, intervals, trial
from pytest import approx
from scipy.special import expit
from support import run

import suture
from suture import SutureError, pool_formula
from suture.engines.hazards.regression import CoxFit, RiskSets
from suture.mice.pooling import sandwich

pytestmark = pytest.mark.filterwarnings("ignore:.*names the patient")

TRIAL, COHORT, INTERVALS = trial(), cohort(), intervals()
# lmerTest::lmer: the estimates, standard errors and df of arm and arm:visit, and then VarCorr.
LMER = {
    "(1 | patient)": ([-0.163106, 0.579753, 0.582463, 0.162252, 70.2878, 133.686], [4.14228, 1.24625]),
    "(1 + visit | patient)": (
        [-0.187539, 0.624965, 0.532741, 0.196582, 57.5939, 46.555],
        [3.51472, 0.200706, 0.17809, 0.964985],
    ),
    "(1 | centre/patient)": (
        [-0.115155, 0.667113, 0.362312, 0.161824, 87.0454, 136.048],
        [3.02503, 0.950031, 1.27759],
    ),
    "(visit | patient) + (1 | centre)": (
        [-0.123102, 0.673172, 0.348068, 0.195151, 52.8897, 47.4304],
        [2.81316, 1.00651, 0.201399, -0.11021, 0.991553],
    ),
}


def figures(table, formula, columns=("estimate", "std_error", "df"), **options):
    return pool_formula(table, formula, **options).table()[list(columns)].to_numpy().T.ravel().tolist()


@pytest.mark.parametrize("random", LMER)
def test_mixed_models_agree_with_lmer(random):
    found = pool_formula(TRIAL, f"y ~ arm * visit + x + {random}", impute_outcome=False)
    table = found.table().loc[["arm", "arm:visit"], ["estimate", "std_error", "df"]]
    assert table.to_numpy().T.ravel() == approx(LMER[random][0], rel=1e-4)
    assert found.components().tolist() == approx(LMER[random][1], rel=1e-4)
    assert found.family == "mixed" and len(found.table()) == 5


def test_clusters_stay_few_when_their_variance_is_estimated_as_zero():
    table = TRIAL.assign(y=TRIAL["y"] - TRIAL.groupby("centre")["y"].transform("mean"), z=TRIAL["centre"] % 2)
    found = pool_formula(table, "y ~ z + x + (1 | centre)", groups="none")
    assert found.components()["centre"] == approx(0, abs=1e-6)
    assert found.table()["df"]["z"] == 4 and found.table()["df"]["x"] > 100


def test_gee_agrees_with_geepack():
    """The errors and df are Bell and McCaffrey's, from their n by n matrices on geeglm's fit."""
    found = pool_formula(TRIAL, "well ~ arm + x + (1 | patient)")
    expected = [[-0.449049, 0.645462, 0.409041], [0.252197, 0.393284, 0.147673], [27.7856, 55.0328, 38.0072]]
    assert approx(np.array(expected), rel=1e-5) == found.table()[["estimate", "std_error", "df"]].to_numpy().T
    assert found.components().tolist() == approx([0.289041], rel=1e-5)
    assert "population-averaged" in repr(found)


@pytest.mark.parametrize(
    ("outcome", "expected"),
    [
        ("y", [0.970741, 0.363871, 0.196831, 4.68721, 4.57573, 4.74655]),  # As sandwich::vcovCL, type HC2.
        ("well", [0.520052, 0.360032, 0.222936, 4.686, 4.56921, 4.73159]),
    ],
)
def test_six_centres_give_under_six_degrees_of_freedom(outcome, expected):
    found = figures(TRIAL, f"{outcome} ~ arm + x", ["std_error", "df"], groups="centre")
    assert found == approx(expected, rel=1e-5)


def test_clusters_of_little_leverage_need_only_a_first_order(monkeypatch):
    exact = figures(TRIAL, "y ~ arm + x", groups="patient")
    monkeypatch.setattr(sandwich, "_MOST_EXACT", 10)
    assert figures(TRIAL, "y ~ arm + x", groups="patient")[:6] == approx(exact[:6], rel=1e-3)


@pytest.mark.parametrize("formula", ["y ~ z", "Surv(time, y) ~ z"])
def test_intervals_hold_for_a_term_that_varies_between_six_centres(formula):
    rng, centre, covered = np.random.default_rng(0), np.arange(180) % 6, []
    for _ in range(20):
        score = rng.normal(size=6)[centre]
        table = pd.DataFrame({"z": centre % 2, "y": rng.random(180) < expit(score)})
        table["time"] = rng.exponential(np.exp(-score))
        found = pool_formula(table, formula, groups=centre, auxiliary=[]).table().loc["z"]
        covered.append(found["low"] < 0 < found["high"])
        assert found["df"] <= 5
    assert np.mean(covered) >= 0.9


def test_what_clusters_cannot_show_gets_no_interval_or_test():
    found = pool_formula(TRIAL, "y ~ x + C(centre)", groups="centre")
    assert found.table()["low"].notna().tolist() == [False, True, *[False] * 5]
    assert found.tests()["p_value"].isna().all() and "one cluster alone" in repr(found)
    hazards = pool_formula(COHORT[COHORT["centre"] < 4], "Surv(years, died) ~ x + C(centre)", groups="centre")
    assert hazards.table()["low"].notna().tolist() == [True, False, False, False]


def test_a_clustered_cox_fit_with_ties_is_coxph_s_and_a_little_wider():
    fit = CoxFit.best(
        COHORT[["x", "z"]].to_numpy(), RiskSets(COHORT["years"].to_numpy(), COHORT["died"].to_numpy() == 1)
    )
    influences = pd.DataFrame(fit.residuals() @ fit.covariance).groupby(COHORT["centre"]).sum()
    in_r = np.array([0.0740701, 0.113855])
    assert np.sqrt((influences**2).sum()).to_numpy() == approx(in_r, rel=1e-5)
    found = figures(COHORT, "Surv(years, died) ~ x + z", groups="centre")
    assert found[:2] == approx([0.522523, 0.376187], rel=1e-5)
    assert found[2:4] / in_r == approx((1 - 3 / 30) ** -0.5, abs=0.01)  # The mean leverage is 3 in 30.


@pytest.mark.parametrize(
    ("table", "formula", "groups", "expected"),
    [
        (COHORT, "Surv(years, died) ~ x + z", "none", [0.519941, 0.372674, 0.0701871, 0.0889431]),
        (INTERVALS, "Surv(start, stop, died) ~ x + dose", None, [0.544927, 0.110184, 0.0744275, 0.0723772]),
    ],
)
def test_strata_and_intervals_agree_with_coxph(table, formula, groups, expected):
    assert figures(table, f"{formula} + strata(sex)", groups=groups)[:4] == approx(expected, rel=1e-5)


def test_only_repeated_events_make_a_patient_s_intervals_a_cluster():
    formula = "Surv(start, stop, died) ~ x"
    assert "279 patients, who each count once" in repr(pool_formula(INTERVALS, formula))
    relapses = INTERVALS.assign(died=INTERVALS["died"] | (INTERVALS["dose"] > 1))
    assert "cluster-robust" in repr(pool_formula(relapses, formula))


def test_the_chains_hazard_is_summed_over_a_patient_s_intervals_within_a_stratum():
    rows = INTERVALS[INTERVALS["patient"] % 4 > 0]
    start, stop, died, sex = rows[["start", "stop", "died", "sex"]].to_numpy().T
    hazards = RiskSets(stop, died == 1, start=start, strata=sex).baseline(np.ones(len(rows)))
    assert hazards == approx(rows.groupby(["sex", "stop"])["died"].transform("mean").to_numpy())


def test_statsmodels_mixed_results_keep_their_variances_apart():
    fit = smf.mixedlm("y ~ arm + x", TRIAL, groups="patient").fit()
    found, own = suture.pool([fit, fit]), pool_formula(TRIAL, "y ~ arm + x + (1 | patient)")
    assert found.table()["estimate"].to_dict() == approx(own.table()["estimate"].to_dict(), rel=1e-3)
    assert found.components().tolist() == approx(own.components().tolist(), rel=1e-3)
    assert found.complete_df.tolist() == [58, 58, len(TRIAL) - 61]


def test_statsmodels_gee_results_count_clusters():
    options = {"family": sm.families.Binomial(), "cov_struct": sm.cov_struct.Exchangeable()}
    fit = smf.gee("well ~ arm + x", "patient", TRIAL, **options).fit()
    found = suture.pool([fit, fit])
    assert found.table()["std_error"].tolist() == approx([0.252197, 0.393284, 0.147673], rel=2e-3)
    assert found.complete_df == approx([27.7856, 55.0328, 38.0072], rel=0.01)


@pytest.mark.parametrize(
    ("table", "formula", "message"),
    [
        (TRIAL, "well ~ x + (1 + visit | patient)", "no random slope"),
        (TRIAL, "y ~ x + (1 + arm | patient)", "never changes within"),
        (TRIAL, "y ~ x + (1 | patient) + (1 | visit)", "crossed"),
        (TRIAL, "y ~ x + (1 | patient) + (1 + x | centre)", "only the inner"),
        (TRIAL, "y ~ x + (1 | centre)", "also repeat within 'patient'"),
        (TRIAL, "y ~ x + (1 | patent)", "Did you mean 'patient'"),
        (
            TRIAL.assign(patient=TRIAL["patient"].mask(TRIAL.index < 2)),
            "y ~ x + (1 | patient)",
            "blank in 2 rows",
        ),
        (TRIAL.assign(y=TRIAL["patient"] / 7), "y ~ x + (1 | patient)", "outcome never changes"),
        (TRIAL.assign(y=TRIAL["patient"] % 3 > 0), "y ~ x + (1 | patient)", "outcome never changes"),
        (TRIAL.drop_duplicates("patient").drop(columns="centre"), "y ~ x + (1 | patient)", "too few rows"),
        (TRIAL[TRIAL["centre"] < 2], "y ~ arm + C(site) + (1 | centre/patient)", "tell every 'centre' apart"),
        (COHORT, "Surv(years, died) ~ z + strata(centre)", "determined by the strata"),
        (INTERVALS, "Surv(stop, start, died) ~ x", "is not after"),
        (INTERVALS, "Surv(stop, died) ~ x", r"Surv\(start, stop, event\)"),
        (
            INTERVALS.assign(died=INTERVALS.groupby("patient")["died"].transform("max")),
            "Surv(start, stop, died) ~ x",
            "same in all of a patient's intervals",
        ),
    ],
)
def test_what_cannot_be_fitted_is_refused(table, formula, message):
    with pytest.raises(SutureError, match=message):
        pool_formula(table.assign(site=table["centre"]) if "site" in formula else table, formula)


@pytest.mark.parametrize("formula", ["y ~ x + (1 | p)", "Surv(a, b, y) ~ x", "Surv(t, y) ~ x + strata(s)"])
def test_an_equation_for_prediction_refuses_them(formula):
    with pytest.raises(SutureError, match="suture pool"):
        suture.Equation(formula)


def test_the_command_shows_variances_apart(tmp_path):
    TRIAL.assign(x=TRIAL["x"].mask(TRIAL.index % 9 == 0)).to_csv(table := tmp_path / "trial.csv", index=False)
    printed = run("pool", table, "--formula", "Y ~ arm + x + (1 | Patient)", "--draws", 2)
    assert (
        "Linear mixed model" in printed and "Variance component" in printed and "60 of 'patient'" in printed
    )


@pytest.mark.parametrize(("seed", "in_r"), [(0, [7.499744, 1.027867]), (6, [8.226242, 1.198081])])
def test_a_random_slope_does_not_rest_where_a_variance_is_zero(seed, in_r):
    rng, patient, time = np.random.default_rng(seed), np.arange(180) // 10, np.arange(180) % 10
    y = (
        10 * time
        + rng.normal(0, 25, 18)[patient]
        + rng.normal(0, 6, 18)[patient] * time
        + rng.normal(0, 25, 180)
    )
    table = pd.DataFrame({"patient": patient, "time": time, "y": y})
    assert pool_formula(table, "y ~ time + (1 + time | patient)").table()["std_error"].tolist() == approx(
        in_r, rel=1e-3
    )


def test_an_arm_whose_outcome_never_changes_is_named_as_the_cause():
    patient, visit = np.arange(400) // 4, np.arange(400) % 4
    ok = (patient % 3 == 0) | ((patient % 2 == 1) & (visit >= patient % 7))
    table = pd.DataFrame({"patient": patient, "visit": visit, "arm": patient % 2, "ok": 1 * ok})
    with pytest.raises(SutureError, match="No two clusters differ in what they say of 'visit'"):
        pool_formula(table, "ok ~ arm * visit + (1 | patient)")
