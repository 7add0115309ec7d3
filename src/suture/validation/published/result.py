"""All that was found of a published risk."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from suture.base.arrays import Indices
from suture.base.notices import Notice
from suture.tables.formula.equations import RiskEquation
from suture.validation.published.inputs import Inputs
from suture.validation.published.pooled import PooledRisks
from suture.validation.published.updating import Step, advised_step, update_steps
from suture.validation.side_by_side import SideBySide

_FIGURES = (
    "auc", "harrell_c", "uno_c", "brier", "observed_expected", "calibration_intercept", "calibration_slope",
    "ici", "e90", "emax", "net_benefit",
)  # fmt: skip


@dataclass(frozen=True, repr=False)
class RiskValidation(SideBySide):
    """``figures`` is the main table, pooled over any imputations. ``rows`` are the usable rows of ``frame``.

    ``weights`` names the column that weighed the figures, and ``weightless`` counts its rows with 0.
    """

    name: str
    frame: pd.DataFrame
    equation: RiskEquation
    rows: Indices
    inputs: Inputs
    scored: PooledRisks
    subgroups: dict[str, pd.DataFrame]
    notices: tuple[Notice, ...]
    seed: int
    weights: str | None
    weightless: int
    is_threshold_chosen: bool = False

    @cached_property
    def figures(self) -> pd.DataFrame:
        known = self.scored.outcome.kind.metrics()
        return self.scored.figures([name for name in _FIGURES if name in known])

    @cached_property
    def updates(self) -> dict[str, Step]:
        """The steps "intercept", "slope" and "refit", as far as the rows and the equation allow."""
        return update_steps(self.equation, self.inputs, self.scored, self.seed)

    @cached_property
    def advised(self) -> Step | None:
        """The update that is worth making, if any."""
        return advised_step(self.updates)

    @property
    def without_outcome(self) -> int:
        return len(self.frame) - len(self.rows) - self.weightless

    def _shown(self) -> dict[str, pd.DataFrame]:
        return {"here": self.figures}
