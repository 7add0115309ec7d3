"""Little's test that gaps are missing completely at random (JASA 1988;83:1198)."""

from typing import NamedTuple

import numpy as np

from suture.base.arrays import Matrix
from suture.engines.normal import fit_normal

_RIDGE = 1e-9  # Keeps the covariance of columns that determine each other invertible.


class LittleTest(NamedTuple):
    """The p-value is NaN where the patterns leave no degree of freedom."""

    statistic: float
    df: int
    p_value: float
    patterns: int


def little_test(values: Matrix, most_rounds: int = 1_000) -> LittleTest:
    """Compare each gap pattern's means with those of a normal model fitted by maximum likelihood.

    Columns that never vary and rows without a value say nothing, and are left out. Units do not matter.

    Parameters
    ----------
    values : ndarray of shape (rows, columns)
        Numbers, with NaN for gaps.
    most_rounds : int, default=1000
        The most iterations of EM.

    Returns
    -------
    LittleTest
        The chi-square ``statistic``, its ``df`` and ``p_value``, and the number of gap ``patterns``.

    Examples
    --------
    >>> little_test(np.array([[1, 2], [2, 1], [3, 5], [4, 3], [8, np.nan], [9, np.nan]])).df
    1
    """
    from scipy.special import chdtrc

    features = _standardised(values)
    if not features.size:
        return LittleTest(0.0, 0, np.nan, 0)
    normal = fit_normal(features, _RIDGE, 1e-7, most_rounds)
    patterns, of_row, sizes = np.unique(np.isnan(features), axis=0, return_inverse=True, return_counts=True)
    means = np.zeros(patterns.shape)
    np.add.at(means, of_row.ravel(), features / sizes[of_row.ravel(), None])
    # With its gaps at their expectations, a row's distance is the distance on its observed columns.
    offsets = normal.fill(means) - normal.mean
    statistic = float(sizes @ ((offsets @ normal.precision) * offsets).sum(axis=1))
    df = int((~patterns).sum()) - features.shape[1]
    return LittleTest(statistic, df, float(chdtrc(df, statistic)) if df else np.nan, len(patterns))


def _standardised(values: Matrix) -> Matrix:
    low, high = np.nanmin(values, axis=0, initial=np.inf), np.nanmax(values, axis=0, initial=-np.inf)
    varies = low < high
    scaled = (values[:, varies] - low[varies]) / (high - low)[varies]
    scaled = scaled[~np.isnan(scaled).all(axis=1)]
    return (scaled - np.nanmean(scaled, axis=0)) / np.nanstd(scaled, axis=0)
