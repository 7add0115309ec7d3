"""Weighted logistic regression with a ridge penalty, for two classes or more.

Scores are log odds: one column, for class 1, where there are two classes, and else one column a class.
"""

from collections.abc import Callable, Sequence

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.base.states import require_array, state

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


def log_probabilities(scores: Matrix) -> Matrix:
    if scores.shape[1] == 1:
        return -np.logaddexp(0, np.hstack([scores, -scores]))
    shifted = scores - scores.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def probabilities(scores: Matrix) -> Matrix:
    """One column a class."""
    return np.exp(log_probabilities(scores))


def log_odds(shares: Matrix, floor: float) -> Matrix:
    """Scores from each class's probability, raised by ``floor`` so that none is infinite."""
    logs = np.log(shares + floor)
    return logs[:, 1:] - logs[:, :1] if shares.shape[1] == 2 else logs - logs.mean(axis=1, keepdims=True)


def total_loss(scores: Matrix, labels: Indices, weights: Vector) -> float:
    return float(-weights @ log_probabilities(scores)[np.arange(len(labels)), labels])


def loss_and_gradient(scores: Matrix, labels: Indices, weights: Vector) -> tuple[float, Matrix]:
    """The weighted sum of log losses, and its gradient in the scores."""
    logs, rows = log_probabilities(scores), np.arange(len(labels))
    residuals = np.exp(logs)
    residuals[rows, labels] -= 1
    return float(-weights @ logs[rows, labels]), weights[:, None] * residuals[:, -scores.shape[1] :]


def prior_scores(labels: Indices, classes: int, weights: Vector) -> Vector:
    """The scores of the class shares, with half a row added so that an absent class stays possible."""
    return log_odds(np.bincount(labels, weights, classes).astype(float)[None], 0.5)[0]


def fit_logistic(
    features: Matrix,
    labels: Indices,
    classes: int,
    weights: Vector,
    penalty: float | Vector,
    start: Linear | None = None,
    tolerance: float = 1e-4,
) -> Linear:
    """Minimise the summed log loss plus half of ``penalty`` times each squared slope."""
    design = np.column_stack([features, np.ones(len(features))])
    # A trace of penalty keeps the intercept of an absent class finite.
    absent = np.bincount(labels, minlength=classes).min() == 0
    ridge = np.append(np.broadcast_to(penalty, features.shape[1]), 0.1 if absent else 1e-9)[:, None]
    if start is None:
        intercepts = prior_scores(labels, classes, weights)
        start = Linear(np.zeros((features.shape[1], len(intercepts))), intercepts)

    def objective(terms: Matrix) -> tuple[float, Matrix, Matrix]:
        scores = design @ terms
        loss, gradient = loss_and_gradient(scores, labels, weights)
        return loss + float((ridge * terms**2).sum()) / 2, design.T @ gradient + ridge * terms, scores

    terms = np.vstack([start.slopes, start.intercepts])
    loss, gradient, scores = objective(terms)
    for _ in range(100):
        step = _newton_step(design, probabilities(scores)[:, -terms.shape[1] :], weights, ridge, gradient)
        promised = float((gradient * step).sum()) / 2
        if promised < tolerance:
            terms = terms - step
            break
        while (trial := objective(terms - step))[0] > loss and np.abs(step).max() > 1e-12:
            step /= 2
        terms, (loss, gradient, scores) = terms - step, trial
    return Linear(terms[:-1], terms[-1])


def fit_logistic_path(
    features: Matrix,
    labels: Indices,
    classes: int,
    weights: Vector,
    splits: Sequence[tuple[Indices, Indices]],
) -> tuple[float, list[Linear]]:
    """Ease the penalty until the loss on held-out rows stops falling.

    Returns the best penalty, and each split's model at that penalty.
    """
    held = np.concatenate([test for _, test in splits])
    starts: Sequence[Linear | None] = [None] * len(splits)
    best, lowest = None, np.inf
    for penalty in (len(labels) * np.geomspace(3, 3e-6, 13)).tolist():
        models = [
            fit_logistic(features[train], labels[train], classes, weights[train], penalty, start, 0.3)
            for (train, _), start in zip(splits, starts, strict=True)
        ]
        scores = np.zeros((len(labels), len(models[0].intercepts)))
        for model, (_, test) in zip(models, splits, strict=True):
            scores[test] = model.predict(features[test])
        loss = total_loss(scores[held], labels[held], weights[held]) / len(held)
        if best is not None and loss > lowest - 1e-5:
            break
        best, lowest, starts = (penalty, models), loss, models
    assert best is not None
    return best


def _newton_step(design: Matrix, risks: Matrix, weights: Vector, ridge: Matrix, gradient: Matrix) -> Matrix:
    """Solve for the step exactly in a small two-class model, and otherwise by conjugate gradients."""
    curvature = weights[:, None] * risks * (1 - risks)
    rows, terms = design.shape
    if risks.shape[1] == 1 and terms <= (_MOST_NEWTON_TERMS if rows < 3_000 else _MOST_NEWTON_TERMS // 2):
        rooted = design * np.sqrt(curvature)
        return np.linalg.solve(rooted.T @ rooted + np.diag(ridge[:, 0] + 1e-10), gradient).astype(float)
    precondition = _preconditioner(design, curvature, ridge + 1e-6)
    step, residual = np.zeros_like(gradient), gradient.copy()
    direction = precondition(residual)
    size = first_size = (residual * direction).sum()
    for _ in range(50):
        if size <= 3e-3 * first_size:
            break
        moved = design @ direction
        bent = weights[:, None] * risks * (moved - (risks * moved).sum(axis=1, keepdims=True))
        product = (bent.T @ design).T + (ridge + 1e-6) * direction
        length = size / (direction * product).sum()
        step += length * direction
        residual -= length * product
        eased = precondition(residual)
        size, before = (residual * eased).sum(), size
        direction = eased + size / before * direction
    return step


def _preconditioner(design: Matrix, curvature: Matrix, ridge: Matrix) -> Callable[[Matrix], Matrix]:
    """A rough inverse of the curvature: from a sample of the rows in a long table, and else its diagonal."""
    stride = len(design) // (10 * design.shape[1])
    if stride < 2:
        diagonal = (design**2).T @ curvature + ridge
        return lambda residual: residual / diagonal
    rooted = design[::stride] * np.sqrt(stride * curvature[::stride].mean(axis=1, keepdims=True))
    inverse = np.linalg.inv(rooted.T @ rooted + np.diag(ridge[:, 0]))
    return lambda residual: inverse @ residual
