"""The analysis model within a chain, where a patient's outcomes are correlated.

The deviance residuals get an exchangeable working correlation. For a linear model that is exactly the
likelihood under a random intercept, and without correlation it is exact for any model.
"""

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.mice.chained.nesting import Groups
from suture.mice.families import Posterior

_STEP, _MOST_CORRELATION = 1e-3, 0.98


def information(posterior: Posterior, scores: Vector) -> Vector:
    """The curvature of each row's log likelihood."""
    below, at, above = posterior.log_likelihood(scores + _STEP * np.c_[-1:2], np.arange(len(scores)))
    return np.maximum(2 * at - below - above, 0) / _STEP**2


class WorkingCorrelation:
    """That of a model whose linear predictor is now ``scores``."""

    def __init__(self, posterior: Posterior, scores: Vector, patients: Groups) -> None:
        self._posterior, self._patients = posterior, patients
        self._now = self._residuals(scores, np.arange(len(scores)))
        centred, pairs = self._now - self._now.mean(), patients.sizes @ (patients.sizes - 1)
        products = (patients.sums(centred) ** 2).sum() - centred @ centred
        self.value = float(np.clip(products / max(pairs * centred.var(), 1e-12), 0, _MOST_CORRELATION))

    def log_likelihood(self, scores: Matrix, rows: Indices, units: Groups) -> Matrix:
        """That of the patient's outcomes, when the ``rows`` of one unit (columns) take other ``scores``."""
        residuals, patients = self._residuals(scores, rows), self._patients
        owners = patients.codes[rows[units.one_of_each(np.arange(len(rows)))]]
        totals = patients.sums(self._now)[owners] + units.sums(residuals - self._now[rows])
        shrinkage = self.value / (1 + (patients.sizes[owners] - 1) * self.value)
        return (shrinkage * totals**2 - units.sums(residuals**2)) / (2 * (1 - self.value))

    def _residuals(self, scores: Matrix, rows: Indices) -> Matrix:
        here, above = (self._posterior.log_likelihood(at, rows) for at in (scores, scores + _STEP**2))
        return np.copysign(np.sqrt(np.maximum(-2 * here, 0)), above - here)
