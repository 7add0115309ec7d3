"""A random intercept for each centre: its indicator's coefficient has a prior whose variance is drawn too.

Without that prior, each centre's sampling error would be imputed as a true difference between centres.
"""

import numpy as np

from suture.base.arrays import Matrix

_FIRST_VARIANCE, _PRIOR_SQUARES = 0.5, 0.02


class CentreVariance:
    """The variance of one regression's last ``count`` coefficients. With no centres it changes nothing."""

    def __init__(self, count: int) -> None:
        self._count, self._variance = count, _FIRST_VARIANCE

    def within(self, prior: Matrix) -> Matrix:
        """The prior precision, with that of the centres."""
        if self._count:
            prior, centres = prior.copy(), np.arange(-self._count, 0)
            prior[centres, centres] = 1 / self._variance
        return prior

    def redraw(self, coefficients: Matrix, deviation: float, rng: np.random.Generator) -> None:
        """``deviation`` is the prior's unit: that of the residuals in a linear model, and otherwise 1."""
        if self._count:
            levels = coefficients[..., -self._count :] / max(deviation, 1e-12)
            self._variance = ((levels**2).sum() + _PRIOR_SQUARES) / rng.chisquare(levels.size)
