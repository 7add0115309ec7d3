"""What a pooled analysis of a formula found, beside the complete cases."""

from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from suture.base.arrays import Indices
from suture.mice.analysis import Model
from suture.mice.chained.fills import Draws
from suture.mice.pooling.fitting import INTERCEPT
from suture.mice.pooling.results import Pooled
from suture.tables.formula.bases import Levels, Spline

RATIOS = {"logistic": "odds_ratio", "cox": "hazard_ratio"}


@dataclass(frozen=True)
class Estimates:
    """A formula's pooled fit. ``complete_cases`` is None where those rows allow no fit.

    ``draws`` is None where nothing was imputed here. ``notes`` say what was left out or assumed. ``clusters``
    numbers each row's group, where rows share one.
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

    def __repr__(self) -> str:
        table = self.table().to_string(float_format="%.4g")
        return "\n".join([f"{self.family} model: {self.model.formula.text}", table, *self.notes])

    @property
    def family(self) -> str:
        return self.model.analysis.family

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
        """A row for each coefficient. The complete-case columns start with ``complete_``."""
        table = self._with_ratios(self.pooled.table(level))
        if self.complete_cases is None:
            return table
        complete = self._with_ratios(self.complete_cases.table(level))
        complete = complete.drop(columns=["df", "missing_information", "monte_carlo_error"])
        return table.join(complete.add_prefix("complete_"))

    def tests(self) -> pd.DataFrame:
        """A joint test of each term with several coefficients."""
        terms = [term for term in self.model.analysis.design.terms if term.width > 1]
        rows = [asdict(self.pooled.test(term.names)) for term in terms]
        index = pd.Index([term.label for term in terms], name="term")
        return pd.DataFrame(rows, index, ["statistic", "df1", "df2", "p_value"])

    def _bases(self) -> list[object]:
        return [basis for term in self.model.analysis.design.terms for basis in term.bases]

    def _with_ratios(self, table: pd.DataFrame) -> pd.DataFrame:
        if self.family not in RATIOS:
            return table
        with np.errstate(over="ignore"):
            ratios = np.exp(table[["estimate", "low", "high"]].drop(INTERCEPT, errors="ignore"))
        return table.join(ratios.set_axis([RATIOS[self.family], "ratio_low", "ratio_high"], axis="columns"))
