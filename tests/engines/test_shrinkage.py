import numpy as np
import pytest
from pytest import approx

from suture.engines.shrinkage import _firth_augmented
from suture.tables.formula.design import standardise, whitening


@pytest.mark.parametrize("classes", [2, 4])
def test_each_whitened_row_adds_half_its_leverage_to_each_end(classes):
    rng = np.random.default_rng(0)
    design = np.column_stack([np.ones(50), rng.normal(size=(50, 1)) + rng.normal(size=(50, 3))])
    standard = standardise(design[:, 1:])[0]
    table, labels = (standard @ whitening(standard))[:, 1:], np.arange(50) % classes
    rows, augmented, weights = _firth_augmented(table, labels, classes, np.ones(50))
    halves, is_copy = np.diag(design @ np.linalg.pinv(design)) / 2, table[:, :1] == rows[:, 0]
    for label in range(classes):
        added = is_copy @ (weights * (augmented == label)) - (labels == label)
        assert added == approx(halves * (label in (0, classes - 1)) / (classes - 1))
