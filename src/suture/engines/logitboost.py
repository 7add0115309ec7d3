"""LogitBoost with lines on one feature (Friedman et al. 2000). Scores are as in `LogLoss`."""

from typing import NamedTuple

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.engines.kernels import dense, vector_kernel
from suture.engines.linear import Linear

_LARGEST_RESPONSE = 3.0


class Lines(NamedTuple):
    """For each round and each score: the feature that was chosen, and the line on it."""

    feature: Indices
    slope: Matrix
    intercept: Matrix

    def added_to(self, model: Linear) -> Linear:
        slopes = model.slopes.copy()
        np.add.at(slopes, (self.feature, np.arange(slopes.shape[1])), self.slope)
        return Linear(slopes, model.intercepts + self.intercept.sum(axis=0))

    def path(self, features: Matrix) -> Matrix:
        """What the lines have added to each row's scores after each round: rows by rounds by scores."""
        return np.cumsum(features[:, self.feature] * self.slope + self.intercept, axis=1)


def boost_lines(features: Matrix, labels: Indices, weights: Vector, scores: Matrix, rounds: int) -> Lines:
    """Go on from ``scores`` for some rounds."""
    shape = rounds, scores.shape[1]
    lines = Lines(np.zeros(shape, dtype=np.int64), np.zeros(shape), np.zeros(shape))
    _boost(dense(features.T), dense(labels, np.int64), dense(weights), scores.T.copy(), lines)
    return lines


@vector_kernel
def _boost(columns: Matrix, labels: Indices, weights: Vector, scores: Matrix, lines: Lines) -> None:
    feature, slope, intercept = lines
    outputs, rows = scores.shape
    # Two classes share one score, against a fixed zero. Centring several would not change their risks.
    binary = 1 if outputs == 1 else 0
    step_size = 1.0 if binary else (outputs - 1) / outputs
    risks, hessian, residual = np.empty((outputs, rows)), np.empty(rows), np.empty(rows)
    for iteration in range(len(feature)):
        for row in range(rows):
            top = 0.0 if binary else scores[0, row]
            for output in range(outputs):
                top = max(top, scores[output, row])
            total = np.exp(-top) if binary else 0.0
            for output in range(outputs):
                risks[output, row] = np.exp(scores[output, row] - top)
                total += risks[output, row]
            for output in range(outputs):
                risks[output, row] /= total
        for output in range(outputs):
            hessian_sum, residual_sum = 1e-12, 0.0
            for row in range(rows):
                risk = risks[output, row]
                error = (labels[row] == output + binary) - risk
                residual[row] = weights[row] * error
                hessian[row] = weights[row] * max(risk * (1 - risk), abs(error) / _LARGEST_RESPONSE)
                hessian_sum, residual_sum = hessian_sum + hessian[row], residual_sum + residual[row]
            best, chosen, best_slope, centre = 0.0, 0, 0.0, 0.0
            for column in range(len(columns)):
                first = second = cross = 0.0
                for row in range(rows):
                    value = columns[column, row]
                    first += hessian[row] * value
                    second += hessian[row] * value * value
                    cross += residual[row] * value
                mean = first / hessian_sum
                spread, cross = second - first * mean, cross - residual_sum * mean
                if spread > 1e-6 * hessian_sum and cross * cross > best * spread:
                    best, chosen, best_slope, centre = cross * cross / spread, column, cross / spread, mean
            feature[iteration, output], slope[iteration, output] = chosen, step_size * best_slope
            intercept[iteration, output] = step_size * (residual_sum / hessian_sum - best_slope * centre)
            for row in range(rows):
                scores[output, row] += (
                    slope[iteration, output] * columns[chosen, row] + intercept[iteration, output]
                )
