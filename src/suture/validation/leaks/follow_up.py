"""Leakage through follow-up: columns that hold its time, restate it, or give the event at another horizon."""

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask, Vector
from suture.metrics.risks import auc
from suture.validation.leaks.separation import BLANKS, CodedColumn

_FEWEST_ROWS, _COMMON_VALUES = 10, 5
_SAME_ORDER, _RELATED, _OFTEN_EQUAL = 0.97, 0.8, 0.4
_MISREAD, _SLIPS, _BEYOND_LUCK = 0.2, 0.03, 8
_CRITICAL_Z = 3.3  # Two-sided p = 0.001.
_MUCH_SHORTER, _NEAR_THE_START = 0.75, 0.2


def ended_early(time: Vector, labels: Indices) -> Mask | None:
    """The rows outside the class with the longest times, if theirs are significantly shorter."""
    rows = (labels >= 0) & ~np.isnan(time)
    ranks = pd.Series(time[rows]).rank().groupby(labels[rows]).mean()
    if len(ranks) < 2:
        return None
    early = rows & (labels != ranks.idxmax())
    std_error = np.sqrt((rows.sum() + 1) / 12 / early.sum() / (rows & ~early).sum())  # Mann-Whitney.
    return early if _share_shorter(time, early, rows & ~early) - 0.5 > _CRITICAL_Z * std_error else None


def runs_from_the_start(time: Vector, early: Mask, labels: Indices) -> bool:
    """Whether the ``early`` times are much the shorter, and reach down to zero, as times to an event do.

    A gestational age or an exercise time is shorter in the sick too, but not from zero.
    """
    rest = (labels >= 0) & ~np.isnan(time) & ~early
    first = np.quantile(time[early], 0.1)
    is_near = 0 <= first <= _NEAR_THE_START * np.median(time[rest])
    return bool(is_near and _share_shorter(time, early, rest) >= _MUCH_SHORTER)


def _share_shorter(time: Vector, early: Mask, rest: Mask) -> float:
    rows = early | rest
    return auc(rest[rows], time[rows], np.ones(rows.sum())).value


def repeats_time(column: pd.Series, time: Vector, ever: Mask, *, is_named: bool) -> bool:
    """Whether a column is the time in another unit, cut short, or to another endpoint.

    The day of enrolment orders the times of the censored, so the order must hold among the events too.
    """
    if not pd.api.types.is_numeric_dtype(column):
        return False
    numbers = uncapped(column)
    if is_named and _correlation(numbers, time, 2 * _FEWEST_ROWS) > _RELATED:
        return True
    in_order = all(_correlation(numbers[rows], time[rows]) > _SAME_ORDER for rows in (ever, slice(None)))
    return in_order or often_equal(numbers, time)


def falls_within(numbers: Vector, time: Vector) -> bool:
    """Whether next to no number exceeds its row's ``time``, though many would exceed another row's."""
    both = ~np.isnan(numbers + time)
    by_chance = np.searchsorted(np.sort(time[~np.isnan(time)]), numbers[both]).sum() / max(1, len(time))
    is_graded = len(np.unique(numbers[both])) <= _FEWEST_ROWS
    return bool(not is_graded and by_chance >= _BEYOND_LUCK and (numbers > time).sum() <= _SLIPS * by_chance)


def uncapped(column: pd.Series) -> Vector:
    """A column's numbers with its maximum set to NaN, since a time may have been capped there."""
    numbers = column.to_numpy(dtype=float, na_value=np.nan)
    return np.where(numbers < np.nanmax(numbers, initial=-np.inf), numbers, np.nan)


def often_equal(numbers: Vector, time: Vector) -> bool:
    """Whether two columns agree in many rows, and not just on a few common values."""
    counts = np.sort(np.unique(time[numbers == time], return_counts=True)[1])
    agreeing = counts[:-_COMMON_VALUES].sum()
    compared = np.count_nonzero(~np.isnan(numbers + time)) - counts[-_COMMON_VALUES:].sum()
    return bool(agreeing >= max(_FEWEST_ROWS, _OFTEN_EQUAL * compared))


def marks_early_events(column: CodedColumn, time: Vector, ever: Indices) -> bool:
    """Whether a yes/no column, or a column's blanks, is the event by some day: "died within 30 days"."""
    marks = [column.codes] if len(column.values) == 2 else []
    marks += [column.blank.astype(np.int64)] if column.blank.any() else []
    for labels in marks:
        events = CodedColumn.of_mask(ever == 1).counts(np.where(ever < 0, -1, labels))
        if (events[:, 1] > 0.95 * events.sum(axis=1)).any():
            until = CodedColumn.of(pd.Series(np.where(ever == 1, time, np.inf)).mask(np.isnan(time)))
            if any(map(BLANKS.passes, until.splits(labels))):
                return True
    return False


def marks_other_endpoint(column: CodedColumn, other: Vector, time: Vector) -> bool:
    """Whether a column's few answers tell where ``other``, a second endpoint's time, is not ``time``."""
    if len(column.values) > _COMMON_VALUES:
        return False
    counts = column.counts(np.where(np.isnan(other + time), -1, other != time))
    fewer = counts.sum(axis=1).min()
    return bool(len(counts) == 2 and fewer >= _FEWEST_ROWS and counts.min(axis=0).sum() <= _MISREAD * fewer)


def _correlation(first: Vector, second: Vector, fewest: int = _FEWEST_ROWS) -> float:
    """The size of Spearman's correlation, or 0 where too few rows have both."""
    both = ~np.isnan(first + second)
    if both.sum() < fewest or not np.ptp(first[both]) or not np.ptp(second[both]):
        return 0.0
    ranks = (pd.Series(numbers[both]).rank() for numbers in (first, second))
    return abs(float(np.corrcoef(*ranks)[0, 1]))
