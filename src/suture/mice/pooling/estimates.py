"""What a pooled analysis of a formula found, beside the complete cases."""

from dataclasses import asdict, dataclass, field

import numpy as np
import pandas as pd

from suture.base.arrays import Indices
from suture.mice.analysis import Model
from suture.mice.chained.fills import Draws
from suture.mice.chained.problem import Problem
from suture.mice.deltas import Shift
from suture.mice.pooling.fitting import family_of
from suture.mice.pooling.results import Pooled
from suture.mice.pooling.tipping import Tipping
from suture.mice.pooling.words import on_the_scale
from suture.tables.formula.bases import Levels, Spline


@dataclass(frozen=True)
class Estimates:
    """A formula's pooled fit, as `suture.pool_formula` returns it.

    Attributes
    ----------
    family : {"linear", "logistic", "ordinal", "poisson", "cox", "mixed", "gee"}
    model : Model
        The formula, its design, and the outcome's levels that count as the event.
    pooled : Pooled
        The fit to each imputed table.
    complete_cases : Pooled or None
        The fit to the rows without gaps, or None if they allow none.
    draws : Draws or None
        The imputations and their chains' traces, or None if nothing was imputed here.
    rows, complete_rows : int
        How many rows were analysed, and how many of them have every column of the formula.
    events : int or None
        How many rows have the event. None for a number, a grade or a count.
    notes : tuple of str
        What was left out or assumed.
    clusters : ndarray of int or None
        A number for each row's group, if any rows share one.
    shifts : tuple of Shift
        The deltas that have one size.
    tipping : Tipping or None
        The estimates at each size of a delta that has a range. All else here is for a size of 0.
    proportionality : DataFrame or None
        For an ordinal model, the test of proportional odds of each term, and of all if there are several:
        ``chi_square``, ``df`` and ``p_value``.
    problem : Problem
        The rows that were analysed, with their gaps.
    """

    model: Model
    pooled: Pooled
    complete_cases: Pooled | None
    draws: Draws | None
    rows: int
    complete_rows: int
    events: int | None
    notes: tuple[str, ...]
    clusters: Indices | None = None
    shifts: tuple[Shift, ...] = ()
    tipping: Tipping | None = None
    proportionality: pd.DataFrame | None = None
    problem: Problem = field(kw_only=True)

    def __repr__(self) -> str:
        table = self.table().to_string(float_format="%.4g")
        components = [f"{name}: {value:.4g}" for name, value in self.components().items()]
        title, direction = f"{self.family} model: {self.model.formula.text}", on_the_scale(self.model)
        return "\n".join([title, *direction, table, *components, *self.notes])

    @property
    def family(self) -> str:
        return family_of(self.model).name

    @property
    def imputations(self) -> int:
        """How many tables were pooled; 0 if there were no gaps."""
        return len(self.pooled.fits) if len(self.pooled.fits) > 1 else 0

    @property
    def references(self) -> dict[str, str]:
        """The level that each category's coefficients compare with."""
        return {b.label: b.reference for b in self._bases() if isinstance(b, Levels) and b.reference}

    @property
    def knots(self) -> dict[str, tuple[float, ...]]:
        return {basis.label: basis.knots for basis in self._bases() if isinstance(basis, Spline)}

    def table(self, level: float = 0.95) -> pd.DataFrame:
        """The coefficients, with intervals of the confidence ``level``.

        Returns
        -------
        DataFrame
            The columns of `Pooled.table`; ``odds_ratio``, ``rate_ratio`` or ``hazard_ratio``, with
            ``ratio_low`` and ``ratio_high``; and those of the complete cases, which start with ``complete_``.
            An ordinal model's first rows are its cuts, such as ``pain >= mild``.
        """
        table = with_ratios(self.pooled.table(level), self.model)
        if self.complete_cases is None:
            return table
        complete = with_ratios(self.complete_cases.table(level), self.model)
        complete = complete.drop(columns=["df", "missing_information", "monte_carlo_error"])
        return table.join(complete.add_prefix("complete_"))

    def tests(self) -> pd.DataFrame:
        """A joint test of each term with several coefficients, as a DataFrame. See `Pooled.test`."""
        terms = [term for term in self.model.design.terms if term.width > 1]
        rows = [asdict(self.pooled.test(term.names)) for term in terms]
        index = pd.Index([term.label for term in terms], name="term")
        return pd.DataFrame(rows, index, ["statistic", "df1", "df2", "p_value"])

    def components(self) -> pd.Series:
        """A mixed model's variances, or a GEE's working correlation, as a Series. See `Pooled.components`."""
        return self.pooled.components()

    def _bases(self) -> list[object]:
        return [basis for term in self.model.design.terms for basis in term.bases]


def with_ratios(table: pd.DataFrame, model: Model) -> pd.DataFrame:
    """A pooled table, and the exponentiated coefficients if the family has ratios."""
    if (ratio := model.analysis.family.ratio) is None:
        return table
    with np.errstate(over="ignore"):
        ratios = np.exp(table[["estimate", "low", "high"]].loc[model.design.names])
    return table.join(ratios.set_axis([ratio, "ratio_low", "ratio_high"], axis="columns"))
