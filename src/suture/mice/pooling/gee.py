"""Logistic generalised estimating equations with an exchangeable working correlation, as in R's geepack.

statsmodels' GEE loops over the clusters in Python, which would make it most of a pooled analysis's time.
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from suture.base.arrays import Matrix, Vector
from suture.mice.pooling.clusters import Clustering, NoFit, Solution
from suture.mice.pooling.likelihood import RUNAWAY_VARIANCE
from suture.mice.pooling.sandwich import robust

_MOST_STEPS, _CONVERGED_STEP = 200, 1e-7
_HIGHEST_CORRELATION = 0.99


def fit_gee(design: Matrix, events: Vector, clusters: Clustering, start: Vector) -> Solution:
    """Fisher scoring from a ``start`` that is near, such as the fit to independent rows."""
    clusters.require_varying(events)
    estimates = start
    for _ in range(_MOST_STEPS):
        risks = expit(design @ estimates)
        deviation = np.sqrt(risks * (1 - risks)).clip(1e-12)
        pearson = (events - risks) / deviation
        correlation = _correlation(pearson, clusters)
        both = _decorrelated(np.column_stack([design * deviation[:, None], pearson]), correlation, clusters)
        roots, residuals = both[:, :-1], both[:, -1]
        bread = np.linalg.inv(roots.T @ roots).astype(float)
        step = bread @ (residuals @ roots)
        if np.abs(step).max() < _CONVERGED_STEP or not np.abs(bread).max() < RUNAWAY_VARIANCE:
            found = robust(estimates + step, bread, roots * residuals[:, None], roots, clusters)
            return replace(found, components={f"correlation within {clusters.name}": correlation})
        estimates = estimates + step / max(1.0, np.abs(step).max())
    raise NoFit("The estimating equations did not converge.", "Use fewer terms, or merge levels.")


def _correlation(pearson: Vector, clusters: Clustering) -> float:
    """The mean product of two residuals in a cluster, kept well within what a correlation matrix allows."""
    squares, pairs = pearson @ pearson, clusters.sizes @ (clusters.sizes - 1)
    if not pairs:
        return 0.0
    found = ((clusters.totals(pearson) ** 2).sum() - squares) / pairs / (squares / len(pearson))
    return float(np.clip(found, -0.5 / (clusters.sizes.max() - 1), _HIGHEST_CORRELATION))


def _decorrelated(columns: Matrix, correlation: float, clusters: Clustering) -> Matrix:
    """The columns times the inverse square root of the working correlation matrix."""
    kept = np.sqrt((1 - correlation) / (1 + (clusters.sizes - 1) * correlation))[clusters.codes, None]
    return np.asarray((columns - (1 - kept) * clusters.row_means(columns)) / np.sqrt(1 - correlation))
