"""Newton's method with step halving, for the penalised regressions and the chains' logistic draws."""

from collections.abc import Callable

import numpy as np

from suture.base.arrays import Matrix

Objective = Callable[[Matrix], tuple[float, Callable[[], tuple[Matrix, Matrix]]]]
"""The value at a point, and a function that gives the gradient there and the Hessian's inverse times it."""

_MOST_HALVINGS = 60


def minimise(
    objective: Objective,
    start: Matrix,
    *,
    most_steps: int = 100,
    tolerance: float = -np.inf,
    has_converged: Callable[[float, float], bool] | None = None,
) -> Matrix:
    """The lowest point of a convex function.

    It stops after a step that is predicted to gain less than ``tolerance``, or for which
    ``has_converged(predicted gain, actual gain)``.
    """
    point, (value, derivatives) = start, objective(start)
    for _ in range(most_steps):
        gradient, step = derivatives()
        predicted = float((gradient * step).sum()) / 2
        if predicted < tolerance:
            return point - step
        for halvings in range(_MOST_HALVINGS):
            trial = point - step / 2**halvings
            trial_value, derivatives = objective(trial)
            if trial_value < value + 1e-9:
                break
        point, gained, value = trial, value - trial_value, trial_value
        if has_converged and has_converged(predicted, gained):
            break
    return point
