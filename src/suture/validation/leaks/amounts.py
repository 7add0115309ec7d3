"""Leakage of a number or a grade through one column: a copy in any unit, a rounding, or bands."""

from bisect import bisect_right
from dataclasses import dataclass

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Vector
from suture.sampling.folds import sample_rows
from suture.validation.leaks import names
from suture.validation.leaks.columns import certain_sign
from suture.validation.leaks.separation import CodedColumn
from suture.validation.leaks.signs import Sign

_MOST_ROWS, _FEWEST_ROWS, _MOST_LEVELS = 3_000, 10, 30
_FINE, _MANY_VALUES = 8, 20
_SLIPS, _AT_EDGES, _NEARLY_SLIPS = 0.03, 0.12, 0.08
# The least share of rows that a legitimate predictor has out of order, with many values, against one step
# of a scale, and otherwise.
_HONEST_FINE, _HONEST_STEP, _HONEST_COARSE, _ALPHA = 0.35, 0.2, 0.1, 1e-3
_WORTH_TESTING, _CLOSE = 0.8, 0.9


@dataclass(frozen=True)
class Amounts:
    """The outcome's ``numbers`` in some ``rows``, and those rows' ``patients``."""

    target: str
    rows: Indices
    numbers: Vector
    patients: Indices

    @classmethod
    def of(cls, target: str, numbers: Vector, patients: Indices) -> "Amounts":
        rows = np.flatnonzero(~np.isnan(numbers))
        rows = rows[sample_rows(len(rows), _MOST_ROWS, np.random.default_rng(0))]
        return cls(target, rows, numbers[rows], patients[rows])

    def sign(self, name: str, column: CodedColumn) -> Sign | None:
        is_named = names.names_a_form_of(name, self.target)
        codes = column.codes[self.rows]
        values = _Agreement.of(self, codes, is_ordered=column.is_ordered)
        blanks = _Agreement.of(self, (codes < 0).astype(np.int64), is_ordered=False)
        if values and values.is_copy(is_suspicious=is_named):
            return Sign.COPY if values.is_fine else Sign.BANDS
        if blanks and blanks.is_copy(is_suspicious=True):
            return Sign.BLANK
        if 1 < len(column.values) <= _FINE and len(np.unique(self.numbers)) > _MANY_VALUES:
            # Bands out of order, such as "abnormal" on both sides of "normal".
            outcome = CodedColumn.of(pd.Series(self.numbers))
            if certain_sign(outcome, codes, is_named=False) is Sign.VALUE:
                return Sign.BANDS
        if values and values.is_close and not names.names_an_earlier_value(name):
            return Sign.CLOSE
        return Sign.BLANKS if blanks and blanks.is_close else None


@dataclass(frozen=True)
class _Agreement:
    """How nearly a column rises or falls with the outcome.

    So many rows are ``free`` of the commonest value, in the one of the two that has fewer. ``out_of_order``
    rows must go for the rest to be in order, and ``unsettled`` ones for one to be a function of the other.
    """

    free: int
    out_of_order: int
    unsettled: int
    levels: tuple[int, int]
    correlation: float

    @classmethod
    def of(cls, amounts: Amounts, codes: Indices, *, is_ordered: bool) -> "_Agreement | None":
        """None where the two are far from one order. A patient's repeats of a pair count once."""
        if np.count_nonzero(codes[codes >= 0] != codes.max(initial=0)) < _FEWEST_ROWS // 2:
            return None
        pairs = pd.DataFrame({"x": codes, "y": amounts.numbers, "patient": amounts.patients})
        pairs = pairs[codes >= 0].drop_duplicates()
        levels = pairs["x"].nunique(), pairs["y"].nunique()
        if len(pairs) < _FEWEST_ROWS or min(levels) < 2 or (not is_ordered and levels[0] > _MOST_LEVELS):
            return None
        y = pairs["y"].rank()
        x = (pairs["x"] if is_ordered else y.groupby(pairs["x"]).transform("mean")).rank().to_numpy()
        y = y.to_numpy()
        if not np.ptp(x):
            return None
        correlation = np.corrcoef(x, y)[0, 1]
        x = x if correlation > 0 else -x
        if abs(correlation) < _WORTH_TESTING * np.corrcoef(np.sort(x), np.sort(y))[0, 1]:
            return None
        cells = pairs.groupby(["x", "y"]).size()
        commonest = max(cells.groupby(side).sum().max() for side in "xy")
        settled = max(cells.groupby(side).max().sum() for side in "xy")
        in_order = _longest_rise(x[np.lexsort((x, y))])
        return cls(len(x) - commonest, len(x) - in_order, len(x) - settled, levels, abs(correlation))

    @property
    def is_fine(self) -> bool:
        return min(self.levels) >= _FINE

    def is_copy(self, *, is_suspicious: bool) -> bool:
        """Whether it is in order but for slips, as a baseline value of the same measure would not be.

        Blanks, and a column named for the outcome, are suspicious and need less evidence.
        """
        coarse = _HONEST_STEP if self.levels[0] == 2 and self.levels[1] < _FINE else _HONEST_COARSE
        honest = _HONEST_FINE if self.is_fine or is_suspicious else coarse
        return self._is_within(_SLIPS) and self._is_beyond(honest)

    @property
    def is_close(self) -> bool:
        is_correlated = self.correlation >= _CLOSE and self.free >= 2 * _FEWEST_ROWS
        return is_correlated or (self._is_within(_NEARLY_SLIPS) and self._is_beyond(_HONEST_FINE))

    def _is_within(self, slips: float) -> bool:
        """Few levels can be in order without settling each other, as a dose is zero in all the untreated."""
        edges = max(slips, _AT_EDGES) if max(self.levels) >= _MANY_VALUES else slips
        return self.out_of_order <= slips * self.free and (
            self.is_fine or self.unsettled <= edges * self.free
        )

    def _is_beyond(self, honest: float) -> bool:
        """Whether a predictor with that share of its rows out of order could hardly have so few."""
        from scipy.special import bdtr

        return bool(bdtr(self.out_of_order, self.free, honest) < _ALPHA)


def _longest_rise(values: Vector) -> int:
    """The length of the longest subsequence that never falls, by patience sorting."""
    ends: list[float] = []
    for value in values.tolist():
        at = bisect_right(ends, value)
        ends[at : at + 1] = [value]
    return len(ends)
