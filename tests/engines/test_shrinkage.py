import numpy as np
from pytest import approx

from suture.engines.shrinkage import _firth_augmented
from suture.tables.formula.design import standardise, whitening


def test_each_whitened_row_is_augmented_by_half_its_leverage():
    rng = np.random.default_rng(0)
    design = np.column_stack([np.ones(50), rng.normal(size=(50, 1)) + rng.normal(size=(50, 3))])
    standard = standardise(design[:, 1:])[0]
    weights = _firth_augmented((standard @ whitening(standard))[:, 1:], np.arange(50) % 2, np.ones(50))[2]
    assert weights[50:] == approx(np.diag(design @ np.linalg.pinv(design)) / 2)
