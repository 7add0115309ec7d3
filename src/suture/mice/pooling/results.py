"""One model's fits to several imputed tables, and their pooled table and tests."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from suture.base.arrays import Matrix, Vector
from suture.base.errors import SutureError, unknown_name
from suture.mice.pooling.rubin import JointTest, combine, joint_test


@dataclass(frozen=True)
class Fit:
    """One table's coefficients, their covariance, and its residual degrees of freedom.

    With clusters, each coefficient has its own ``df``, which is NaN if it rests on one cluster alone.
    """

    names: Sequence[str]
    estimates: Vector
    covariance: Matrix
    df: float | Vector
    is_robust: bool = False
    components: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Pooled:
    """The fits of one model to each imputed table, as `suture.pool` returns them.

    Attributes
    ----------
    fits : sequence of Fit
        Each has ``names``, ``estimates``, ``covariance`` and ``df``.
    complete_df : float or ndarray
        The degrees of freedom that a table without gaps would have; with clusters, for each coefficient.
    """

    fits: Sequence[Fit]
    complete_df: float | Vector

    @classmethod
    def of(cls, fits: Sequence[Fit]) -> "Pooled":
        """With the fits' own degrees of freedom. Those of single coefficients are averaged."""
        df = np.array(np.broadcast_arrays(*(fit.df for fit in fits)))
        return cls(fits, df.mean(axis=0) if df.ndim > 1 else float(df.min()))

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
            "std_error": np.where(np.isnan(pooled.df), np.nan, np.sqrt(pooled.total)),
            "low": low,
            "high": high,
            "df": pooled.df,
            "p_value": pooled.p_value,
            "missing_information": pooled.missing_information,
            "monte_carlo_error": pooled.monte_carlo_error,
        }
        return pd.DataFrame(columns, index=pd.Index(self.fits[0].names, name="term"))

    def components(self) -> pd.Series:
        """A mixed model's variance components, or a GEE's working correlation. They are not coefficients.

        Returns
        -------
        Series
            Each one's mean over the imputations, without an interval. It is empty for other models.
        """
        return pd.DataFrame([fit.components for fit in self.fits], dtype=float).mean()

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
        df, shrinkage = float(np.broadcast_to(self.complete_df, len(known))[at].min()), 1.0
        if self.fits[0].is_robust:  # The whole matrix is estimated from the clusters, as in Hotelling's test.
            df, shrinkage = df - len(at) + 1, (df - len(at) + 1) / df
        if not df > 0:
            return JointTest(np.nan, len(at), np.nan, np.nan)
        return joint_test([fit.estimates[at] for fit in self.fits], np.array(covariances) / shrinkage, df)
