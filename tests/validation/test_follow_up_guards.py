import numpy as np
import pandas as pd
import pytest

from suture import Outcome, simulate_clinic
from suture.validation.leaks.follow_up import repeats_time
from suture.validation.splits import Splits

TABLE = simulate_clinic(300, censored=0.3).table
X = TABLE.drop(columns=["died", "years"])
OUTCOME = Outcome.of(TABLE["died"], time=TABLE["years"], horizon=3)


def weights_of(trial):
    return trial.score([np.full((len(fold.test), 2), 0.5) for fold in trial.folds], 0.5).weights[0]


def test_an_event_on_the_day_of_the_horizon_counts():
    assert Outcome.of([1, 1, 0], time=[3, 3.01, 3], horizon=3).labels.tolist() == [1, 0, 0]


def test_a_holdout_takes_its_censoring_weights_from_itself():
    held = np.arange(300) >= 150
    assert weights_of(Splits.of(X, OUTCOME, holdout=held)) == pytest.approx(OUTCOME.take(held).weights())


def test_the_day_of_enrolment_is_not_the_follow_up_time_although_it_orders_the_censored():
    rng = np.random.default_rng(0)
    enrolled, died = rng.uniform(0, 1000, 2000), np.arange(2000) < 40
    time = (2000 - enrolled) * np.where(died, rng.random(2000), 1)
    assert abs(pd.DataFrame([enrolled, time]).T.corr("spearman").iloc[0, 1]) > 0.97
    assert not repeats_time(pd.Series(enrolled), time, died, is_named=False)
    assert repeats_time(pd.Series(time / 30), time, died, is_named=False)
