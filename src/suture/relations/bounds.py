"""What is known of some cells: an interval each, which relations narrow (bounds propagation)."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from suture.base.arrays import Indices, Mask, Vector
from suture.base.states import state
from suture.tables.matrix.schema import Schema

_MOST_ROUNDS = 12


@state("relation-grid")
class Grid:
    """The values that a column can take: multiples of ``step`` (any, if 0), or only the listed ``values``.

    A guess stays within ``low`` and ``high``. A calculated value may go as far as ``floor`` and ``ceiling``.
    """

    step: float
    low: float
    high: float
    floor: float
    ceiling: float
    values: tuple[float, ...] = ()

    def nearest(self, numbers: Vector) -> Vector:
        if self.values:
            values = np.array(self.values)
            return values[np.searchsorted((values[1:] + values[:-1]) / 2, numbers)]
        return self._rounded(numbers, np.rint)

    def above(self, numbers: Vector) -> Vector:
        return self._rounded(numbers - 1e-6 * self.step, np.ceil)

    def below(self, numbers: Vector) -> Vector:
        return self._rounded(numbers + 1e-6 * self.step, np.floor)

    def _rounded(self, numbers: Vector, rounding: np.ufunc) -> Vector:
        scale = round(1 / self.step) if self.step else 0  # 3 / 10 is 0.3, and 3 * 0.1 is not.
        return rounding(numbers * scale) / scale + 0.0 if scale else numbers


class Relation(Protocol):
    @property
    def columns(self) -> tuple[int, ...]: ...

    def narrow(self, bounds: "Bounds") -> None:
        """Pass on what each column's bounds imply for the others."""

    def describe(self, schema: Schema) -> str: ...


@dataclass
class Bounds:
    """Each related column's ``low`` and ``high`` in some rows. They are equal where a cell is known."""

    grids: dict[int, Grid]
    low: dict[int, Vector]
    high: dict[int, Vector]
    has_changed: bool = False

    @classmethod
    def of(cls, cells: dict[int, Vector], grids: dict[int, Grid], *, is_wide: bool) -> "Bounds":
        bounds = cls(grids, {}, {})
        for at, own in cells.items():
            grid, blank = grids[at], np.isnan(own)
            bounds.low[at] = np.where(blank, grid.floor if is_wide else grid.low, own)
            bounds.high[at] = np.where(blank, grid.ceiling if is_wide else grid.high, own)
        return bounds

    def is_open(self, column: int) -> Mask:
        return self.low[column] < self.high[column]

    def known(self, column: int) -> Vector:
        return np.where(self.is_open(column), np.nan, self.low[column])

    def fix(self, column: int, rows: Mask, values: Vector | float) -> None:
        """Settle the open cells among ``rows``."""
        rows = rows & self.is_open(column)
        if rows.any():
            for end in (self.low, self.high):
                end[column] = np.where(rows, values, end[column])
            self.has_changed = True

    def choose(self, column: int, guesses: Vector) -> None:
        """Settle the open cells at the allowed values that are nearest to the guesses, where there is one."""
        allowed = np.clip(guesses, self.low[column], self.high[column])
        self.fix(column, ~np.isnan(guesses), self.grids[column].nearest(allowed))

    def restrict(self, column: int, low: Vector, high: Vector) -> None:
        """Narrow the open cells. NaN says nothing, and nor do limits that would leave no value."""
        grid, was_low, was_high = self.grids[column], self.low[column], self.high[column]
        low, high = np.fmax(was_low, grid.above(low)), np.fmin(was_high, grid.below(high))
        # Slight gains would go round for ever.
        rows = (low <= high) & (high - low < 0.999 * (was_high - was_low))
        if rows.any():
            self.low[column], self.high[column] = np.where(rows, low, was_low), np.where(rows, high, was_high)
            self.has_changed = True

    def propagate(self, relations: Iterable[Relation]) -> None:
        """Narrow until nothing changes."""
        with np.errstate(all="ignore"):
            for _ in range(_MOST_ROUNDS):
                self.has_changed = False
                for relation in relations:
                    relation.narrow(self)
                if not self.has_changed:
                    return

    def stacked(self, columns: Iterable[int] | Indices) -> tuple[np.ndarray, np.ndarray]:
        """The lows and the highs, with a row for each of these columns."""
        return np.array([self.low[at] for at in columns]), np.array([self.high[at] for at in columns])
