"""A linear model of any `Loss`, with a ridge penalty."""

from collections.abc import Callable, Sequence

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.base.states import require_array, state
from suture.engines.losses import Loss, Target
from suture.engines.newton import minimise
from suture.engines.ridge_path import descend_ridge_path

_MOST_NEWTON_TERMS = 250


@state("linear")
class Linear:
    slopes: Matrix
    intercepts: Vector

    def __post_init__(self) -> None:
        require_array(self.intercepts, np.float64, None)
        require_array(self.slopes, np.float64, None, len(self.intercepts))

    @classmethod
    def mean(cls, models: Sequence["Linear"]) -> "Linear":
        return cls(
            np.mean([m.slopes for m in models], axis=0), np.mean([m.intercepts for m in models], axis=0)
        )

    def predict(self, features: Matrix) -> Matrix:
        return features @ self.slopes + self.intercepts


def fit_linear(
    features: Matrix,
    target: Target,
    loss: Loss,
    weights: Vector,
    penalty: float | Vector,
    start: Linear | None = None,
    tolerance: float = 1e-4,
) -> Linear:
    """Minimise the loss plus half of ``penalty`` times each squared slope."""
    design = np.column_stack([features, np.ones(len(features))])
    intercept_penalty = 1e-9 if loss.has_finite_intercepts(target) else 0.1
    ridge = np.append(np.broadcast_to(penalty, features.shape[1]), intercept_penalty)[:, None]
    if start is None:
        start = Linear(np.zeros((features.shape[1], loss.outputs)), loss.initial(target, weights))
    most_terms = _MOST_NEWTON_TERMS if len(design) < 3_000 else _MOST_NEWTON_TERMS // 2

    def derivatives(terms: Matrix, scores: Matrix) -> tuple[Matrix, Matrix]:
        by_score, hessian = loss.gradient_hessian(scores, target, weights)
        gradient = design.T @ by_score + ridge * terms
        if loss.outputs > 1 or len(terms) > most_terms:
            product = loss.hessian_product(scores, target, weights)
            return gradient, _conjugate_gradients(design, hessian, product, ridge + 1e-6, gradient)
        rooted = design * np.sqrt(hessian)
        information = rooted.T @ rooted + np.diag(ridge[:, 0] + 1e-10)
        return gradient, np.linalg.solve(information, gradient).astype(float)

    def objective(terms: Matrix) -> tuple[float, Callable[[], tuple[Matrix, Matrix]]]:
        scores = design @ terms
        value = loss.value(scores, target, weights) + float((ridge * terms**2).sum()) / 2
        return value, lambda: derivatives(terms, scores)

    terms = minimise(objective, np.vstack([start.slopes, start.intercepts]), tolerance=tolerance)
    return Linear(terms[:-1], terms[-1])


def fit_ridge_path(
    features: Matrix, target: Target, loss: Loss, weights: Vector, splits: Sequence[tuple[Indices, Indices]]
) -> tuple[float, list[Linear]]:
    """Lower the penalty until the loss on held-out rows stops falling.

    Returns the best penalty, and each split's model at that penalty.
    """
    trains, tests = zip(*splits, strict=True)
    held = np.concatenate(tests)

    def fit(rows: Indices, penalty: float, start: Linear | None) -> Linear:
        return fit_linear(features[rows], target[rows], loss, weights[rows], penalty, start, 0.3)

    def held_out_loss(models: list[Linear]) -> float:
        scores = np.vstack([model.predict(features[test]) for model, test in zip(models, tests, strict=True)])
        return loss.value(scores, target[held], weights[held]) / len(held)

    return descend_ridge_path(len(target), trains, fit, held_out_loss)


def _conjugate_gradients(
    design: Matrix,
    hessian: Matrix,
    hessian_product: Callable[[Matrix], Matrix],
    ridge: Matrix,
    gradient: Matrix,
) -> Matrix:
    """An approximate Newton step, for a model whose whole Hessian would cost too much."""
    precondition = _preconditioner(design, hessian, ridge)
    step, residual = np.zeros_like(gradient), gradient.copy()
    direction = precondition(residual)
    size = first_size = (residual * direction).sum()
    for _ in range(50):
        if size <= 3e-3 * first_size:
            break
        product = (hessian_product(design @ direction).T @ design).T + ridge * direction
        length = size / (direction * product).sum()
        step += length * direction
        residual -= length * product
        preconditioned = precondition(residual)
        size, before = (residual * preconditioned).sum(), size
        direction = preconditioned + size / before * direction
    return step


def _preconditioner(design: Matrix, hessian: Matrix, ridge: Matrix) -> Callable[[Matrix], Matrix]:
    """A rough inverse of the Hessian: from a sample of the rows in a long table, and else its diagonal."""
    stride = len(design) // (10 * design.shape[1])
    if stride < 2:
        diagonal = (design**2).T @ hessian + ridge
        return lambda residual: residual / diagonal
    rooted = design[::stride] * np.sqrt(stride * hessian[::stride].mean(axis=1, keepdims=True))
    inverse = np.linalg.inv(rooted.T @ rooted + np.diag(ridge[:, 0]))
    return lambda residual: inverse @ residual
