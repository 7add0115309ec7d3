"""Penalised logistic regression: the baseline that every model is held against."""

from dataclasses import dataclass

from suture.base.arrays import Matrix
from suture.base.parallel import in_chunks
from suture.base.states import state
from suture.engines.coding import Coding, fit_coding
from suture.engines.linear import Linear, fit_linear, fit_ridge_path
from suture.engines.losses import probabilities
from suture.methods.contracts import ClassifierMethod, Training


@state("logistic")
class LogisticModel:
    coding: Coding
    linear: Linear

    def predict(self, values: Matrix) -> Matrix:
        return probabilities(self.linear.predict(self.coding.expand(values)))


@dataclass(frozen=True)
class Logistic(ClassifierMethod):
    """Logistic regression on standardised columns, with a ridge penalty chosen on inner folds."""

    takes_weights = True
    calibrated = True

    def fit(self, training: Training) -> LogisticModel:
        coding = fit_coding(training.values, training.schema)
        features = in_chunks(coding.expand, training.values)
        problem = features, training.labels, training.loss, training.weights
        penalty, models = fit_ridge_path(*problem, training.tuning_splits())
        return LogisticModel(coding, fit_linear(*problem, penalty, Linear.mean(models)))
