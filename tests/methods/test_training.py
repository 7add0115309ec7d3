import numpy as np
from pytest import approx

from suture import Outcome
from suture.engines.losses import LogLoss
from suture.methods.contracts import Training
from suture.tables.matrix.schema import Schema


def test_the_known_rows_of_a_censored_outcome_carry_the_weight_of_the_lost():
    outcome = Outcome.of([1, 0, 1, 0], time=[1, 2, 3, 5], horizon=4)
    values = np.arange(4.0)[:, None]
    training = Training.of_outcome(values, Schema.of_numbers(["x"], values), 0, outcome).classified()
    assert training.labels.tolist() == [1, 1, 0]
    assert training.weights == approx([0.75, 1.125, 1.125])


def test_the_kind_of_outcome_gives_the_loss_and_the_strata_of_inner_folds(monkeypatch):
    outcome, values = Outcome.of(np.arange(120) % 3), np.arange(120.0)[:, None]
    strata = np.arange(120) // 5
    monkeypatch.setattr(type(outcome.kind), "strata", lambda *_: strata)
    training = Training.of_outcome(values, Schema.of_numbers(["x"], values), 0, outcome).take(strata >= 4)
    assert training.loss == LogLoss(3)
    for _, test in training.inner_splits():
        assert sorted(training.values[test, 0] // 5) == list(range(4, 24))
