"""Stacking: several models' scores as one calibrated score. With one model, this is calibration alone."""

from collections.abc import Sequence

import numpy as np

from suture.base.arrays import Matrix, Vector
from suture.base.states import require_array, state
from suture.engines.design_effect import evidence_weights
from suture.engines.losses import Loss, Target

_LEAST_WEIGHT = 1e-3  # Above 0, so that calibration keeps the ranking even without any signal.
_SPREAD_PENALTY = 20.0  # Draws the weights towards each other.


@state("log-odds-pool")
class Stacker:
    """A weight for each model's scores, and an intercept for each score."""

    weights: Vector
    intercepts: Vector

    def __post_init__(self) -> None:
        require_array(self.weights, np.float64, None)
        require_array(self.intercepts, np.float64, None)

    def combine(self, scores: Sequence[Matrix]) -> Matrix:
        return np.tensordot(self.weights, scores, axes=1) + self.intercepts


def fit_stacker(scores: Sequence[Matrix], target: Target, loss: Loss, weights: Vector) -> Stacker:
    """Fit positive weights and intercepts to held-out scores.

    Several models are first calibrated one by one, so that equal weights are a fair guess to draw towards.
    """
    weights = evidence_weights(weights, target, loss)
    if len(scores) == 1:
        return _fit_weights(scores, target, loss, weights, sum_penalty=1.0)
    alone = [_fit_weights([each], target, loss, weights, sum_penalty=0.2) for each in scores]
    calibrated = [stacker.combine([each]) for stacker, each in zip(alone, scores, strict=True)]
    joint = _fit_weights(calibrated, target, loss, weights, sum_penalty=30.0)
    slopes, intercepts = np.concatenate([s.weights for s in alone]), np.array([s.intercepts for s in alone])
    return Stacker(joint.weights * slopes, joint.weights @ intercepts + joint.intercepts)


def fit_stacker_near(
    shares: Sequence[float], scores: Sequence[Matrix], target: Target, loss: Loss, weights: Vector
) -> Stacker:
    """For models that are about calibrated already, and whose usual ``shares`` are known.

    Unlike `fit_stacker`, it takes ``weights`` that are on the scale of evidence already.
    """
    return _fit_weights(scores, target, loss, weights, 40.0, 10 * _SPREAD_PENALTY, np.array(shares))


def _fit_weights(
    scores: Sequence[Matrix],
    target: Target,
    loss: Loss,
    weights: Vector,
    sum_penalty: float,
    spread_penalty: float = _SPREAD_PENALTY,
    guess: Vector | None = None,
) -> Stacker:
    """The penalties draw the weights' sum and differences towards a ``guess``, or else equal shares."""
    from scipy.optimize import minimize

    members, initial = len(scores), loss.initial(target, weights)
    centred, guess = np.stack(scores) - initial, np.full(members, 1 / members) if guess is None else guess
    # With many outputs, each has too few rows for a free intercept.
    shift_penalty = 0.25 if loss.outputs == 1 else 4.0

    def objective(terms: Vector) -> tuple[float, Vector]:
        share, shift = terms[:members], terms[members:]
        combined = np.tensordot(share, centred, axes=1) + initial + shift
        gradient, _ = loss.gradient_hessian(combined, target, weights)
        spread, excess = share - guess - (share - guess).mean(), (share - guess).sum()
        penalty = spread_penalty * spread @ spread + sum_penalty * excess**2 + shift_penalty * shift @ shift
        by_share = np.tensordot(centred, gradient, axes=2) + spread_penalty * spread + sum_penalty * excess
        by_shift = gradient.sum(axis=0) + shift_penalty * shift
        return loss.value(combined, target, weights) + penalty / 2, np.concatenate([by_share, by_shift])

    start = np.concatenate([guess, np.zeros(loss.outputs)])
    bounds = [(_LEAST_WEIGHT, None)] * members + [(None, None)] * loss.outputs
    terms = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return Stacker(terms[:members], terms[members:] + (1 - terms[:members].sum()) * initial)
