"""Logistic regression: the linear model under the log loss."""

from suture.base.arrays import Indices, Matrix, Vector
from suture.engines.linear import Linear, fit_linear
from suture.engines.losses import LogLoss, log_odds, probabilities

__all__ = ["fit_logistic", "log_odds", "probabilities", "total_loss"]


def total_loss(scores: Matrix, labels: Indices, weights: Vector) -> float:
    return LogLoss(max(2, scores.shape[1])).value(scores, labels, weights)


def fit_logistic(
    features: Matrix,
    labels: Indices,
    classes: int,
    weights: Vector,
    penalty: float | Vector,
    start: Linear | None = None,
    tolerance: float = 1e-4,
) -> Linear:
    return fit_linear(features, labels, LogLoss(classes), weights, penalty, start, tolerance)
