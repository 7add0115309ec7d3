"""Rubin's rules: one estimate and its uncertainty from the analyses of several imputed tables."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from suture.base.arrays import Vector


@dataclass(frozen=True)
class Combined:
    """Pooled estimates, with their mean variance within imputations and their variance between them."""

    estimate: Vector
    within: Vector
    between: Vector
    draws: int
    complete_df: float | Vector

    @property
    def total(self) -> Vector:
        return self.within + (1 + 1 / self.draws) * self.between

    @property
    def share_from_gaps(self) -> Vector:
        """Lambda: the share of the total variance that the gaps cause."""
        return 1 - self.within / self.total

    @property
    def df(self) -> Vector:
        """Barnard and Rubin's degrees of freedom (Biometrika 1999;86:948)."""
        if self.draws == 1:
            return np.full_like(self.estimate, self.complete_df)
        share = self.share_from_gaps
        return _small_sample_df(share**2 / (self.draws - 1), share, self.complete_df)

    @property
    def missing_information(self) -> Vector:
        """The fraction of missing information: lambda, corrected for the finite number of draws."""
        share = self.share_from_gaps
        return share + (1 - share) * 2 / (self.df + 3) * (self.draws > 1)

    @property
    def monte_carlo_error(self) -> Vector:
        """The standard deviation of the estimate over seeds."""
        return np.sqrt(self.between / self.draws)

    @property
    def p_value(self) -> Vector:
        return 2 * special.stdtr(self.df, -np.abs(self.estimate) / np.sqrt(self.total))

    def interval(self, level: float = 0.95) -> tuple[Vector, Vector]:
        reach = special.stdtrit(self.df, (1 + level) / 2) * np.sqrt(self.total)
        return self.estimate - reach, self.estimate + reach


@dataclass(frozen=True)
class JointTest:
    """An F test that several coefficients are all zero."""

    statistic: float
    df1: int
    df2: float
    p_value: float


def combine(estimates: ArrayLike, variances: ArrayLike, complete_df: float | Vector = np.inf) -> Combined:
    """Pool estimates with one row an imputation. ``complete_df`` is what a table without gaps would have.

    >>> float(combine([13, 14, 15, 16, 17], [3, 4, 5, 6, 7]).total)
    8.0
    """
    values = np.asarray(estimates, dtype=float)
    between = values.var(axis=0, ddof=min(1, len(values) - 1))
    return Combined(
        values.mean(axis=0), np.asarray(variances).mean(axis=0), between, len(values), complete_df
    )


def joint_test(estimates: ArrayLike, covariances: ArrayLike, complete_df: float = np.inf) -> JointTest:
    """The pooled Wald test D1 of Li, Raghunathan and Rubin (JASA 1991;86:1065).

    A finite ``complete_df`` bounds its denominator degrees of freedom in Barnard and Rubin's way.
    """
    within = np.asarray(covariances, dtype=float).mean(axis=0)
    unit = np.sqrt(np.diag(within))
    values, precision = np.asarray(estimates) / unit, np.linalg.inv(within / np.outer(unit, unit))
    draws, size = values.shape
    mean = values.mean(axis=0)
    spread = size * (draws - 1)
    increase = (1 + 1 / draws) * np.sum((values - mean) @ precision * (values - mean)) / max(spread, 1)
    statistic = float(mean @ precision @ mean / (size * (1 + increase)))
    df = complete_df
    if draws > 1:
        with np.errstate(divide="ignore", over="ignore"):
            if spread > 4:
                large_sample = 4 + (spread - 4) * (1 + (1 - 2 / spread) / increase) ** 2
            else:
                large_sample = spread * (1 + 1 / size) * (1 + 1 / increase) ** 2 / 2
        df = float(_small_sample_df(1 / large_sample, increase / (1 + increase), complete_df))
    p_value = special.fdtrc(size, df, statistic) if df < 1e9 else special.chdtrc(size, size * statistic)
    return JointTest(statistic, size, df, float(p_value))


def _small_sample_df(inverse_large_sample: Vector, share: Vector, complete_df: float | Vector) -> Vector:
    observed = (1 - share) * complete_df * (1 - 2 / (complete_df + 3))
    with np.errstate(divide="ignore"):
        return 1 / (inverse_large_sample + 1 / observed)
