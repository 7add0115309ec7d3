"""The patients, visits and centres of a frame, as the chains need them."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Vector
from suture.base.questions import stop_for
from suture.base.settings import Setting
from suture.mice.chained.nesting import Groups, Nesting
from suture.mice.chained.problem import Problem
from suture.mice.pooling.grouping import random_clusters, random_patients
from suture.tables.column_inference.vocabulary import names_records, words
from suture.tables.formula.parsing import Formula
from suture.tables.matrix.encoding import MOST_MODELLED_LEVELS
from suture.tables.patients import Patients, Visits, find_key, patient_numbers
from suture.tables.patients.clocks import UNORDERED, find_clocks
from suture.tables.patients.similarity import ordered_codes

MOST_SCHEDULED_TIMES = 30

_CENTRE = re.compile(
    r"((study|trial) )?(cent(er|re)|site|clinic|hospital|practice|institution)"
    r"( (id|no|num|number|code|name))?"
)
_FEWEST_CENTRES, _FEWEST_REPEATS = 3, 5


@dataclass(frozen=True)
class Layout:
    """``visits`` is None unless the ``patients`` are that, and not many centres. ``keys`` name the groups."""

    patients: Groups | None = None
    visits: Visits | None = None
    centres: Groups | None = None
    keys: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        frame: pd.DataFrame,
        grouping: Patients,
        visit: str | None,
        formula: Formula | None,
        columns: Collection[str],
    ) -> "Layout":
        """A centre is a declared group that is no patient, or one of the ``columns`` that is named like one.

        A column that the formula has as a fixed term stays one.
        """
        fixed, random = (formula.columns, formula.random.groups) if formula else ((), ())
        key, centres = grouping.key, None
        if grouping.repeats and (_names_centres(key) or not grouping.have_visits(frame)):
            centre, centres, others = key, Groups(grouping.numbers), frame.drop(columns=[key] if key else [])
            key = find_key(others)
            grouping = Patients.by_key(frame if key else others, key, None)
        else:
            named = [n for n in frame if _names_centres(n) and (n in columns or names_records(n))]
            found = [*random, *(name for name in named if _may_be_centres(frame[name]))]
            if centre := next((name for name in found if name != key), None):
                centres = Groups(patient_numbers(frame[centre]))
        stop_for(grouping.notices)
        if centre in fixed:
            centre, centres = None, None
        are_many = centres is not None and len(centres) > MOST_MODELLED_LEVELS
        keys = tuple(name for name in (key, centre) if name and name not in fixed)
        if grouping.repeats and key not in fixed:
            visits = _scheduled(frame, grouping, visit)
            return cls(Groups(grouping.numbers), visits, None if are_many else centres, keys)
        keys = (centre,) if centre else ()
        return cls(centres, None, None, keys) if are_many else cls(None, None, centres, keys)

    @property
    def times(self) -> Vector | None:
        """Dates count from the patient's first, and a row without a time takes the median."""
        if self.visits is None or self.visits.clock is None:
            return None
        clock, times = self.visits.clock, pd.Series(self.visits.times)
        if clock.column is None:
            times = pd.Series(self.visits.numbers).mask(self.visits.numbers < 0)
        elif clock.unit in ("date", "days") and not is_scheduled(self.visits.times):
            times -= times.groupby(self.visits.patients).transform("min")
        return np.asarray(times.fillna(times.median()), dtype=float)

    def shared(self, frame: pd.DataFrame) -> dict[str, Groups]:
        """The columns that hold one value a patient or a centre, each with its groups."""
        found: dict[str, Groups] = {}
        rows = np.arange(len(frame))
        if self.patients is not None:
            constant = self.visits.constant_columns(frame) if self.visits else []
            found = dict.fromkeys([*constant, *_never_differ(frame, self.patients, rows)], self.patients)
            frame, rows = frame[list(found)], self.patients.one_of_each(rows)
        if self.centres is not None:
            found |= dict.fromkeys(_never_differ(frame, self.centres, rows), self.centres)
        return found

    def timing(self, frame: pd.DataFrame) -> list[str]:
        """The clock's columns, and those that follow from a scheduled visit, as its month does."""
        if (times := self.times) is None:
            return []
        assert self.visits is not None and self.visits.clock is not None
        same = _never_differ(frame, Groups(pd.factorize(times)[0]), np.arange(len(frame)))
        return [
            *self.visits.clock.columns,
            *(name for name in same if is_scheduled(times) and frame[name].nunique() > 1),
        ]

    def nest(self, problem: Problem) -> Problem:
        """The problem with its nesting. It stops if the order of the visits matters and cannot be told."""
        if self.patients is None and self.centres is None:
            return problem
        analysis, names = problem.analysis, problem.schema.names
        modelled = pd.DataFrame(problem.values, columns=names)
        shared, times = self.shared(modelled), self.times
        nesting = Nesting(self.patients, times, self.centres, shared, frozenset(self.timing(modelled)))
        gappy = {name for name, gaps in zip(names, problem.gaps.T, strict=True) if gaps.any()}
        needs_order = any(map(nesting.varies, gappy & analysis.outcome_columns if analysis else gappy))
        if (
            needs_order
            and times is None
            and (analysis or any(self.may_be_schedule(modelled[n]) for n in names))
        ):
            self.require_order()
        return replace(problem, nesting=nesting)

    def may_be_schedule(self, cells: pd.Series) -> bool:
        """Whether a column tells each patient's rows apart by the same few values."""
        assert self.patients is not None
        sizes, codes = self.patients.sizes, self.patients.codes
        is_few = sizes.max() == cells.nunique() <= MOST_SCHEDULED_TIMES
        return bool(is_few and (cells.groupby(codes).nunique() == sizes).all())

    def require_order(self) -> None:
        unordered = Setting("visit", UNORDERED, effect="says that they have no order, as teeth or eyes")
        asked = self.visits.questions if self.visits else ()
        stop_for([replace(one, settings=(*one.settings, unordered)) for one in asked])


def patients_for(frame: pd.DataFrame, formula: Formula | None, groups: Any) -> Patients:
    """The given ``groups``, or else the finest of the formula's, or else those of the frame's key."""
    if isinstance(groups, Patients):
        return groups
    if groups is None and formula and formula.random.groups:
        return random_patients(frame, random_clusters(frame, formula), "groups")
    outcome = frame.columns.intersection(formula.outcome_columns if formula else [])
    return Patients.of(frame.drop(columns=outcome), None, groups)


def is_scheduled(times: Vector) -> bool:
    """Whether patients come at the same few times."""
    return len(pd.unique(times)) <= min(MOST_SCHEDULED_TIMES, len(times) / _FEWEST_REPEATS)


def _scheduled(frame: pd.DataFrame, grouping: Patients, visit: str | None) -> Visits:
    """The visits by their place in the schedule, where the table gives that as well as their dates."""
    visits = grouping.visits(frame, visit)
    if visit is None and visits.clock is not None and not is_scheduled(visits.times):
        others = (Visits.by(clock, frame, grouping.numbers) for clock in find_clocks(frame, grouping.numbers))
        return next((other for other in others if is_scheduled(other.times)), visits)
    return visits


def _never_differ(frame: pd.DataFrame, groups: Groups, rows: Indices) -> list[str]:
    """The columns that no group has two values of, though several of the ``rows`` repeat one."""
    found = []
    for name, cells in frame.items():
        is_known = cells.notna().to_numpy()
        counts = np.bincount(groups.codes[rows[is_known[rows]]])
        if counts.sum() - np.count_nonzero(counts) >= _FEWEST_REPEATS and not differs_within(cells, groups):
            found.append(str(name))
    return found


def differs_within(cells: pd.Series, groups: Groups) -> bool:
    """Whether some group has two values."""
    codes, held = ordered_codes(cells), np.empty(len(groups), dtype=np.int64)
    owners, codes = groups.codes[codes >= 0], codes[codes >= 0]
    held[owners] = codes
    return bool((held[owners] != codes).any())


def _names_centres(name: str | None) -> bool:
    return bool(name and _CENTRE.fullmatch(words(name)))


def _may_be_centres(cells: pd.Series) -> bool:
    return not cells.hasnans and _FEWEST_CENTRES <= cells.nunique() <= len(cells) / 2
