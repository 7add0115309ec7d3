"""An event in time. Its two classes say whether it came by a horizon, which is one point of a curve."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Level, Mask, Matrix, Vector
from suture.base.errors import SutureError, listed
from suture.base.notices import Notice
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.settings import Setting
from suture.base.states import state
from suture.base.words import percent
from suture.metrics.estimates import Estimate
from suture.outcomes.binary import Binary
from suture.outcomes.censoring import CensoringModel, ends_early
from suture.outcomes.endings import Endings, Statuses
from suture.outcomes.episodes import episode_questions
from suture.outcomes.follow_up import CENSORED, read_times
from suture.outcomes.horizons import round_times
from suture.outcomes.kind import Comparison, Metric, Observed, Renaming
from suture.outcomes.levels import BLANK, distinct_levels, either, level_key
from suture.outcomes.rule import Rule
from suture.outcomes.survival_metrics import censoring_of, follow_up_of, with_survival_metrics
from suture.tables.matrix.schema import Schema
from suture.tables.patients import Patients

if TYPE_CHECKING:
    from suture.outcomes.outcome import Outcome

_CURVE_POINTS = 20


class NeverFollowed(SutureError):
    """The rows that could be followed to the horizon are all of one class."""


@state("horizon")
class TimeToEvent(Binary):
    """``time`` names the column of follow-up times, or is empty. ``competing`` levels rule the event out.

    Where there are several horizons they are all ``reported``. Decisions are then made at the last.
    """

    name = "survival"
    is_censored = True
    _more_on_metrics = ", the ratio of observed to expected risk, Harrell's and Uno's C, and net benefit"
    baseline = Comparison("cox", "Cox regression", "Cox")

    time: str
    horizon: float
    competing: tuple[Level, ...]
    reported: tuple[float, ...] = ()

    @property
    def horizons(self) -> tuple[float, ...]:
        return self.reported or (self.horizon,)

    @property
    def times(self) -> Vector:
        last = self.horizons[-1]
        evenly, whole = np.linspace(0, last, _CURVE_POINTS + 1)[1:-1], round_times(self.time, last)
        return np.unique(
            [*self.horizons, *(float(f"{time:.6g}") for time in evenly), *whole[whole >= evenly[0]]]
        )

    def at(self, horizon: float) -> Self:
        return replace(self, horizon=horizon)

    def with_horizons(self, horizons: Sequence[float]) -> Self:
        return replace(self, horizon=horizons[-1], reported=tuple(horizons) if len(horizons) > 1 else ())

    @property
    def time_column(self) -> str | None:
        return self.time

    def in_columns(self, target: str, time: str | None) -> Self:
        if not time:
            raise SutureError(
                f"This model predicts the event by {written(self.horizon)}.",
                Setting("time", "COL", effect="names the follow-up time"),
            )
        return replace(self, target=target, time=time)

    def encode(self, frame: pd.DataFrame, renaming: Renaming) -> Observed:
        codes, found = distinct_levels(frame[self.target])
        statuses = Statuses(self.target, found, codes, *read_times(frame[self.time], len(frame)))
        endings = self._endings(statuses, renaming)
        if endings.competing and not self.competing:
            raise SutureError(
                f"The model has no competing event, so none can be named. Give it to {Setting('censored')}."
            )
        follow_up = replace(endings.follow_up(statuses), horizon=self.horizon)
        return Observed(follow_up.labels, follow_up)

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
        return pd.Series(follow_up_of(outcome).time)

    def questions(self, outcome: Outcome, frame: pd.DataFrame, patients: Patients) -> list[Notice]:
        follow_up = follow_up_of(outcome)
        statuses = np.where(outcome.labels == BLANK, -1, follow_up.lost)
        if self.time in frame and np.array_equal(
            pd.to_numeric(frame[self.time], "coerce").astype(float), follow_up.time, equal_nan=True
        ):
            raise SutureError(
                f"'{self.time}' is the follow-up time, so it cannot predict. Take it and the status out of X."
            )
        return list(episode_questions(frame, follow_up.time, statuses, patients))

    def given(self, outcome: Outcome, values: Matrix, schema: Schema) -> Outcome:
        follow_up = follow_up_of(outcome)
        censoring = CensoringModel.fit(
            follow_up.time, follow_up.lost, self.horizons[-1], values, schema, outcome.case_weights
        )
        rest = outcome.take(~censoring.unfollowed(self.horizon))
        if censoring.dependence and min(rest.counts.values()) == 0 < min(outcome.counts.values()):
            raise NeverFollowed(
                f"Going by {censoring.dependence.named}, {len(outcome) - len(rest):,} of {len(outcome):,} "
                f"rows had next to no chance of being followed to {written(self.horizon)}, and "
                f"{'all' if rest.counts[True] else 'none'} of the rest had the event by then. "
                f"Choose an earlier time ({Setting('horizon')})."
            )
        return replace(outcome, follow_up=replace(follow_up, censoring=censoring))

    def weights(self, outcome: Outcome) -> Vector:
        """Inverse probability of censoring weights."""
        follow_up = follow_up_of(outcome)
        until = np.minimum(follow_up.time, self.horizon)
        return outcome.known * censoring_of(outcome).weights(until, self.horizon)

    def allow_for_weights(self, outcome: Outcome, estimate: Estimate) -> Estimate:
        by_weight = estimate.influence if estimate.by_weight is None else estimate.by_weight
        added = censoring_of(outcome).influence(by_weight, self.horizon)
        return super().allow_for_weights(outcome, replace(estimate, influence=estimate.influence + added))

    def metrics(self, output: int | None = None) -> Mapping[str, Metric]:
        return with_survival_metrics(super().metrics(output))

    def scorable(self, outcome: Outcome) -> Mask:
        return (outcome.labels != BLANK) & ~censoring_of(outcome).unfollowed(self.horizon)

    def can_be_scored(self, outcome: Outcome) -> bool:
        """Where follow-up runs out before the horizon, the risk by then cannot be estimated."""
        follow_up, rows = follow_up_of(outcome), self.scorable(outcome)
        time, labels = follow_up.time[rows], outcome.labels[rows]
        if not rows.any() or (labels[time == time.max()] == CENSORED).any():
            return False
        return not ends_early(time, censoring_of(outcome).overall(np.array([self.horizon]))[0], self.horizon)

    def describe(self) -> str:
        *earlier, last = map(written, self.horizons if self.horizon == self.horizons[-1] else [self.horizon])
        times = f"{', '.join(earlier)} and {last}" if earlier else last
        return f"{super().describe()} by {times}" + f" ({self.time})" * bool(self.time)

    def describe_at_any_time(self) -> str:
        return super().describe()

    @property
    def _which_decides(self) -> str:
        return f" The threshold applies to the risk by {written(self.horizon)}." * bool(self.reported)

    def describe_rule(self, rule: Rule) -> str:
        return super().describe_rule(rule) + self._which_decides

    def describe_output(self, rule: Rule) -> str:
        return super().describe_output(rule) + self._which_decides

    def describe_rows(self, outcome: Outcome) -> str:
        follow_up, weights, is_event = follow_up_of(outcome), outcome.weights(), outcome.labels == self.event
        censoring, risk = censoring_of(outcome), Estimate.ratio(weights * is_event, weights).value
        when = written(self.horizon) if self.reported else "then"
        left_out = int(censoring.unfollowed(self.horizon).sum())
        return (
            f"{is_event.sum():,} of {len(outcome):,} rows had the event by {when}, and "
            f"{(outcome.labels == CENSORED).sum():,} were censored earlier; allowing for those"
            f"{' and for who they were' * bool(censoring.dependence)}, "
            f"the {'weighted ' * (outcome.case_weights is not None)}risk is {percent(risk)}"
            f"{f' without the {left_out:,} rows that could not be followed so long' * bool(left_out)}."
        ) + f" Competing: {listed(follow_up.competing)}." * bool(follow_up.competing)

    def describe_weights(self, outcome: Outcome | None = None) -> str:
        censoring = None if outcome is None else follow_up_of(outcome).censoring
        if censoring is None:
            source = "given any predictors that were found to predict censoring"
        elif censoring.dependence is None:
            source = "by Kaplan-Meier, since no predictor was found to predict censoring"
        else:
            stratified = "stratified " * bool(censoring.dependence.strata.any())
            source = f"from a {stratified}Cox model of censoring on {censoring.dependence.named}"
        return (
            f"For scoring, rows were weighted by the inverse of their probability of remaining uncensored, "
            f"{source}. This assumes that censoring is otherwise unrelated to risk."
        ) + f" '{either(self.competing)}' was a competing event." * bool(self.competing)

    def row_counts(self, outcome: Outcome) -> dict[str, int]:
        known = {f"{name} by the horizon": count for name, count in super().row_counts(outcome).items()}
        return known | {"Censored before the horizon": int((outcome.labels == CENSORED).sum())}

    def terms(self) -> dict[str, Any]:
        return super().terms() | {"time": self.time, "horizon": self.horizon, "competing": self.competing}

    @property
    def suffix(self) -> str:
        return f"_{written(self.horizon)}" * bool(self.reported)

    def columns(self, predicted: Matrix, prefix: str = "risk") -> dict[str, Vector]:
        return super().columns(predicted, prefix + self.suffix)

    def observed_columns(self, outcome: Outcome) -> dict[str, Any]:
        return {name + self.suffix: cells for name, cells in super().observed_columns(outcome).items()}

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
        return "Choose another horizon, or add rows if none has enough."


def written(time: float) -> str:
    return f"{time:.10g}"
