"""The default model of follow-up."""

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.base.states import state
from suture.engines.hazards.baseline import Baseline
from suture.engines.hazards.likelihood import PartialLikelihood
from suture.engines.linear import Linear, fit_ridge_path
from suture.methods.contracts import Training
from suture.methods.curves import CurveModel
from suture.methods.default.ensemble_inputs import EnsembleInputs, with_steps


@state("hazard-ensemble")
class HazardEnsemble(CurveModel):
    inputs: EnsembleInputs
    curved: Indices
    knots: Vector
    slopes: Matrix

    def scores(self, values: Matrix) -> np.ndarray:
        return (with_steps(self.inputs.expand(values), self.curved, self.knots) @ self.slopes)[..., None]


def fit_hazard_ensemble(training: Training) -> HazardEnsemble:
    follow_up, splits, inputs = training.follow_up, training.tuning_splits(), EnsembleInputs.of(training)
    assert follow_up is not None
    features = inputs.expand(training.values)
    curved, knots = inputs.steps(features)
    design, slopes = with_steps(features, curved, knots), []
    for cause in range(1, follow_up.causes + 1):
        loss, target = PartialLikelihood.of(follow_up.time, follow_up.cause == cause)
        slopes.append(Linear.mean(fit_ridge_path(design, target, loss, training.weights, splits)[1]).slopes)
    scores = (design @ np.hstack(slopes))[..., None]
    baseline = Baseline.fit(follow_up.time, follow_up.cause, scores, training.weights)
    return HazardEnsemble(baseline, follow_up.horizon, inputs, curved, knots, np.hstack(slopes))
