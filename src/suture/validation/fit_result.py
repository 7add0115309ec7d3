"""All that `suture fit` found, for the summary, the report and results.json."""

from dataclasses import dataclass, field

import pandas as pd

from suture.base.notices import Notice
from suture.estimators.card import Card
from suture.estimators.learner import Learner
from suture.tables.matrix.schema import Schema
from suture.validation.evaluation import Evaluation
from suture.validation.held_out import HeldOut
from suture.validation.landmarking.tables import Flow


@dataclass(frozen=True, repr=False)
class FitResult:
    """``model`` is fitted on all usable rows, and ``evaluation`` says how it should do on new patients.

    ``frame`` is the whole table as it was read; ``evaluation.trial.rows`` are the usable rows in it.
    ``subgroups`` holds the figures within each level of some columns, and ``sites`` those at each level of
    the column ``site``, from a model fitted on the others. ``suspects`` says of some predictors why they may
    give the outcome away. Under a landmark, ``frame`` has a row for each patient at risk, and ``flow`` counts
    the others. ``weightless`` counts the rows that were left out for a weight of 0. For a points score,
    ``by_items`` has the held-out risks under a limit of 1, 2 and more items.
    """

    name: str
    frame: pd.DataFrame
    card: Card
    model: Learner
    evaluation: Evaluation
    notices: tuple[Notice, ...]
    holdout: str | None
    seed: int
    subgroups: dict[str, pd.DataFrame] = field(default_factory=dict)
    site: str | None = None
    sites: pd.DataFrame | None = None
    suspects: dict[str, str] = field(default_factory=dict)
    flow: Flow | None = None
    weightless: int = 0
    by_items: tuple[HeldOut, ...] = ()
    is_threshold_chosen: bool = False

    @property
    def without_outcome(self) -> int:
        return self.evaluation.trial.without_outcome - self.weightless

    @property
    def candidates(self) -> Schema:
        """The columns that the model was fitted on, of which it may use only some."""
        inputs = self.model.model_.inputs
        return inputs.candidates or inputs.schema

    @property
    def predictors(self) -> pd.DataFrame:
        """The rows and columns that the model was fitted on."""
        return self.frame[self.candidates.names].iloc[self.evaluation.trial.rows]

    def __repr__(self) -> str:
        return repr(self.evaluation)

    def _repr_html_(self) -> str:
        return self.evaluation._repr_html_()
