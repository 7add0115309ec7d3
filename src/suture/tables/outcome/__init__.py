"""The outcome of each row: its class, the class of interest, and follow-up where that is censored."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from suture.base.arrays import Indices, Level, Mask, Vector
from suture.base.errors import SutureError, listed
from suture.tables.outcome.follow_up import CENSORED, FollowUp, by_horizon
from suture.tables.outcome.levels import (
    BLANK,
    Levels,
    default_event,
    describe_counts,
    either,
    find_levels,
    read_levels,
)

__all__ = ["BLANK", "CENSORED", "Levels", "Outcome", "describe_counts", "either"]


@dataclass(frozen=True)
class Outcome:
    """Each row's position in ``classes``, or BLANK, or CENSORED. Build one with `Outcome.of`.

    With two classes, ``event`` is the position of the one whose risk is reported.
    """

    classes: tuple[Level, ...]
    labels: Indices
    event: int | None
    event_levels: tuple[Level, ...] = ()
    event_reason: str = ""
    follow_up: FollowUp | None = None

    @classmethod
    def of(
        cls,
        y: Any,
        *,
        event: Levels = None,
        time: Any = None,
        horizon: float | None = None,
        competing: Levels = None,
    ) -> "Outcome":
        """Read an outcome column. Pass the result as ``y`` to `Classifier.fit` or `evaluate`.

        ``event`` is the level of interest, or several that count as one. With ``time`` and ``horizon`` the
        outcome is whether the event came by the horizon: ``competing`` levels rule the event out, and any
        other level ends the follow-up with the patient's fate unknown.

        >>> Outcome.of(["lived", "died", "lived"]).event_name
        'died'
        """
        if isinstance(y, Outcome):
            if event is not None:
                raise SutureError("This outcome has its event already. Name the event in Outcome.of alone.")
            return y
        levels, labels = read_levels(y)
        if (time is None) != (horizon is None) or (competing and time is None):
            raise SutureError(
                "Censored follow-up needs both a time column (--time) and a horizon (--horizon)."
            )
        rivals, events, reason = find_levels(competing, levels), find_levels(event, levels), "as asked"
        if not events:
            events, reason = default_event(levels, labels, rivals)
        named = tuple(levels[at] for at in events)
        if horizon is not None:
            if not events or set(events) & set(rivals):
                raise SutureError(
                    f"Name the event (--event), apart from any competing level: {listed(levels, 12)}."
                )
            labels, follow_up = by_horizon(labels, events, rivals, time, horizon)
            follow_up = replace(follow_up, competing=tuple(levels[at] for at in rivals))
            return cls((False, True), labels, 1, named, reason, follow_up)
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
        chance = reference.chance_followed(np.minimum(self.follow_up.time, self.follow_up.horizon))
        if (chance[self.known] == 0).any():
            raise SutureError("Too few patients were followed to the horizon. Choose an earlier one.")
        return np.divide(1, chance, out=np.zeros(len(self)), where=self.known)
