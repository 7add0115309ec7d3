"""Linear contrasts of a model's slopes, with intervals by Rubin's rules."""

import numpy as np

from suture.base.arrays import Matrix
from suture.engines.whitening import Whitened
from suture.mice.families import Family, Response
from suture.mice.pooling.clusters import Clustering
from suture.mice.pooling.likelihood import RUNAWAY_VARIANCE
from suture.mice.pooling.rubin import combine


def pool_contrasts(
    design: Whitened, contrasts: Matrix, family: Family, response: Response, clusters: Clustering | None
) -> Matrix:
    """Each contrast's estimate and the ends of its 95% interval. NaN marks what these rows cannot give."""
    found = np.where(contrasts.any(axis=1, keepdims=True), np.nan, np.zeros(3))
    touches_aliased = np.delete(contrasts, design.usable, axis=1).any(axis=1)
    rows = np.flatnonzero(np.isfinite(contrasts).all(axis=1) & contrasts.any(axis=1) & ~touches_aliased)
    observations, is_flat = (
        family.observations(response.values),
        not (family.has_time or np.ptp(response.values)),
    )
    if not len(rows) or is_flat or observations <= len(design.usable) + (not family.has_time):
        return found
    with np.errstate(all="ignore"):
        try:
            found[rows] = _pooled(design, contrasts[rows] @ design.back[1:, 1:], family, response, clusters)
        except np.linalg.LinAlgError:  # The terms separate the outcomes completely.
            return found
    return found


def _pooled(
    design: Whitened, directions: Matrix, family: Family, response: Response, clusters: Clustering | None
) -> Matrix:
    lengths = np.abs(directions).max(axis=1, keepdims=True)  # So that no unit makes a variance overflow.
    start, estimates, variances, is_robust = None, [], [], True
    for table in design.tables:
        fit = family.fit(
            table if family.has_time else np.insert(table, 0, 1, axis=1), response, clusters, start
        )
        padded = np.pad(directions / lengths, [(0, 0), (len(fit.estimates) - table.shape[1], 0)])
        start = fit.estimates if np.abs(fit.covariance).max() < RUNAWAY_VARIANCE else None
        estimates.append(padded @ fit.estimates)
        variances.append((padded @ fit.covariance * padded).sum(axis=1))
        is_robust &= fit.is_robust
    left = max(family.observations(response.values) - len(fit.estimates), 1)
    df = fit.df(padded).clip(1, left) if fit.df else left if len(estimates) > 1 else family.wald_df(left)
    pooled = combine(estimates, variances, df)
    found = np.column_stack([pooled.estimate, *pooled.interval()]) * lengths
    if family.ratio:
        found[~(np.max(variances, axis=0) < RUNAWAY_VARIANCE)] = np.nan
    if clusters is not None and not is_robust:  # One infinite slope leaves the others without a sandwich.
        found[:, 1:] = np.nan
    return found
