"""Cluster-robust covariance that holds with few clusters.

A cluster pulls the fit towards itself, so the plain sandwich is too small. Each cluster's score is enlarged
for its leverage (CR2), and each coefficient gets Satterthwaite's degrees of freedom (Bell and McCaffrey,
Survey Methodology 2002;28:169).
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import block_diag

from suture.base.arrays import Mask, Matrix, Vector
from suture.engines.hazards.regression import CoxFit
from suture.mice.pooling.clusters import Clustering, Solution
from suture.mice.pooling.likelihood import RUNAWAY_VARIANCE

_MOST_EXACT = 200  # The clusters of most leverage. The others have so little that a first order suffices.
_ROUNDING = 1e-7


def robust(estimates: Vector, bread: Matrix, scores: Matrix, roots: Matrix, clusters: Clustering) -> Solution:
    """The sandwich of each row's ``scores``. The information in some rows is their ``roots``' Gram matrix.

    A contrast that rests on one cluster alone has no replicate, and so NaN degrees of freedom.
    """
    if not np.abs(bread).max() < RUNAWAY_VARIANCE:  # A sandwich would hide that.
        return Solution(estimates, bread)
    # On this scale the whole information is the identity, and a cluster's part of it is its leverage.
    factor = np.linalg.cholesky(roots.T @ roots)
    whiten = np.linalg.inv(factor).T
    roots, scores, back = roots @ whiten, clusters.totals(scores) @ whiten, bread @ factor
    exact = np.argsort(-clusters.totals((roots**2).sum(axis=1)), kind="stable")[:_MOST_EXACT]
    order, ends = np.argsort(clusters.codes, kind="stable"), clusters.sizes.cumsum()
    blocks = (roots[order[ends[at] - clusters.sizes[at] : ends[at]]] for at in exact)
    leverages, axes = np.linalg.eigh([block.T @ block for block in blocks])
    is_alone = leverages > 1 - _ROUNDING
    growth = np.where(is_alone, np.inf, 1 - leverages) ** -0.5

    def along_axes(multiples: Matrix) -> np.ndarray:
        return np.asarray((axes * multiples[:, None]) @ axes.transpose(0, 2, 1))

    enlarged = scores + clusters.totals(roots * (roots * scores[clusters.codes]).sum(axis=1)[:, None]) / 2
    enlarged[exact] = (along_axes(growth) @ scores[exact, :, None])[..., 0]
    alone = axes.transpose(0, 2, 1)[is_alone]

    def df(contrasts: Matrix) -> Vector:
        directions = contrasts @ back
        directions /= abs(directions).max(axis=1, keepdims=True)
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        shares = clusters.totals((roots @ directions.T) ** 2)
        pulls = (along_axes(leverages * growth) @ directions.T).transpose(2, 0, 1)
        crossed = ((pulls.transpose(0, 2, 1) @ pulls) ** 2).sum(axis=(1, 2))
        crossed -= ((pulls**2).sum(axis=2) ** 2).sum(axis=1)
        found = np.minimum(1 / ((shares**2).sum(axis=0) + crossed), len(clusters) - 1)
        return np.where(((directions @ alone.T) ** 2).sum(axis=1) > 1e-3, np.nan, found)

    # The lone directions keep a variance only so that the matrix stays one that can be computed with.
    meat = enlarged.T @ enlarged + _ROUNDING * alone.T @ alone * (enlarged**2).sum()
    return Solution(estimates, back @ meat @ back.T, df, is_robust=True)


def robust_cox(fit: CoxFit, clusters: Clustering) -> Solution:
    """The baseline hazard gives a cluster leverage, as an intercept would, so it counts as a coefficient."""
    estimates, bread = np.append(0, fit.slopes), block_diag(1 / fit.sets.is_event.sum(), fit.covariance)
    found = robust(estimates, bread, *fit.linearised(), clusters)
    if (own_df := found.df) is None:
        return Solution(fit.slopes, fit.covariance)
    # The leverages are approximate, so what rests on one cluster is found as in a linear model.
    is_lone = _lone_contrasts(fit.features, clusters)

    def df(contrasts: Matrix) -> Vector:
        contrasts = np.insert(contrasts, 0, 0, axis=1)
        return np.where(is_lone(contrasts), np.nan, own_df(contrasts))

    return Solution(fit.slopes, found.covariance[1:, 1:], df, is_robust=True)


def design_based(
    estimates: Vector, bread: Matrix, scores: Matrix, features: Matrix, units: Clustering
) -> Solution:
    """The linearised covariance of a weighted fit, for sampling ``units`` that were drawn with replacement.

    It is that of R's survey (Binder, Int Stat Rev 1983;51:279). The ``scores`` are weighted, and any
    intercepts come before the slopes of the ``features``.
    """
    if not np.abs(bread).max() < RUNAWAY_VARIANCE:
        return Solution(estimates, bread)
    influences = units.totals(scores) @ bread
    covariance = influences.T @ influences * len(units) / (len(units) - 1)
    intercepts, is_lone = len(estimates) - features.shape[1], _lone_contrasts(features, units)

    def df(contrasts: Matrix) -> Vector:
        linear = np.column_stack([contrasts[:, :intercepts].sum(axis=1), contrasts[:, intercepts:]])
        return np.where(is_lone(linear), np.nan, len(units) - min(intercepts, 1) - features.shape[1])

    return Solution(estimates, covariance, df, is_robust=True)


def _lone_contrasts(features: Matrix, clusters: Clustering) -> Callable[[Matrix], Mask]:
    """What tells the contrasts of an intercept and slopes that rest on one cluster, as in a linear model."""
    design = np.insert(features, 0, 1, axis=1)
    df = robust(design[0], np.eye(design.shape[1]), design, design, clusters).df
    assert df is not None
    return lambda contrasts: np.isnan(df(contrasts))
