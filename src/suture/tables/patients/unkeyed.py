"""Repeated visits in a table with no patient key, found where the outcome is correlated within groups."""

from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Vector
from suture.tables.patients.keys import (
    CRITICAL_Z,
    FEWEST_GROUPS,
    are_small,
    columns_to_compare,
    may_be_measurement,
    sorts_into_groups,
)
from suture.tables.patients.similarity import Pairs, RankTable, Similarity, is_measured, ordered_codes

_FEWEST_ROWS = 40
_ALIKE, _SAME = 0.25, 0.85  # Intraclass correlations (ICCs).
_TRIED, _MOST_PAIRED = 3, 12
_OUTCOME = -1


@dataclass(frozen=True)
class Visits:
    """Each row's group, within which ``constants`` do not change. None if visits show but cannot be grouped.

    A group may hold several patients who look the same, which does no harm to a fold or a standard error.
    """

    groups: Indices | None
    constants: tuple[str, ...] = ()


def find_visits(frame: pd.DataFrame, outcome: pd.Series) -> Visits | None:
    """The visits among the rows of ``frame``, or None if the rows look like separate patients."""
    if len(frame) < _FEWEST_ROWS or not (codes := columns_to_compare(frame)):
        return None
    is_nominal = [not is_measured(cells) for cells in (*(frame[name] for name in codes), outcome)]
    table = RankTable.of([*codes.values(), ordered_codes(outcome)], is_nominal)
    search = _Search(frame, codes, table, Pairs.adjacent(len(frame)))
    runs = search.in_runs()
    if runs is not None and runs.groups is not None:
        return runs
    texts = {name: ordered_codes(cells) for name, cells in frame.items() if not is_measured(cells)}
    scattered = search.by_constants(texts | codes)
    if runs is None or (scattered is not None and search.separates_patients(scattered.groups)):
        return scattered
    return runs


@dataclass(frozen=True)
class _Search:
    """``table`` holds the ranks of the columns in ``codes``, and last those of the outcome."""

    frame: pd.DataFrame
    codes: dict[str, Indices]
    table: RankTable
    adjacent: Pairs

    def in_runs(self) -> Visits | None:
        """Patients whose rows are consecutive. A run ends where one of the most constant columns changes."""
        ranks, outcome = self.table.ranks, self.table.ranks[:, _OUTCOME]
        if not _outcome_is_alike(self.table.similarity(self.adjacent)):
            return None
        if _is_sorted(outcome) and (np.diff(outcome) == 0).mean() < _ALIKE:
            return None
        icc = self._within_classes(self.adjacent)
        if icc.sum() < np.clip(0.15 * len(icc), 0.85, 1.8):
            return None
        constancy = self.table.similarity(self.adjacent, exact=True).significant[:_OUTCOME]
        constant = np.flatnonzero(constancy >= max(0.8 * constancy.max(), _ALIKE))
        changes = np.abs(np.diff(pd.DataFrame(ranks[:, constant]).ffill(), axis=0)) > 0
        groups = np.r_[0, np.cumsum(changes.any(axis=1))]
        is_varied = np.array(
            [
                np.nanmax(own, initial=0) >= 2 * FEWEST_GROUPS and not _is_sorted(own)
                for own in ranks.T[:_OUTCOME]
            ]
        )
        if not (icc[is_varied] >= _ALIKE).any():  # Sorting by a few columns gives runs too.
            return None
        if sorts_into_groups(groups, np.inf) and self.separates_patients(groups):
            return Visits(groups, tuple(np.array([*self.codes])[constant].tolist()))
        return Visits(None) if (icc[is_varied] >= _ALIKE).sum() >= max(2, 0.4 * is_varied.sum()) else None

    def _within_classes(self, pairs: Pairs) -> Vector:
        """The predictors' ICCs within outcome classes, since rows of one class are somewhat alike anyway."""
        outcome = self.table.ranks[:, _OUTCOME]
        if np.nanmax(outcome) < FEWEST_GROUPS:
            own = outcome[pairs.anchors]
            pairs = pairs.take((own == outcome[pairs.partners]) & (own == outcome[pairs.controls]))
        return self.table.similarity(pairs).significant[:_OUTCOME]

    def separates_patients(self, groups: Indices | None) -> bool:
        """Whether neighbouring rows of different groups are no longer alike."""
        if groups is None:
            return False
        across = self.adjacent.take(groups[self.adjacent.anchors] != groups[self.adjacent.partners])
        icc = self.table.similarity(across).significant
        return bool(icc[_OUTCOME] < _ALIKE and icc.mean() < 0.1)

    def by_constants(self, codes: dict[str, Indices]) -> Visits | None:
        """Patients whose rows are scattered, found from varied columns that are constant in each."""
        varied = [name for name, own in codes.items() if sorts_into_groups(own, np.inf)]
        total_icc = {
            name: self.table.similarity(Pairs.within(codes[name], 300)).significant.sum() for name in varied
        }
        seeds = [[name] for name in sorted(filter(total_icc.get, varied), key=lambda name: -total_icc[name])]
        repeated = [name for name, own in codes.items() if 0 < own.max() < len(own) / 2][:_MOST_PAIRED]
        outcome = np.nan_to_num((ranks := self.table.ranks[:, _OUTCOME]) - np.nanmean(ranks))
        pairs = [[*pair] for pair in combinations(repeated, 2) if pair[0] in varied or pair[1] in varied]
        pairs.sort(key=lambda pair: -_agreement(codes[pair[0]], codes[pair[1]], outcome))
        found = (self._forward_select(codes, seed) for seed in (*seeds[:_TRIED], *pairs[:2]))
        return next(filter(None, found), None)

    def _forward_select(self, codes: dict[str, Indices], constants: list[str]) -> Visits | None:
        """Add columns to ``constants`` one at a time, while that raises the outcome's ICC in their groups."""

        def evaluate(names: list[str]) -> tuple[Indices, Similarity]:
            # A measurement's effect inflates the ICC unless controls match on it, so try both sort orders.
            groupings = [
                joint_codes([codes[name] for name in order]) for order in (names, names[::-1])[: len(names)]
            ]
            controls = [*groupings, _without_singletons(groupings[0])]
            found = [self.table.similarity(Pairs.within(groups)) for groups in controls]
            return groupings[0], min(found, key=lambda similarity: similarity.icc[_OUTCOME])

        groups, similarity = evaluate(constants)
        while 0.03 < similarity.icc[_OUTCOME] < 0.95:
            z = dict(zip(self.codes, similarity.z, strict=False))
            ranked = sorted((name for name in z if name not in constants), key=lambda name: -z[name])
            finer = (name for name in ranked if z[name] > 2 and _keeps_groups(groups, codes[name]))
            tried = {name: evaluate([*constants, name]) for name in islice(finer, _TRIED)}
            best = max(tried, key=lambda name: tried[name][1].icc[_OUTCOME], default=None)
            if best is None or tried[best][1].icc[_OUTCOME] < similarity.icc[_OUTCOME] + 0.03:
                break
            constants, (groups, similarity) = [*constants, best], tried[best]
        if not _outcome_is_alike(similarity):
            return None
        # Grouping by a correlate of the outcome makes its other correlates alike, so test within classes.
        is_corroborated = any(
            self._within_classes(Pairs.within(own))[[name not in named for name in self.codes]].sum()
            >= _ALIKE
            for own, named in ((groups, constants), (codes[constants[0]], constants[:1]))
        )
        if is_corroborated:
            needed = _ALIKE if are_small(groups) else _SAME  # A large group may be a diagnosis.
        elif are_small(groups) and not may_be_measurement(self.frame[constants[0]]):
            needed = _SAME
        else:
            return None
        if not (sorts_into_groups(groups, np.inf) and _outcome_is_alike(similarity, needed)):
            return None
        sizes = np.bincount(groups[groups >= 0])
        are_even = sizes.max() <= max(0.05 * len(groups), 4 * sizes.mean())
        most_recur = (_without_singletons(groups) >= 0).mean() > 0.5
        return Visits(groups, tuple(constants)) if are_even and most_recur else None


def _outcome_is_alike(similarity: Similarity, needed: float = _ALIKE) -> bool:
    return bool(similarity.icc[_OUTCOME] >= needed and similarity.z[_OUTCOME] >= CRITICAL_Z)


def _is_sorted(ranks: Vector) -> bool:
    """Whether a column keeps rising, or falling, down the table. Unsorted, it turns in two steps of three."""
    steps = np.sign(np.diff(ranks[~np.isnan(ranks)]))
    turns = np.diff(steps[steps != 0]) != 0
    return bool(turns.sum() < 0.25 * len(turns))


def _without_singletons(groups: Indices) -> Indices:
    """Set groups of one row to -1: their values may differ in kind, which makes them poor controls."""
    return np.where(np.bincount(groups + 1)[groups + 1] > 1, groups, -1)


def _keeps_groups(groups: Indices, column: Indices) -> bool:
    """Whether most rows that share a group still share one after splitting the groups by ``column``."""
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
