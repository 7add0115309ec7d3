"""How exactly a class can be read off one column, and whether an honest predictor could do that by luck."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask

_MOST_CODES = 30


@dataclass(frozen=True)
class Split:
    """A rule's mistakes: ``missed`` of the rows ``inside`` a class, and ``taken`` of those ``outside``."""

    inside: int
    missed: int
    outside: int
    taken: int

    @classmethod
    def of(cls, inside: Indices, outside: Indices, chosen: Mask) -> "Split":
        """The rule that takes the ``chosen`` values, given each value's rows inside and outside the class."""
        return cls(*(int(rows.sum()) for rows in (inside, inside[~chosen], outside, outside[chosen])))

    @property
    def error(self) -> float:
        """The rows that are read wrongly, as a share of the smaller side."""
        smaller = min(self.inside, self.outside)
        return (self.missed + self.taken) / smaller if smaller else np.inf


@dataclass(frozen=True)
class Proof:
    """What it takes to rule out an honest predictor.

    The best honest one errs on the share ``even`` of both sides, or on ``uneven`` of one side and hardly ever
    on the other. A split is proven if that predictor would match it with a chance below ``luck``, and if its
    error is no more than the ``slips`` of data entry.
    """

    even: float
    uneven: float
    luck: float
    slips: float

    def allows(self, split: Split) -> bool:
        return split.error <= self.slips

    def proves(self, split: Split) -> bool:
        from scipy.special import bdtr

        if not self.allows(split):
            return False
        rates = np.array([self.even, self.uneven, 3e-4]), np.array([self.even, 3e-4, self.uneven])
        chances = bdtr(split.missed, split.inside, rates[0]) * bdtr(split.taken, split.outside, rates[1])
        return bool(chances.max() < self.luck)


MEASUREMENT = Proof(even=0.06, uneven=0.25, luck=1e-4, slips=0.01)
ANSWER = Proof(even=0.1, uneven=0.4, luck=1e-3, slips=0.02)
BLANKS = Proof(even=0.25, uneven=0.65, luck=1e-3, slips=0.02)
NAMED = Proof(even=0.3, uneven=0.75, luck=1e-3, slips=0.05)
"""For a column whose name or levels already speak of the outcome."""


@dataclass(frozen=True)
class Values:
    """Each row's position among a column's different ``values``, or -1 for a gap. Numbers are in order."""

    codes: Indices
    values: pd.Index
    is_ordered: bool

    @classmethod
    def of(cls, cells: pd.Series) -> "Values":
        is_number = pd.api.types.is_numeric_dtype(cells)
        codes, values = pd.factorize(cells, sort=is_number)
        return cls(codes, values, is_number and len(values) > 2)

    @classmethod
    def of_marks(cls, marks: Mask) -> "Values":
        return cls(marks.astype(np.int64), pd.Index([False, True]), False)

    @property
    def blank(self) -> Mask:
        return self.codes < 0

    def counts(self, labels: Indices) -> Indices:
        """The rows of each class (down) with each value (across). A negative label is unknown."""
        classes, width, rows = labels.max() + 1, len(self.values), (labels >= 0) & ~self.blank
        cells = labels[rows] * width + self.codes[rows]
        return np.bincount(cells, minlength=classes * width).reshape(classes, width)

    def splits(self, labels: Indices) -> list[Split]:
        """For each class, the best rule that tells it from the rest, in the rows that have a value."""
        counts, found = self.counts(labels), []
        totals = counts.sum(axis=0)
        for inside in counts:
            rules = [_by_range(inside, totals - inside)] if self.is_ordered else []
            if not self.is_ordered or len(self.values) <= _MOST_CODES:
                rules.append(_by_level(inside, totals - inside))
            found.append(min(rules, key=lambda split: split.error))
        return found

    def merger(self, labels: Indices) -> list[Split]:
        """For two values, the rule that tells the classes with the first from those with the second."""
        if len(self.values) != 2:
            return []
        counts = self.counts(labels)
        second = counts[:, 1] > counts[:, 0]
        return [Split.of(counts[second].sum(axis=0), counts[~second].sum(axis=0), np.array([False, True]))]


def _by_level(inside: Indices, outside: Indices) -> Split:
    """Levels of one row are pure whatever they mean, so they are judged as one."""
    single = inside + outside == 1
    chosen = np.where(single, inside[single].sum() > outside[single].sum(), inside > outside)
    return Split.of(inside, outside, chosen)


def _by_range(inside: Indices, outside: Indices) -> Split:
    """The run of values in which the class outnumbers the rest by most."""
    lead = np.concatenate([[0], np.cumsum(inside - outside)])
    stop = (lead - np.minimum.accumulate(lead)).argmax()
    chosen = np.zeros(len(inside), dtype=bool)
    chosen[lead[: stop + 1].argmin() : stop] = True
    return Split.of(inside, outside, chosen)
