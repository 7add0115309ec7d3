"""How much evidence weighted rows hold. A penalty is a prior, so it must meet weights on that scale."""

import numpy as np

from suture.base.arrays import Vector
from suture.engines.losses import Loss, Target


def effective_rows(weights: Vector) -> float:
    """How many equally weighted rows would give as precise a mean (Kish, Survey Sampling, 1965)."""
    return float(weights.sum() ** 2 / (weights @ weights)) if weights.any() else 0.0


def are_unequal(weights: Vector) -> bool:
    return bool(len(weights) and np.ptp(weights) > 1e-12 * weights.max())


def evidence_weights(weights: Vector, target: Target, loss: Loss) -> Vector:
    """Weights of mean 1, divided by their design effect on the loss's gradient. Apply it only once.

    The gradient's variance is then the loss's curvature, as it is without weights (Rao and Scott's
    first-order correction). Where the weights ignore the outcome, they sum to Kish's size. In a case-control
    sample the light cases keep their worth, which Kish's size would deny them.
    """
    if not are_unequal(weights):
        return weights
    scores = np.tile(loss.initial(target, weights), (len(weights), 1))
    squares = (loss.gradient_hessian(scores, target, weights)[0] ** 2).sum(axis=1)[weights > 0]
    squares = squares if squares.any() else weights[weights > 0] ** 2
    return weights * weights.mean() * np.average(1 / weights[weights > 0], weights=squares)
