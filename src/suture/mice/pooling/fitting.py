"""One complete table's linear, logistic or Cox fit, by statsmodels."""

import pkgutil
import warnings

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.base.errors import SutureError, counted, listed
from suture.mice.chained.problem import Analysis
from suture.mice.pooling.results import Fit
from suture.tables.formula.design import redundant, standardise, whitening
from suture.tables.matrix.schema import Schema

INTERCEPT = "Intercept"

_MODELS = {
    "linear": "statsmodels.regression.linear_model:OLS",
    "logistic": "statsmodels.discrete.discrete_model:Logit",
    "cox": "statsmodels.duration.hazard_regression:PHReg",
}
_RUNAWAY_ERROR = 100.0  # On a whitened scale, no finite log odds or log hazard is this uncertain.


def fit_analysis(
    analysis: Analysis, values: Matrix, schema: Schema, groups: Indices | None = None, near: Fit | None = None
) -> Fit:
    """Fit rows without gaps, starting ``near`` a like fit. ``groups`` asks for cluster-robust errors.

    statsmodels is given uncorrelated columns of unit variance, so units and splines cannot trouble it.
    """
    names = [INTERCEPT, *analysis.design.names]
    if len(values) <= len(names):
        raise SutureError(
            f"{counted(len(values), 'row')} cannot determine {len(names)} coefficients. Use fewer terms."
        )
    standard, back = standardise(analysis.design.matrix(values, schema))
    if (aliased := redundant(standard)).any():
        raise SutureError(
            f"{listed(np.array(names)[aliased])} cannot be estimated, being constant or determined by the "
            "terms before. Remove a term, or merge levels."
        )
    whiten = whitening(standard)
    kept = slice(analysis.family == "cox", None)
    design, back, names = (standard @ whiten)[:, kept], (back @ whiten)[kept, kept], names[kept]
    response = analysis.response.where_known(values, schema, "The outcome")
    if analysis.family != "cox" and not np.ptp(response):
        raise SutureError("The outcome is the same in every row, so there is nothing to estimate.")
    time = None if analysis.time is None else analysis.time.where_known(values, schema, "The time")
    start = None if near is None else np.linalg.solve(back, near.estimates).astype(float)
    estimates, covariance = _estimate(analysis, design, response, time, groups, start)
    if analysis.family != "linear":
        _check_finite(names, covariance, whiten[kept, kept])
    df = (response.sum() if analysis.family == "cox" else len(values)) - len(names)
    df = df if groups is None else min(df, len(np.unique(groups)) - 1)
    is_perfect = not covariance.any()
    with np.errstate(over="ignore", invalid="ignore"):
        estimates, covariance = back @ estimates, back @ covariance @ back.T
    # A variance may overflow or underflow; only a perfect fit has none to begin with.
    variances = np.diag(covariance)
    if not (finite := np.isfinite(variances) & ((variances > np.finfo(float).tiny) | is_perfect)).all():
        raise SutureError(
            f"The unit of {listed(np.array(names)[~finite])} is too extreme to compute with. Rescale it."
        )
    return Fit(names, estimates, covariance, max(float(df), 1.0))


def _check_finite(names: list[str], covariance: Matrix, whiten: Matrix) -> None:
    """Name the terms whose estimates ran away, given the covariance on the whitened scale."""
    if (np.abs(np.diag(covariance)) < _RUNAWAY_ERROR**2).all():
        return
    spread = np.abs(np.diag(whiten @ covariance @ whiten.T))
    worst = [name for name, size in zip(names, spread, strict=True) if not size < spread.max() / 100]
    raise SutureError(
        f"The estimate for {listed([name for name in worst if name != INTERCEPT])} is infinite: some "
        "level or range has only events, or none, or one value is extreme. Merge levels, correct the "
        "value, or remove the term."
    )


def _estimate(
    analysis: Analysis,
    design: Matrix,
    response: Vector,
    time: Vector | None,
    groups: Indices | None,
    start: Vector | None,
) -> tuple[Vector, Matrix]:
    """The estimates and their covariance; the plain covariance where that shows an infinite estimate."""
    clusters = {} if groups is None else {"cov_type": "cluster", "cov_kwds": {"groups": groups}}
    # Importing statsmodels turns its warnings on, so that comes before they are silenced.
    kind = pkgutil.resolve_name(_MODELS[analysis.family])
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        try:
            if analysis.family == "linear":
                result = kind(response, design, hasconst=True).fit(**clusters)
            elif analysis.family == "logistic":
                model = kind(response, design, hasconst=True, check_rank=False)
                result = model.fit(start, disp=False, tol=1e-6, **clusters)
            else:
                assert time is not None
                # statsmodels gives rows that were never at risk no residual, which spoils robust errors.
                used = time >= time[response == 1].min()
                model = kind(time[used], design[used], response[used], ties="efron")
                result = model.fit(None if groups is None else groups[used], start_params=start, tol=1e-6)
            covariance = result.cov_params()
            if groups is not None and analysis.family != "linear":
                plain = np.linalg.inv(-result.model.hessian(result.params))
                covariance = covariance if np.abs(plain).max() < _RUNAWAY_ERROR**2 else plain
            return result.params, covariance
        except (np.linalg.LinAlgError, ValueError):
            return np.full(design.shape[1], np.nan), np.full((design.shape[1],) * 2, np.nan)
