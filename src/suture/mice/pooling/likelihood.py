"""Maximum likelihood for a model with statsmodels' interface, by Newton's method with step halving.

statsmodels' own Newton solver takes every step in full, and so diverges on a predictor with a long tail.
"""

from typing import Any

import numpy as np

from suture.base.arrays import Matrix, Vector

# These suit a design whose columns are uncorrelated and of unit variance.
RUNAWAY_VARIANCE = 100.0**2  # No finite log odds or log hazard is this uncertain.
_CONVERGED_STEP, _SAFE_STEP = 1e-6, 1e-4
_MOST_STEPS = 50
_RIDGE = 1e-10  # For each row. It keeps a step finite where the likelihood is flat, and moves no maximum.


def fit_by_likelihood(model: Any, start: Vector | None) -> tuple[Vector, Matrix]:
    """The estimates and their covariance, which is huge or NaN if they are infinite or were not reached."""
    estimates, converged = _maximise(model, np.zeros(model.exog.shape[1]) if start is None else start)
    covariance = np.linalg.inv(-model.hessian(estimates))
    if not converged and np.abs(covariance).max() < RUNAWAY_VARIANCE:
        return estimates, np.full_like(covariance, np.nan)
    return estimates, covariance


def _maximise(model: Any, estimates: Vector) -> tuple[Vector, bool]:
    ridge, height = _RIDGE * len(model.exog) * np.eye(len(estimates)), model.loglike(estimates)
    for _ in range(_MOST_STEPS):
        step = np.linalg.solve(ridge - model.hessian(estimates), model.score(estimates))
        if not np.isfinite(step).all():
            break
        if np.abs(step).max() <= _CONVERGED_STEP:
            return estimates + step, True
        # What a very short step gains is lost in rounding, so it is taken untested.
        while np.abs(step).max() > _SAFE_STEP:
            reached = model.loglike(estimates + step)
            if height <= reached:
                height = reached
                break
            step /= 2
        estimates = estimates + step
    return estimates, False
