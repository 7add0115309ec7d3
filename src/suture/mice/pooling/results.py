"""Pooling any fitted statsmodels results."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Matrix, Vector
from suture.base.errors import SutureError, listed, unknown_name
from suture.mice.pooling.rubin import JointTest, combine, joint_test


@dataclass(frozen=True)
class Fit:
    """One table's coefficients, their covariance, and its residual degrees of freedom."""

    names: Sequence[str]
    estimates: Vector
    covariance: Matrix
    df: float


@dataclass(frozen=True)
class Pooled:
    """The fits of one model to each imputed table, as `suture.pool` returns them.

    Attributes
    ----------
    fits : sequence of Fit
        Each has ``names``, ``estimates``, ``covariance`` and ``df``.
    complete_df : float
        The residual degrees of freedom that a table without gaps would have.
    """

    fits: Sequence[Fit]
    complete_df: float

    def __repr__(self) -> str:
        return f"Pooled over {len(self.fits)} imputations\n{self.table().to_string(float_format='%.4g')}"

    def table(self, level: float = 0.95) -> pd.DataFrame:
        """The pooled coefficients, on the scale of the linear predictor.

        Parameters
        ----------
        level : float, default=0.95
            The confidence level of the intervals.

        Returns
        -------
        DataFrame
            A row for each coefficient: ``estimate``, ``std_error``, ``low``, ``high``, ``df``, ``p_value``,
            ``missing_information`` (a fraction) and ``monte_carlo_error``.
        """
        if not 0 < level < 1:
            raise SutureError(f"The level of an interval is between 0 and 1, such as 0.95, not {level}.")
        variances = [np.diag(fit.covariance) for fit in self.fits]
        pooled = combine([fit.estimates for fit in self.fits], variances, self.complete_df)
        low, high = pooled.interval(level)
        columns = {
            "estimate": pooled.estimate,
            "std_error": np.sqrt(pooled.total),
            "low": low,
            "high": high,
            "df": pooled.df,
            "p_value": pooled.p_value,
            "missing_information": pooled.missing_information,
            "monte_carlo_error": pooled.monte_carlo_error,
        }
        return pd.DataFrame(columns, index=pd.Index(self.fits[0].names, name="term"))

    def test(self, names: Iterable[str]) -> JointTest:
        """Test that some coefficients are all zero, by the pooled Wald test D1.

        Parameters
        ----------
        names : str or iterable of str
            The coefficients, as `table` names them.

        Returns
        -------
        JointTest
            The F ``statistic``, ``df1``, ``df2`` and ``p_value``.
        """
        known, wanted = list(self.fits[0].names), [names] if isinstance(names, str) else list(names)
        for name in wanted or [""]:
            if name not in known:
                raise unknown_name("coefficient", name, known)
        at = sorted({known.index(name) for name in wanted})
        covariances = [fit.covariance[np.ix_(at, at)] for fit in self.fits]
        return joint_test([fit.estimates[at] for fit in self.fits], covariances, self.complete_df)


def pool(results: Iterable[Any], *, complete_df: float | None = None) -> Pooled:
    """Pool one model's results, one for each imputed table, by Rubin's rules.

    Parameters
    ----------
    results : iterable
        At least two fitted models with ``params`` and ``cov_params()``, as those of statsmodels have.
    complete_df : float, optional
        The degrees of freedom of a table without gaps. By default the results' residual degrees of freedom,
        which for a Cox model count events and not rows.

    Returns
    -------
    Pooled
        Its ``table()`` has the estimates, and its ``test(names)`` tests several together.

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
    return Pooled(aligned, complete_df or min(fit.df for fit in fits))


def _read(result: Any, number: int) -> Fit:
    try:
        params, covariance = result.params, np.atleast_2d(np.asarray(result.cov_params(), dtype=float))
    except (AttributeError, ValueError) as error:
        raise SutureError(
            f"Result {number} is a {type(result).__name__}, which has no params or no cov_params(). "
            "Pool what statsmodels' fit() returns."
        ) from error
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
    return Fit([str(name) for name in names], estimates, covariance, _residual_df(result, len(estimates)))


def _residual_df(result: Any, coefficients: int) -> float:
    events = getattr(getattr(result, "model", None), "status", None)
    if events is not None:
        return max(float(np.sum(events)) - coefficients, 1.0)
    clustered = getattr(result, "df_resid_inference", None)
    return max(float(clustered or getattr(result, "df_resid", np.inf)), 1.0)


def _in_order(fit: Fit, names: Sequence[str], number: int) -> Fit:
    if odd := set(fit.names) ^ set(names):
        raise SutureError(
            f"Results 1 and {number} differ in the coefficients {listed(sorted(odd))}. Fit the same model "
            "to every table, with the same levels."
        )
    at = [fit.names.index(name) for name in names] if fit.names != names else list(range(len(names)))
    return Fit(names, fit.estimates[at], fit.covariance[np.ix_(at, at)], fit.df)
