import numpy as np
import pytest
from scipy.special import expit

from suture.metrics.estimates import Z_95
from suture.metrics.meta_analysis import LOGIT, pool_sites, random_effects

VALUES = np.array([1.21, 0.74, 1.62, 0.95, 0.38, 1.10])
VARIANCES = np.array([0.020, 0.045, 0.090, 0.012, 0.060, 0.150])
AUCS = expit(VALUES[:, None] + np.outer(VARIANCES**0.5, [0, -Z_95, Z_95]))


def test_pooling_matches_metafor():
    """metafor 4.8.0: rma(y, v, test = "knha"). The range mixes rma(tau2 = ) over tau, by each logLik."""
    found = pool_sites(AUCS, LOGIT)
    assert found[:5] == pytest.approx(expit([0.982162, 0.562195, 1.402129, -0.205629, 2.190733]), abs=1e-6)
    assert found[5:] == pytest.approx([0.311832, 0.724686, 6], abs=1e-6)


def test_sites_that_agree_by_chance_get_walds_interval():
    """metafor's rma(y, v). With test = "knha" it gives 0.066 to 0.152."""
    found = random_effects(np.array([0.10, 0.12, 0.08]), np.array([0.04, 0.02, 0.09]))
    assert (found.low, found.high, found.tau) == pytest.approx((-0.102180, 0.320244, 0), abs=1e-6)


def test_a_perfect_site_stays_in_and_one_without_an_interval_does_not():
    found = pool_sites(np.vstack([AUCS, [1, 0.8, 1], [0.1, np.nan, np.nan]]), LOGIT)
    assert found.sites == 7 and found.value > pool_sites(AUCS, LOGIT).value
    assert pool_sites(AUCS[:2], LOGIT) is None


def test_the_range_holds_a_new_site_where_sites_differ_little():
    rng, variances = np.random.default_rng(0), np.geomspace(0.3, 3, 15)
    each = [random_effects(rng.normal(0, (variances + 0.25) ** 0.5), variances) for _ in range(150)]
    new = rng.normal(0, 0.5, 500)
    assert np.mean([(one.new_site_low < new) & (new < one.new_site_high) for one in each]) > 0.94
