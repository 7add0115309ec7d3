"""The outcome of each row: its class, the class of interest, and follow-up where that is censored."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Level, Mask, Vector
from suture.base.errors import SutureError
from suture.outcomes.censoring import CENSORED, FollowUp, by_horizon, read_times
from suture.outcomes.endings import Endings, Statuses
from suture.outcomes.levels import (
    BLANK,
    Levels,
    default_event,
    describe_counts,
    either,
    find_levels,
    read_levels,
)
from suture.tables.settings.options import several

__all__ = ["BLANK", "CENSORED", "Levels", "Outcome", "describe_counts", "either"]


@dataclass(frozen=True)
class Outcome:
    """Each row's position in ``classes``, or BLANK, or CENSORED. Build one with `Outcome.of`.

    With two classes, ``event`` is the position of the one whose risk is reported. ``name`` and ``levels``
    are the column's own, before any are merged or a horizon is set.
    """

    classes: tuple[Level, ...]
    labels: Indices
    event: int | None
    event_levels: tuple[Level, ...] = ()
    event_reason: str = ""
    follow_up: FollowUp | None = None
    name: str = ""
    levels: tuple[Level, ...] = ()

    @classmethod
    def of(
        cls,
        y: Any,
        *,
        event: Levels = None,
        time: Any = None,
        horizon: float | None = None,
        competing: Levels = None,
        censored: Levels = None,
    ) -> "Outcome":
        """Read an outcome column. Pass the result as ``y`` to `Classifier.fit` or `evaluate`.

        ``event`` is the level of interest, or several that count as one. With ``time`` and ``horizon`` the
        outcome is whether the event came by the horizon: ``competing`` levels rule the event out, and
        ``censored`` ones end the follow-up with the patient's fate unknown. Levels that are not named are
        placed only where that is certain; otherwise `OpenQuestions` is raised.

        >>> Outcome.of(["lived", "died", "lived"]).event_name
        'died'
        """
        if isinstance(y, Outcome):
            if event is not None:
                raise SutureError("This outcome has its event already. Name the event in Outcome.of alone.")
            return y
        if (time is None) != (horizon is None) or (time is None and several(competing) + several(censored)):
            raise SutureError(
                "Censored follow-up needs both a time column (--time) and a horizon (--horizon)."
            )
        name = str(y.name) if isinstance(y, pd.Series) and y.name is not None else ""
        levels, labels = read_levels(y)
        if horizon is None:
            return replace(cls._of_classes(levels, labels, event), name=name, levels=tuple(levels))
        time_name, times = read_times(time, len(labels))
        statuses = Statuses(name or "y", levels, labels, time_name or "time", times)
        outcome = cls.of_endings(statuses, Endings.of(statuses, event, competing, censored), horizon)
        return replace(
            outcome, name=name, follow_up=outcome.follow_up and replace(outcome.follow_up, name=time_name)
        )

    @classmethod
    def of_endings(cls, statuses: Statuses, endings: Endings, horizon: float) -> "Outcome":
        """Whether the event came by the horizon, given what each level means."""
        labels, follow_up = by_horizon(
            statuses.labels, endings.events, endings.rivals, statuses.times, horizon
        )
        events, rivals = (
            tuple(statuses.levels[at] for at in own) for own in (endings.events, endings.rivals)
        )
        follow_up = replace(follow_up, competing=rivals)
        return cls((False, True), labels, 1, events, endings.reason, follow_up, levels=tuple(statuses.levels))

    @classmethod
    def _of_classes(cls, levels: list[Level], labels: Indices, event: Levels) -> "Outcome":
        events, reason = find_levels(event, levels), "as asked"
        if not events:
            events, reason = default_event(levels, labels)
        named = tuple(levels[at] for at in events)
        if len(events) == len(levels):
            raise SutureError("Every level of the outcome is named as the event. Leave at least one out.")
        if not events:
            return cls(tuple(levels), labels, None)
        if len(levels) == 2:
            return cls(tuple(levels), labels, events[0], named, reason)
        name, rest = either(named), either(level for level in levels if level not in named)
        classes = sorted([name, rest])
        at = classes.index(name)
        merged = np.select([labels == BLANK, np.isin(labels, events)], [BLANK, at], 1 - at)
        return cls(tuple(classes), merged, at, named, reason)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def event_name(self) -> str:
        return either(self.event_levels)

    @property
    def witness(self) -> pd.Series:
        """What one patient's rows would share: the follow-up time, or else the class."""
        if self.follow_up is not None:
            return pd.Series(self.follow_up.time)
        return pd.Series(pd.Categorical.from_codes(self.labels, range(len(self.classes))))

    @property
    def known(self) -> Mask:
        """The rows whose class is known."""
        return self.labels >= 0

    @property
    def counts(self) -> dict[Level, int]:
        found = np.bincount(self.labels[self.known], minlength=len(self.classes))
        return dict(zip(self.classes, found.tolist(), strict=True))

    def patients(self, groups: Indices) -> dict[Level, int]:
        """How many separate groups each class has, under the name that a message gives it."""
        names = self.classes if self.follow_up is None else ("no event", "event")
        return {name: len(np.unique(groups[self.labels == at])) for at, name in enumerate(names)}

    def take(self, rows: Indices | Mask) -> "Outcome":
        kept = self.follow_up and replace(
            self.follow_up, time=self.follow_up.time[rows], lost=self.follow_up.lost[rows]
        )
        return replace(self, labels=self.labels[rows], follow_up=kept)

    def weights(self, training: "Outcome | None" = None) -> Vector:
        """0 for an unknown class; else 1 over the chance of being followed that long in ``training``."""
        reference = (self if training is None else training).follow_up
        if self.follow_up is None or reference is None:
            return self.known.astype(float)
        chance = reference.censoring_survival(np.minimum(self.follow_up.time, self.follow_up.horizon))
        if (chance[self.known] == 0).any():
            raise SutureError("Too few patients were followed to the horizon. Choose an earlier one.")
        return np.divide(1, chance, out=np.zeros(len(self)), where=self.known)
