"""What one column's values and blanks give away about the class."""

import numpy as np
import pandas as pd

from suture.base.arrays import Indices
from suture.validation.leaks.reading_off import ANSWER, BLANKS, MEASUREMENT, NAMED, Proof, Split, Values
from suture.validation.leaks.signs import Sign

_NEARLY = Proof(even=0.3, uneven=0.75, luck=1e-2, slips=0.08)
_MOST_OF_THE_CLASS = 0.75
_IMPLIED, _ABOVE_THE_REST, _OF_THE_CLASS, _LUCK = 0.9, 0.25, 0.1, 1e-5


def certain_sign(column: Values, labels: Indices, *, is_named: bool) -> Sign | None:
    """How the column determines the class, if it does so beyond the luck of an honest predictor."""
    blanks = Values.of_marks(column.blank)
    if column.blank.any() and _determines(blanks.splits(labels), NAMED if is_named else BLANKS):
        return Sign.BLANK
    splits, proof = column.splits(labels), MEASUREMENT if column.is_ordered else ANSWER
    if _determines(splits, NAMED if is_named else proof):
        return Sign.VALUE
    if is_named and any(map(NAMED.proves, splits + column.merger(labels) + blanks.merger(labels))):
        return Sign.PART
    if column.blank.any() and _determines(_with_blank_level(column).splits(labels), proof):
        return Sign.VALUE
    return Sign.FILLED if _is_filled_for_one_class(blanks.counts(labels), is_named) else None


def class_marked(column: Values, labels: Indices) -> int | None:
    """The one class in which the rarer answer of a yes/no column is given, if that is beyond chance."""
    counts = column.counts(labels)
    if len(column.values) != 2 or not counts.any():
        return None
    rarer = counts[:, counts.sum(axis=0).argmin()]
    label = int(rarer.argmax())
    is_proven = rarer[label] == rarer.sum() and (counts[label].sum() / counts.sum()) ** rarer[label] < _LUCK
    return label if is_proven else None


def doubtful_sign(column: Values, labels: Indices) -> Sign | None:
    if column.blank.any() and _implies_a_class(Values.of_marks(column.blank).counts(labels)):
        return Sign.BLANKS
    splits = column.splits(labels)
    if len(splits) > 2:  # One class of many often has a telling sign of its own.
        exact = (split for split in splits + column.merger(labels) if split.error == 0)
        return Sign.NEARLY if _determines(splits, _NEARLY) or any(map(ANSWER.proves, exact)) else None
    return Sign.NEARLY if _determines(splits, _NEARLY) else None


def _determines(splits: list[Split], proof: Proof) -> bool:
    """Whether all classes can be read off. The last is what remains, as the ends remain of a middle range."""
    return sum(map(proof.allows, splits)) >= len(splits) - 1 and any(map(proof.proves, splits))


def _is_filled_for_one_class(counts: Indices, is_named: bool) -> bool:
    """Like a cause that some deaths lack. Without a telling name, most of the class must have it."""
    filled, sizes = counts[:, 0], counts.sum(axis=1)
    own, size = filled.max(), sizes[filled.argmax()]
    if filled.sum() - own > MEASUREMENT.slips * min(own, sizes.sum() - size):
        return False
    chance = min((size / sizes.sum()) ** own, (1 - own / sizes.sum()) ** (sizes.sum() - size))
    return bool(chance < _LUCK**2 and (is_named or own >= _MOST_OF_THE_CLASS * size))


def _with_blank_level(column: Values) -> Values:
    """Blanks as the lowest value, for a column that is filled for one class and for a few of the other."""
    return Values(column.codes + 1, pd.Index([None, *column.values], dtype=object), column.is_ordered)


def _implies_a_class(counts: Indices) -> bool:
    """Whether the blank rows, or the filled ones, are nearly all of a class that is far rarer elsewhere."""
    from scipy.special import bdtrc

    sides, sizes = counts.sum(axis=0), counts.sum(axis=1, keepdims=True)
    if not sides.all():
        return False
    shares = counts / sides
    luck = bdtrc(counts - 1, sides, sizes / sides.sum())
    is_telling = (shares >= _IMPLIED) & (shares - shares[:, ::-1] >= _ABOVE_THE_REST)
    return bool(np.any(is_telling & (counts >= _OF_THE_CLASS * sizes) & (luck < _LUCK)))
