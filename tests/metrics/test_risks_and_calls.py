import numpy as np
import pytest
from scipy.special import expit
from sklearn import metrics as sk

from suture.metrics import calls, risks
from suture.metrics.estimates import Estimate

# Ten rows at risk 0.1 with two events, and ten at 0.9 with five.
RISK = np.repeat([0.1, 0.9], 10)
EVENT = np.array([1, 1, *[0] * 8, *[1] * 5, *[0] * 5], dtype=bool)
ONES = np.ones(20)


def test_auc_has_delongs_variance():
    auc = risks.auc(EVENT, RISK, ONES)
    assert auc.value == pytest.approx(0.664835, abs=1e-6)
    assert auc.variance() == pytest.approx(0.01343437, abs=1e-8)


def test_the_calibration_intercept_is_fitted_with_the_slope_held_at_one():
    assert risks.calibration_slope(EVENT, RISK, ONES).value == pytest.approx(0.315465, abs=1e-6)
    assert risks.calibration_intercept(EVENT, RISK, ONES).value == pytest.approx(-1.466337, abs=1e-6)


def test_net_benefit_calls_a_risk_equal_to_the_threshold():
    assert calls.net_benefit(EVENT, RISK >= 0.25, ONES, 0.25).value == pytest.approx(1 / 6)
    assert calls.net_benefit(EVENT, RISK >= 0.9, ONES, 0.9).value == pytest.approx(-2)


def test_the_slope_is_undefined_when_the_risks_separate_the_classes():
    assert np.isnan(risks.calibration_slope(RISK > 0.5, RISK, ONES).interval()).all()


def test_auc_ignores_a_shift_between_folds():
    folds = np.repeat([0, 1], 4)
    event = np.array([0, 0, 1, 1] * 2, dtype=bool)
    risk = np.array([0.1, 0.2, 0.3, 0.4, 0.6, 0.7, 0.8, 0.9])
    assert risks.auc(event, risk, np.ones(8), folds).value == 1
    assert risks.auc(event, risk, np.ones(8)).value == 0.75


def draw(rng, rows=400):
    score = rng.normal(size=rows)
    event, risk, weights = (
        rng.random(rows) < expit(score),
        expit(1.3 * score).round(2),
        rng.uniform(0.5, 2, rows),
    )
    return event, risk.clip(0.01, 0.99), weights


def every_figure(event, risk, weights):
    called, labels = risk >= 0.5, event.astype(int)
    return {
        "auc": risks.auc(event, risk, weights),
        "brier": risks.brier(event, risk, weights),
        "log_loss": risks.log_loss(labels, np.column_stack([1 - risk, risk]), weights),
        "accuracy": calls.accuracy(labels, called, weights),
        "sensitivity": calls.sensitivity(event, called, weights),
        "specificity": calls.specificity(event, called, weights),
        "precision": calls.precision(event, called, weights),
        "f": calls.f_measure(event, called, weights),
        "kappa": calls.kappa(labels, called.astype(int), weights),
        "slope": risks.calibration_slope(event, risk, weights),
        "intercept": risks.calibration_intercept(event, risk, weights),
    }


def test_weighted_figures_equal_scikit_learns():
    event, risk, weights = draw(np.random.default_rng(0))
    called, ours = risk >= 0.5, every_figure(event, risk, weights)
    theirs = {
        "auc": sk.roc_auc_score(event, risk, sample_weight=weights),
        "brier": sk.brier_score_loss(event, risk, sample_weight=weights),
        "log_loss": sk.log_loss(event, risk, sample_weight=weights),
        "accuracy": sk.accuracy_score(event, called, sample_weight=weights),
        "sensitivity": sk.recall_score(event, called, sample_weight=weights),
        "specificity": sk.recall_score(~event, ~called, sample_weight=weights),
        "precision": sk.precision_score(event, called, sample_weight=weights),
        "f": sk.f1_score(event, called, sample_weight=weights),
        "kappa": sk.cohen_kappa_score(event, called, sample_weight=weights),
    }
    assert {name: ours[name].value for name in theirs} == pytest.approx(theirs)


def test_each_stated_variance_is_the_variance_over_fresh_samples():
    rng = np.random.default_rng(1)
    samples = [every_figure(*draw(rng)) for _ in range(400)]
    for name in samples[0]:
        stated = np.mean([sample[name].variance() for sample in samples])
        assert stated == pytest.approx(np.var([sample[name].value for sample in samples]), rel=0.2), name


@pytest.mark.parametrize("name", ["brier", "sensitivity", "f", "kappa", "slope", "intercept"])
def test_a_rows_influence_is_how_fast_the_figure_moves_with_its_weight(name):
    event, risk, weights = draw(np.random.default_rng(3), 60)
    risk = risk / 1.3  # Calls are then rarer than events, so that kappa's chance agreement matters.
    figure, step = every_figure(event, risk, weights)[name], 1e-5
    for row in range(6):
        moved = every_figure(event, risk, weights * (1 + step * (np.arange(60) == row)))[name]
        assert (moved.value - figure.value) / step == pytest.approx(figure.influence[row], abs=1e-5)


def test_the_brier_score_of_several_classes_sums_over_them():
    given = np.array([[0.5, 0.3, 0.2], [1, 0, 0]])
    assert risks.brier_of_classes(np.array([0, 2]), given, np.ones(2)).value == pytest.approx((0.38 + 2) / 2)


def test_a_share_gets_wilsons_interval_even_when_all_rows_agree():
    assert Estimate.ratio(np.repeat([1.0, 0.0], [81, 182]), np.ones(263)).interval()[1:] == pytest.approx(
        (0.2553, 0.3662), abs=1e-4
    )
    assert Estimate.ratio(ONES, ONES).interval() == pytest.approx((1, 0.8389, 1), abs=1e-4)


def test_repeating_each_patient_does_not_narrow_the_interval():
    event, risk, weights = draw(np.random.default_rng(2))
    once = risks.auc(event, risk, weights).interval()
    patients = np.repeat(np.arange(len(event)), 4)
    repeated = risks.auc(event[patients], risk[patients], weights[patients]).interval(patients)
    assert repeated == pytest.approx(once, abs=1e-3)
