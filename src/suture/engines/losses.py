"""What a model minimises. The booster, the linear model and the stacker know the outcome only through this.

A model gives raw *scores*, rows by outputs. A *target* has an entry for each row, which only its loss reads.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from suture.base.arrays import Indices, Matrix, Vector

Target = NDArray[Any]


class Loss(Protocol):
    """A weighted sum over rows, convex in the scores. A subclass inherits the last two methods."""

    @property
    def outputs(self) -> int:
        """The number of scores for a row."""

    def initial(self, target: Target, weights: Vector) -> Vector:
        """The scores of a model without predictors."""

    def value(self, scores: Matrix, target: Target, weights: Vector) -> float:
        """The weighted sum of the rows' losses."""

    def gradient_hessian(self, scores: Matrix, target: Target, weights: Vector) -> tuple[Matrix, Matrix]:
        """The first and second derivative of `value` in each score, both shaped like ``scores``."""

    def inverse_link(self, scores: Matrix) -> Matrix:
        """The predictions, on the outcome's own scale."""

    def hessian_product(self, scores: Matrix, target: Target, weights: Vector) -> Callable[[Matrix], Matrix]:
        """Multiplication by each row's Hessian. Override it if the outputs of a row interact."""
        hessian = self.gradient_hessian(scores, target, weights)[1]
        return lambda direction: hessian * direction

    def has_finite_intercepts(self, target: Target) -> bool:
        """Whether the best intercepts are finite without a penalty."""
        return True


@dataclass(frozen=True)
class LogLoss(Loss):
    """Cross-entropy, for labels from 0 to ``classes - 1``.

    Scores are log odds: one column, for class 1, where there are two classes, and else one column a class.
    """

    classes: int

    @property
    def outputs(self) -> int:
        return self.classes if self.classes > 2 else 1

    def initial(self, target: Indices, weights: Vector) -> Vector:
        # Half a row is added to each class, so that an absent one stays possible.
        return log_odds(np.bincount(target, weights, self.classes).astype(float)[None], 0.5)[0]

    def value(self, scores: Matrix, target: Indices, weights: Vector) -> float:
        return float(-weights @ _log_probabilities(scores)[np.arange(len(target)), target])

    def gradient_hessian(self, scores: Matrix, target: Indices, weights: Vector) -> tuple[Matrix, Matrix]:
        risks = _output_probabilities(scores)
        observed = np.equal(
            target[:, None], np.arange(self.classes)[-self.outputs :], out=np.empty_like(risks)
        )
        return weights[:, None] * (risks - observed), weights[:, None] * risks * (1 - risks)

    def inverse_link(self, scores: Matrix) -> Matrix:
        return probabilities(scores)

    def hessian_product(self, scores: Matrix, target: Indices, weights: Vector) -> Callable[[Matrix], Matrix]:
        risks = _output_probabilities(scores)
        weighted = weights[:, None] * risks
        return lambda direction: weighted * (direction - (risks * direction).sum(axis=1, keepdims=True))

    def has_finite_intercepts(self, target: Indices) -> bool:
        return bool(np.bincount(target, minlength=self.classes).all())


@dataclass(frozen=True)
class SquaredLoss(Loss):
    """Half the squared error. The engines' penalties suit a target whose deviation is about 1."""

    @property
    def outputs(self) -> int:
        return 1

    def initial(self, target: Vector, weights: Vector) -> Vector:
        return np.average(target, weights=weights, keepdims=True)

    def value(self, scores: Matrix, target: Vector, weights: Vector) -> float:
        return float(weights @ (scores[:, 0] - target) ** 2) / 2

    def gradient_hessian(self, scores: Matrix, target: Vector, weights: Vector) -> tuple[Matrix, Matrix]:
        return (weights * (scores[:, 0] - target))[:, None], weights[:, None]

    def inverse_link(self, scores: Matrix) -> Matrix:
        return scores


def probabilities(scores: Matrix) -> Matrix:
    """Each class's probability, from log odds."""
    return np.exp(_log_probabilities(scores))


def log_odds(shares: Matrix, floor: float) -> Matrix:
    """Scores from each class's probability, raised by ``floor`` so that none is infinite."""
    logs = np.log(shares + floor)
    return logs[:, 1:] - logs[:, :1] if shares.shape[1] == 2 else logs - logs.mean(axis=1, keepdims=True)


def _log_probabilities(scores: Matrix) -> Matrix:
    if scores.shape[1] == 1:
        return -np.logaddexp(0, np.hstack([scores, -scores]))
    shifted = scores - scores.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def _output_probabilities(scores: Matrix) -> Matrix:
    """The probability of each output's class."""
    return probabilities(scores) if scores.shape[1] > 1 else 1 / (1 + np.exp(np.minimum(-scores, 700)))
