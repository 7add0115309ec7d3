from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit, logit

from suture import Outcome, Survival
from suture.metrics import numbers
from suture.tables.matrix.schema import Schema
from suture.validation.held_out import HeldOut

# Each figure and its standard error, without R's factor of n / (n - 1).
# survey 4.5: svymean, svyratio, svykappa and svyglm; for R², the number's slope and the figures at the
# horizon, withReplicates on a JK1 design, with the weighted Kaplan-Meier curve of the losses fitted anew.
# survival 3.8.12: concordance(weights =), for Uno's C with timewt = "n/G2" and ymax = 1.
FROM_R = {
    "binary": {
        "auc": (0.814106, 0.025558),
        "brier": (0.198763, 0.013476),
        "log_loss": (0.578320, 0.034508),
        "accuracy": (0.700292, 0.030063),
        "sensitivity": (0.891344, 0.023592),
        "specificity": (0.532279, 0.046892),
        "precision": (0.626294, 0.038868),
        "f_measure": (0.735674, 0.029383),
        "kappa": (0.413082, 0.053871),
        "calibration_slope": (1.142398, 0.178504),
        "calibration_intercept": (-0.784932, 0.143037),
    },
    "continuous": {
        "r_squared": (0.150477, 0.046688),
        "rmse": (1.375550, 0.164151),
        "mae": (0.793959, 0.055178),
        "calibration_slope": (1.050924, 0.270043),
        "calibration_intercept": (-0.040370, 0.068045),
        "coverage": (0.840077, 0.022113),
    },
    "ordinal": {"rps": (0.157957, 0.006908), "c_index": (0.787190, 0.019128)},
    "survival": {
        "harrell_c": (0.774312, 0.019783),
        "uno_c": (0.763822, 0.021482),
        "auc": (0.815027, 0.030084),
        "brier": (0.213417, 0.018688),
        "observed_expected": (0.624665, 0.046050),
    },
}


def survey():
    rng = np.random.default_rng(3)
    x, other = rng.normal(size=(2, 400))
    end, loss = rng.exponential(np.exp(-x)), rng.exponential(2, 400)
    return pd.DataFrame(
        {
            "risk": -np.expm1(-np.exp(0.8 * x + 0.3 * other)),
            "event": end < 1,
            "time": np.minimum(end, loss),
            "status": end < loss,
            "predicted": np.exp(0.5 * x),
            "cost": np.exp(0.6 * x) * rng.exponential(size=400),
            "grade": np.digitize(-end, [-2, -0.7, -0.2]),
            "weight": np.exp(0.5 * other) * np.where(end < loss, 1, 3),
            "centre": np.arange(400) % 40,
        }
    )


TABLE = survey()


def scored(kind, weights=TABLE["weight"]):
    risks = np.column_stack([1 - TABLE["risk"], TABLE["risk"]])
    reached = expit(logit(risks[:, 1:]) + np.array([np.inf, 1, -0.5, -2, -np.inf]))
    y, settings, predicted = {
        "binary": ("event", {}, risks),
        "continuous": ("cost", {}, np.outer(TABLE["predicted"], [1, 0.1, 3])),
        "ordinal": ("grade", {"ordered": True}, -np.diff(reached)),
        "survival": ("status", {"time": TABLE["time"], "horizon": 1}, risks),
    }[kind]
    return HeldOut.once(Outcome.of(TABLE[y], weights=weights, **settings), predicted)


@pytest.mark.parametrize("kind", FROM_R)
def test_weighted_figures_agree_with_r(kind):
    held_out = scored(kind)
    for name, (value, error) in FROM_R[kind].items():
        found = held_out.estimate(name)
        assert found.value == approx(value, abs=1e-6), name
        # R's jackknife is a little above the linearised error.
        assert found.variance() ** 0.5 == approx(error, rel=0.015 if kind == "survival" else 0.003), name


def test_clusters_and_the_kaplan_meier_risk_agree_with_r():
    by_centre = scored("binary").estimate("brier").variance(TABLE["centre"].to_numpy())
    assert by_centre**0.5 == approx(0.012399, abs=1e-6)
    assert scored("survival").observed(1).value == approx(0.383536, abs=1e-6)  # svykm


@pytest.mark.parametrize("name", FROM_R["survival"])
def test_a_rows_influence_is_the_derivative_by_its_weight(name):
    """A censored row acts only through the censoring weights."""
    influence = scored("survival").estimate(name).influence
    rows = np.flatnonzero(~TABLE["status"] & TABLE["time"].between(0.2, 0.7))[:20]
    nudged = scored("survival", TABLE["weight"] * (1 + 1e-5 * TABLE.index.isin(rows))).estimate(name)
    assert influence[rows].sum() == approx(
        (nudged.value - scored("survival").estimate(name).value) / 1e-5, rel=0.05
    )


def test_censoring_is_modelled_for_the_population():
    """The sick are lost sooner, and the sample has every event but a tenth of the other rows."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(20_000, 1))
    end, loss = rng.exponential(np.exp(2 - x[:, 0])), rng.exponential(1.5 * np.exp(-0.6 * x[:, 0]))
    weights = np.where(end < loss, 1, 10)
    rows = rng.random(len(x)) < 1 / weights
    outcome = Outcome.of(
        (end < loss)[rows], time=np.minimum(end, loss)[rows], horizon=1, weights=weights[rows]
    )
    given = outcome.given(x[rows], Schema.of_numbers(["x"], x))
    ratios = given.follow_up.censoring.dependence.ratios
    assert np.polyfit(x[rows, 0], np.log(ratios), 1)[0] == approx(0.6, abs=0.08)
    assert np.average(given.labels == 1, weights=given.weights()) == approx((end < 1).mean(), abs=0.015)


def test_the_score_of_a_survival_model_is_weighted():
    X, weighted = TABLE[["risk"]], scored("survival").outcome
    model = Survival(estimator="cox").fit(X, weighted)
    assert model.score(X, weighted) == approx(0.774312, abs=1e-6)
    assert model.score(X, replace(weighted, case_weights=None), TABLE["weight"]) == approx(0.774312, abs=1e-6)


@pytest.mark.parametrize(
    ("metric", "truth"), [(numbers.rmse, np.exp(0.36)), (numbers.r_squared, 1 - 1 / (2 - np.exp(-0.36)))]
)
def test_intervals_hold_the_figures_of_skewed_costs(metric, truth):
    """Normal intervals on the log scale hold these in 80 and 88% of samples."""
    rng = np.random.default_rng(0)
    means = np.exp(0.6 * rng.normal(size=(1_000, 100)))
    found = (metric(mean * rng.exponential(size=100), mean, np.ones(100)).interval() for mean in means)
    assert 0.91 < np.mean([one.low <= truth <= one.high for one in found]) < 0.975
