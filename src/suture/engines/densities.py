"""Groups of rows, each with independent columns: a normal curve for a number, and shares for a category."""

import numpy as np
from scipy.special import softmax

from suture.base.arrays import Indices, Matrix, Vector
from suture.base.states import require_array, state

_LARGEST_LOSS = 1e6  # For one cell, so that a wild value cannot round the other columns' evidence away.


@state("densities")
class Densities:
    """``levels`` counts each column's levels, with 0 for a number.

    ``means`` and ``deviations`` are numbers by groups, and ``log_shares`` is all the levels by groups.
    """

    levels: Indices
    log_priors: Vector
    means: Matrix
    deviations: Matrix
    log_shares: Matrix

    def __post_init__(self) -> None:
        require_array(self.levels, np.int64, None)
        require_array(self.log_priors, np.float64, None)
        for array in (self.means, self.deviations):
            require_array(array, np.float64, int((self.levels == 0).sum()), len(self.log_priors))
        require_array(self.log_shares, np.float64, int(self.levels.sum()), len(self.log_priors))

    def memberships(self, values: Matrix) -> Matrix:
        """Each row's probability of each group, by Bayes' rule. Gaps are skipped."""
        logs = np.tile(self.log_priors, (len(values), 1))
        for cells, mean, deviation in zip(
            values.T[self.levels == 0], self.means, self.deviations, strict=True
        ):
            loss = ((cells[:, None] - mean) / deviation) ** 2 / 2 + np.log(deviation)
            logs -= np.nan_to_num(np.minimum(loss - loss.min(axis=1, keepdims=True), _LARGEST_LOSS))
        starts = np.cumsum(self.levels) - self.levels
        for column in np.flatnonzero(self.levels):
            known = ~np.isnan(values[:, column])
            logs[known] += self.log_shares[starts[column] + values[known, column].astype(np.int64)]
        return softmax(logs, axis=1)


def fit_densities(
    values: Matrix,
    levels: Indices,
    members: Matrix,
    least_deviation: Vector | float,
    pseudo_count: float = 1.0,
) -> Densities:
    """``members`` is each row's weight in each group. Numbers must be scaled, so that they can be squared.

    ``pseudo_count`` is added to every count. A group that lacks a number takes all the rows' curve.
    """
    numbers = values[:, levels == 0]
    known, filled = ~np.isnan(numbers), np.nan_to_num(numbers)
    sums = np.array([part.T @ members for part in (known.astype(float), filled, filled**2)])
    sums = np.where(sums[0] > 0, sums, sums.sum(axis=2, keepdims=True))
    means, squares = sums[1:] / np.maximum(sums[0], 1e-12)
    deviations = np.sqrt(np.maximum(squares - means**2, np.reshape(least_deviation, (-1, 1)) ** 2))
    log_shares = [np.zeros((0, members.shape[1]))]
    for column in np.flatnonzero(levels):
        counts = (values[:, column] == np.arange(levels[column])[:, None]) @ members + pseudo_count
        log_shares.append(np.log(counts / counts.sum(axis=0)))
    sizes = members.sum(axis=0) + pseudo_count
    log_priors = np.where(members.any(axis=0), np.log(sizes / sizes.sum()), -np.inf)
    return Densities(levels, log_priors, means, deviations, np.vstack(log_shares))
