import numpy as np
from pytest import approx
from scipy import stats

from suture.metrics.estimates import Estimate
from suture.metrics.fill_error import relative_error

VALUES = np.random.default_rng(0).exponential(3, 24)


def mean(values, scale="plain"):
    return Estimate.ratio(values, np.ones(len(values)), scale)


def test_a_mean_over_few_groups_gets_students_interval_for_their_means():
    expected = stats.ttest_1samp(VALUES.reshape(6, 4).mean(axis=1), 0).confidence_interval()
    assert mean(VALUES).interval(np.repeat(np.arange(6), 4))[1:] == approx(tuple(expected))


def test_a_difference_is_paired():
    other = VALUES + np.linspace(0, 1, 24)
    assert (mean(other) - mean(VALUES)).interval() == approx(mean(other - VALUES).interval())


def test_a_positive_figure_gets_its_interval_on_the_log_scale():
    margin = 1.959964 * stats.sem(VALUES, ddof=0) / VALUES.mean()
    assert mean(VALUES, "positive").interval()[1:] == approx(VALUES.mean() * np.exp([-margin, margin]))


def test_an_agreement_is_a_share_stretched_from_minus_one_to_one():
    agrees = (VALUES > 1).astype(float)
    expected = 2 * np.array(mean(agrees, "share").interval()) - 1
    assert mean(2 * agrees - 1, "agreement").interval() == approx(expected)


def test_relative_error_averages_root_mean_squares_and_shares_wrong_by_their_cells():
    losses, baseline = np.array([[1.0, 1], [1, 0], [1, 0]]), np.array([[4.0, 1], [4, 0], [4, 0]])
    hidden = np.array([[True, True], [True, False], [True, False]])
    found = relative_error(losses, baseline, hidden, is_category=np.array([False, True]))
    assert found.value == approx((3 * 0.5 + 1) / 4)


def test_repeats_restore_the_variance_that_rows_add_by_training():
    rng, studies = np.random.default_rng(0), []
    for x in rng.normal(size=(1_500, 100)):
        repeats = []
        for _ in range(4):
            fold = rng.permutation(100) % 5
            training_mean = (x.sum() - np.bincount(fold, x)[fold]) / 80
            repeats.append(Estimate.ratio(x * training_mean, np.ones(100), "plain"))
        pooled = Estimate.over_repeats(repeats, 5)
        studies.append((pooled.value, pooled.variance(), Estimate.mean(repeats).variance()))
    values, stated, influences_alone = np.transpose(studies)
    assert stated.mean() / values.var() == approx(1.05, abs=0.15)
    assert influences_alone.mean() / values.var() < 0.6


def test_what_two_models_share_between_repeats_leaves_their_difference():
    ours, theirs = (
        Estimate.over_repeats([Estimate(value + lead, np.zeros(9)) for value in (0.6, 0.7, 0.8)], 5)
        for lead in (0.1, 0.0)
    )
    assert ours.variance() == approx(2.5 * 0.01)
    assert (ours - theirs).variance() == approx(0)
