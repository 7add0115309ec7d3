"""What measuring a patient's gaps could do to the risk and to the decision."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.outcomes.rule import Rule
from suture.tasks.predict.advice.conditional_quantiles import QUANTILES
from suture.tasks.predict.advice.gap_distribution import DRAWS, GapDistribution

NO_TEST = -1
RANGE = (0.05, 0.95)

_SHORTLIST = 8
_PROBED_RANKS = (np.array(RANGE) * QUANTILES).astype(int)
_TRIED_RANKS = (np.array([0, 0.03, 0.12, 0.3, 0.5, 0.7, 0.88, 0.97, 1]) * (QUANTILES - 1)).astype(int)
_TIE_BREAK = 1e-3


@dataclass(frozen=True)
class ValueOfInformation:
    """Rows with their ``gaps``, and the ``decisions`` that ``predict`` leads to while those are unknown."""

    values: Matrix
    decisions: Indices
    gaps: GapDistribution
    predict: Callable[[Matrix], Matrix]
    rule: Rule

    def probe(self) -> tuple[Matrix, Matrix]:
        """Estimate the slope of the decision's margin on each gap's normal score, and how far it can move."""
        quantiles, count = self.gaps.quantiles, self.gaps.columns.shape[1]
        fills = np.repeat(quantiles[:, :, QUANTILES // 2, None], 2 * count + 1, axis=2)
        each = np.arange(count)[:, None]
        fills[:, each, 2 * each + np.array([1, 2])] = quantiles[:, :, _PROBED_RANKS]
        leads = self.rule.lead(self._risks_with(fills), np.repeat(self.decisions, 2 * count + 1))
        leads = leads.reshape(len(fills), -1)
        moves = (leads[:, 1:] - leads[:, :1]).reshape(len(fills), count, 2)
        slopes = (moves[:, :, 1] - moves[:, :, 0]) / np.ptp(ndtri(RANGE))
        # Measuring one gap also informs the gaps that are correlated with it.
        indirect = np.abs(np.einsum("rgk,rk->rg", self.gaps.correlation, slopes)) * ndtri(RANGE[1])
        return slopes, np.maximum(np.abs(moves).max(axis=2), indirect)

    def all_measured(self, slopes: Matrix) -> tuple[Matrix, Matrix, Vector]:
        """The ends of each class's range of risk, and the chance that the decision changes."""
        risks, rows = self._risks_with(self.gaps.draw(slopes)), len(self.values)
        low, high = np.quantile(risks.reshape(rows, DRAWS, -1), RANGE, axis=1, method="hazen")
        changed = self.rule.decide(risks).reshape(rows, DRAWS) != self.decisions[:, None]
        return low, high, changed.mean(axis=1)

    def best_tests(self, wanted: Mask, reach: Matrix, costs: Matrix) -> tuple[Indices, Vector]:
        """For the rows ``wanted``, the column likeliest to change the decision for its cost, and that chance.

        ``costs`` is for each gap. Only the gaps with most ``reach`` per cost are tried. Where none can change
        the decision alone, the best is the one that moves the risk most.
        """
        rows = np.flatnonzero(wanted)
        shortlist = np.argsort(-(reach / costs)[rows], axis=1, kind="stable")
        pairs = rows[:, None], shortlist[:, :_SHORTLIST]
        columns = self.gaps.columns[pairs]
        leads = self._leads_after_one(
            np.repeat(rows, columns.shape[1]),
            columns.ravel(),
            self.gaps.quantiles[pairs].reshape(-1, QUANTILES),
        ).reshape(*columns.shape, QUANTILES)
        chances = (leads < 0).mean(axis=2)
        worth = (chances + _TIE_BREAK * leads.std(axis=2).round(9)) / costs[pairs]
        best = np.arange(len(rows)), worth.argmax(axis=1)
        return columns[best], chances[best]

    def _leads_after_one(self, rows: Indices, columns: Indices, quantiles: Matrix) -> Matrix:
        """The decision's margin at each quantile of one measured column, with the other gaps left blank."""
        results = list(map(_results_to_try, quantiles))
        counts = [len(tried) for tried in results]
        tried_rows = np.repeat(rows, counts)
        measured = self.values[tried_rows]
        measured[np.arange(len(measured)), np.repeat(columns, counts)] = np.concatenate(results)
        leads = self.rule.lead(self.predict(measured), self.decisions[tried_rows])
        return np.array(list(map(np.interp, quantiles, results, np.split(leads, np.cumsum(counts)[:-1]))))

    def _risks_with(self, fills: Matrix) -> Matrix:
        """The risks of each row with each set of its ``fills``, row by row."""
        measured = np.repeat(self.values[:, None, :], fills.shape[2], axis=1)
        np.put_along_axis(measured, self.gaps.columns[:, None, :], fills.transpose(0, 2, 1), axis=2)
        return self.predict(measured.reshape(-1, self.values.shape[1]))


def _results_to_try(quantiles: Vector) -> Vector:
    """Every distinct quantile if they are few, as in a category; otherwise some to interpolate between."""
    distinct = np.unique(quantiles)
    return distinct if len(distinct) <= 20 else np.unique(quantiles[_TRIED_RANKS])
