"""Fills by regression on similar training rows."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from suture.base.arrays import Mask, Matrix
from suture.base.states import require, state
from suture.engines.coding import Coding, fit_coding
from suture.engines.neighbours import Donors, nearest_rows
from suture.methods.catalogue import Between
from suture.methods.contracts import ImputerMethod, Training
from suture.methods.literature.imputers.donors import by_blocks, complete_pool
from suture.methods.samples import sampled_values

_MOST_DONORS, _MOST_COMPLETE_DONORS = 2_000, 1_000
_RIDGE = 1e-3  # Stands in for the pseudo-inverse, where columns repeat each other.
_MOST_CELLS = 100_000  # The neighbours gathered at once stay in the processor's cache.


@dataclass(frozen=True)
class _RowRegression(ABC):
    coding: Coding
    donors: Donors
    count: int

    def __post_init__(self) -> None:
        require(self.coding.width == len(self.donors.levels), "the coding and the donors differ in width")

    def fill(self, values: Matrix) -> Matrix:
        return self.coding.collapse(by_blocks(self._fill_block, self.coding.expand(values), self.donors))

    @abstractmethod
    def _fill_block(self, rows: Matrix) -> Matrix: ...


@state("local-least-squares")
class LocalRegression(_RowRegression):
    def _fill_block(self, rows: Matrix) -> Matrix:
        known = ~np.isnan(rows)
        near = nearest_rows(self.donors.mean_squares(rows), self.count)
        parts = np.array_split(
            np.arange(len(rows)), min(len(rows), 1 + near.size * rows.shape[1] // _MOST_CELLS)
        )
        targets = np.where(known, rows, 0.0)[:, :, None]
        return np.vstack([_mixture(self.donors.rows[near[at]], known[at], targets[at]) for at in parts])


def _mixture(neighbours: Matrix, known: Mask, targets: Matrix) -> Matrix:
    """For each row, the smallest mixture of its neighbours that reproduces its known features."""
    seen = neighbours * known[:, None, :]
    count, width = seen.shape[1:]
    if width <= count:
        shares = seen @ np.linalg.solve(seen.mT @ seen + _RIDGE * np.eye(width), targets)
    else:
        shares = np.linalg.solve(seen @ seen.mT + _RIDGE * np.eye(count), seen @ targets)
    return (shares.mT @ neighbours)[:, 0]


@state("row-least-squares")
class SingleRegressions(_RowRegression):
    def _fill_block(self, rows: Matrix) -> Matrix:
        near = self.donors.nearest(self.donors.unexplained(rows), np.isnan(rows), self.count)
        found = np.isfinite(near.distances)
        # A row's gaps share most of their donors, so each pair of rows is regressed once.
        pairs, pair_of = np.unique(
            (near.rows[:, None] * len(self.donors) + near.donors)[found], return_inverse=True
        )
        lines = _lines(rows[pairs // len(self.donors)], self.donors.rows[pairs % len(self.donors)])
        intercept, slope, explained = lines[:, pair_of]
        gap = np.nonzero(found)[0]
        guesses = intercept + slope * self.donors.rows[near.donors[found], near.columns[gap]]
        weights = (explained / (1 - explained + 1e-6)) ** 2
        sums, totals = (np.bincount(gap, terms, len(found)) for terms in (weights * guesses, weights))
        filled = rows.copy()
        filled[near.rows, near.columns] = sums / np.maximum(totals, 1e-300)
        return filled


def _lines(targets: Matrix, donors: Matrix) -> Matrix:
    """The intercept, slope and squared correlation of each target on its donor, over shared columns."""
    shared = ~np.isnan(targets + donors)
    pair = np.where(shared, [targets, donors], 0.0)
    means = pair.sum(axis=2) / shared.sum(axis=1)
    y, x = (pair - means[:, :, None]) * shared
    joint = np.vecdot(x, y)
    slope = joint / np.vecdot(x, x)
    return np.array([means[0] - slope * means[1], slope, slope * joint / np.vecdot(y, y)])


def _coded(training: Training, rows: Matrix) -> tuple[Coding, Donors]:
    coding = fit_coding(training.values, training.schema)
    return coding, Donors(coding.expand(rows), np.zeros(coding.width, dtype=np.int64))


@dataclass(frozen=True)
class LocalLeastSquares(ImputerMethod):
    """Least squares on the k nearest complete rows, among at most 1,000 (or k, if that is more)."""

    source = "Purwar 2015"
    keeps_rows = True

    k: Annotated[int, Between(1, 2_000)] = 200

    def fit(self, training: Training) -> LocalRegression:
        pool = complete_pool(training, max(self.k, _MOST_COMPLETE_DONORS))
        return LocalRegression(*_coded(training, pool), self.k)


@dataclass(frozen=True)
class RowLeastSquares(ImputerMethod):
    """LSImpute_Rows: regress the row on each of the k best correlated rows, among at most 2,000."""

    source = "Paramasivam 2009"
    keeps_rows = True

    k: Annotated[int, Between(1, 100)] = 10

    def fit(self, training: Training) -> SingleRegressions:
        return SingleRegressions(*_coded(training, sampled_values(training, _MOST_DONORS)), self.k)
