import numpy as np
import pytest
from scipy.special import expit

from suture.metrics.calibration_band import smooth_calibration
from suture.metrics.estimates import Interval
from suture.metrics.validated_slope import cross_validated_slope

ROWS = np.arange(1_000)


@pytest.mark.parametrize(("events", "ends"), [(0, (0, 0.036217)), (3, (0.006230, 0.085176))])
def test_one_plain_window_has_clopper_and_pearsons_interval(events, ends):
    """R's binom.test(events, 100)."""
    rows = ROWS[:100]
    points = smooth_calibration(rows < events, np.full(100, 0.02), np.ones(100), rows, rows)
    assert points[0, 2:] == pytest.approx(ends, rel=0.03, abs=1e-9)


def test_the_band_holds_risks_under_one_percent():
    rng, bands = np.random.default_rng(0), []
    for _ in range(40):
        risk, weights = expit(rng.normal(-4, 2, 1_000)), rng.uniform(0.5, 2, 1_000)
        bands.append(smooth_calibration(rng.random(1_000) < risk, risk, weights, ROWS, ROWS))
    true, _, low, high = np.vstack(bands).T
    assert ((low <= true) & (true <= high))[true < 0.01].mean() > 0.95
    assert np.median(high[true < 0.01]) < 0.06


def test_repeats_do_not_narrow_the_band_and_unlike_centres_widen_it():
    rng = np.random.default_rng(0)
    risk, centres = rng.uniform(0.2, 0.4, 1_000), ROWS % 5
    given = [rng.random(1_000) < risk + 0.08 * (centres - 2), risk, np.ones(1_000), ROWS, ROWS]
    once = smooth_calibration(*given)
    repeated = smooth_calibration(*(np.tile(one, 3) for one in given))
    assert repeated[1:-1] == pytest.approx(once[1:-1], abs=0.01)
    assert np.ptp(smooth_calibration(*given[:4], centres)[15, 2:]) > 1.5 * np.ptp(once[15, 2:])


def test_a_validated_slope_reaches_higher_or_has_no_interval_without_a_signal():
    assert cross_validated_slope(Interval(1, 0.5, 1.5)) == pytest.approx((1, 0.5, np.exp(0.5)))
    assert np.isnan(cross_validated_slope(Interval(-0.4, -1.5, 0.7))[1:]).all()
    assert cross_validated_slope(Interval(0.05, -0.1, 0.2)).high < 0.4
