"""An outcome of several classes in no order. Each has a risk, and the decision is the likeliest."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Level, Matrix, Vector
from suture.base.errors import SutureError, listed
from suture.base.settings import Setting
from suture.base.states import state
from suture.engines.losses import LogLoss, Loss
from suture.outcomes.class_metrics import class_metrics
from suture.outcomes.kind import Metric, OutcomeKind, Renaming
from suture.outcomes.levels import BLANK, describe_counts, distinct_levels, level_key
from suture.outcomes.rule import Rule

if TYPE_CHECKING:
    from suture.outcomes.censoring import FollowUp
    from suture.outcomes.outcome import Outcome

ALL = "All"
"""The column of Table 1 that holds every row."""


@state("multiclass")
class Multiclass(OutcomeKind):
    name = "multiclass"

    def encode(self, frame: pd.DataFrame, renaming: Renaming) -> tuple[Indices, FollowUp | None]:
        if renaming.censored:
            raise SutureError(
                f"This model has no horizon, so nothing is censored. Leave out {Setting('censored')}."
            )
        codes, found = distinct_levels(frame[self.target])
        return np.array([*self._classes_of(found, renaming), BLANK])[codes], None

    def _classes_of(self, found: list[Level], renaming: Renaming) -> list[int]:
        if renaming:
            raise SutureError("The model has no event, so none can be named.")
        return [self.classes.index(level) for level in self._as_trained(found, "Recode them")]

    def _as_trained(self, found: list[Level], remedy: str) -> list[Level]:
        """The training table's spelling of each level."""
        known = {level_key(level): level for level in self.levels}
        if strange := [level for level in found if level_key(level) not in known]:
            raise SutureError(
                f"It holds {listed(strange)}, but the model knows {listed(self.levels, 12)}. "
                f"{remedy}, or leave those rows out ({Setting('where')})."
            )
        return [level if level in self.levels else known[level_key(level)] for level in found]

    def witness(self, outcome: Outcome) -> pd.Series:
        return pd.Series(pd.Categorical.from_codes(outcome.labels, range(len(self.classes))))

    def loss(self) -> Loss:
        return LogLoss(len(self.classes))

    def metrics(self, output: int | None = None) -> Mapping[str, Metric]:
        return class_metrics(output)

    def rule(self, threshold: float | None = None) -> Rule:
        if threshold is not None:
            raise SutureError(
                f"A threshold needs one event, but this model tells {len(self.classes)} classes apart and "
                f"decides for the likeliest. Leave the threshold out, or fit with {Setting('event')}."
            )
        return Rule(None, None)

    @property
    def headline(self) -> Sequence[int]:
        return range(len(self.classes))

    @property
    def _subject(self) -> str:
        return f"'{self.target}'" if self.target else "the outcome"

    def describe(self) -> str:
        return f"the class of {self._subject}"

    def describe_rows(self, outcome: Outcome) -> str:
        return f"{len(self.classes)} classes: {describe_counts(outcome.counts, 6)}."

    def describe_rule(self, rule: Rule) -> str:
        return (
            f"Each risk is the chance of one class of {self._subject}. The decision is the likeliest class."
        )

    def columns(self, predicted: Matrix, prefix: str = "risk") -> dict[str, Vector]:
        return {f"{prefix}_{name}": predicted[:, at] for at, name in enumerate(self.classes)}

    def observed_columns(self, outcome: Outcome) -> dict[str, Any]:
        return {"outcome": pd.Series(self.classes, dtype=object).reindex(outcome.labels).to_numpy()}

    def terms(self) -> dict[str, Any]:
        return {"target": self.target, "event": (), "time": None, "horizon": None, "competing": ()}

    def cohort_parts(self, outcome: Outcome, patients: Indices) -> tuple[Indices, list[str]]:
        is_clear = len(self.classes) > 2 and all(isinstance(one, str) and one != ALL for one in self.classes)
        return outcome.labels, [str(one) if is_clear else f"{self.target}: {one}" for one in self.classes]

    @property
    def remedy_for_few_cases(self) -> str:
        event, where = Setting("event"), Setting("where")
        return f"Name the levels that count as the event ({event}), or leave out the rare ones ({where})."
