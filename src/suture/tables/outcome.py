"""The outcome of each row: its class, the class of interest, and follow-up where that is censored."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Level, Mask, Vector
from suture.base.errors import SutureError, counted, listed, unknown_name
from suture.tables.encoding import plain

BLANK = -1
CENSORED = -2
MOST_CLASSES = 30

_EVENT = re.compile(
    r"1|true|t|yes|y|dead|died?|death|deceased|expired|pos(itive)?|malignant|sick|diseased?|case|event|present|abnormal"
)
_NO_EVENT = re.compile(
    r"0|false|f|no|n|none|a?live|survived|survivor|neg(ative)?|benign|healthy|control"
    r"|censored|absent|normal|(no|non)[ _-].+|not.+"
)

Levels = Level | Iterable[Level] | None


@dataclass(frozen=True)
class FollowUp:
    """How long each row was followed, and whether it was then lost with its fate unknown."""

    time: Vector
    lost: Mask
    horizon: float
    competing: tuple[Level, ...] = ()

    def chance_followed(self, until: Vector) -> Vector:
        """The Kaplan-Meier chance of not being lost before each time. At a tie, events come first."""
        times, losses = np.unique(self.time[self.lost], return_counts=True)
        known = np.sort(self.time[~np.isnan(self.time)])
        at_risk = len(known) - np.searchsorted(known, times, side="right") + losses
        return np.concatenate([[1.0], np.cumprod(1 - losses / at_risk)])[np.searchsorted(times, until)]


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
        levels, labels = _read_levels(y)
        if (time is None) != (horizon is None) or (competing and time is None):
            raise SutureError(
                "Censored follow-up needs both a time column (--time) and a horizon (--horizon)."
            )
        rivals = _find(competing, levels)
        events, reason = (
            (_find(event, levels), "as asked") if _many(event) else _default_event(levels, labels, rivals)
        )
        if len(events) == len(levels) and time is None:
            raise SutureError("Every level of the outcome is named as the event. Leave at least one out.")
        named = tuple(levels[at] for at in events)
        if horizon is not None:
            if not events or set(events) & set(rivals):
                raise SutureError(
                    f"Name the event (--event), apart from any competing level: {listed(levels, 12)}."
                )
            labels, follow_up = _by_horizon(labels, events, rivals, time, horizon)
            return cls(
                (False, True),
                labels,
                1,
                named,
                reason,
                replace(follow_up, competing=tuple(levels[at] for at in rivals)),
            )
        if not events:
            return cls(tuple(levels), labels, None)
        if len(levels) == 2:
            return cls(tuple(levels), labels, events[0], named, reason)
        name, rest = either(named), either(level for level in levels if level not in named)
        classes = sorted([name, rest])
        merged = np.where(np.isin(labels, events), classes.index(name), classes.index(rest))
        return cls(
            tuple(classes), np.where(labels == BLANK, BLANK, merged), classes.index(name), named, reason
        )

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


def describe_counts(counts: dict[Level, int], most: int = 12) -> str:
    """``'died' 32, 'lived' 123``, rarest first."""
    ranked = sorted(counts.items(), key=lambda item: item[1])
    return ", ".join(f"'{level}' {count:,}" for level, count in ranked[:most]) + (
        f" and {len(ranked) - most} more" if len(ranked) > most else ""
    )


def either(levels: Iterable[Level]) -> str:
    return " or ".join(map(str, levels))


def _column(cells: Any) -> pd.Series:
    if isinstance(cells, pd.Series):
        return cells
    from sklearn.utils import column_or_1d

    return pd.Series(column_or_1d(np.asarray(cells, dtype=object), warn=True))


def _read_levels(y: Any) -> tuple[list[Level], Indices]:
    if y is None:
        raise SutureError("A classifier requires y to be passed, but the target y is None.")
    codes, distinct = pd.factorize(_column(y))
    found = [plain(level) for level in distinct]
    fractional = any(isinstance(level, float) for level in found)
    if len(found) > MOST_CLASSES or (fractional and len(found) > 2):
        numeric = not any(isinstance(level, str) for level in found)
        raise SutureError(
            f"The outcome {'is continuous' if numeric else 'has too many levels'}: "
            f"{len(found):,} different values in {len(codes):,} rows. "
            f"suture predicts up to {MOST_CLASSES} classes, so group the values first."
        )
    if len(found) < 2:
        held = (
            f"one class, '{found[0]}', in {counted((codes >= 0).sum(), 'row')}"
            if found
            else "no class: it is blank"
        )
        raise SutureError(f"The outcome has {held}. A predictor needs at least two classes.")
    levels = sorted(found, key=lambda level: (isinstance(level, str), level))
    return levels, np.array([*map(levels.index, found), BLANK])[codes]


def _many(wanted: Levels) -> list[Level]:
    if wanted is None:
        return []
    return [wanted] if isinstance(wanted, str) or not isinstance(wanted, Iterable) else list(wanted)


def _find(wanted: Levels, levels: list[Level]) -> list[int]:
    """The positions of levels that the user named, perhaps as text or in another case."""
    places = {str(level).casefold(): at for at, level in enumerate(levels)}
    places |= {f"{level}.0": at for at, level in enumerate(levels) if isinstance(level, int)}
    places |= {str(level): at for at, level in enumerate(levels)}
    found = set()
    for level in _many(wanted):
        place = (
            levels.index(level)
            if level in levels
            else places.get(str(level), places.get(str(level).casefold()))
        )
        if place is None:
            raise unknown_name("outcome level", level, levels)
        found.add(place)
    return sorted(found)


def _default_event(levels: list[Level], labels: Indices, rivals: list[int]) -> tuple[list[int], str]:
    candidates = [at for at in range(len(levels)) if at not in rivals]
    if len(candidates) != 2:
        return [], ""
    words = {at: str(levels[at]).strip().casefold() for at in candidates}
    if set(words.values()) not in ({"1", "2"}, {"f", "m"}):  # Either of these could be the event.
        vote = {
            at: bool(_EVENT.fullmatch(word)) - bool(_NO_EVENT.fullmatch(word)) for at, word in words.items()
        }
        if len(set(vote.values())) == 2:
            return [max(vote, key=lambda at: vote[at])], "the obvious level"
    return [min(reversed(candidates), key=lambda at: int((labels == at).sum()))], "the rarer level"


def _by_horizon(
    labels: Indices, events: list[int], rivals: list[int], time: Any, horizon: float
) -> tuple[Indices, FollowUp]:
    cells = _column(time).infer_objects()
    if len(cells) != len(labels) or not pd.api.types.is_numeric_dtype(cells):
        raise SutureError("The follow-up time must be a number for each row, in the horizon's unit.")
    times = np.where(labels == BLANK, np.nan, cells.to_numpy(dtype=float, na_value=np.nan))
    if (times < 0).any() or np.isinf(times).any():
        raise SutureError(
            f"{((times < 0) | np.isinf(times)).sum():,} follow-up times are negative or infinite. "
            "Correct them."
        )
    if not 0 < horizon <= np.nanmax(times, initial=0):
        raise SutureError(
            f"The horizon {horizon:g} is not within the follow-up, which runs from 0 to "
            f"{np.nanmax(times, initial=0):g}. Choose one in that range, in the time column's unit."
        )
    lost = ~np.isin(labels, events + rivals) & ~np.isnan(times)
    by_horizon = (np.isin(labels, events) & (times <= horizon)).astype(np.int64)
    by_horizon[lost & (times < horizon)] = CENSORED
    by_horizon[np.isnan(times)] = BLANK
    return by_horizon, FollowUp(times, lost, float(horizon))
