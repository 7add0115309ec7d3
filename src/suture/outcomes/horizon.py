"""Whether the event came by a horizon. Patients who were censored earlier are made up for by weights."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Level, Vector
from suture.base.errors import SutureError, listed
from suture.base.notices import Notice
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.settings import Setting
from suture.base.states import state
from suture.base.words import percent
from suture.outcomes.binary import Binary
from suture.outcomes.censoring import CENSORED, FollowUp, read_times
from suture.outcomes.endings import Endings, Statuses
from suture.outcomes.episodes import episode_questions
from suture.outcomes.kind import Renaming
from suture.outcomes.levels import BLANK, distinct_levels, either, level_key
from suture.tables.patients import Patients

if TYPE_CHECKING:
    from suture.outcomes.outcome import Outcome


@state("horizon")
class Horizon(Binary):
    """``time`` names the column of follow-up times, or is empty. ``competing`` levels rule the event out."""

    name = "horizon"
    has_weights = True

    time: str
    horizon: float
    competing: tuple[Level, ...]

    @property
    def time_column(self) -> str | None:
        return self.time

    def in_columns(self, target: str, time: str | None) -> Self:
        if not time:
            raise SutureError(
                f"This model predicts the event by {self.horizon:g}.",
                Setting("time", "COL", effect="names the follow-up time"),
            )
        return replace(self, target=target, time=time)

    def encode(self, frame: pd.DataFrame, renaming: Renaming) -> tuple[Indices, FollowUp | None]:
        codes, found = distinct_levels(frame[self.target])
        statuses = Statuses(self.target, found, codes, *read_times(frame[self.time], len(frame)))
        endings = self._endings(statuses, renaming)
        if endings.competing and not self.competing:
            raise SutureError(
                f"The model has no competing event, so none can be named. Give it to {Setting('censored')}."
            )
        return endings.by_horizon(statuses, self.horizon)

    def _endings(self, statuses: Statuses, renaming: Renaming) -> Endings:
        """Unnamed levels mean what they did in training, and new ones are placed as in `fit`."""
        found = statuses.levels
        if not renaming:
            roles = f"{Setting('event')}, {Setting('censored')} or {Setting('competing')}"
            self._as_trained(found, f"Say what each new level is with {roles}")
        named = {*map(level_key, (*renaming.event, *renaming.competing, *renaming.censored))}

        def here(given: Sequence[Any], trained: Sequence[Level]) -> list[Level]:
            keys = self._keys(given, found) or {*map(level_key, trained)} - named
            return [level for level in found if level_key(level) in keys]

        others = [level for level in self.levels if level not in (*self.event_levels, *self.competing)]
        events, competing = here(renaming.event, self.event_levels), here(renaming.competing, self.competing)
        censored = here(renaming.censored, others)
        is_placed = len({*events, *competing, *censored}) == len(found)
        if self.competing and not (is_placed or renaming.competing or renaming.censored):
            raise SutureError(
                f"The model has the competing event {listed(self.competing)}. "
                f"Name it here ({Setting('competing')})."
            )
        if is_placed and not events:
            return Endings([], [found.index(level) for level in competing], "")
        return Endings.of(statuses, events, competing, censored if is_placed or renaming.censored else ())

    def witness(self, outcome: Outcome) -> pd.Series:
        return pd.Series(_follow_up(outcome).time)

    def questions(self, outcome: Outcome, frame: pd.DataFrame, patients: Patients) -> list[Notice]:
        follow_up = _follow_up(outcome)
        statuses = np.where(outcome.labels == BLANK, -1, follow_up.lost)
        return list(episode_questions(frame, follow_up.time, statuses, patients))

    def weights(self, outcome: Outcome, training: Outcome) -> Vector:
        """Inverse probability of censoring weights, from the follow-up in ``training``."""
        until = np.minimum(_follow_up(outcome).time, self.horizon)
        followed = _follow_up(training).censoring_survival(until)
        if (followed[outcome.known] == 0).any():
            raise SutureError("Too few patients were followed to the horizon. Choose an earlier one.")
        return np.divide(1, followed, out=np.zeros(len(outcome)), where=outcome.known)

    def can_be_scored(self, outcome: Outcome) -> bool:
        """Where the last patient is lost before the horizon, the risk by then cannot be estimated."""
        time = _follow_up(outcome).time
        return bool((outcome.labels[time == time.max()] != CENSORED).all())

    def describe(self) -> str:
        return f"{super().describe()} by {self.horizon:g}" + f" ({self.time})" * bool(self.time)

    def describe_rows(self, outcome: Outcome) -> str:
        weights, is_event = outcome.weights(), outcome.labels == self.event
        competing = _follow_up(outcome).competing
        return (
            f"{is_event.sum():,} of {len(outcome):,} rows had the event by then, and "
            f"{(outcome.labels == CENSORED).sum():,} were censored earlier; allowing for those, "
            f"the risk is {percent(weights[is_event].sum() / weights.sum())}."
        ) + f" Competing: {listed(competing)}." * bool(competing)

    def describe_weights(self) -> str:
        return (
            "Rows were weighted by the inverse of the Kaplan-Meier probability of remaining "
            "uncensored, which assumes that censoring is unrelated to risk."
        ) + f" '{either(self.competing)}' was a competing event." * bool(self.competing)

    def row_counts(self, outcome: Outcome) -> dict[str, int]:
        known = {f"{name} by the horizon": count for name, count in super().row_counts(outcome).items()}
        return known | {"Censored before the horizon": int((outcome.labels == CENSORED).sum())}

    def terms(self) -> dict[str, Any]:
        return super().terms() | {"time": self.time, "horizon": self.horizon, "competing": self.competing}

    def cohort_parts(self, outcome: Outcome, patients: Indices) -> tuple[Indices, list[str]]:
        is_censored = outcome.labels == CENSORED
        if not is_censored.any():
            return outcome.labels, ["No event", "Event"]
        if len(np.unique(patients[is_censored])) < FEWEST_PATIENTS:
            return np.where(is_censored, 0, outcome.labels), ["No event, or censored", "Event"]
        return np.where(is_censored, 2, outcome.labels), ["No event", "Event", "Censored"]

    @property
    def class_names(self) -> Sequence[Level]:
        return ("no event", "event")

    @property
    def remedy_for_few_cases(self) -> str:
        return "Choose another horizon."


def _follow_up(outcome: Outcome) -> FollowUp:
    assert outcome.follow_up is not None
    return outcome.follow_up
