"""Cox's partial likelihood as a `Loss`, with Efron's handling of ties (JASA 1977;72:557)."""

from dataclasses import dataclass

import numpy as np

from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.engines.kernels import dense, kernel
from suture.engines.losses import Loss

_WIDEST_SCORE = 50.0


@dataclass(frozen=True)
class PartialLikelihood(Loss):
    """Scores are log hazard ratios, with a column for each period. Adding to a whole column changes nothing.

    A row of the target holds the position of its time in ``times``, and 1 if the event came then.
    ``period_of`` has each time's period. The second derivatives are Poisson's, a little above the true ones.
    """

    times: Vector
    period_of: Indices
    periods: int

    @classmethod
    def of(
        cls, time: Vector, is_event: Mask, ends: Vector | None = None
    ) -> tuple["PartialLikelihood", Indices]:
        """The loss and its target. Each period but the last closes at one of ``ends``."""
        ends = np.empty(0) if ends is None else ends
        times, ranks = np.unique(time, return_inverse=True)
        return cls(times, np.searchsorted(ends, times), len(ends) + 1), np.column_stack([ranks, is_event])

    @property
    def outputs(self) -> int:
        return self.periods

    def initial(self, target: Indices, weights: Vector) -> Vector:
        return np.zeros(self.periods)

    def value(self, scores: Matrix, target: Indices, weights: Vector) -> float:
        return self._sums(scores, target, weights)[0]

    def gradient_hessian(self, scores: Matrix, target: Indices, weights: Vector) -> tuple[Matrix, Matrix]:
        expected = weights[:, None] * self.expected(scores, target, weights)
        return expected - weights[:, None] * self.observed(target), expected

    def inverse_link(self, scores: Matrix) -> Matrix:
        return np.exp(scores.clip(-_WIDEST_SCORE, _WIDEST_SCORE))

    def observed(self, target: Indices) -> Matrix:
        """Each row's number of events in each period."""
        events = np.zeros((len(target), self.periods))
        events[np.arange(len(target)), self.period_of[target[:, 0]]] = target[:, 1]
        return events

    def expected(self, scores: Matrix, target: Indices, weights: Vector) -> Matrix:
        """Each row's cumulative hazard in each period, while it was at risk."""
        return self._sums(scores, target, weights)[1]

    def baseline_steps(self, scores: Matrix, target: Indices, weights: Vector) -> Vector:
        """The hazard at each of ``times`` for a row whose scores are 0."""
        return self._sums(scores, target, weights)[2]

    def _sums(self, scores: Matrix, target: Indices, weights: Vector) -> tuple[float, Matrix, Vector]:
        ratios = dense(self.inverse_link(scores))
        return _over_risk_sets(
            ratios, dense(target, np.int64), dense(weights), dense(self.period_of, np.int64)
        )


@kernel
def _over_risk_sets(
    ratios: Matrix, target: Indices, weights: Vector, period_of: Indices
) -> tuple[float, Matrix, Vector]:
    (rows, periods), times = ratios.shape, len(period_of)
    leaving, failing = np.zeros((times, periods)), np.zeros(times)
    tied, tied_weight, value = np.zeros(times, np.int64), np.zeros(times), 0.0
    for row in range(rows):
        time = target[row, 0]
        for period in range(period_of[time] + 1):
            leaving[time, period] += weights[row] * ratios[row, period]
        if target[row, 1]:
            ratio = ratios[row, period_of[time]]
            failing[time] += weights[row] * ratio
            tied[time] += 1
            tied_weight[time] += weights[row]
            value -= weights[row] * np.log(ratio)
    # Tied events leave the risk set one by one, so each of them is spared a part of that time's hazard.
    at_risk, steps, spared = np.zeros(periods), np.zeros(times), np.zeros(times)
    for time in range(times - 1, -1, -1):
        for period in range(periods):
            at_risk[period] += leaving[time, period]
        for gone in range(tied[time]):
            share, weight = gone / tied[time], tied_weight[time] / tied[time]
            remaining = at_risk[period_of[time]] - share * failing[time]
            value += weight * np.log(remaining)
            steps[time] += weight / remaining
            spared[time] += share * weight / remaining
    so_far, whole = np.empty(times), np.zeros(periods)
    for time in range(times):
        whole[period_of[time]] += steps[time]
        so_far[time] = whole[period_of[time]]
    expected = np.zeros((rows, periods))
    for row in range(rows):
        time = target[row, 0]
        last = period_of[time]
        for period in range(last):
            expected[row, period] = ratios[row, period] * whole[period]
        expected[row, last] = ratios[row, last] * (so_far[time] - target[row, 1] * spared[time])
    return value, expected, steps
