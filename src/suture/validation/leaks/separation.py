"""How well one column separates a class from the rest, and whether a legitimate predictor could do so."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask

_MOST_CODES = 30


@dataclass(frozen=True)
class Split:
    """The errors of a rule that tells the rows ``inside`` a class from those ``outside``."""

    inside: int
    false_negatives: int
    outside: int
    false_positives: int

    @classmethod
    def of(cls, inside: Indices, outside: Indices, chosen: Mask) -> "Split":
        """The rule that takes the ``chosen`` values, given each value's rows inside and outside the class."""
        return cls(*(int(rows.sum()) for rows in (inside, inside[~chosen], outside, outside[chosen])))

    @property
    def error(self) -> float:
        """The misclassified rows, as a share of the smaller side."""
        smaller = min(self.inside, self.outside)
        return (self.false_negatives + self.false_positives) / smaller if smaller else np.inf


@dataclass(frozen=True)
class Criterion:
    """A binomial test of the null hypothesis that a split comes from a legitimate predictor.

    The best such predictor has the error rate ``two_sided`` on both sides, or ``one_sided`` on one and almost
    none on the other. A split passes if its p-value is below ``alpha`` and its error is within the
    ``tolerance`` for mistakes of data entry.
    """

    two_sided: float
    one_sided: float
    alpha: float
    tolerance: float

    def tolerates(self, split: Split) -> bool:
        return split.error <= self.tolerance

    def passes(self, split: Split) -> bool:
        from scipy.special import bdtr

        if not self.tolerates(split):
            return False
        rates = (
            np.array([self.two_sided, self.one_sided, 3e-4]),
            np.array([self.two_sided, 3e-4, self.one_sided]),
        )
        chances = bdtr(split.false_negatives, split.inside, rates[0]) * bdtr(
            split.false_positives, split.outside, rates[1]
        )
        return bool(chances.max() < self.alpha)


MEASUREMENT = Criterion(two_sided=0.06, one_sided=0.25, alpha=1e-4, tolerance=0.01)
ANSWER = Criterion(two_sided=0.1, one_sided=0.4, alpha=1e-3, tolerance=0.02)
BLANKS = Criterion(two_sided=0.25, one_sided=0.65, alpha=1e-3, tolerance=0.02)
NAMED = Criterion(two_sided=0.3, one_sided=0.75, alpha=1e-3, tolerance=0.05)
"""For a column whose name or levels already suggest an outcome."""


@dataclass(frozen=True)
class CodedColumn:
    """Each row's position among a column's different ``values``, or -1 for a gap. Numbers are in order."""

    codes: Indices
    values: pd.Index
    is_ordered: bool

    @classmethod
    def of(cls, cells: pd.Series) -> "CodedColumn":
        is_number = pd.api.types.is_numeric_dtype(cells)
        codes, values = pd.factorize(cells, sort=is_number)
        return cls(codes, values, is_number and len(values) > 2)

    @classmethod
    def of_mask(cls, marks: Mask) -> "CodedColumn":
        return cls(marks.astype(np.int64), pd.Index([False, True]), False)

    @property
    def blank(self) -> Mask:
        return self.codes < 0

    def counts(self, labels: Indices) -> Indices:
        """The contingency table of classes (rows) by values (columns). A negative label is unknown."""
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

    def merged(self, labels: Indices) -> list[Split]:
        """For a binary column, the split after merging the classes that mostly have the same value."""
        if len(self.values) != 2:
            return []
        counts = self.counts(labels)
        second = counts[:, 1] > counts[:, 0]
        return [Split.of(counts[second].sum(axis=0), counts[~second].sum(axis=0), np.array([False, True]))]


def _by_level(inside: Indices, outside: Indices) -> Split:
    """Assign each level to its majority side. Levels of one row are trivially pure, so they are pooled."""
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
