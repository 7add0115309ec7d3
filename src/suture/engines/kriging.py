"""Each value of a patient's series as predicted from the others: kriging, by Kalman filters.

A series has mean 0 and variance 1. It is the sum of the patient's level, a drift whose correlation fades
exponentially with time, and noise. Its rows stand in order, and ``steps`` has the time since the row before:
infinite where that is unknown, and NaN where a new patient starts.
"""

from itertools import product

import numpy as np

from suture.base.arrays import Matrix, Vector
from suture.engines.kernels import dense, kernel

_NOISES, _LEVELS, _RANGES = (0.02, 0.08, 0.2, 0.35, 0.55, 0.75, 0.92), (0.05, 0.5, 0.95), (1.5, 6.0)


def krige(series: Matrix, steps: Vector, variograms: Matrix, later: bool) -> Matrix:
    """Each cell's expectation, given its patient's earlier cells and perhaps the ``later`` ones.

    A row of ``variograms`` has a column's shares of level and of drift, and the drift's range in time.
    """
    columns = dense(series.T)
    means = np.empty_like(columns)
    _krige(columns, dense(steps), dense(variograms), later, means)
    return means.T


def fit_variograms(series: Matrix, steps: Vector, later: bool) -> tuple[Matrix, Vector]:
    """For each column the variogram that predicts best, and the share of its variance that this explains."""
    timed = steps[np.isfinite(steps) & (steps > 0)]
    typical = float(f"{np.median(timed):.1g}") if len(timed) else 1.0
    shapes = [*product(_LEVELS[:-1], _RANGES), (_LEVELS[-1], _RANGES[-1])]
    grid = np.array(
        [
            ((1 - noise) * level, (1 - noise) * (1 - level), reach * typical)
            for noise, (level, reach) in product(_NOISES, shapes)
        ]
    )
    errors = np.array(
        [
            np.nansum((series - krige(series, steps, np.tile(one, (series.shape[1], 1)), later)) ** 2, 0)
            for one in grid
        ]
    )
    return grid[errors.argmin(axis=0)], 1 - errors.min(axis=0) / (np.nansum(series**2, axis=0) + 1e-12)


@kernel
def _krige(columns: Matrix, steps: Vector, variograms: Matrix, later: bool, means: Matrix) -> None:
    """The process is reversible, so one filter runs each way, and their information adds up."""
    rows = len(steps)
    information = np.empty((rows, 5))
    for column in range(len(columns)):
        level, drift, reach = variograms[column]
        fading = np.exp(-steps / reach)
        information[:] = 0.0
        information[:, 0], information[:, 2] = 1 / level, 1 / drift
        for backwards in range(2 if later else 1):
            m_level = m_drift = p_level = p_both = p_drift = 0.0
            for turn in range(rows):
                row = rows - 1 - turn if backwards else turn
                kept = fading[row + backwards] if turn else np.nan
                if np.isnan(kept):
                    m_level, m_drift, p_level, p_both, p_drift = 0.0, 0.0, level, 0.0, drift
                else:
                    m_drift, p_both = kept * m_drift, kept * p_both
                    p_drift = drift + kept * kept * (p_drift - drift)
                    scale = 1 / (p_level * p_drift - p_both * p_both)
                    information[row, 0] += scale * p_drift - 1 / level
                    information[row, 1] -= scale * p_both
                    information[row, 2] += scale * p_level - 1 / drift
                    information[row, 3] += scale * (p_drift * m_level - p_both * m_drift)
                    information[row, 4] += scale * (p_level * m_drift - p_both * m_level)
                if not np.isnan(columns[column, row]):
                    c_level, c_drift = p_level + p_both, p_both + p_drift
                    weight = 1 / (c_level + c_drift + 1 - level - drift)
                    surprise = weight * (columns[column, row] - m_level - m_drift)
                    m_level, m_drift = m_level + c_level * surprise, m_drift + c_drift * surprise
                    p_level -= weight * c_level * c_level
                    p_both -= weight * c_level * c_drift
                    p_drift -= weight * c_drift * c_drift
        for row in range(rows):
            a, b, c = information[row, 0], information[row, 1], information[row, 2]
            scale = 1 / (a * c - b * b)
            means[column, row] = scale * ((c - b) * information[row, 3] + (a - b) * information[row, 4])
