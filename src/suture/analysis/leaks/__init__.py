"""Columns that give the outcome away, and those that may."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from suture.analysis.leaks import follow_up, names
from suture.analysis.leaks.columns import certain_sign, doubtful_sign, marks_only_events
from suture.analysis.leaks.findings import GapsAlone, Leaks, Sign
from suture.analysis.leaks.gaps import gaps_alone
from suture.analysis.leaks.reading_off import Values
from suture.analysis.leaks.truths import Truths
from suture.base.arrays import Indices
from suture.sampling.groups import link_rows
from suture.tables.outcome import Outcome

__all__ = ["GapsAlone", "Leaks", "Sign", "find_leaks"]

_MOST_LEVELS_READ, _FEW_CODES = 50, 10


def find_leaks(
    predictors: pd.DataFrame,
    target: pd.Series,
    outcome: Outcome | None = None,
    groups: pd.Series | None = None,
    kept: Collection[str] = (),
) -> Leaks:
    """Judge each predictor, and then the gaps of those that remain. The user vouches for the ``kept``.

    ``outcome`` is what was made of the ``target`` column, if it has an event or a horizon.

    >>> died = pd.Series(["yes", "no"] * 20, name="died")
    >>> list(find_leaks(pd.DataFrame({"cause": ["stroke", None] * 20}), died).left_out)
    ['cause']
    """
    outcome = outcome or Outcome.of(target)
    columns = {name: Values.of(cells) for name, cells in predictors.items()}
    codes = np.array([column.codes for column in columns.values()], dtype=float).T
    codes[codes < 0] = np.nan
    linked = link_rows(codes.reshape(len(predictors), len(columns)), groups)
    judge = _Judge(str(target.name), outcome, Truths.of(outcome, target), linked)
    signs = {name: sign for name in columns if (sign := judge.sign(predictors[name], columns[name]))}
    certain = {name: sign for name, sign in signs.items() if sign.is_certain}
    remaining = predictors[[name for name in columns if name not in certain and name not in kept]]
    signs |= dict.fromkeys(_restated_times(remaining, signs), Sign.FOLLOW_UP)
    models = [gaps_alone(remaining, labels, linked) for labels in judge.truths.predicted]
    return Leaks(
        left_out={name: sign for name, sign in certain.items() if name not in kept},
        kept={name: sign for name, sign in certain.items() if name in kept},
        suspects={name: signs[name] for name in remaining.columns if name in signs},
        gaps_alone=max(filter(None, models), key=lambda gaps: len(gaps.columns), default=None),
    )


class _Judge:
    """Finds the gravest sign of a leak in each column."""

    def __init__(self, target: str, outcome: Outcome, truths: Truths, linked: Indices) -> None:
        self.target, self.follow_up, self.truths = target, outcome.follow_up, truths
        self.every = [_once_a_patient(labels, linked) for labels in truths.every]
        self.predicted = self.every[: len(truths.predicted)]

    def sign(self, cells: pd.Series, column: Values) -> Sign | None:
        name = str(cells.name)
        is_time = column.is_ordered and names.names_follow_up(name)
        is_outcome = names.names_outcomes(name, column.values[:_MOST_LEVELS_READ])
        is_outcome |= not is_time and names.names_follow_up(name)
        is_echo = len(column.values) <= _FEW_CODES and names.echoes(name, self.target)
        is_named = is_time or is_outcome or is_echo
        certain = (certain_sign(column, labels, is_named=is_named) for labels in self.every)
        if sign := next(filter(None, certain), None) or self._from_follow_up(cells, column, is_time):
            return sign
        if is_outcome and self.truths.ever is not None and marks_only_events(column, self.truths.ever):
            return Sign.PART
        if is_time or is_outcome:
            return Sign.FOLLOW_UP if is_time else Sign.NAME
        return next(filter(None, (doubtful_sign(column, labels) for labels in self.predicted)), None)

    def _from_follow_up(self, cells: pd.Series, column: Values, is_time: bool) -> Sign | None:
        if self.follow_up is None or self.truths.ever is None:
            return None
        time, ever = self.follow_up.time, self.truths.ever
        if column.is_ordered and follow_up.repeats_time(cells, time, ever == 1, is_named=is_time):
            return Sign.TIME
        is_early = follow_up.marks_early_events(column, time, ever)
        return Sign.PART if is_early else None


def _once_a_patient(labels: Indices, linked: Indices) -> Indices:
    """Labels that are unknown in all but one row of a patient with one outcome: more rows prove no more."""
    rows = pd.DataFrame({"group": linked, "label": labels})[labels >= 0]
    is_pure = rows.groupby("group")["label"].transform("nunique") == 1
    once = labels.copy()
    once[rows.index[is_pure & rows["group"].duplicated()]] = -1
    return once


def _restated_times(frame: pd.DataFrame, signs: dict[str, Sign]) -> list[str]:
    """The columns that often equal a suspected follow-up time, whatever they are called."""
    suspected = [name for name in frame.columns if signs.get(name) is Sign.FOLLOW_UP]
    if not suspected:
        return []
    numbers = {n: follow_up.uncapped(c) for n, c in frame.select_dtypes("number").items()}
    return [
        name for name in numbers if any(follow_up.often_equal(numbers[name], numbers[t]) for t in suspected)
    ]
