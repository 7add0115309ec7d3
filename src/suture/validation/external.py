"""A saved model on another cohort: its outcome in the model's terms, and all that was found."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from suture.base.arrays import Indices, Matrix
from suture.base.notices import Notice
from suture.estimators.card import Card, CohortSummary
from suture.estimators.learner import Learner
from suture.validation.diagnostics.cohort import shifts, summarise
from suture.validation.held_out import HeldOut
from suture.validation.landmarking.tables import Flow
from suture.validation.recalibration import Recalibration
from suture.validation.side_by_side import SideBySide


@dataclass(frozen=True, repr=False)
class ValidationResult(SideBySide):
    """``figures`` is the main table. ``rows`` are the usable rows of ``frame``, encoded in ``values``.

    ``card`` is the model's, in this table's names. ``recalibration`` holds the updated model, if asked for.
    Under a landmark, ``frame`` has a row for each patient at risk, and ``flow`` counts the others.
    ``weights`` names the column that weighed the figures, and ``weightless`` counts its rows with 0.
    ``has_threshold`` says that one was chosen, for this run or for the model.
    """

    name: str
    frame: pd.DataFrame
    card: Card
    model: Learner
    rows: Indices
    values: Matrix
    scored: HeldOut
    without_outcome: int
    notices: tuple[Notice, ...]
    seed: int
    subgroups: dict[str, pd.DataFrame]
    recalibration: Recalibration | None
    flow: Flow | None = None
    weights: str | None = None
    weightless: int = 0
    has_threshold: bool = False

    @cached_property
    def figures(self) -> pd.DataFrame:
        return self.scored.figures()

    @cached_property
    def calibration(self) -> pd.DataFrame | None:
        """For an event's risk, observed over expected and the integrated calibration index."""
        return None if self.scored.rule.event is None else self.scored.figures(["observed_expected", "ici"])

    @cached_property
    def by_horizon(self) -> pd.DataFrame:
        """Under follow-up, the figures at each horizon."""
        return self.scored.by_horizon()

    @cached_property
    def earlier(self) -> pd.DataFrame:
        """The figures that the model was saved with; blank where it has none."""
        saved = pd.DataFrame(self.card.figures, index=self.figures.columns, dtype=float).T
        return saved.reindex(self.figures.index)

    @cached_property
    def cohort(self) -> CohortSummary:
        return summarise(
            self.values, self.model.model_.inputs.schema, self.scored.outcome, self.scored.patients
        )

    @cached_property
    def shifts(self) -> pd.DataFrame | None:
        """How each predictor and its gaps differ from the training rows', if the model describes those."""
        first = self.card.cohort
        return None if first is None else shifts(first, self.cohort, self.model.model_.inputs.schema)

    @property
    def without_predictors(self) -> int:
        return len(self.frame) - len(self.rows) - self.without_outcome - self.weightless

    @property
    def repeats_training(self) -> bool:
        """Whether these rows have the very statistics of those that the model was fitted on."""
        if len(self.rows) != self.card.rows or self.shifts is None:
            return False
        return bool(self.shifts["difference"].abs().max() < 1e-9)

    def _shown(self) -> dict[str, pd.DataFrame]:
        return {"here": self.figures} | ({"earlier": self.earlier} if self.card.figures else {})
