"""Bayesian regressions that draw their coefficients. Features are rows here, and the first is all ones.

``prior`` is the precision of a weak normal prior, which keeps collinear and separating features finite.
"""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, lapack
from scipy.special import logit

from suture.base.arrays import Matrix, Vector
from suture.engines.cumulative import CumulativeLikelihood, ProportionalOdds, at_least
from suture.engines.newton import minimise

_MOST_STEPS = 40
_CUT_PRECISION = 0.01
_ROWS_IN_CACHE = 1_024

# The log likelihood at some coefficients, and a function that gives its gradient and information there.
_Likelihood = Callable[[Vector], tuple[float, Callable[[], tuple[Vector, Matrix]]]]


def draw_linear(
    features: Matrix, target: Vector, prior: Matrix, rng: np.random.Generator
) -> tuple[Vector, Vector, float]:
    """The fitted values, a draw of the coefficients, and a draw of the residual deviation."""
    root, best = _solve(features @ features.T + prior, features @ target)
    fitted = best @ features
    residuals = target - fitted
    deviation = float(residuals @ residuals / rng.chisquare(max(len(target) - len(best), 1))) ** 0.5
    return fitted, best + deviation * _noise(root, rng), deviation


def draw_multinomial(
    features: Matrix, codes: Vector, prior: Matrix, start: Matrix, rng: np.random.Generator
) -> tuple[Matrix, Matrix]:
    """The best coefficients and a draw of them, with a row for each level but the first."""
    others, width = start.shape
    indicators = codes == np.arange(1, others + 1)[:, None]

    def likelihood(flat: Vector) -> tuple[float, Callable[[], tuple[Vector, Matrix]]]:
        scores = flat.reshape(others, width) @ features
        top = scores.max(axis=0, initial=0)
        odds = np.exp(np.maximum(scores - top, -100))  # Any less would slow the sums with subnormal numbers.
        totals = np.exp(-top) + odds.sum(axis=0)

        def derivatives() -> tuple[Vector, Matrix]:
            shares = odds / totals
            return ((indicators - shares) @ features.T).ravel(), _information(features, shares)

        return np.vdot(scores, indicators) - (top + np.log(totals)).sum(), derivatives

    each: Matrix = prior if others == 1 else block_diag(*[prior] * others)
    best, drawn = _laplace(likelihood, each, start.ravel(), rng)
    return best.reshape(start.shape), drawn.reshape(start.shape)


class LevelModel(NamedTuple):
    """The best coefficients, a draw of them, and the ``log_odds`` of each level (rows) at some features."""

    mode: Matrix
    slopes: Matrix
    log_odds: Callable[[Matrix], Matrix]


def draw_levels(
    grades: tuple[int, ...],
    features: Matrix,
    codes: Vector,
    prior: Matrix,
    start: Matrix,
    rng: np.random.Generator,
) -> LevelModel:
    """A multinomial model or, if the codes are the ``grades`` of a scale, proportional odds."""
    if not grades:
        mode, slopes = draw_multinomial(features, codes, prior, start, rng)
        return LevelModel(mode, slopes, lambda at: np.vstack([np.zeros(at.shape[1]), slopes @ at]))
    heights, count, width = np.argsort(grades), len(grades), len(features)
    # A light made-up row of each grade keeps the cuts apart where one was not seen.
    model = CumulativeLikelihood(
        np.vstack([features.T, np.tile(features.mean(axis=1), (count, 1))]),
        np.r_[heights[codes.astype(int)], :count],
        count,
        np.r_[np.ones(len(codes)), np.full(count, 1 / count)],
    )
    terms = draw_cumulative(model, block_diag(prior, _CUT_PRECISION * np.eye(count - 1)), None, rng)[1]
    drawn = ProportionalOdds(terms[:width], np.sort(terms[width:])[::-1].copy())
    return LevelModel(start, drawn.slopes, lambda at: np.log(drawn.predict(at.T).T[heights].clip(1e-100)))


def draw_cumulative(
    model: CumulativeLikelihood, prior: Matrix, start: Vector | None, rng: np.random.Generator
) -> tuple[Vector, Vector]:
    """The best slopes and cuts of a proportional odds model, and a draw, whose cuts may be out of order."""
    if start is None:
        shares = np.bincount(model.grades, model.weights) / model.weights.sum()
        start = np.r_[np.zeros(model.features.shape[1]), logit(at_least(shares))]

    def likelihood(terms: Vector) -> tuple[float, Callable[[], tuple[Vector, Matrix]]]:
        def derivatives() -> tuple[Vector, Matrix]:
            gradient, information = model.derivatives(terms)
            return -gradient, information

        return -model.value(terms), derivatives

    return _laplace(likelihood, prior, start, rng)


def draw_poisson(
    features: Matrix, events: Vector, exposure: Vector, prior: Matrix, start: Vector, rng: np.random.Generator
) -> tuple[Vector, Vector]:
    """The best log rate ratios and a draw of them."""

    def likelihood(coefficients: Vector) -> tuple[float, Callable[[], tuple[Vector, Matrix]]]:
        scores = np.minimum(coefficients @ features, 300)
        expected = exposure * np.exp(scores)
        return scores @ events - expected.sum(), lambda: (
            features @ (events - expected),
            _gram(features * np.sqrt(expected)),
        )

    return _laplace(likelihood, prior, start, rng)


def cumulative_hazard(time: Vector, events: Vector, risk: Vector | None = None) -> Vector:
    """Nelson and Aalen's estimate at each row's time; with relative ``risk``s, Breslow's."""
    _, at = np.unique(time, return_inverse=True)
    at_risk = np.bincount(at, risk)[::-1].cumsum()[::-1]
    return np.cumsum(np.bincount(at, events) / at_risk)[at]


def _laplace(
    likelihood: _Likelihood, prior: Matrix, start: Vector, rng: np.random.Generator
) -> tuple[Vector, Vector]:
    """The posterior mode, and a draw from the normal distribution around it."""
    roots = []

    def objective(point: Vector) -> tuple[float, Callable[[], tuple[Vector, Vector]]]:
        height, derivatives = likelihood(point)

        def newton_step() -> tuple[Vector, Vector]:
            score, information = derivatives()
            gradient = prior @ point - score
            root, step = _solve(information + prior, gradient)
            roots.append(root)
            return gradient, step

        return float(point @ prior @ point / 2 - height), newton_step

    def has_converged(predicted: float, gained: float) -> bool:
        """A short step that gains what was predicted has found a quadratic, and so its minimum."""
        return predicted < len(start) / 2 and abs(gained - predicted) < 0.05 * max(predicted, 1)

    best = minimise(objective, start, most_steps=_MOST_STEPS, has_converged=has_converged)
    return best, best + _noise(roots[-1], rng)


def _information(features: Matrix, shares: Matrix) -> Matrix:
    blocks = (np.s_[:, first : first + _ROWS_IN_CACHE] for first in range(0, shares.shape[1], _ROWS_IN_CACHE))
    return reduce(np.add, (_block_information(features[block], shares[block]) for block in blocks))


def _block_information(features: Matrix, shares: Matrix) -> Matrix:
    if len(shares) == 1:
        return _gram(features * np.sqrt(shares * (1 - shares)))
    width = len(features)
    weighted = (shares[:, None, :] * features).reshape(-1, features.shape[1])
    information, own = -_gram(weighted), weighted @ features.T
    for first in range(0, len(information), width):
        information[first : first + width, first : first + width] += own[first : first + width]
    return information


def _gram(rows: Matrix) -> Matrix:
    return rows @ rows.T


def _solve(precision: Matrix, right: Vector) -> tuple[Matrix, Vector]:
    """The Cholesky root and the solution. SciPy's checked wrappers cost more than these small solves."""
    root, solution, failed = lapack.dposv(precision, right)
    if failed:  # Rounding has left the matrix singular despite the prior.
        root, solution, _ = lapack.dposv(precision + 1e-8 * np.trace(precision) * np.eye(len(right)), right)
    return root, solution


def _noise(root: Matrix, rng: np.random.Generator) -> Vector:
    return lapack.dtrtrs(root, rng.standard_normal(len(root)))[0]
