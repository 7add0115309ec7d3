"""The hazard as a row-by-row `Loss`, for the trees."""

import numpy as np

from suture.base.arrays import Matrix, Vector
from suture.engines.losses import Loss


class PoissonLoss(Loss):
    """A score is the log of observed over expected events. Those two counts are the target's columns."""

    @property
    def outputs(self) -> int:
        return 1

    def initial(self, target: Matrix, weights: Vector) -> Vector:
        return np.zeros(1)

    def value(self, scores: Matrix, target: Matrix, weights: Vector) -> float:
        return float(weights @ (target[:, 1] * self.inverse_link(scores)[:, 0] - target[:, 0] * scores[:, 0]))

    def gradient_hessian(self, scores: Matrix, target: Matrix, weights: Vector) -> tuple[Matrix, Matrix]:
        expected = (weights * target[:, 1])[:, None] * self.inverse_link(scores)
        return expected - (weights * target[:, 0])[:, None], expected

    def inverse_link(self, scores: Matrix) -> Matrix:
        return np.exp(np.minimum(scores, 50))
