"""Pairs of columns that start and end a follow-up."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Vector
from suture.base.errors import SutureError
from suture.outcomes import Outcome
from suture.outcomes.follow_up import EVENT, FollowUp
from suture.tables.reading.spans import Moments, holds_dates
from suture.tables.reading.table import Table
from suture.validation.leaks import follow_up, names
from suture.validation.leaks.signs import Leaks, Sign

_MOST_DATES, _MOST_COLUMNS, _MOST_ROWS, _FEWEST_ROWS = 30, 300, 300, 20
_IN_ORDER, _RECORDED = 0.95, 0.7
_A_LIFE = 25 * 365
_SAME_SPAN, _GAIN = 0.9, 0.05


def days_in(table: Table) -> dict[str, Vector]:
    """Each column of dates that can be read, as a count of days."""
    days = {}
    for name in [name for name in table.frame if holds_dates(table, name)][:_MOST_DATES]:
        with suppress(SutureError):
            days[name] = Moments.of(table, name, strict=False).values
    return days


def likely_start(table: Table, end: str) -> str | None:
    days = days_in(table)
    return _start_of(end, days) if end in days else None


def dated_follow_up(table: Table, target: str, labels: Indices) -> tuple[str, str] | None:
    """The dates that start and end a follow-up, by the end's name or by who ends early."""
    days, found = days_in(table), {}
    for end in days:
        recorded = pd.Series(~np.isnan(days[end]))[labels >= 0].groupby(labels[labels >= 0]).mean()
        if recorded.min() < _RECORDED or not (start := _start_of(end, days)) or names.names_a_stay(end):
            continue
        span = days[end] - days[start]
        early = follow_up.ended_early(span, labels)
        is_named = names.names_an_end(end, target)
        if is_named or (early is not None and follow_up.runs_from_the_start(span, early, labels)):
            found[start, end] = (
                is_named,
                early is not None,
                names.contains_target(end, target),
                np.nanmean(span),
            )
    return max(found, key=found.__getitem__, default=None)


def _start_of(end: str, days: dict[str, Vector]) -> str | None:
    """Of the dates before ``end``, other than a birth: one named as a start, the fullest, and the latest."""
    found = {}
    for name, start in days.items():
        span = (days[end] - start)[~np.isnan(days[end] - start)]
        if len(span) < max(1, _RECORDED * np.isfinite(days[end]).sum()) or names.names_birth(name):
            continue
        if np.mean(span >= 0) >= _IN_ORDER and 0 < np.median(span) < _A_LIFE and np.ptp(span):
            found[name] = (names.names_a_start(name), len(span), -np.median(span))
    return max(found, key=found.__getitem__, default=None)


def with_end_dates(
    leaks: Leaks, table: Table, predictors: list[str], outcome: Outcome, kept: list[str]
) -> Leaks:
    """A date that predicts may end a follow-up whose start does not."""
    if outcome.follow_up is None or not any(table.decisions[name].kind == "date" for name in predictors):
        return leaks
    ends = [name for name in ends_of(pd.DataFrame(days_in(table)), outcome.follow_up) if name in predictors]
    return replace(
        leaks,
        left_out={name: Sign.END for name in ends if name not in kept} | leaks.left_out,
        kept={name: Sign.END for name in ends if name in kept} | leaks.kept,
        suspects={name: sign for name, sign in leaks.suspects.items() if name not in ends},
    )


def ends_of(numbers: pd.DataFrame, followed: FollowUp) -> list[str]:
    """The columns that exceed another by the follow-up time, in any unit, as the age at death does.

    The day of enrolment alone orders the times of the censored, so only the events are judged.
    """
    if numbers.shape[1] > _MOST_COLUMNS:
        numbers = numbers[[name for name in numbers if names.names_a_moment(name)][:_MOST_COLUMNS]]
    rows = np.flatnonzero(followed.cause == EVENT)
    rows = rows[:: 1 + len(rows) // _MOST_ROWS]
    values, time = numbers.iloc[rows].to_numpy(dtype=float, na_value=np.nan), followed.time[rows]
    alone, ends = np.abs(_correlations(values, time)), []
    for name, end in zip(numbers, values.T, strict=True):
        spans = end[:, None] - values
        is_later = (spans <= -1).sum(axis=0) <= (1 - _IN_ORDER) * len(rows)  # Ages are rounded.
        if (_correlations(spans[:, is_later], time) > np.maximum(_SAME_SPAN, alone[is_later] + _GAIN)).any():
            ends.append(name)
    return ends


def _correlations(columns: np.ndarray, time: Vector) -> Vector:
    """Each column's correlation with the time where it is known, or 0 where that is too seldom."""
    known = ~np.isnan(columns)
    with np.errstate(all="ignore"):
        both = (np.where(known, one, 0) for one in (columns, time[:, None]))
        x, y = (known * (one - one.sum(axis=0) / known.sum(axis=0)) for one in both)
        found = (x * y).sum(axis=0) / np.sqrt((x**2).sum(axis=0) * (y**2).sum(axis=0))
    return np.where(np.isfinite(found) & (known.sum(axis=0) >= _FEWEST_ROWS), found, 0)
