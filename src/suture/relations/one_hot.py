"""Yes/no columns that stand for one category: at most one is yes, or exactly one."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.states import require, state
from suture.relations.bounds import Bounds
from suture.relations.sample import Sample, yes_code
from suture.tables.matrix.schema import Schema

_MOST_MEMBERS = 64
_SLIPS = 0.02
_COST_OF_A_SLIP = 4.0
_FEWEST_COMPLETE = 20


@state("one-hot")
class OneHot:
    """``yes`` holds each column's code for yes. Without ``is_exhaustive``, all may be no."""

    columns: tuple[int, ...]
    yes: tuple[int, ...]
    is_exhaustive: bool

    def __post_init__(self) -> None:
        require(len(self.columns) == len(self.yes), "a one-hot column lacks its code")

    def levels(self, cells: Sequence[Vector]) -> Vector:
        """The group as one category: the position of its yes, one more for none, or NaN if unknown."""
        is_yes = np.array(cells) == np.array(self.yes)[:, None]
        none = np.where(np.isnan(cells).any(axis=0), np.nan, 0 if self.is_exhaustive else len(cells))
        return np.where(is_yes.any(axis=0), is_yes.argmax(axis=0), none)

    def code(self, position: int, levels: Vector) -> Vector:
        """One column's cells, given the group's `levels`."""
        return np.where(levels == position, self.yes[position], 1.0 - self.yes[position])

    def narrow(self, bounds: Bounds) -> None:
        low, high = bounds.stacked(self.columns)
        is_open = low < high
        is_taken = (~is_open & (low == np.array(self.yes)[:, None])).any(axis=0)
        is_last = self.is_exhaustive & ~is_taken & (is_open.sum(axis=0) == 1)
        for column, yes in zip(self.columns, self.yes, strict=True):
            bounds.fix(column, is_taken | is_last, np.where(is_taken, 1.0 - yes, yes))

    def choose(self, bounds: Bounds, chances: Matrix) -> None:
        """Say yes in the likeliest open column, or in none. ``chances`` are those of each column's code 1."""
        yes = np.array(self.yes)[:, None]
        is_open = np.array([bounds.is_open(column) for column in self.columns])
        of_yes = np.where(is_open, np.where(yes, chances, 1 - chances), -np.inf)
        is_any = self.is_exhaustive | (of_yes.max(axis=0) > 1 - of_yes.clip(0).sum(axis=0))
        chosen = np.where(is_any, of_yes.argmax(axis=0), -1)
        for at, column in enumerate(self.columns):
            bounds.fix(column, is_open[at], np.where(chosen == at, yes[at], 1.0 - yes[at]))

    def describe(self, schema: Schema) -> str:
        names = [schema[column].name for column in self.columns]
        how_many = "exactly" if self.is_exhaustive else "at most"
        return f"{how_many} one of {', '.join(names[:-1])} and {names[-1]} is yes"


def find_one_hot(sample: Sample) -> Iterator[OneHot]:
    """Grow a clique of columns that are never yes together from each column, commonest first."""
    flags = np.array([at for at in sample.flags if yes_code(sample.schema[at]) is not None])
    if len(flags) < 2:
        return
    codes = np.array([yes_code(sample.schema[flag]) for flag in flags])
    cells = sample.cells[np.ix_(flags, sample.distinct_rows(flags, are_complete=False))]
    is_yes, is_known = cells == codes[:, None], ~np.isnan(cells)
    yes, known = is_yes.astype(np.float32), is_known.astype(np.float32)
    together, beside = yes @ yes.T, yes @ known.T
    expected = beside * beside.T / np.maximum(known @ known.T, 1)
    are_apart = together <= np.where(expected < 3, 0, 1 + 3 * _SLIPS * expected)
    sizes = yes.sum(axis=1)
    is_free = sizes >= FEWEST_PATIENTS
    for seed in np.argsort(-sizes, kind="stable"):
        others = np.flatnonzero(are_apart[seed] & is_free)
        others = others[np.argsort(-sizes[others], kind="stable")[:_MOST_MEMBERS]]
        if not is_free[seed] or expected[seed, others].sum() < sample.evidence_needed(1) / 2:
            continue
        members = _beyond_luck(_clique(seed, others, are_apart, sizes), is_yes, is_known, sample)
        if len(members) and all(sample.is_shareable(sample.cells[flags[at]] == codes[at]) for at in members):
            is_exhaustive = _is_exhaustive(is_yes[members], is_known[members])
            if is_exhaustive or len(members) > 2 or _are_siblings(flags[members], sample.schema):
                is_free[members] = False
                yield OneHot(tuple(flags[members].tolist()), tuple(codes[members].tolist()), is_exhaustive)


def _are_siblings(pair: Indices, schema: Schema) -> bool:
    """Two opposed findings may never meet either, so a pair must stand together or share a prefix."""
    prefixes = {re.split(r"[\W_]", schema[at].name)[0] for at in pair}
    return pair[1] == pair[0] + 1 or len(prefixes) == 1


def _clique(seed: int, others: Indices, are_apart: Mask, sizes: np.ndarray) -> Indices:
    """Add the column that, with those that it still admits, covers the most rows."""
    members, others = [seed], others[others != seed]
    while len(others):
        best = others[(are_apart[np.ix_(others, others)] @ sizes[others] + 2 * sizes[others]).argmax()]
        members.append(best)
        others = others[are_apart[best, others] & (others != best)]
    return np.sort(members)


def _beyond_luck(members: Indices, is_yes: Mask, is_known: Mask, sample: Sample) -> Indices:
    """The members whose yeses avoid the others' by more than chance. None, if the whole could be luck."""
    while len(members) > 1:
        yes, known = is_yes[members], is_known[members]
        elsewhere = (yes.sum(axis=0) > yes) & known
        sizes, slips = yes.sum(axis=1), (yes & elsewhere).sum(axis=1)
        # Only rows that record another member could have clashed.
        is_tested = known & (known.sum(axis=0) > 1)
        share = elsewhere.sum(axis=1) / (is_tested.sum(axis=1) + 1)
        evidence = -(yes & is_tested).sum(axis=1) * np.log1p(-share) - _COST_OF_A_SLIP * slips
        evidence[slips > 1 + 2 * _SLIPS * sizes * share] = 0.0
        if evidence.min() >= sample.evidence_needed(1) - 3:
            is_exact = (yes.sum(axis=0) > 1).sum() <= 1 + _SLIPS * (sizes * share).sum() / 2
            return members if is_exact and evidence.max() >= sample.evidence_needed(2) else members[:0]
        members = np.delete(members, evidence.argmin())
    return members[:0]


def _is_exhaustive(is_yes: Mask, is_known: Mask) -> bool:
    """Rows without a yes are slips if they are too few to be a level of their own."""
    complete = is_yes[:, is_known.all(axis=0)]
    rows, without = complete.shape[1], int((~complete.any(axis=0)).sum())
    return rows >= _FEWEST_COMPLETE and without <= max(min(_SLIPS * rows, FEWEST_PATIENTS - 1), rows / 500)
