"""Cox regression with exact derivatives, for estimates that are published. Ties follow Efron's rule."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.engines.newton import minimise

_RIDGE = 1e-8  # It keeps a step finite where the likelihood is flat, and moves no maximum.


class RiskSets:
    """Who was at risk at each event. Tied events leave one by one, each taking an equal share of them all.

    A row is at risk after its ``start``, if it has one, and only for the events in its own of the ``strata``.
    """

    def __init__(
        self,
        time: Vector,
        is_event: Mask,
        weights: Vector | None = None,
        *,
        start: Vector | None = None,
        strata: Indices | None = None,
    ) -> None:
        if strata is not None:
            start, time = _end_to_end(np.full(len(time), -np.inf) if start is None else start, time, strata)
        self.weights = np.ones(len(time)) if weights is None else weights
        self.is_event, rows = is_event, np.arange(len(time))
        times, self.tied = np.unique(time[is_event], return_counts=True)
        # Each row's last event time, counted from 1, and the same for each event in order.
        self.last, self.time_of = (
            np.searchsorted(times, time, "right"),
            np.arange(len(times)).repeat(self.tied) + 1,
        )
        shape, events = (len(times) + 1, len(time)), np.arange(len(self.time_of))
        self._leaving = csr_array((self.weights, (self.last, rows)), shape)
        self._before = None if start is None else np.searchsorted(times, start, "right")
        if self._before is not None:  # Counted from the end, a row leaves again where it entered.
            self._leaving -= csr_array((self.weights, (self._before, rows)), shape)
        self._failing = csr_array((self.weights[is_event], (self.last[is_event], rows[is_event])), shape)
        self._by_time = csr_array((np.ones(len(events)), (self.time_of, events)), (shape[0], len(events)))
        ties = self.tied.repeat(self.tied)
        self._gone = ((events - np.searchsorted(self.time_of, self.time_of)) / ties)[:, None]
        self.event_weights = self._failing.sum(axis=1)[self.time_of] / ties

    def sums(self, by_row: Matrix) -> Matrix:
        """For each event, the weighted sum over the rows at risk."""
        at_risk = (self._leaving @ by_row)[::-1].cumsum(axis=0)[::-1]
        return at_risk[self.time_of] - self._gone * (self._failing @ by_row)[self.time_of]

    def accumulated(self, by_event: Matrix) -> Matrix:
        """For each row, the sum over the events at which it was at risk."""
        spared = (self._by_time @ (self._gone * by_event))[self.last]
        return self._while_at_risk(by_event) - self.is_event[:, None] * spared

    def baseline(self, ratios: Vector) -> Vector:
        """Breslow's cumulative hazard over each row's time at risk, given the rows' hazard ``ratios``."""
        at_risk = (self._leaving @ ratios)[::-1].cumsum()[::-1]
        return self._while_at_risk(self.event_weights / at_risk[self.time_of])

    def own(self, by_event: Matrix) -> Matrix:
        """For each row with an event, the mean over the events at its time. Other rows get 0."""
        means = (self._by_time @ by_event) / np.append(1, self.tied)[:, None]
        return self.is_event[:, None] * means[self.last]

    def kaplan_meier(self) -> Vector:
        """The share that was free of the event just before each."""
        at_risk, failing = self._leaving.sum(axis=1)[::-1].cumsum()[::-1], self._failing.sum(axis=1)
        return np.cumprod(1 - failing / at_risk)[self.time_of - 1]

    def _while_at_risk(self, by_event: Matrix) -> Matrix:
        so_far: Matrix = (self._by_time @ by_event).cumsum(axis=0)
        return so_far[self.last] if self._before is None else so_far[self.last] - so_far[self._before]


def _end_to_end(start: Vector, stop: Vector, strata: Indices) -> Matrix:
    """The starts and stops on a scale of time on which each stratum begins after the last has ended."""
    times, ranks = np.unique(np.concatenate([start, stop]), return_inverse=True)
    return (ranks.reshape(2, -1) + strata * len(times)).astype(float)


class CoxFit:
    """The partial likelihood at some ``slopes``. It suits ``features`` that are centred and of unit variance.

    A ``trend`` has a number for each event. It gives the derivatives for effects that grow in step with it.
    """

    def __init__(self, features: Matrix, sets: RiskSets, slopes: Vector) -> None:
        self.features, self.sets, self.slopes = features, sets, slopes
        scores = features @ slopes
        self._ratios = np.exp(scores.clip(-300, 300))[:, None]
        self._at_risk = sets.sums(self._ratios)
        self._weights = sets.event_weights[:, None]
        observed = (sets.weights * sets.is_event) @ scores.clip(-300, 300)
        self.log_likelihood = float(observed - sets.event_weights @ np.log(self._at_risk[:, 0]))

    @classmethod
    def best(
        cls, features: Matrix, sets: RiskSets, start: Vector | None = None, *, firth: bool = False
    ) -> "CoxFit":
        """The maximum. Firth's penalty keeps it finite (Heinze and Schemper, Biometrics 2001;57:114)."""

        def objective(slopes: Vector) -> tuple[float, Callable[[], tuple[Vector, Vector]]]:
            fit = cls(features, sets, slopes)

            def newton_step() -> tuple[Vector, Vector]:
                gradient = -fit.score() - (fit._firth_score() if firth else 0)
                return gradient, fit.covariance @ gradient

            return -fit.log_likelihood + (
                np.linalg.slogdet(fit.covariance)[1] / 2 if firth else 0
            ), newton_step

        start = np.zeros(features.shape[1]) if start is None else start
        tolerance = 1e-6 if firth else 1e-9
        return cls(
            features,
            sets,
            minimise(objective, start, tolerance=tolerance, has_converged=lambda _, gained: gained <= 0),
        )

    @property
    def is_best(self) -> bool:
        """False where the maximum was not reached, as when a column gives the events' very order."""
        return bool(abs(self.score() @ self.covariance @ self.score()) < 1e-6)

    @cached_property
    def covariance(self) -> Matrix:
        return np.linalg.inv(self.information() + _RIDGE * np.eye(len(self.slopes))).astype(float)

    def score(self) -> Vector:
        observed: Vector = (self.sets.weights * self.sets.is_event) @ self.features
        return observed - self.sets.event_weights @ self._means

    def information(self, trend: Matrix | float = 1.0) -> Matrix:
        over_rows = self.features.T @ (self.sets.weights[:, None] * self._expected(trend) * self.features)
        return over_rows - self._means.T @ (self._weights * trend * self._means)

    def residuals(self, trend: Matrix | float = 1.0) -> Matrix:
        """Each row's part in the score."""
        trend = np.broadcast_to(trend, self._weights.shape)
        martingale, means = self.sets.own(trend) - self._expected(trend), trend * self._means
        return self.sets.weights[:, None] * (
            self.features * martingale - self.sets.own(means) + self._expected(means)
        )

    def linearised(self) -> tuple[Matrix, Matrix]:
        """Each row's part in the score, and the root of its part in the information, without weights.

        The first column is for the level of the baseline hazard. The roots ignore that the risk sets' mean
        drifts during a row's follow-up.
        """
        expected = self._expected(1.0).clip(0)
        centred = np.hstack([expected, self.features * expected - self._expected(self._means)])
        roots = np.divide(centred, np.sqrt(expected), out=np.zeros_like(centred), where=expected > 1e-12)
        return np.hstack([self.sets.is_event[:, None] - expected, self.residuals()]), roots

    @cached_property
    def _means(self) -> Matrix:
        return self._mean(self.features)

    def _mean(self, by_row: Matrix) -> Matrix:
        """At each event, what would be expected of the row that has it."""
        return self.sets.sums(self._ratios * by_row) / self._at_risk

    def _expected(self, by_event: Matrix | float) -> Matrix:
        """For each row, the integral over its own hazard."""
        return self._ratios * self.sets.accumulated(by_event * self._weights / self._at_risk)

    def _firth_score(self) -> Vector:
        """The gradient of half the information's log determinant: a third moment within the risk sets."""
        scaled = self.features @ self.covariance
        of_rows = (scaled * self.features).sum(axis=1, keepdims=True)
        of_means = (self._means @ self.covariance * self._means).sum(axis=1, keepdims=True)
        crossed = (scaled * self._expected(self._means)).sum(axis=1, keepdims=True)
        leverages = of_rows * self._expected(1.0) - 2 * crossed + self._expected(of_means)
        at_events = self._weights * (self._mean(of_rows) - of_means)
        return ((self.sets.weights * leverages[:, 0]) @ self.features - at_events[:, 0] @ self._means) / 2
