"""Penalised Cox regression: the baseline that every model of follow-up is held against."""

from dataclasses import dataclass

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.base.parallel import in_chunks
from suture.base.states import require_array, state
from suture.engines.coding import Coding, fit_coding
from suture.engines.hazards.baseline import Baseline
from suture.engines.hazards.likelihood import PartialLikelihood
from suture.engines.linear import Linear, fit_linear, fit_ridge_path
from suture.engines.stacking import fit_stacker
from suture.methods.contracts import ClassifierMethod, Training
from suture.methods.curves import CurveModel
from suture.sampling.folds import Split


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
        features, weights = in_chunks(coding.expand, training.values), training.weights
        causes = (follow_up.events_to_model(at + 1) for at in range(follow_up.causes))
        slopes, scores = zip(
            *(
                _fit_cause(features, *PartialLikelihood.of(follow_up.time, rows), weights, splits)
                for rows in causes
            ),
            strict=True,
        )
        baseline = Baseline.fit(follow_up.time, follow_up.cause, np.stack(scores, axis=1), weights)
        return CoxModel(baseline, follow_up.horizon, coding, np.hstack(slopes))


def _fit_cause(
    features: Matrix, loss: PartialLikelihood, target: Indices, weights: Vector, splits: list[Split]
) -> tuple[Matrix, Matrix]:
    """The calibrated slopes, and held-out scores, since fitted ones would bend the baseline."""
    penalty, models = fit_ridge_path(features, target, loss, weights, splits)
    slopes = fit_linear(features, target, loss, weights, penalty, Linear.mean(models)).slopes
    scores, held = features @ slopes, np.concatenate([test for _, test in splits])
    for model, (_, test) in zip(models, splits, strict=True):
        scores[test] = features[test] @ model.slopes
    factor = fit_stacker([scores[held]], target[held], loss, weights[held]).weights[0]
    return factor * slopes, factor * scores
