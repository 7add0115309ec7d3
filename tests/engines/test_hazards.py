import numpy as np
import pytest
from pytest import approx
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import CumIncidenceRight

from suture.engines.hazards.baseline import Baseline, period_ends
from suture.engines.hazards.likelihood import PartialLikelihood
from suture.engines.hazards.varying_slopes import Block, fit_varying_slopes
from suture.engines.linear import fit_linear

RNG = np.random.default_rng(0)
X = RNG.normal(size=(1_500, 2))
TIME = RNG.exponential(np.exp(-0.8 * X[:, 0])) * 5
CAUSE = RNG.choice(3, len(X), p=[0.3, 0.4, 0.3])
ONES = np.ones(len(X))


def plain(time, cause, **settings):
    return Baseline.fit(time, cause, np.zeros((len(time), cause.max(), 1)), np.ones(len(time)), **settings)


@pytest.mark.parametrize("time", [TIME, np.ceil(TIME)], ids=["exact", "tied"])
def test_the_loss_is_efrons_partial_likelihood(time):
    loss, target = PartialLikelihood.of(time, CAUSE == 1)
    theirs = PHReg(time, X, CAUSE == 1, ties="efron")
    slopes = fit_linear(X, target, loss, ONES, 0.0, tolerance=1e-12).slopes
    assert slopes[:, 0] == approx(theirs.fit().params, abs=1e-4)
    assert loss.value(X @ slopes, target, ONES) == approx(-theirs.loglike(slopes[:, 0]))


def test_the_gradient_is_the_slope_of_the_loss_in_each_period():
    loss, target = PartialLikelihood.of(np.ceil(TIME), CAUSE == 1, np.array([2.0, 5.0]))
    rng = np.random.default_rng(1)
    scores, direction, weights = (
        rng.normal(size=(len(X), 3)),
        rng.normal(size=(len(X), 3)),
        rng.uniform(1, 2, len(X)),
    )
    up, down = (loss.value(scores + step * direction, target, weights) for step in (1e-6, -1e-6))
    assert (loss.gradient_hessian(scores, target, weights)[0] * direction).sum() == approx(
        (up - down) / 2e-6, rel=1e-5
    )


@pytest.mark.filterwarnings("ignore::RuntimeWarning:statsmodels")
@pytest.mark.parametrize("time", [TIME, np.ceil(TIME), np.floor(TIME)], ids=["exact", "yearly", "from zero"])
def test_without_predictors_the_incidences_are_aalen_and_johansens(time):
    times, theirs = np.array([0, 1, 2, 2.5, 5, 10]), CumIncidenceRight(time, CAUSE)
    expected = [np.append(0, own)[np.searchsorted(theirs.times, times, "right")] for own in theirs.cinc]
    assert plain(time, CAUSE).incidences(np.zeros((1, 2, 1)), times)[0] == approx(
        np.array(expected), abs=0.004
    )


def test_incidences_never_fall_and_never_sum_above_one():
    ends = period_ends(TIME, CAUSE, 2, 4)
    baseline = Baseline.fit(TIME, CAUSE, np.zeros((len(X), 2, 4)), ONES, ends)
    wild = np.random.default_rng(1).normal(0, 12, (500, 2, 4))
    curves = baseline.incidences(wild, np.linspace(0, baseline.longest, 400))
    assert np.diff(curves).min() >= 0 and curves.min() >= 0 and curves.sum(axis=1).max() <= 1
    assert curves.sum(axis=1).max() > 0.999


def test_a_risk_does_not_depend_on_the_other_times_asked_for():
    baseline, scores = plain(TIME, CAUSE), X[:5, :, None]
    assert baseline.incidences(scores, np.array([9, 2.2]))[..., 1:] == approx(
        baseline.incidences(scores, np.array([2.2]))
    )


def test_no_knot_is_one_patients_time():
    baseline = plain(TIME[:200], CAUSE[:200], ends=period_ends(TIME[:200], CAUSE[:200], 2, 1))
    assert not np.isin([*baseline.knots, baseline.longest], TIME[:200][CAUSE[:200] > 0]).any()
    assert TIME[:200].max() < baseline.longest < 1.1 * TIME[:200].max()


def test_only_an_effect_that_changes_gets_a_trend():
    rng = np.random.default_rng(2)
    early = rng.exponential(np.exp(-X[:, 0] - X[:, 1]))
    time = np.where(early < 0.5, early, 0.5 + rng.exponential(np.exp(-X[:, 0] + X[:, 1])))
    loss, target = PartialLikelihood.of(time, ONES > 0, period_ends(time, ONES.astype(int), 1, 6)[0])
    blocks = [Block(range(at, at + 1), degree, 0.1 / 10**degree) for at in range(2) for degree in range(3)]
    slopes, [without] = fit_varying_slopes(X.astype(np.float32), blocks, target, loss, ONES, [np.arange(300)])
    assert np.ptp(slopes[0]) < 0.3 and slopes[1, 0] > 0.7 and slopes[1, -1] < -0.7
    refit = fit_varying_slopes(X[300:].astype(np.float32), blocks, target[300:], loss, ONES[300:], [])[0]
    assert np.abs(without - refit).mean() < np.abs(slopes - refit).mean()
