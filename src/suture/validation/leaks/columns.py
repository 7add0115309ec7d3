"""Signs of target leakage in one column's values and missingness."""

import numpy as np
import pandas as pd

from suture.base.arrays import Indices
from suture.validation.leaks.separation import (
    ANSWER,
    BLANKS,
    MEASUREMENT,
    NAMED,
    CodedColumn,
    Criterion,
    Split,
)
from suture.validation.leaks.signs import Sign

_NEARLY = Criterion(two_sided=0.3, one_sided=0.75, alpha=1e-2, tolerance=0.08)
_MOST_OF_THE_CLASS = 0.75
_PURITY, _MARGIN, _COVERAGE, _ALPHA = 0.9, 0.25, 0.1, 1e-5


def certain_sign(column: CodedColumn, labels: Indices, *, is_named: bool) -> Sign | None:
    """How the column determines the class, if it does so better than a legitimate predictor could."""
    blanks = CodedColumn.of_mask(column.blank)
    if column.blank.any() and _determines(blanks.splits(labels), NAMED if is_named else BLANKS):
        return Sign.BLANK
    splits, criterion = column.splits(labels), MEASUREMENT if column.is_ordered else ANSWER
    if _determines(splits, NAMED if is_named else criterion):
        return Sign.VALUE
    if is_named and any(map(NAMED.passes, splits + column.merged(labels) + blanks.merged(labels))):
        return Sign.PART
    if column.blank.any() and _determines(_with_blank_level(column).splits(labels), criterion):
        return Sign.VALUE
    return Sign.FILLED if _is_filled_for_one_class(blanks.counts(labels), is_named) else None


def class_marked(column: CodedColumn, labels: Indices) -> int | None:
    """The one class in which the rarer answer of a yes/no column is given, if that is beyond chance."""
    counts = column.counts(labels)
    if len(column.values) != 2 or not counts.any():
        return None
    rarer = counts[:, counts.sum(axis=0).argmin()]
    label = int(rarer.argmax())
    p_value = (counts[label].sum() / counts.sum()) ** rarer[label]
    return label if rarer[label] == rarer.sum() and p_value < _ALPHA else None


def doubtful_sign(column: CodedColumn, labels: Indices) -> Sign | None:
    if column.blank.any() and _implies_a_class(CodedColumn.of_mask(column.blank).counts(labels)):
        return Sign.BLANKS
    splits = column.splits(labels)
    if len(splits) > 2:  # With many classes, a legitimate predictor often separates one of them.
        exact = (split for split in splits + column.merged(labels) if split.error == 0)
        return Sign.NEARLY if _determines(splits, _NEARLY) or any(map(ANSWER.passes, exact)) else None
    return Sign.NEARLY if _determines(splits, _NEARLY) else None


def _determines(splits: list[Split], criterion: Criterion) -> bool:
    """Whether the column separates every class. One may fail, since it follows by elimination."""
    return sum(map(criterion.tolerates, splits)) >= len(splits) - 1 and any(map(criterion.passes, splits))


def _is_filled_for_one_class(counts: Indices, is_named: bool) -> bool:
    """Whether one class alone has values. Unless ``is_named``, most rows of that class must have one."""
    filled, sizes = counts[:, 0], counts.sum(axis=1)
    own, size = filled.max(), sizes[filled.argmax()]
    if filled.sum() - own > MEASUREMENT.tolerance * min(own, sizes.sum() - size):
        return False
    chance = min((size / sizes.sum()) ** own, (1 - own / sizes.sum()) ** (sizes.sum() - size))
    return bool(chance < _ALPHA**2 and (is_named or own >= _MOST_OF_THE_CLASS * size))


def _with_blank_level(column: CodedColumn) -> CodedColumn:
    """Blanks as the lowest value, for a column that is filled for one class and for a few of the other."""
    return CodedColumn(column.codes + 1, pd.Index([None, *column.values], dtype=object), column.is_ordered)


def _implies_a_class(counts: Indices) -> bool:
    """Whether the blank rows, or the filled ones, are nearly all of a class that is far rarer elsewhere."""
    from scipy.special import bdtrc

    sides, sizes = counts.sum(axis=0), counts.sum(axis=1, keepdims=True)
    if not sides.all():
        return False
    shares = counts / sides
    p_values = bdtrc(counts - 1, sides, sizes / sides.sum())
    is_predictive = (shares >= _PURITY) & (shares - shares[:, ::-1] >= _MARGIN)
    return bool(np.any(is_predictive & (counts >= _COVERAGE * sizes) & (p_values < _ALPHA)))
