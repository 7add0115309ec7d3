"""The step of a number for which a ratio or a difference is given, such as 10 years or a doubling."""

import math

import numpy as np

from suture.base.arrays import Mask, Vector
from suture.base.labels import NO_LABELS, Labels
from suture.base.states import state
from suture.tables.formula.bases import Basis, Powers

YES_OR_NO, PER_DOUBLING = "1 against 0", "per doubling"
_DOUBLING = {"log": math.log(2), "log2": 1.0, "log10": math.log10(2)}


@state("ratio-step")
class Step:
    """A coefficient is multiplied by ``size``. The step has ``words``, or is in the unit of a ``column``."""

    size: float
    words: str = ""
    column: str = ""

    @classmethod
    def of(cls, basis: Basis, seen: Vector) -> "Step":
        """For a basis of one column, whose known values are ``seen``."""
        if doubled(basis):
            return cls(_DOUBLING[basis.expression.operation], PER_DOUBLING)
        if isinstance(basis, Powers) and basis.scale != 1:
            return cls(1.0, "per SD")
        return cls.of_values(seen, basis.expression.name or "")

    @classmethod
    def of_values(cls, seen: Vector, column: str) -> "Step":
        """The largest power of ten within the interquartile range, and at least 1 for whole numbers."""
        if np.array_equal(np.unique(seen), [0, 1]):
            return cls(1.0, YES_OR_NO)
        spread = (np.ptp(np.quantile(seen, [0.25, 0.75])) or seen.std() or 1) if len(seen) else 1
        size = max(10.0 ** math.floor(math.log10(spread) + 1e-9), float((seen % 1 == 0).all()))
        return cls(size, column=column)

    def text(self, labels: Labels = NO_LABELS) -> str:
        unit = labels.unit(self.column)
        if self.size == 1 and unit.isalpha() and len(unit) > 3:
            unit = unit.removesuffix("s")
        joint = " × " if unit[:1].isdigit() else " "  # As in 10^9/L.
        return self.words or f"per {self.size:,.12g}{joint}{unit}".rstrip()


def varying(cells: Vector) -> Mask:
    """The rows on which a number's slope rests: those that are known, and not at its median."""
    is_known = np.isfinite(cells)
    return is_known & (cells != np.median(cells[is_known])) if is_known.any() else is_known


def doubled(basis: Basis) -> str | None:
    """The column, if the basis is a straight line in its logarithm."""
    is_line = isinstance(basis, Powers) and basis.degree == 1 and basis.scale == 1
    return basis.expression.operands[0].name if is_line and basis.expression.operation in _DOUBLING else None
