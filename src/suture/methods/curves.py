"""What a method that follows time returns: a model of every patient's whole curve."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from suture.base.arrays import Matrix, Vector
from suture.engines.hazards.baseline import Baseline
from suture.engines.hazards.likelihood import PartialLikelihood
from suture.engines.stacking import fit_stacker
from suture.outcomes.follow_up import FollowUp


@dataclass(frozen=True)
class CurveModel(ABC):
    """Cause-specific hazards. As a `Predictor` it gives the two classes at its ``horizon``.

    A recalibration multiplies each cause's log hazard ratios by one of the ``calibration_slopes``.
    """

    baseline: Baseline
    horizon: float
    calibration_slopes: tuple[float, ...] = field(default=(1.0,), kw_only=True)

    @abstractmethod
    def scores(self, values: Matrix) -> np.ndarray:
        """The log hazard ratios before any recalibration, as rows by causes by periods."""

    def log_ratios(self, values: Matrix) -> np.ndarray:
        return self.scores(values) * np.array(self.calibration_slopes)[:, None]

    def incidences(self, values: Matrix, times: Vector) -> np.ndarray:
        """Rows by causes by times. The event is the first cause."""
        return self.baseline.incidences(self.log_ratios(values), times)

    def predict(self, values: Matrix) -> Matrix:
        risks = self.incidences(values, np.array([self.horizon]))[:, 0, 0]
        return np.column_stack([1 - risks, risks])

    def recalibrated(self, log_ratios: np.ndarray, follow_up: FollowUp, weights: Vector) -> Self:
        """With the slopes and the baseline that suit the ``log_ratios`` of rows that it never saw."""
        causes, time, cause = log_ratios.shape[1], follow_up.time, follow_up.cause
        ends, slopes = self.baseline.ends, np.empty(causes)
        for own in range(causes):
            loss, target = PartialLikelihood.of(time, follow_up.events_to_model(own + 1), ends[own])
            slopes[own] = fit_stacker([log_ratios[:, own]], target, loss, weights).weights[0]
        baseline = Baseline.fit(time, cause, log_ratios * slopes[:, None], weights, ends, [self.horizon])
        return replace(
            self, baseline=baseline, calibration_slopes=tuple((slopes * self.calibration_slopes).tolist())
        )
