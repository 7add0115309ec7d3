"""Several models' log odds as one calibrated risk. With one model, this is calibration alone."""

from collections.abc import Sequence

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.base.states import require_array, state
from suture.engines.logistic import loss_and_gradient, prior_scores

_LEAST_WEIGHT = 1e-3  # Keeps the order of the risks even where there is no signal to calibrate.
_EVENNESS = 20.0  # Draws the weights towards each other.


@state("log-odds-pool")
class Pool:
    """A weight for each model's scores, and an intercept for each score."""

    weights: Vector
    intercepts: Vector

    def __post_init__(self) -> None:
        require_array(self.weights, np.float64, None)
        require_array(self.intercepts, np.float64, None)

    def combine(self, scores: Sequence[Matrix]) -> Matrix:
        return np.tensordot(self.weights, scores, axes=1) + self.intercepts


def fit_pool(scores: Sequence[Matrix], labels: Indices, classes: int, weights: Vector) -> Pool:
    """Fit positive weights and intercepts to held-out scores.

    Several models are first calibrated one by one, so that equal weights are a fair guess to draw towards.
    """
    if len(scores) == 1:
        return _fit_weights(scores, labels, classes, weights, trust=1.0)
    alone = [_fit_weights([each], labels, classes, weights, trust=0.2) for each in scores]
    calibrated = [pool.combine([each]) for pool, each in zip(alone, scores, strict=True)]
    joint = _fit_weights(calibrated, labels, classes, weights, trust=30.0)
    slopes, intercepts = np.concatenate([p.weights for p in alone]), np.array([p.intercepts for p in alone])
    return Pool(joint.weights * slopes, joint.weights @ intercepts + joint.intercepts)


def _fit_weights(
    scores: Sequence[Matrix], labels: Indices, classes: int, weights: Vector, trust: float
) -> Pool:
    """``trust`` draws the sum of the weights towards 1."""
    from scipy.optimize import minimize

    members, outputs = len(scores), scores[0].shape[1]
    prior = prior_scores(labels, classes, weights)
    evidence = np.stack(scores) - prior
    # Many small classes cannot each afford a free intercept.
    steadiness = 0.25 if outputs == 1 else 4.0

    def objective(terms: Vector) -> tuple[float, Vector]:
        share, shift = terms[:members], terms[members:]
        loss, gradient = loss_and_gradient(
            np.tensordot(share, evidence, axes=1) + prior + shift, labels, weights
        )
        uneven, excess = share - share.mean(), share.sum() - 1
        loss += (_EVENNESS * uneven @ uneven + trust * excess**2 + steadiness * shift @ shift) / 2
        by_share = np.tensordot(evidence, gradient, axes=2) + _EVENNESS * uneven + trust * excess
        return loss, np.concatenate([by_share, gradient.sum(axis=0) + steadiness * shift])

    start = np.concatenate([np.full(members, 1 / members), np.zeros(outputs)])
    bounds = [(_LEAST_WEIGHT, None)] * members + [(None, None)] * outputs
    terms = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return Pool(terms[:members], terms[members:] + (1 - terms[:members].sum()) * prior)
