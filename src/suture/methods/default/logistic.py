"""Penalised logistic regression: the baseline that every model is held against."""

from dataclasses import dataclass

import numpy as np

from suture.base.arrays import Indices, Matrix
from suture.base.parallel import in_chunks
from suture.base.states import state
from suture.engines.coding import Coding, fit_coding
from suture.engines.cumulative import ABSENT_GRADE, ProportionalOdds, fit_proportional_odds
from suture.engines.linear import Linear, fit_linear, fit_ridge_path
from suture.engines.losses import probabilities
from suture.engines.ridge_path import descend_ridge_path
from suture.methods.contracts import ClassifierMethod, Training


@state("logistic")
class LogisticModel:
    coding: Coding
    linear: Linear

    def predict(self, values: Matrix) -> Matrix:
        return probabilities(self.linear.predict(self.coding.expand(values)))


@state("ordinal-logistic")
class OrdinalLogisticModel:
    coding: Coding
    odds: ProportionalOdds

    def predict(self, values: Matrix) -> Matrix:
        return self.odds.predict(self.coding.expand(values))


@dataclass(frozen=True)
class Logistic(ClassifierMethod):
    """Logistic regression on standardised columns, with a ridge penalty chosen on inner folds.

    For an ordered outcome it is the proportional odds model.
    """

    takes_weights = True
    calibrated = True

    def fit(self, training: Training) -> LogisticModel | OrdinalLogisticModel:
        coding = fit_coding(training.values, training.schema)
        features = in_chunks(coding.expand, training.values)
        if training.is_ordered:
            return OrdinalLogisticModel(coding, _fit_ordinal(features, training))
        problem = features, training.labels, training.loss, training.weights
        penalty, models = fit_ridge_path(*problem, training.tuning_splits())
        return LogisticModel(coding, fit_linear(*problem, penalty, Linear.mean(models)))


def _fit_ordinal(features: Matrix, training: Training) -> ProportionalOdds:
    grades, weights, (trains, tests) = (
        training.labels,
        training.weights,
        zip(*training.tuning_splits(), strict=True),
    )
    # A ridge's slopes lie in the span of the rows, which on a wide table is the smaller space.
    span = np.linalg.qr(features.T)[0] if features.shape[1] > len(features) else np.eye(features.shape[1])
    features, held = features @ span, np.concatenate(tests)

    def fit(
        rows: Indices, penalty: float, start: ProportionalOdds | None, tolerance: float = 0.3
    ) -> ProportionalOdds:
        problem = features[rows], grades[rows], training.classes, weights[rows], penalty
        return fit_proportional_odds(*problem, prior=ABSENT_GRADE, start=start, tolerance=tolerance)

    def held_out_loss(models: list[ProportionalOdds]) -> float:
        risks = np.vstack([model.predict(features[test]) for model, test in zip(models, tests, strict=True)])
        return float(-weights[held] @ np.log(risks[np.arange(len(held)), grades[held]] + 1e-12)) / len(held)

    penalty, models = descend_ridge_path(len(grades), trains, fit, held_out_loss)
    odds = fit(np.arange(len(grades)), penalty, models[0], 1e-4)
    return ProportionalOdds(span @ odds.slopes, odds.cuts)
