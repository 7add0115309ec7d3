"""What measuring a patient's gaps could do to the prediction and to the decision."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.tasks.predict.advice.aims import Aim
from suture.tasks.predict.advice.conditional_quantiles import QUANTILES
from suture.tasks.predict.advice.gap_distribution import DRAWS, GapDistribution

NO_TEST = -1
RANGE = (0.05, 0.95)

_PROBED_RANKS = (np.array(RANGE) * QUANTILES).astype(int)
_TRIED_RANKS = (np.array([0, 0.03, 0.12, 0.3, 0.5, 0.7, 0.88, 0.97, 1]) * (QUANTILES - 1)).astype(int)


@dataclass(frozen=True)
class ValueOfInformation:
    """Rows with their ``gaps``, and the ``decisions`` that ``predict`` leads to while those are unknown."""

    values: Matrix
    decisions: Indices
    gaps: GapDistribution
    predict: Callable[[Matrix], Matrix]
    aim: Aim

    def probe(self) -> tuple[Matrix, Matrix]:
        """Estimate the slope of what the aim tracks on each gap's normal score, and how far it can move."""
        quantiles, count = self.gaps.quantiles, self.gaps.columns.shape[1]
        fills = np.repeat(quantiles[:, :, QUANTILES // 2, None], 2 * count + 1, axis=2)
        each = np.arange(count)[:, None]
        fills[:, each, 2 * each + np.array([1, 2])] = quantiles[:, :, _PROBED_RANKS]
        leads = self._tracked(self._outputs_with(fills))[0]
        moves = (leads[:, 1:] - leads[:, :1]).reshape(len(fills), count, 2)
        slopes = (moves[:, :, 1] - moves[:, :, 0]) / np.ptp(ndtri(RANGE))
        # Measuring one gap also informs the gaps that are correlated with it.
        indirect = np.abs(np.einsum("rgk,rk->rg", self.gaps.correlation, slopes)) * ndtri(RANGE[1])
        return slopes, np.maximum(np.abs(moves).max(axis=2), indirect)

    def all_measured(self, slopes: Matrix) -> tuple[Matrix, Matrix, Vector]:
        """The ends of each figure's range, and the gain from measuring every gap."""
        outputs = self._outputs_with(self.gaps.draw(slopes))
        ranged = self.aim.ranged(outputs).reshape(len(self.values), DRAWS, -1)
        low, high = np.quantile(ranged, RANGE, axis=1, method="hazen")
        return low, high, self.aim.gain(self._tracked(outputs))

    def best_tests(
        self, wanted: Mask, reach: Matrix, costs: Matrix, tolerance: float
    ) -> tuple[Indices, Vector]:
        """For the rows ``wanted``, the column that is worth most for its cost, if any, and its gain.

        ``costs`` is for each gap. The gaps with most ``reach`` per cost are tried first.
        """
        rows = np.flatnonzero(wanted)
        order = np.argsort(-(reach / costs)[rows], axis=1, kind="stable")
        pairs = rows[:, None], order[:, : self.aim.shortlist]
        columns = self.gaps.columns[pairs]
        tracked = self._after_one(
            np.repeat(rows, columns.shape[1]),
            columns.ravel(),
            self.gaps.quantiles[pairs].reshape(-1, QUANTILES),
        ).reshape(-1, *columns.shape, QUANTILES)
        worth = self.aim.worth(tracked, tolerance) / costs[pairs]
        is_open = np.isfinite(worth) & np.isfinite(costs[pairs])
        best = np.arange(len(rows)), np.where(is_open, worth, -1).argmax(axis=1)
        gains = self.aim.gain(tracked[:, *best])
        return np.where(is_open[best], columns[best], NO_TEST), np.where(is_open[best], gains, np.nan)

    def _after_one(self, rows: Indices, columns: Indices, quantiles: Matrix) -> Matrix:
        """What the aim tracks at each quantile of one measured column, with the other gaps left blank."""
        results = list(map(_results_to_try, quantiles))
        counts = [len(tried) for tried in results]
        tried_rows = np.repeat(rows, counts)
        measured = self.values[tried_rows]
        measured[np.arange(len(measured)), np.repeat(columns, counts)] = np.concatenate(results)
        tracked = self.aim.tracked(self.predict(measured), self.decisions[tried_rows])
        ends = np.cumsum(counts)[:-1]
        return np.array([list(map(np.interp, quantiles, results, np.split(line, ends))) for line in tracked])

    def _tracked(self, outputs: Matrix) -> Matrix:
        """What the aim tracks, by rows and by their sets of fills."""
        sets = len(outputs) // len(self.values)
        return self.aim.tracked(outputs, np.repeat(self.decisions, sets)).reshape(-1, len(self.values), sets)

    def _outputs_with(self, fills: Matrix) -> Matrix:
        """The outputs for each row with each set of its ``fills``, row by row."""
        measured = np.repeat(self.values[:, None, :], fills.shape[2], axis=1)
        np.put_along_axis(measured, self.gaps.columns[:, None, :], fills.transpose(0, 2, 1), axis=2)
        return self.predict(measured.reshape(-1, self.values.shape[1]))


def _results_to_try(quantiles: Vector) -> Vector:
    """Every distinct quantile if they are few, as in a category; otherwise some to interpolate between."""
    distinct = np.unique(quantiles)
    return distinct if len(distinct) <= 20 else np.unique(quantiles[_TRIED_RANKS])
