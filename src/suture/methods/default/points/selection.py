"""Forward selection of columns, each with a smooth effect over its bins.

Cut-offs that are searched for on the outcome overfit. So each column's effect has a normal prior: a parabola
plus a random walk over ordered bins, and otherwise independent levels. Columns enter while their Bayes factor
is above 1, and the posterior modes are banded afterwards.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from suture.base.arrays import Indices, Matrix, Vector
from suture.engines.linear import Linear, fit_linear
from suture.engines.losses import Loss, Target
from suture.methods.default.points.bins import GAP, Bins

# Prior standard deviations of log odds or log hazard ratios. The first three are for a unit of normal score.
_TREND, _CURVE, _WALK, _LEVEL, _GAP = 0.3, 0.2, 0.3, 0.45, 0.4


@dataclass(frozen=True)
class Effect:
    """The column at ``position``: each bin's log ratio, and the information that the rows hold on it."""

    position: int
    ratios: Vector
    information: Vector


def prior_root(bins: Bins, counts: Indices) -> Matrix:
    """Bins by terms. The column's effect is this times independent standard normal terms, and has mean 0."""
    size, root = len(bins), np.zeros((GAP + 1, GAP + 1))
    if size > 1:
        shares = counts[:size] / counts[:size].sum()
        scores = ndtri(shares.cumsum() - shares / 2) * bins.is_ordered
        products, walk = np.outer(scores, scores), np.minimum.outer(scores, scores) - scores[0]
        level = 1e-3 if bins.is_ordered else _LEVEL
        own = np.linalg.cholesky(
            _TREND**2 * products + (_CURVE * products) ** 2 + _WALK**2 * walk + level**2 * np.eye(size)
        )
        root[:size, :size] = own - shares @ own
    root[GAP, GAP] = _GAP * bins.learns_gaps
    return root


def select(
    cells: Indices, roots: np.ndarray, loss: Loss, target: Target, weights: Vector, most: int
) -> list[Effect]:
    """The effects of one to ``most`` columns. ``cells`` has bins, as columns by rows."""
    chosen: list[int] = []
    used = [root[:, root.any(axis=0)] for root in roots]
    is_open, features = np.array([root.any() for root in roots]), np.empty((len(weights), 0))
    linear = Linear(np.empty((0, 1)), loss.initial(target, weights))
    while len(chosen) < most and is_open.any():
        gradient, hessian = loss.gradient_hessian(linear.predict(features), target, weights)
        evidence = np.where(is_open, _evidence(cells, roots, gradient[:, 0], hessian[:, 0]), -np.inf)
        best = int(evidence.argmax())
        if chosen and evidence[best] < 0:
            break
        chosen.append(best)
        is_open[best], features = False, np.hstack([features, used[best][cells[best]]])
        start = Linear(np.vstack([linear.slopes, np.zeros((used[best].shape[1], 1))]), linear.intercepts)
        linear = fit_linear(features, target, loss, weights, 1.0, start, tolerance=3.0)
    hessian = loss.gradient_hessian(linear.predict(features), target, weights)[1][:, 0]
    terms = np.split(linear.slopes[:, 0], np.cumsum([used[at].shape[1] for at in chosen]))
    return [
        Effect(at, used[at] @ own, np.bincount(cells[at], hessian, GAP + 1).astype(float))
        for at, own in zip(chosen, terms, strict=False)
    ]


def _evidence(cells: Indices, roots: np.ndarray, gradient: Vector, hessian: Vector) -> Vector:
    """Each column's log Bayes factor, with the other effects held and the intercept free."""
    slopes, curvatures = (
        np.array([np.bincount(own, each, GAP + 1) for own in cells]) for each in (gradient, hessian)
    )
    centred = roots - curvatures[:, None] @ roots / hessian.sum()
    information = centred.transpose(0, 2, 1) @ (curvatures[..., None] * centred) + np.eye(GAP + 1)
    score = (slopes[:, None] @ centred)[:, 0]
    fit = (score * np.linalg.solve(information, score[..., None])[..., 0]).sum(axis=1)
    return (fit - np.linalg.slogdet(information)[1]) / 2
