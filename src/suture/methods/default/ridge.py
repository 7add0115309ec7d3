"""Ridge regression: the baseline that every model of a number is held against."""

from dataclasses import dataclass

import numpy as np

from suture.base.arrays import Matrix
from suture.base.parallel import in_chunks
from suture.base.states import state
from suture.engines.coding import Coding, fit_coding
from suture.engines.linear import Linear, fit_linear, fit_ridge_path
from suture.methods.contracts import ClassifierMethod, Training
from suture.metrics.numbers import mean_and_deviation


@state("ridge")
class RidgeModel:
    coding: Coding
    linear: Linear

    def predict(self, values: Matrix) -> Matrix:
        return self.linear.predict(self.coding.expand(values))


@dataclass(frozen=True)
class Ridge(ClassifierMethod):
    """Linear regression on standardised columns, with a ridge penalty chosen on inner folds."""

    kinds = ("continuous",)
    takes_weights = calibrated = True

    def fit(self, training: Training) -> RidgeModel:
        return self.fit_and_hold_out(training)[0]

    def fit_and_hold_out(self, training: Training) -> tuple[RidgeModel, Matrix]:
        coding, splits = fit_coding(training.values, training.schema), training.tuning_splits()
        features = in_chunks(coding.expand, training.values)
        mean, deviation = mean_and_deviation(training.target, training.weights)
        problem = features, (training.target - mean) / (deviation or 1), training.loss, training.weights
        penalty, models = fit_ridge_path(*problem, splits)
        line = fit_linear(*problem, penalty, Linear.mean(models))
        unseen = np.vstack(
            [model.predict(features[test]) for model, (_, test) in zip(models, splits, strict=True)]
        )
        return RidgeModel(
            coding, Linear(line.slopes * deviation, line.intercepts * deviation + mean)
        ), unseen * deviation + mean
