import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import precision_recall_curve

from suture import Outcome
from suture.metrics import curves
from suture.metrics.risks import auc
from suture.metrics.sample_size import riley
from suture.validation.diagnostics import curves as tables
from suture.validation.diagnostics.strata import by_stratum, gap_bands, subgroups_of
from suture.validation.held_out import HeldOut

# Ten rows with risk 0.1 and two events, and ten with risk 0.9 and five.
RISK = np.repeat([0.1, 0.9], 10)
EVENT = np.array([True] * 2 + [False] * 8 + [True] * 5 + [False] * 5)


def scored(event, risk, threshold=None):
    return HeldOut.once(Outcome.of(event), np.column_stack([1 - risk, risk]), threshold=threshold)


def true_risks(rows, seed=0):
    rng = np.random.default_rng(seed)
    risk = 1 / (1 + np.exp(1 - 1.3 * rng.normal(size=rows)))
    return rng.random(rows) < risk, risk


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ((24, 0.288, 0.174), (623, 662, 221)),
        ((36, 0.288, 0.174), (934, 992, 221)),
        ((24, 0.288, 0.25), (623, 590, 289)),
    ],
)
def test_riley_matches_pmsampsize(given, expected):
    assert riley(*given) == expected


def test_net_benefit_matches_the_worked_values():
    curve = tables.decision_curve(scored(EVENT, RISK), 1).set_index("threshold")
    assert curve.loc[0.25].tolist() == pytest.approx([0.166667, 0.133333], abs=1e-6)
    assert curve.loc[0.9, "net_benefit"] == pytest.approx(-2)  # A risk at the threshold is an alarm.


def test_thresholds_of_the_worked_table():
    row = tables.threshold_table(scored(EVENT, RISK, 0.25)).set_index("threshold").loc[0.25]
    names = ["alarms", "sensitivity", "specificity", "precision", "negative_predictive_value", "net_benefit"]
    assert row[names].tolist() == pytest.approx([0.5, 5 / 7, 8 / 13, 0.5, 0.8, 1 / 6])


def test_area_under_the_drawn_curve_is_the_stated_auc():
    event, risk = true_risks(300)
    weights, folds = np.random.default_rng(1).random(300), np.arange(300) % 5
    rates = np.linspace(0, 1, 20_001)
    area = np.trapezoid(curves.roc(event, risk.round(1), weights, folds, rates), rates)
    assert area == pytest.approx(auc(event, risk.round(1), weights, folds).value, abs=1e-4)


def test_weighted_precision_matches_scikit_learn():
    event, risk = true_risks(200)
    weights = np.random.default_rng(1).random(200) + 0.5
    precision, recall, _ = precision_recall_curve(event, risk, sample_weight=weights)
    best = pd.Series(precision).groupby(recall).max().drop(0.0)
    assert curves.precision_at(event, risk, weights, best.index.to_numpy()) == pytest.approx(best.to_numpy())


def test_calibration_curve_tells_true_risks_from_halved_ones():
    event, risk = true_risks(20_000)
    true, halved = (tables.calibration_curve(scored(event, each), 1) for each in (risk, risk / 2))
    assert (true["observed"] - true["predicted"]).abs().max() < 0.03
    assert (halved["observed"] - 2 * halved["predicted"]).abs().max() < 0.03


def test_a_stratum_is_weighted_by_its_own_follow_up():
    rng, part = np.random.default_rng(0), np.repeat(["stays", "leaves", "ends early"], 6_000)
    death = rng.exponential(1 / -np.log(0.7), len(part))
    end = np.select([part == "stays", part == "leaves"], [2, rng.exponential(1, len(part))], 0.5)
    outcome = Outcome.of(death < end, time=np.minimum(death, end), horizon=1)
    found = by_stratum(HeldOut.once(outcome, np.full((len(part), 2), 0.5)), pd.Categorical(part))
    observed = found.set_index("stratum")["observed"]
    assert observed[["stays", "leaves"]].tolist() == pytest.approx([0.3, 0.3], abs=0.02)
    assert np.isnan(observed["ends early"])


def test_strata_are_named_by_what_they_hold():
    assert list(gap_bands(np.repeat([0, 1, 2, 5], 10))[::10]) == ["0", "1", "2", "3 to 5"]
    ages = subgroups_of(pd.Series([*range(1, 31), None], name="age"))
    assert list(ages[[10, 11, 19, 20, 30]]) == ["≤ 11", "> 11, ≤ 20", "> 11, ≤ 20", "> 20", "(missing)"]
