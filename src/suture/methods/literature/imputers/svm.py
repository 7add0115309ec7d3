"""Fills from one support vector machine a column."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from suture.base.arrays import Matrix, Vector
from suture.base.parallel import parallel_map
from suture.base.states import require_array, state
from suture.engines.coding import Coding, fit_coding
from suture.methods.catalogue import Between
from suture.methods.contracts import ImputerMethod, Training
from suture.methods.samples import sampled_values

_BATCH = 2_000


@state("support-vector-fills")
class SupportVectorFills:
    """Feature f is ``intercepts[f]`` plus ``duals[:, f]`` times the kernel with each of ``rows``."""

    coding: Coding
    rows: Matrix
    duals: Matrix
    intercepts: Vector

    def __post_init__(self) -> None:
        require_array(self.rows, np.float64, None, self.coding.width)
        require_array(self.duals, np.float64, *self.rows.shape)
        require_array(self.intercepts, np.float64, self.coding.width)

    def fill(self, values: Matrix) -> Matrix:
        return self.fill_columns(values, range(values.shape[1]))

    def fill_columns(self, values: Matrix, columns: Iterable[int]) -> Matrix:
        features = np.nan_to_num(self.coding.expand(values))
        guesses, columns = features.copy(), list(columns)
        for start in range(0, len(values), _BATCH):
            batch = slice(start, start + _BATCH)
            distances = _squared_distances(features[batch], self.rows)
            for column in columns:
                gaps, block = np.isnan(values[batch, column]), self.coding.block(column)
                others = distances[gaps] - (self.rows[:, block] ** 2).sum(axis=1)
                gram = _kernel(others, self.coding, block)
                guesses[batch][gaps, block] = gram @ self.duals[:, block] + self.intercepts[block]
        return self.coding.collapse(guesses)


@dataclass(frozen=True)
class SvmFill(ImputerMethod):
    """Each column predicted from the others by a support vector machine with a radial kernel.

    Columns are standardised, and other gaps count as the mean. The kernel's gamma is one over the number of
    inputs, and ``cost`` is C. A number is fitted by regression with a tube of 0.1, and a category by one
    classifier a level. The time is quadratic in the rows, so it learns from a sample of ``rows`` of them.
    """

    source = "Purwar 2015"
    keeps_rows = True

    cost: Annotated[float, Between(0.001, 1000)] = 1.0
    rows: Annotated[int, Between(10, 5000)] = 1000

    def fit(self, training: Training) -> SupportVectorFills:
        coding = fit_coding(training.values, training.schema)
        values = sampled_values(training, self.rows)
        features = np.nan_to_num(coding.expand(values))
        distances = _squared_distances(features, features)

        def fit_column(column: int) -> Matrix:
            known, block = np.flatnonzero(~np.isnan(values[:, column])), coding.block(column)
            targets, terms = features[known, block], np.zeros((len(values) + 1, block.stop - block.start))
            if len(known):
                others = distances[np.ix_(known, known)] - _squared_distances(targets, targets)
                gram = _kernel(others, coding, block)
                for at, target in enumerate(targets.T):
                    terms[[*known, -1], at] = self._machine(gram, target, coding, block.start + at)
            return terms

        terms = np.hstack(parallel_map(fit_column, range(values.shape[1])))
        supports = terms[:-1].any(axis=1)
        return SupportVectorFills(coding, features[supports], terms[:-1][supports], terms[-1])

    def _machine(self, gram: Matrix, target: Vector, coding: Coding, feature: int) -> Vector:
        """Each row's dual weight, then the intercept. A level's margins are put on its feature's scale."""
        from sklearn.svm import SVC, SVR

        terms = np.zeros(len(target) + 1)
        if np.ptp(target) == 0:
            terms[-1] = target[0]
            return terms
        if coding.level[feature] < 0:
            machine = SVR(kernel="precomputed", C=self.cost, epsilon=0.1).fit(gram, target)
            middle, reach = 0.0, 1.0
        else:
            middle, reach = (target.min() + target.max()) / 2, np.ptp(target) / 2
            machine = SVC(kernel="precomputed", C=self.cost, random_state=0).fit(gram, target > middle)
        terms[machine.support_] = reach * machine.dual_coef_[0]
        terms[-1] = reach * machine.intercept_[0] + middle
        return terms


def _squared_distances(left: Matrix, right: Matrix) -> Matrix:
    return (left**2).sum(axis=1)[:, None] + (right**2).sum(axis=1) - 2 * left @ right.T


def _kernel(distances: Matrix, coding: Coding, block: slice) -> Matrix:
    inputs = max(1, coding.width - (block.stop - block.start))
    return np.exp(np.maximum(distances, 0) / -inputs)
