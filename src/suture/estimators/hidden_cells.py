"""Known cells that were hidden, and how far fills are from them. Every stated fill error is made here."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.methods.contracts import Training
from suture.metrics.estimates import Estimate
from suture.metrics.fill_error import relative_error
from suture.tables.matrix.schema import Column

_PRIOR_GAPS = 10  # Pseudo-counts, spread evenly over the cells, that steady the weights if gaps are few.


@dataclass(frozen=True)
class HiddenCells:
    """Cells of ``table``, which may recur, each with its ``baseline`` fill: the mean or the commonest level.

    Other fills are given in the same order.
    """

    table: Training
    rows: Indices
    columns: Indices
    baseline: Vector
    weights: Vector

    def like_gaps(self, guesses: Vector, gap_columns: Indices, gap_guesses: Vector) -> Self:
        """Weighted to stand for the table's real gaps, given one model's guesses at both.

        Known cells differ from gaps: a test is ordered for the sick, whose values are higher and harder to
        guess. So a column's cells are post-stratified to have the same distribution of guesses as its gaps,
        and their weights sum to its number of gaps.
        """
        weights, gaps = np.empty(len(self.rows)), np.isnan(self.table.values).sum(axis=0)
        for at in self.tested:
            own = self.columns == at
            shares = _stratum_weights(guesses[own], gap_guesses[gap_columns == at], self.table.schema[at])
            weights[own] = gaps[at] * shares / shares.sum()
        return replace(self, weights=weights)

    @cached_property
    def tested(self) -> list[int]:
        """The columns that have a hidden cell."""
        return np.unique(self.columns).tolist()

    @cached_property
    def truth(self) -> Vector:
        return self.table.values[self.rows, self.columns]

    @property
    def counts(self) -> Indices:
        return np.bincount(self.columns, minlength=len(self.table.schema))

    def errors(self, fills: Vector) -> Vector:
        """Each column's root mean square error in its own unit, or its share wrong; NaN if untested."""
        losses = self.column_means(self._losses(fills))
        return np.where(self.table.schema.is_category, losses, np.sqrt(losses) * self.deviations)

    def relative_error(self, fills: Vector) -> Estimate:
        """The error as a share of the baseline's, with the influence of each row of the table."""
        losses, baseline = (self._by_row_and_kind(self._losses(each)) for each in (fills, self.baseline))
        return relative_error(losses, baseline, self._by_row_and_kind(1.0), np.array([False, True]))

    def column_means(self, figures: Vector) -> Vector:
        """The weighted mean of a figure of each cell, for each column."""
        width = len(self.table.schema)
        totals = np.bincount(self.columns, self.weights, width)
        return np.bincount(self.columns, self.weights * figures, width) / np.where(totals, totals, np.nan)

    @cached_property
    def spans(self) -> Vector:
        return np.array([column.high - column.low or 1.0 for column in self.table.schema])

    @cached_property
    def deviations(self) -> Vector:
        """Each column's standard deviation, computed on values scaled to its range so that none overflows."""
        shares = np.ones(len(self.spans))
        for at in self.tested:
            cells = (self.table.values[:, at] - self.table.schema[at].low) / self.spans[at]
            shares[at] = np.nanstd(cells) or 1.0
        return shares * self.spans

    def _losses(self, fills: Vector) -> Vector:
        """Squared standardised errors, or 1 for a wrong level. A code of pooled levels is never right."""
        schema = self.table.schema
        pooled = np.array([column.high if column.pooled else np.nan for column in schema])
        wrong = (fills != self.truth) | (self.truth == pooled[self.columns])
        squares = ((fills - self.truth) / self.deviations[self.columns]) ** 2
        return np.where(schema.is_category[self.columns], wrong, squares)

    def _by_row_and_kind(self, figures: Vector | float) -> Matrix:
        """For each row of the table, the weighted sum over its numbers, and that over its categories."""
        sums, kinds = np.zeros((len(self.table), 2)), self.table.schema.is_category[self.columns].astype(int)
        np.add.at(sums, (self.rows, kinds), self.weights * figures)
        return sums


def _stratum_weights(guesses: Vector, gap_guesses: Vector, column: Column) -> Vector:
    """Each cell's share of the real gaps in its stratum: its guessed level, or the quintile of its guess."""
    edges = np.arange(column.high) if column.is_category else np.quantile(guesses, [0.2, 0.4, 0.6, 0.8])
    strata = np.searchsorted(edges, guesses)
    real = np.bincount(np.searchsorted(edges, gap_guesses), minlength=len(edges) + 1)
    return real[strata] / np.bincount(strata)[strata] + _PRIOR_GAPS / len(strata)
