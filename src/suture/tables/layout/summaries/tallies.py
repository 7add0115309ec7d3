"""The statistics that a row of totals may hold, kept so that those of two stretches of rows add up."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from suture.base.arrays import Vector

_SKETCH = 1_000  # Quartiles are exact up to this many numbers.
_SKETCH_ERROR = 0.02
_QUARTILES = {"lower quartile": 0.25, "median": 0.5, "upper quartile": 0.75}


class Statistic(NamedTuple):
    """Its value lies from ``low`` to ``high``, which differ only where programs or estimates do."""

    name: str
    kind: Literal["total", "moment", "order"]
    low: float
    high: float


@dataclass(frozen=True)
class Tally:
    """Some cells of a column: ``filled`` of the ``rows`` hold something, and ``count`` hold a number.

    ``at_low`` and ``at_high`` count the numbers at each extreme. ``sketch`` is a quantile sketch: the sorted
    numbers, thinned evenly if they are many.
    """

    rows: int = 0
    filled: int = 0
    count: int = 0
    total: float = 0.0
    squares: float = 0.0
    low: float = np.inf
    high: float = -np.inf
    at_low: int = 0
    at_high: int = 0
    sketch: Vector = field(default_factory=lambda: np.empty(0))

    @classmethod
    def of(cls, values: Vector, filled: int) -> "Tally":
        numbers = np.sort(values[~np.isnan(values)])
        if not (count := len(numbers)):
            return cls(len(values), filled)
        low, high = numbers[0].item(), numbers[-1].item()
        at_low, at_high = int(numbers.searchsorted(low, "right")), count - int(numbers.searchsorted(high))
        sketch = numbers if count <= _SKETCH else numbers[_even_ranks(count).astype(int)]
        total, squares = numbers.sum().item(), np.square(numbers).sum().item()
        return cls(len(values), filled, count, total, squares, low, high, at_low, at_high, sketch)

    def __add__(self, other: "Tally") -> "Tally":
        if not self.rows or not other.rows:
            return self if self.rows else other
        both, low, high = (self, other), min(self.low, other.low), max(self.high, other.high)
        return Tally(
            self.rows + other.rows,
            self.filled + other.filled,
            self.count + other.count,
            self.total + other.total,
            self.squares + other.squares,
            low,
            high,
            sum(part.at_low for part in both if part.low == low),
            sum(part.at_high for part in both if part.high == high),
            _merged_sketch(self, other),
        )

    @property
    def sd(self) -> float:
        return self._variance(self.count - 1) ** 0.5

    @cached_property
    def statistics(self) -> list[Statistic]:
        totals: dict[str, float] = {"rows": self.rows, "count": self.filled, "gaps": self.rows - self.filled}
        moments = {"percent of gaps": 100 * (1 - self.filled / max(self.rows, 1))}
        spans = []
        if count := self.count:
            totals |= {"numbers": count, "sum": self.total}
            moments |= {"mean": self.total / count, "sd": self.sd, "variance": self.sd**2}
            moments |= {"population sd": self._variance(count) ** 0.5, "se": self.sd / count**0.5}
            spans = [Statistic(name, "order", *self._quantile(at)) for name, at in _QUARTILES.items()]
            spans += [Statistic("min", "order", self.low, self.low)]
            spans += [Statistic("max", "order", self.high, self.high)]
        if count and self.at_low + self.at_high >= count:  # Yes or no, in any coding.
            totals |= {"highs": self.at_high, "lows": self.at_low}
            moments |= {"percent": 100 * self.at_high / count, "percent of lows": 100 * self.at_low / count}
        return [
            *(Statistic(name, "total", value, value) for name, value in totals.items()),
            *(Statistic(name, "moment", value, value) for name, value in moments.items()),
            *spans,
        ]

    def _variance(self, freedom: int) -> float:
        return max(0.0, self.squares - self.total**2 / self.count) / freedom if freedom > 0 else 0.0

    def _quantile(self, at: float) -> tuple[float, float]:
        last, error = len(self.sketch) - 1, _SKETCH_ERROR * (self.count > _SKETCH)
        below, above = int((at - error) * last), int(np.ceil((at + error) * last))
        return self.sketch[below].item(), self.sketch[above].item()


def _even_ranks(count: int) -> Vector:
    return (np.arange(_SKETCH) + 0.5) * count / _SKETCH


def _merged_sketch(one: Tally, other: Tally) -> Vector:
    numbers = np.concatenate([one.sketch, other.sketch])
    order = np.argsort(numbers, kind="stable")
    if (count := one.count + other.count) <= _SKETCH:
        return numbers[order]
    sizes = np.array([len(one.sketch), len(other.sketch)])
    weights = np.repeat(np.array([one.count, other.count]) / np.maximum(sizes, 1), sizes)
    return numbers[order[np.cumsum(weights[order]).searchsorted(_even_ranks(count))]]
