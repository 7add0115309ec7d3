"""The times by which a risk is stated: those that the user gave, or round ones."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from suture.base.arrays import Vector
from suture.base.errors import SutureError
from suture.base.settings import Setting
from suture.outcomes.censoring import CensoringModel
from suture.outcomes.follow_up import EVENT, FollowUp
from suture.tables.reading.spans import unit_named

Horizons = float | str | Iterable[float | str] | None

MOST_HORIZONS = 12
_YEARS = np.array([1, 2, 3, 5, 10, 15, 20, 30, 50])
_IN_UNITS = {
    "days": [1, 2, 3, 7, 14, 30, 90, 180, *(365 * _YEARS)],
    "weeks": [1, 2, 4, 8, 12, 26, *(52 * _YEARS)],
    "months": [1, 3, 6, *(12 * _YEARS)],
}
_FEWEST_AT_RISK = _FEWEST_EVENTS = 10
_LEAST_AT_RISK, _LEAST_FOLLOWED = 0.1, 0.4


def read_horizons(given: Horizons) -> tuple[float, ...]:
    """One time or several, perhaps as text with commas, in rising order."""
    items: list[Any] = [] if given is None else np.ravel(np.array(given, dtype=object)).tolist()
    found = set()
    for item in (part for one in items for part in (one.split(",") if isinstance(one, str) else [one])):
        if isinstance(item, str) and re.fullmatch(r"0\d+", item):
            raise SutureError(f"A comma parts two horizons, so write {given} without one: 1000, not 1,000.")
        try:
            found.add(float(item))
        except (TypeError, ValueError):
            raise SutureError(
                f"A horizon is a number in the time column's unit, such as 5 or 1,3,5, not {item!r}."
            ) from None
    if len(found) > MOST_HORIZONS:
        raise SutureError(f"There are {len(found):,} horizons, and the limit is {MOST_HORIZONS}. Give fewer.")
    return tuple(sorted(found))


def read_times_asked(times: Any) -> Vector:
    """Any number of times, in the order given."""
    try:
        return np.array(times, dtype=float).ravel()
    except (TypeError, ValueError):
        raise SutureError(f"The times must be numbers in the follow-up's unit, not {times!r}.") from None


def check_within(horizons: Iterable[float], longest: float) -> None:
    for horizon in horizons:
        if not 0 < horizon <= longest:
            raise SutureError(
                f"The horizon {horizon:g} is not within the follow-up, which runs from 0 to {longest:g}. "
                f"Give {Setting('horizon')} a time in that range, in the time column's unit."
            )


def round_times(time_name: str, longest: float) -> Vector:
    """The round times up to ``longest``: whole years and the like, if the column's name tells its unit."""
    plain = [float(f"{digit}e{power}") for power in range(-6, 12) for digit in (1, 2, 3, 5)]
    times = np.array(_IN_UNITS.get(unit_named(time_name), plain), dtype=float)
    times = times if times[0] <= longest else np.array(plain)
    return times[times <= longest]


def round_horizons(follow_up: FollowUp, time_name: str) -> tuple[float, ...]:
    """Up to three round times. The last is the latest to which enough patients were followed.

    Each earlier one is well before the next, and has enough events to be scored.
    """
    time, is_event = follow_up.time, follow_up.cause == EVENT
    times = round_times(time_name, follow_up.longest)
    at_risk = np.array([(time >= one).sum() - (is_event & (time == one)).sum() for one in times])
    events = np.array([(is_event & (time <= one)).sum() for one in times])
    enough = min(_FEWEST_EVENTS, max(1, is_event.sum() // 2))
    if not (is_possible := (events >= enough) & (at_risk > 0)).any():
        return (_median_event_time(follow_up),)
    is_followed = CensoringModel(time, follow_up.lost).survival(times) >= _LEAST_FOLLOWED
    is_sound = (
        is_possible
        & is_followed
        & (at_risk >= max(_FEWEST_AT_RISK, _LEAST_AT_RISK * np.isfinite(time).sum()))
    )
    chosen = [times[is_sound][-1] if is_sound.any() else times[is_possible][0]]
    while len(chosen) < 3 and (earlier := (times <= chosen[0] * 0.6) & (events >= _FEWEST_EVENTS)).any():
        chosen.insert(0, times[earlier][-1])
    return tuple(map(float, chosen))


def _median_event_time(follow_up: FollowUp) -> float:
    times = follow_up.time[(follow_up.cause == EVENT) & (follow_up.time > 0)]
    if not len(times):
        raise SutureError("No event came after time 0, so there is no risk over time to predict.")
    return min(float(f"{np.median(times):.3g}"), follow_up.longest)
