"""Penalised Cox regression: the baseline that every model of follow-up is held against."""

from dataclasses import dataclass

import numpy as np

from suture.base.arrays import Matrix
from suture.base.parallel import in_chunks
from suture.base.states import require_array, state
from suture.engines.coding import Coding, fit_coding
from suture.engines.hazards.baseline import Baseline
from suture.engines.hazards.likelihood import PartialLikelihood
from suture.engines.linear import Linear, fit_linear, fit_ridge_path
from suture.methods.contracts import ClassifierMethod, Training
from suture.methods.curves import CurveModel


@state("cox")
class CoxModel(CurveModel):
    """``slopes`` is features by causes."""

    coding: Coding
    slopes: Matrix

    def __post_init__(self) -> None:
        require_array(self.slopes, np.float64, self.coding.width, self.baseline.causes)

    def scores(self, values: Matrix) -> np.ndarray:
        return (self.coding.expand(values) @ self.slopes)[..., None]


@dataclass(frozen=True)
class Cox(ClassifierMethod):
    """Cox regression of each cause on standardised columns, with a ridge penalty chosen on inner folds."""

    kinds = ("survival",)
    takes_follow_up = takes_weights = calibrated = True

    def fit(self, training: Training) -> CoxModel:
        follow_up, splits = training.follow_up, training.tuning_splits()
        assert follow_up is not None
        coding = fit_coding(training.values, training.schema)
        features, slopes = in_chunks(coding.expand, training.values), []
        for cause in range(1, follow_up.causes + 1):
            loss, target = PartialLikelihood.of(follow_up.time, follow_up.cause == cause)
            penalty, models = fit_ridge_path(features, target, loss, training.weights, splits)
            slopes.append(
                fit_linear(features, target, loss, training.weights, penalty, Linear.mean(models)).slopes
            )
        scores = (features @ np.hstack(slopes))[..., None]
        baseline = Baseline.fit(follow_up.time, follow_up.cause, scores, training.weights)
        return CoxModel(baseline, follow_up.horizon, coding, np.hstack(slopes))
