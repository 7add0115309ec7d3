import numpy as np
import pytest
from pytest import approx

from suture.mice.pooling.rubin import combine, joint_test

ESTIMATES, VARIANCES = [13, 14, 15, 16, 17], [3, 4, 5, 6, 7]


def test_the_variances_combine_as_in_the_worked_example():
    pooled = combine(ESTIMATES, VARIANCES)
    assert (pooled.estimate, pooled.between, pooled.total, pooled.share_from_gaps) == (15, 2.5, 8, 0.375)
    assert pooled.missing_information == approx((0.6 + 2 / (28.44444 + 3)) / 1.6)


@pytest.mark.parametrize(("complete_df", "df"), [(np.inf, 28.44444), (999_999, 28.44315), (20, 8.14496)])
def test_barnard_rubin_degrees_of_freedom(complete_df, df):
    assert combine(ESTIMATES, VARIANCES, complete_df).df == approx(df, abs=1e-5)


def test_the_interval_uses_those_degrees_of_freedom():
    assert combine(ESTIMATES, VARIANCES, 20).interval() == approx((8.49779, 21.50221), abs=1e-5)


def test_identical_imputations_with_infinite_degrees_of_freedom_give_the_normal_interval():
    pooled = combine([2, 2, 2], [1, 1, 1])
    assert pooled.interval() == approx((2 - 1.959964, 2 + 1.959964))
    assert pooled.p_value == approx(0.0455003)
    assert joint_test([[2], [2], [2]], np.ones((3, 1, 1))).p_value == approx(0.0455003)


def test_the_joint_test_equals_mitml_d1():
    estimates = np.column_stack([[1, 1.4, 0.7, 1.2, 0.9], [-0.5, -0.2, -0.9, -0.4, -0.3]])
    covariances = [[[0.2, 0.05], [0.05, 0.3]]] * 5
    found = joint_test(estimates, covariances)
    assert (found.statistic, found.df1, found.df2) == approx((2.7307692, 2, 48.654609))
    assert joint_test(estimates, covariances, 30).df2 < 30


def test_the_joint_test_of_three_imputations_equals_mitml_d1():
    found = joint_test([[1, -0.5], [1.4, -0.2], [0.7, -0.9]], [[[0.2, 0.05], [0.05, 0.3]]] * 3)
    assert (found.statistic, found.df2, found.p_value) == approx((2.38858195, 22.5626722, 0.11457133))


def test_the_p_value_is_five_per_cent_when_the_interval_ends_at_zero():
    assert combine(np.subtract(ESTIMATES, 8.49779), VARIANCES, 20).p_value == approx(0.05, abs=1e-6)


def test_the_monte_carlo_error_is_the_standard_error_of_the_mean_over_imputations():
    assert combine(ESTIMATES, VARIANCES).monte_carlo_error == approx(0.5**0.5)
