"""The analysis model's fit to one complete table."""

import numpy as np

from suture.base.arrays import Indices, Matrix
from suture.base.errors import SutureError, counted, listed
from suture.mice.chained.problem import Analysis
from suture.mice.families import Response
from suture.mice.pooling.likelihood import RUNAWAY_VARIANCE
from suture.mice.pooling.results import Fit
from suture.tables.formula.design import redundant, standardise, whitening
from suture.tables.matrix.schema import Schema

INTERCEPT = "Intercept"


class NoFit(SutureError):
    """These rows allow no fit. ``cause`` is the message without its remedy."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause} {remedy}".strip())
        self.cause = cause


def fit_analysis(
    analysis: Analysis, values: Matrix, schema: Schema, groups: Indices | None = None, near: Fit | None = None
) -> Fit:
    """Fit rows without gaps, starting ``near`` a similar fit. ``groups`` asks for cluster-robust errors.

    The family is given uncorrelated columns of unit variance, so units and splines cannot trouble it.
    """
    family, names = analysis.family, [INTERCEPT, *analysis.design.names]
    if len(values) <= len(names):
        raise NoFit(
            f"{counted(len(values), 'row')} cannot determine {len(names)} coefficients.", "Use fewer terms."
        )
    standard, back = standardise(analysis.design.matrix(values, schema))
    if (aliased := redundant(standard)).any():
        raise NoFit(
            f"{listed(np.array(names)[aliased])} cannot be estimated, being constant or determined by the "
            "terms before.",
            "Remove a term, or merge levels.",
        )
    whiten = whitening(standard)
    kept = slice(0 if family.has_intercept else 1, None)
    design, back, names = (standard @ whiten)[:, kept], (back @ whiten)[kept, kept], names[kept]
    response = analysis.response.where_known(values, schema, "The outcome")
    if not family.has_time and not np.ptp(response):
        raise NoFit("The outcome is the same in every row, so there is nothing to estimate.")
    time = None if analysis.time is None else analysis.time.where_known(values, schema, "The time")
    start = None if near is None else np.linalg.solve(back, near.estimates).astype(float)
    with np.errstate(all="ignore"):
        try:
            estimates, covariance = family.fit(design, Response(response, time), groups, start)
        except (np.linalg.LinAlgError, ValueError):
            estimates, covariance = np.full(len(names), np.nan), np.full((len(names),) * 2, np.nan)
    if family.has_events:
        _check_finite(names, covariance, whiten[kept, kept])
    df = family.observations(response) - len(names)
    df = df if groups is None else min(df, len(np.unique(groups)) - 1)
    is_perfect = not covariance.any()
    with np.errstate(over="ignore", invalid="ignore"):
        estimates, covariance = back @ estimates, back @ covariance @ back.T
    # A variance may overflow or underflow; only a perfect fit has none to begin with.
    variances = np.diag(covariance)
    if not (finite := np.isfinite(variances) & ((variances > np.finfo(float).tiny) | is_perfect)).all():
        raise NoFit(
            f"The unit of {listed(np.array(names)[~finite])} is too extreme to compute with.", "Rescale it."
        )
    return Fit(names, estimates, covariance, max(float(df), 1.0))


def _check_finite(names: list[str], covariance: Matrix, whiten: Matrix) -> None:
    """Name the terms whose estimates ran away, given the covariance on the whitened scale."""
    if (np.abs(np.diag(covariance)) < RUNAWAY_VARIANCE).all():
        return
    spread = np.abs(np.diag(whiten @ covariance @ whiten.T))
    worst = [name for name, size in zip(names, spread, strict=True) if not size < spread.max() / 100]
    raise NoFit(
        f"The estimate for {listed([name for name in worst if name != INTERCEPT])} is infinite: some "
        "level or range has only events, or none, or one value is extreme.",
        "Merge levels, correct the value, or remove the term.",
    )
