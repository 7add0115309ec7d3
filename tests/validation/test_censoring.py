import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from support import shared

from suture import Classifier, Outcome, evaluate, simulate_clinic
from suture.validation.held_out import HeldOut

# From scikit-survival 0.28.0: cumulative_dynamic_auc and brier_score of expit((age - 80) / 10).
RECORDED = [
    ("flchain", "death", "futime", 1826, 0.79492, 0.09828),
    ("flchain", "death", "futime", 4383, 0.80828, 0.15251),
    ("music_heart_failure", "died", "follow_up_period_from_enrollment_days", 730, 0.62442, 0.14169),
    ("music_heart_failure", "died", "follow_up_period_from_enrollment_days", 1460, 0.63372, 0.18828),
]


@pytest.mark.parametrize(("file", "status", "time", "horizon", "auc", "brier"), RECORDED)
def test_weighted_figures_agree_with_scikit_survival(file, status, time, horizon, auc, brier):
    table = pd.read_csv(shared(f"data/{file}.csv"))
    risk = expit((table["age"].fillna(table["age"].median()).to_numpy() - 80) / 10)
    outcome = Outcome.of(table[status], time=table[time], horizon=horizon)
    scored = HeldOut.once(outcome, np.column_stack([1 - risk, risk]))
    assert scored.estimate("auc").value == pytest.approx(auc, abs=0.002)
    assert scored.estimate("brier").value == pytest.approx(brier, abs=0.002)


def test_without_censoring_the_figures_are_the_plain_ones(clinic):
    X, died = clinic.table.drop(columns="died"), clinic.table["died"]
    timed = Outcome.of(died, time=np.where(died == "yes", 1.0, 3.0), horizon=3)
    model = Classifier(estimator="logistic")
    with_time, plain = (evaluate(model, X, y, repeats=1, baseline=False).figures for y in (timed, died))
    pd.testing.assert_frame_equal(with_time.loc[plain.index], plain)


def test_censored_figures_estimate_those_of_complete_follow_up():
    complete, censored = simulate_clinic(30_000, seed=5), simulate_clinic(30_000, seed=5, censored=0.4)
    risks = np.column_stack([1 - complete.risk, complete.risk])
    outcome = Outcome.of(censored.table["died"], time=censored.table["years"], horizon=3)
    weighted, truth = HeldOut.once(outcome, risks), HeldOut.once(Outcome.of(complete.table["died"]), risks)
    assert 1 - outcome.known.mean() == pytest.approx(0.4, abs=0.02)
    for name in ("auc", "brier", "precision"):
        assert weighted.estimate(name).value == pytest.approx(truth.estimate(name).value, abs=0.01)
    assert abs(weighted.estimate("calibration_intercept").value) < 0.05
