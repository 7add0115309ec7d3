"""A yes or no outcome. The event has a risk, and the decision is for it from a threshold on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from suture.base.arrays import Level, Matrix, Vector
from suture.base.errors import SutureError, unknown_name
from suture.base.settings import Setting
from suture.base.states import require, state
from suture.base.words import percent
from suture.outcomes import margins
from suture.outcomes.class_metrics import calibration_metrics, class_metrics, net_benefit
from suture.outcomes.kind import Metric, Renaming
from suture.outcomes.levels import either, level_key
from suture.outcomes.multiclass import Multiclass
from suture.outcomes.rule import DEFAULT_THRESHOLD, Rule

if TYPE_CHECKING:
    from suture.outcomes.outcome import Outcome


@state("binary")
class Binary(Multiclass):
    """``event`` is a position in ``classes``. It stands for the column's ``event_levels``."""

    name = "binary"
    _leanings = margins.SHIFTS
    _ranked_pair = "with the event above one without"
    _more_on_metrics = ", and net benefit"

    event: int
    event_levels: tuple[Level, ...]

    def __post_init__(self) -> None:
        require(len(self.classes) == 2 and self.event in (0, 1), "its event is not one of two classes")

    @classmethod
    def of(cls, target: str, levels: Sequence[Level], events: Sequence[Level]) -> Binary:
        """More than two levels are merged into two classes, which are named after them."""
        if len(levels) == 2:
            return cls(target, tuple(levels), tuple(levels), levels.index(events[0]), tuple(events))
        classes = sorted([either(events), either(level for level in levels if level not in events)])
        return cls(target, tuple(levels), tuple(classes), classes.index(either(events)), tuple(events))

    def _classes_of(self, found: list[Level], renaming: Renaming) -> list[int]:
        remedy = f"Name the levels that are the event here ({Setting('event')})"
        if renaming.competing:
            raise SutureError("The model has no competing event, so none can be named.")
        if renaming.event:
            named = self._keys(renaming.event, found)
            is_event = [level_key(level) in named for level in found]
            if not any(is_event):  # A cohort without events is believed only in the model's own words.
                self._as_trained(found, remedy)
        else:
            is_event = [level in self.event_levels for level in self._as_trained(found, remedy)]
        return [self.event if one else 1 - self.event for one in is_event]

    def _keys(self, given: Sequence[Any], found: Sequence[Level]) -> set[str]:
        """A level that the user names must exist here or in training."""
        if strange := {*map(level_key, given)} - {*map(level_key, (*found, *self.levels))}:
            raise unknown_name("outcome level", strange.pop(), found)
        return {*map(level_key, given)}

    def metrics(self, output: int | None = None) -> Mapping[str, Metric]:
        output = self.event if output is None else output
        return class_metrics(output) | {"net_benefit": net_benefit(output)} | calibration_metrics(output)

    def rule(self, threshold: float | None = None) -> Rule:
        if threshold is not None and not 0 < threshold < 1:
            raise SutureError(f"The threshold is a risk between 0 and 1, such as 0.2, not {threshold:g}.")
        return Rule(self.event, threshold or DEFAULT_THRESHOLD)

    @property
    def headline(self) -> Sequence[int]:
        return (self.event,)

    def describe(self) -> str:
        return f"the risk that {self._subject} is '{either(self.event_levels)}'"

    def describe_rows(self, outcome: Outcome) -> str:
        events = int((outcome.labels == self.event).sum())
        return f"{events:,} of {len(outcome):,} rows ({percent(events / len(outcome))}) had the event."

    def describe_rule(self, rule: Rule) -> str:
        threshold, event = _threshold(rule), self.classes[self.event]
        return f"The model predicts {self.describe()}. From {threshold} on, the decision is '{event}'."

    def describe_output(self, rule: Rule) -> str:
        return f"The output is {self.describe()}; {_threshold(rule)} or more is an alarm."

    def describe_calls(self, rule: Rule) -> str:
        return f"A risk of {_threshold(rule)} or more counts as an alarm ({Setting('threshold')} changes it)."

    @property
    def remedy_for_reversal(self) -> str:
        others = [level for level in self.levels if level not in self.event_levels]
        event = Setting("event", str(others[0]) if len(others) == 1 else "LEVELS")
        return f"If the event is coded the other way round here, give {event}."

    def row_counts(self, outcome: Outcome) -> dict[str, int]:
        counts = list(outcome.counts.values())
        return {"With the event": counts[self.event], "Without the event": counts[1 - self.event]}

    def part_counts(self, outcome: Outcome, part: str) -> dict[str, int]:
        return {f"Events in the {part}": outcome.counts[self.classes[self.event]]}

    def output_label(self, output: int) -> str:
        return "The event" if output == self.event else super().output_label(output)

    def columns(self, predicted: Matrix, prefix: str = "risk") -> dict[str, Vector]:
        return {prefix: predicted[:, self.event]}

    def observed_columns(self, outcome: Outcome) -> dict[str, Any]:
        event = pd.Series(outcome.labels == self.event, dtype="Int64").mask(~outcome.known)
        return super().observed_columns(outcome) | {"event": event.array}

    def terms(self) -> dict[str, Any]:
        return super().terms() | {"event": self.event_levels}

    @property
    def remedy_for_few_cases(self) -> str:
        return "More rows are needed."


def _threshold(rule: Rule) -> str:
    return f"{100 * (rule.threshold or DEFAULT_THRESHOLD):g}%"
