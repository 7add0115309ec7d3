"""Rubin's rules over the user's own statsmodels results."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Vector
from suture.base.errors import SutureError, listed
from suture.mice.pooling.clusters import Clustering
from suture.mice.pooling.results import Fit, Pooled
from suture.mice.pooling.sandwich import robust


def pool(results: Iterable[Any], *, complete_df: float | None = None) -> Pooled:
    """Pool one model's results, one for each imputed table, by Rubin's rules.

    Parameters
    ----------
    results : iterable
        At least two fitted models with ``params`` and ``cov_params()``, as those of statsmodels have.
    complete_df : float, optional
        The degrees of freedom of a table without gaps. By default the results' residual degrees of freedom,
        which count events for a Cox model, and clusters for a mixed, GEE or cluster-robust fit.

    Returns
    -------
    Pooled
        Its ``table()`` has the estimates, and its ``test(names)`` tests several together. A mixed model's
        variances are in ``components()``. A GEE's robust covariance is corrected for few clusters.

    Examples
    --------
    >>> import statsmodels.formula.api as smf
    >>> from suture import MultipleImputer, simulate_clinic
    >>> tables = MultipleImputer(5, random_state=0).impute(simulate_clinic(200).table)
    >>> list(pool(smf.ols("urea ~ creatinine", table).fit() for table in tables).table().index)
    ['Intercept', 'creatinine']
    """
    fits = [_read(result, number) for number, result in enumerate(results, 1)]
    if len(fits) < 2:
        raise SutureError(
            f"Pooling needs the results of at least two imputations, and was given {len(fits)}."
        )
    if complete_df is not None and not complete_df > 0:
        raise SutureError(f"complete_df must be above zero, not {complete_df}.")
    aligned = [_in_order(fit, fits[0].names, number) for number, fit in enumerate(fits, 1)]
    return Pooled(aligned, complete_df) if complete_df else Pooled.of(aligned)


def _read(result: Any, number: int) -> Fit:
    try:
        params, covariance = result.params, np.atleast_2d(np.asarray(result.cov_params(), dtype=float))
    except (AttributeError, ValueError) as error:
        raise SutureError(
            f"Result {number} is a {type(result).__name__}, which has no params or no cov_params(). "
            "Pool what statsmodels' fit() returns."
        ) from error
    if is_mixed := hasattr(result, "fe_params"):  # Its params go on with scaled variances.
        params = result.fe_params
        covariance = covariance[: len(params), : len(params)]
    estimates = np.asarray(params, dtype=float).ravel(order="F")
    if not (np.isfinite(estimates).all() and np.isfinite(covariance).all()):
        raise SutureError(
            f"Result {number} has an undefined estimate or variance. Check that its fit converged."
        )
    model = getattr(result, "model", None)
    if isinstance(params, pd.DataFrame):  # A multinomial model: one column an outcome level.
        names = [f"{level}:{term}" for level in params.columns for term in params.index]
    else:
        names = list(params.index if isinstance(params, pd.Series) else getattr(model, "exog_names", ()))
    if len(names) != len(estimates):
        names = [f"x{at}" for at in range(len(estimates))]
    fit = Fit([str(name) for name in names], estimates, covariance, _residual_df(result, len(estimates)))
    return _mixed(fit, result) if is_mixed else _gee(fit, result) if hasattr(model, "cov_struct") else fit


def _mixed(fit: Fit, result: Any) -> Fit:
    """Between-within degrees of freedom. With more than a random intercept, all count clusters."""
    model = result.model
    df = _between_within(model)
    if model.k_vc or not (model.k_re == 1 and np.ptp(model.exog_re) == 0):
        df = np.full_like(df, min(df.min(), model.n_groups - 1))
    random = pd.DataFrame(result.cov_re)
    components = {str(name): random.loc[name, name] for name in random}
    components |= {f"{a} x {b}: covariance": random.loc[a, b] for a, b in combinations(random, 2)}
    components |= dict(zip(model.exog_vc.names, result.vcomp, strict=True))
    return replace(fit, df=np.maximum(df, 1.0), components={**components, "residual": result.scale})


def _gee(fit: Fit, result: Any) -> Fit:
    model = result.model
    is_plain = type(model).__name__ == "GEE" and model.weights is None and model.constraint is None
    if result.cov_type != "robust" or not is_plain:
        df = _between_within(model).min()
        return replace(fit, df=max(min(df, model.num_group - 1), 1.0))
    parts = []
    for at, (means, scores) in enumerate(model.cached_means):
        working, is_correlation = model.cov_struct.covariance_matrix(means, at)
        deviations = np.sqrt(model.family.variance(means)) if is_correlation else np.ones(len(means))
        both = np.column_stack([model.mean_deriv(model.exog_li[at], scores), model.endog_li[at] - means])
        parts.append(np.linalg.solve(np.linalg.cholesky(working), both / deviations[:, None]))
    stacked, clusters = np.vstack(parts), Clustering(np.arange(len(parts)).repeat(list(map(len, parts))))
    roots, back = np.linalg.qr(stacked[:, :-1])
    back = np.linalg.inv(back)
    found = robust(fit.estimates, np.eye(len(back)), roots * stacked[:, -1:], roots, clusters)
    assert found.df is not None
    return replace(fit, covariance=back @ found.covariance @ back.T, df=found.df(back), is_robust=True)


def _between_within(model: Any) -> Vector:
    return Clustering(pd.factorize(model.groups)[0]).between_within(model.exog)


def _residual_df(result: Any, coefficients: int) -> float:
    model: Any = getattr(result, "model", None)
    if (events := getattr(model, "status", None)) is not None:
        groups = np.inf if getattr(model, "groups", None) is None else len(np.unique(model.groups))
        return max(min(float(np.sum(events)) - coefficients, groups - 1), 1.0)
    clustered = getattr(result, "df_resid_inference", None)
    return max(float(clustered or getattr(result, "df_resid", np.inf)), 1.0)


def _in_order(fit: Fit, names: Sequence[str], number: int) -> Fit:
    if odd := set(fit.names) ^ set(names):
        raise SutureError(
            f"Results 1 and {number} differ in the coefficients {listed(sorted(odd))}. Fit the same model "
            "to every table, with the same levels."
        )
    at = [fit.names.index(name) for name in names] if fit.names != names else list(range(len(names)))
    df = fit.df[at] if isinstance(fit.df, np.ndarray) else fit.df
    return replace(
        fit, names=names, estimates=fit.estimates[at], covariance=fit.covariance[np.ix_(at, at)], df=df
    )
