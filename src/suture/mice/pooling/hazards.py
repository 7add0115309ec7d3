"""A Cox model's hazard ratios and its test of proportional hazards, pooled over imputed tables."""

from collections.abc import Sequence

import numpy as np

from suture.base.arrays import Indices, Matrix
from suture.base.states import require_array, state
from suture.engines.hazards.regression import CoxFit, RiskSets
from suture.engines.whitening import Whitened
from suture.mice.pooling.clusters import Clustering, Solution
from suture.mice.pooling.likelihood import RUNAWAY_VARIANCE
from suture.mice.pooling.rubin import combine
from suture.mice.pooling.sandwich import robust_cox
from suture.mice.pooling.score_test import score_test


@state("hazard-inference")
class HazardInference:
    """One cause's unshrunk fit. NaN marks what cannot be estimated.

    ``log_ratios`` has a row for each coefficient: the estimate, and the ends of its 95% interval.
    ``proportionality`` has a row for each term and a last for them all: chi-square, df and p.
    """

    log_ratios: Matrix
    proportionality: Matrix
    is_robust: bool

    def __post_init__(self) -> None:
        require_array(self.log_ratios, np.float64, None, 3)
        require_array(self.proportionality, np.float64, None, 3)


def infer_hazards(
    design: Whitened, blocks: Sequence[slice], sets: RiskSets, clusters: Indices | None
) -> HazardInference:
    """Fit each table, and pool by Rubin's rules. Each of the ``blocks`` holds one term's columns."""
    width, usable = len(design.back) - 1, design.usable
    log_ratios, tests = np.full((width, 3), np.nan), np.full((len(blocks) + 1, 3), np.nan)
    found = HazardInference(log_ratios, tests, clusters is not None)
    if not 0 < len(usable) < (events := int(sets.is_event.sum())):
        return found
    back, whiten, start, fits = design.back[1:, 1:][usable], design.whiten[1:, 1:], None, []
    is_finite = np.ones(len(usable), dtype=bool)
    for table in design.tables:
        fit = CoxFit.best(table, sets, start)
        is_finite &= fit.is_best & (np.diag(whiten @ fit.covariance @ whiten.T) < RUNAWAY_VARIANCE)
        start = fit.slopes if is_finite.all() else None
        solution = (
            Solution(fit.slopes, fit.covariance)
            if clusters is None
            else robust_cox(fit, Clustering(clusters))
        )
        variances = np.diag(back @ solution.covariance @ back.T)
        fits.append((back @ fit.slopes, variances, *_trend_score(fit, whiten, clusters)))
    if not is_finite.any():
        return found
    slopes, variances, scores, spreads = map(np.array, zip(*fits, strict=True))
    df = np.full(len(usable), events - len(usable) if len(fits) > 1 else np.inf)
    df = np.minimum(df, solution.df(back)) if solution.df else df
    pooled = combine(slopes[:, is_finite], variances[:, is_finite], df[is_finite])
    log_ratios[usable[is_finite]] = np.column_stack([pooled.estimate, *pooled.interval()])
    for at, block in enumerate([*blocks, slice(None)]):
        tests[at] = score_test(scores, spreads, is_finite & np.isin(usable, np.arange(width)[block]))
    return found


def _trend_score(fit: CoxFit, whiten: Matrix, clusters: Indices | None) -> tuple[Matrix, Matrix]:
    """The score for effects that change with time, and its covariance, for the columns before whitening.

    This is Grambsch and Therneau's test (Biometrika 1994;81:515), on Kaplan and Meier's scale of time.
    """
    survival = fit.sets.kaplan_meier()[:, None]
    trend = survival.mean() - survival
    crossed = fit.information(trend)
    explained = fit.covariance @ crossed
    residuals = fit.residuals(trend) - fit.residuals() @ explained
    spread = (
        fit.information(trend**2) - crossed @ explained
        if clusters is None
        else _sandwich(residuals, clusters)
    )
    unwhiten = np.linalg.inv(whiten)
    return residuals.sum(axis=0) @ unwhiten, unwhiten.T @ spread @ unwhiten


def _sandwich(influences: Matrix, clusters: Indices) -> Matrix:
    sums = Clustering(clusters).totals(influences)
    return sums.T @ sums
