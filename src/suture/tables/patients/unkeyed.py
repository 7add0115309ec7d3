"""Visits that no key names. They matter, and they show, where the outcome is alike within them."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Vector
from suture.tables.patients.keys import (
    CERTAIN,
    FEWEST_GROUPS,
    are_small,
    may_be_measurement,
    sorts_into_groups,
    witness_columns,
)
from suture.tables.patients.likeness import Likeness, Pairs, Witnesses, is_measured, ordered_codes

_FEWEST_ROWS = 40
_ALIKE, _SAME = 0.25, 0.85
_TRIED, _MOST_PAIRED = 3, 12
_OUTCOME = -1


@dataclass(frozen=True)
class Visits:
    """Each row's group, in which the ``constants`` do not change. Without groups, nothing parts the patients.

    A group may hold several patients who look the same, which does no harm to a fold or a standard error.
    """

    groups: Indices | None
    constants: tuple[str, ...] = ()


def find_visits(frame: pd.DataFrame, outcome: pd.Series) -> Visits | None:
    """The visits among the rows of ``frame``, or None if the rows look like separate patients."""
    if len(frame) < _FEWEST_ROWS or not (codes := witness_columns(frame)):
        return None
    is_nominal = [not is_measured(cells) for cells in (*(frame[name] for name in codes), outcome)]
    witnesses = Witnesses.of([*codes.values(), ordered_codes(outcome)], is_nominal)
    search = _Search(frame, codes, witnesses, Pairs.adjacent(len(frame)))
    runs = search.in_runs()
    if runs is not None and runs.groups is not None:
        return runs
    texts = {name: ordered_codes(cells) for name, cells in frame.items() if not is_measured(cells)}
    scattered = search.by_constants(texts | codes)
    if runs is None or (scattered is not None and search.parts_the_patients(scattered.groups)):
        return scattered
    return runs


@dataclass(frozen=True)
class _Search:
    """The ``witnesses`` are the columns in ``codes``, and last the outcome."""

    frame: pd.DataFrame
    codes: dict[str, Indices]
    witnesses: Witnesses
    adjacent: Pairs

    def in_runs(self) -> Visits | None:
        """Patients whose rows follow each other. A run ends where one of the steadiest columns changes."""
        ranks, outcome = self.witnesses.ranks, self.witnesses.ranks[:, _OUTCOME]
        if not _outcome_is_alike(self.witnesses.likeness(self.adjacent)):
            return None
        if _is_sorted(outcome) and (np.diff(outcome) == 0).mean() < _ALIKE:
            return None
        gains = self._within_classes(self.adjacent)
        if gains.sum() < np.clip(0.15 * len(gains), 0.85, 1.8):
            return None
        steadiness = self.witnesses.likeness(self.adjacent, exact=True).proven[:_OUTCOME]
        steady = np.flatnonzero(steadiness >= max(0.8 * steadiness.max(), _ALIKE))
        changes = np.abs(np.diff(pd.DataFrame(ranks[:, steady]).ffill(), axis=0)) > 0
        groups = np.r_[0, np.cumsum(changes.any(axis=1))]
        is_varied = np.array(
            [
                np.nanmax(own, initial=0) >= 2 * FEWEST_GROUPS and not _is_sorted(own)
                for own in ranks.T[:_OUTCOME]
            ]
        )
        if not (gains[is_varied] >= _ALIKE).any():  # Sorting by a few columns gives runs too.
            return None
        if sorts_into_groups(groups, np.inf) and self.parts_the_patients(groups):
            return Visits(groups, tuple(np.array([*self.codes])[steady].tolist()))
        return Visits(None) if (gains[is_varied] >= _ALIKE).sum() >= max(2, 0.4 * is_varied.sum()) else None

    def _within_classes(self, pairs: Pairs) -> Vector:
        """The other columns' gains among rows of one class, who are somewhat alike anyway."""
        outcome = self.witnesses.ranks[:, _OUTCOME]
        if np.nanmax(outcome) < FEWEST_GROUPS:
            own = outcome[pairs.anchors]
            pairs = pairs.take((own == outcome[pairs.partners]) & (own == outcome[pairs.controls]))
        return self.witnesses.likeness(pairs).proven[:_OUTCOME]

    def parts_the_patients(self, groups: Indices | None) -> bool:
        """Whether neighbouring rows of different groups are no longer alike."""
        if groups is None:
            return False
        across = self.adjacent.take(groups[self.adjacent.anchors] != groups[self.adjacent.partners])
        gains = self.witnesses.likeness(across).proven
        return bool(gains[_OUTCOME] < _ALIKE and gains.mean() < 0.1)

    def by_constants(self, codes: dict[str, Indices]) -> Visits | None:
        """Rows anywhere in the table that agree in a varied column or two, and in those that go with them."""
        varied = [name for name, own in codes.items() if sorts_into_groups(own, np.inf)]
        promise = {
            name: self.witnesses.likeness(Pairs.within(codes[name], 300)).proven.sum() for name in varied
        }
        seeds = [[name] for name in sorted(filter(promise.get, varied), key=lambda name: -promise[name])]
        repeated = [name for name, own in codes.items() if 0 < own.max() < len(own) / 2][:_MOST_PAIRED]
        outcome = np.nan_to_num((ranks := self.witnesses.ranks[:, _OUTCOME]) - np.nanmean(ranks))
        twos = [[*two] for two in combinations(repeated, 2) if two[0] in varied or two[1] in varied]
        twos.sort(key=lambda two: -_agreement(codes[two[0]], codes[two[1]], outcome))
        return next(filter(None, (self._grown(codes, seed) for seed in (*seeds[:_TRIED], *twos[:2]))), None)

    def _grown(self, codes: dict[str, Indices], constants: list[str]) -> Visits | None:
        """Add the columns that agree wherever ``constants`` do, while that makes the outcome more alike."""

        def judged(names: list[str]) -> tuple[Indices, Likeness]:
            # A measurement's effect passes for likeness unless the controls are close in it: try two orders.
            groupings = [
                joint_codes([codes[name] for name in order]) for order in (names, names[::-1])[: len(names)]
            ]
            controls = [*groupings, _without_loners(groupings[0])]
            found = [self.witnesses.likeness(Pairs.within(groups)) for groups in controls]
            return groupings[0], min(found, key=lambda likeness: likeness.gains[_OUTCOME])

        groups, likeness = judged(constants)
        while 0.03 < likeness.gains[_OUTCOME] < 0.95:
            scores = dict(zip(self.codes, likeness.scores, strict=False))
            ranked = sorted(
                (name for name in scores if name not in constants), key=lambda name: -scores[name]
            )
            finer = (name for name in ranked if scores[name] > 2 and _keeps_company(groups, codes[name]))
            tried = {name: judged([*constants, name]) for name, _ in zip(finer, range(_TRIED), strict=False)}
            best = max(tried, key=lambda name: tried[name][1].gains[_OUTCOME], default=None)
            if best is None or tried[best][1].gains[_OUTCOME] < likeness.gains[_OUTCOME] + 0.03:
                break
            constants, (groups, likeness) = [*constants, best], tried[best]
        if not _outcome_is_alike(likeness):
            return None
        # Values that go with the outcome, as rounded ones may, make all its correlates alike too.
        is_borne_out = any(
            self._within_classes(Pairs.within(own))[[name not in named for name in self.codes]].sum()
            >= _ALIKE
            for own, named in ((groups, constants), (codes[constants[0]], constants[:1]))
        )
        if are_small(groups):
            needed = (
                _ALIKE if is_borne_out else np.inf if may_be_measurement(self.frame[constants[0]]) else _SAME
            )
        else:  # A diagnosis also shapes the outcome.
            needed = _SAME if is_borne_out else np.inf
        sizes = np.bincount(groups[groups >= 0])
        are_even = sorts_into_groups(groups, np.inf) and sizes.max() <= max(
            0.05 * len(groups), 4 * sizes.mean()
        )
        are_visits = (
            are_even and (_without_loners(groups) >= 0).mean() > 0.5 and _outcome_is_alike(likeness, needed)
        )
        return Visits(groups, tuple(constants)) if are_visits else None


def _outcome_is_alike(likeness: Likeness, needed: float = _ALIKE) -> bool:
    return bool(likeness.gains[_OUTCOME] >= needed and likeness.scores[_OUTCOME] >= CERTAIN)


def _is_sorted(ranks: Vector) -> bool:
    """Whether a column keeps rising, or falling, down the table. Unsorted, it turns in two steps of three."""
    steps = np.sign(np.diff(ranks[~np.isnan(ranks)]))
    turns = np.diff(steps[steps != 0]) != 0
    return bool(turns.sum() < 0.25 * len(turns))


def _without_loners(groups: Indices) -> Indices:
    """A value that only one row has may be of another kind than those that recur, and so a poor control."""
    return np.where(np.bincount(groups + 1)[groups + 1] > 1, groups, -1)


def _keeps_company(groups: Indices, column: Indices) -> bool:
    """Whether most rows that have company in their group keep it within a value of the column."""
    before, after = (np.bincount(codes[codes >= 0]) for codes in (groups, joint_codes([groups, column])))
    return bool(after[after > 1].sum() >= max(0.6 * before[before > 1].sum(), 2 * FEWEST_GROUPS))


def _agreement(first: Indices, second: Indices, centred: Vector) -> float:
    """The mean product of a centred outcome over the pairs of rows that agree in both columns."""
    cells = pd.factorize((first + 1) * (len(first) + 1) + second)[0]
    sizes, sums = np.bincount(cells), np.bincount(cells, centred)
    pairs = float((sizes * (sizes - 1)).sum())
    return float((sums**2).sum() - centred @ centred) / pairs if pairs >= len(cells) / 2 else 0.0


def joint_codes(columns: list[Indices]) -> Indices:
    """A number for each combination of values, in their order; -1 where all are blank."""
    joint = columns[0]
    for codes in columns[1:]:
        both = (joint + 1) * (codes.max() + 2) + codes + 1
        joint = np.unique(np.r_[0, both], return_inverse=True)[1][1:] - 1
    return joint
