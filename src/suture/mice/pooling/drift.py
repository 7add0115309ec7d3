"""Whether an equation's ratios drift with time, or over the steps of a scale, pooled over imputed tables."""

from collections.abc import Callable, Sequence

import numpy as np

from suture.base.arrays import Matrix, Vector
from suture.engines.hazards.regression import CoxFit
from suture.engines.whitening import Whitened
from suture.mice.families import ORDINAL, Response
from suture.mice.pooling.clusters import Clustering
from suture.mice.pooling.likelihood import RUNAWAY_VARIANCE
from suture.mice.pooling.proportionality import drift_score
from suture.mice.pooling.score_test import score_test

Drift = Callable[[Matrix, Matrix, Response, Clustering | None], tuple[Matrix, Vector, Matrix] | None]
"""From a whitened table and its inverse transform: the slopes' covariance, and the score for a drift in each
column before whitening, with its covariance. None where nothing can be fitted."""


def pool_drift(
    design: Whitened, blocks: Sequence[slice], drift: Drift, response: Response, clusters: Clustering | None
) -> Matrix:
    """A row for each term's block of columns, and a last for them all: chi-square, df and p, or else NaN."""
    whiten, columns, fits = design.whiten[1:, 1:], np.arange(len(design.back) - 1), []
    untested = np.full((len(blocks) + 1, 3), np.nan)
    for table in design.tables:
        if (
            not len(whiten)
            or (fit := drift(table, np.linalg.inv(whiten).astype(float), response, clusters)) is None
        ):
            return untested
        fits.append(fit)
    covariances, scores, spreads = map(np.array, zip(*fits, strict=True))
    is_finite = ((whiten @ covariances * whiten).sum(axis=2) < RUNAWAY_VARIANCE).all(axis=0)
    tested = (is_finite & np.isin(design.usable, columns[block]) for block in (*blocks, slice(None)))
    # A statistic from the clusters' own variance cannot pass their number, so too few can show nothing.
    most = len(clusters) / 2 if clusters else np.inf
    return np.array([score_test(scores, spreads, own & (own.sum() < most)) for own in tested])


def hazards_drift(
    table: Matrix, unwhiten: Matrix, response: Response, clusters: Clustering | None
) -> tuple[Matrix, Vector, Matrix] | None:
    """Grambsch and Therneau's test (Biometrika 1994;81:515), on Kaplan and Meier's scale of time."""
    if (
        response.values.sum() <= table.shape[1]
        or not (fit := CoxFit.best(table, response.risk_sets())).is_best
    ):
        return None
    survival = fit.sets.kaplan_meier()[:, None]
    trend = survival.mean() - survival
    crossed = fit.information(trend)
    explained = fit.covariance @ crossed
    residuals = fit.residuals(trend) - fit.residuals() @ explained
    if clusters is None:
        spread = fit.information(trend**2) - crossed @ explained
    else:
        spread = (totals := clusters.totals(residuals)).T @ totals
    return fit.covariance, residuals.sum(axis=0) @ unwhiten, unwhiten.T @ spread @ unwhiten


def odds_drift(
    table: Matrix, unwhiten: Matrix, response: Response, clusters: Clustering | None
) -> tuple[Matrix, Vector, Matrix] | None:
    if (steps := len(np.unique(response.values)) - 1) < 2:
        return None
    with np.errstate(all="ignore"):
        try:
            fit = ORDINAL.fit(np.insert(table, 0, 1, axis=1), response, None, None)
            cuts, slopes = (
                fit.estimates[:steps],
                np.linalg.solve(unwhiten, fit.estimates[steps:]).astype(float),
            )
            return fit.covariance[steps:, steps:], *drift_score(
                table @ unwhiten, response, slopes, cuts, clusters
            )
        except np.linalg.LinAlgError:  # The terms separate the grades completely.
            return None
