"""What a factor learns from the table (its levels, knots or centre), and the columns that it then gives."""

import re
from typing import Any

import numpy as np

from suture.base.arrays import Matrix, Vector
from suture.base.errors import SutureError
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.states import require, state
from suture.tables.formula.expressions import Cells, Expression, column_named, has_text, level_code
from suture.tables.formula.factors import Factor
from suture.tables.matrix.schema import Column, Schema

# Harrell's outer quantiles for 3, 4, 5 and 6 knots (Regression Modeling Strategies, section 2.4.6).
_OUTER_QUANTILE = {3: 0.1, 4: 0.05, 5: 0.05, 6: 0.05}


@state("formula-levels")
class Levels:
    """An indicator for each of a category's ``codes``. ``reference`` is the level left out, if any."""

    label: str
    expression: Expression
    codes: tuple[int, ...]
    levels: tuple[str, ...]
    reference: str = ""

    def __post_init__(self) -> None:
        require(len(self.codes) == len(self.levels) and self.expression.name is not None, "faulty levels")

    def names(self) -> list[str]:
        return [f"{self.label}[{level}]" for level in self.levels]

    def by_hand(self) -> list[str]:
        return [f"[{self.label} = {level}]" for level in self.levels]

    def expand(self, cells: Cells, schema: Schema) -> Matrix:
        return np.equal.outer(cells[str(self.expression.name)], self.codes).astype(float)


@state("formula-powers")
class Powers:
    """``(x - centre) / scale``, and its powers up to ``degree``."""

    label: str
    expression: Expression
    inner: str
    centre: float = 0.0
    scale: float = 1.0
    degree: int = 1

    def __post_init__(self) -> None:
        require(self.degree in range(1, 6) and self.scale > 0, "faulty powers")

    def names(self) -> list[str]:
        return [self.label] if self.degree == 1 else self.by_hand()

    def by_hand(self) -> list[str]:
        base = _minus(self.inner, self.centre)
        base = base if self.scale == 1 else f"({base} / {self.scale:.15g})"
        return [base, *(f"{base}^{power}" for power in range(2, self.degree + 1))]

    def expand(self, cells: Cells, schema: Schema) -> Matrix:
        base = (self.expression.evaluate(cells, schema)[..., None] - self.centre) / self.scale
        return base if self.degree == 1 else base ** np.arange(1, self.degree + 1)


@state("formula-spline")
class Spline:
    """A restricted cubic spline: ``x``, then a sum of truncated cubes for each knot but the last two."""

    label: str
    expression: Expression
    inner: str
    knots: tuple[float, ...]

    def __post_init__(self) -> None:
        require(len(self.knots) >= 3 and (np.diff(self.knots) > 0).all(), "a spline needs three rising knots")

    @property
    def mixture(self) -> Matrix:
        """Each knot's share (rows) in each curved column. They cancel to a line past the last knot."""
        *first, before, last = self.knots
        inner = np.array(first)
        shares = [np.eye(len(first)), (inner - last) / (last - before), (before - inner) / (last - before)]
        return np.vstack(shares) / (last - first[0]) ** 2

    def names(self) -> list[str]:
        return [self.inner + "'" * order for order in range(len(self.knots) - 1)]

    def by_hand(self) -> list[str]:
        """The pieces that the columns are made of: ``x``, and a truncated cube at every knot."""
        cubes = (f"max({_minus(self.inner, knot)[1:-1] if knot else self.inner}, 0)^3" for knot in self.knots)
        return [_minus(self.inner, 0), *cubes]

    def expand(self, cells: Cells, schema: Schema) -> Matrix:
        x = self.expression.evaluate(cells, schema)[..., None]
        past = np.maximum(x - self.knots, 0)
        return np.concatenate([x, (past * past * past) @ self.mixture], axis=-1)


Basis = Levels | Powers | Spline


def learn_basis(factor: Factor, values: Matrix, schema: Schema) -> Basis:
    """Learn from the rows that have the factor's columns."""
    name = factor.expression.name
    if name is not None:
        column = column_named(schema, name)
        is_number = not (has_text(column) or len(column.levels) > 2 or column.order)
        if factor.basis == "C" or (factor.basis is None and not is_number):
            return _levels(factor, column, values[:, schema.names.index(name)])
    known = factor.expression.where_known(values, schema, factor.inner)
    seen = known[~np.isnan(known)] if not np.isnan(known).all() else np.zeros(1)
    parts = factor.label, factor.expression, factor.inner
    if factor.basis == "cr":
        knots = _knots(factor, seen)
        return Spline(*parts, knots) if len(knots) >= 3 else Powers(factor.inner, *parts[1:])
    if factor.basis is None:
        return Powers(*parts)
    scale = float(f"{seen.std(ddof=1):.6g}") if factor.basis == "scale" and np.ptp(seen) else 1.0
    degree = _whole(factor, "degree", 2, range(1, 6)) if factor.basis == "poly" else 1
    return Powers(*parts, _rounded(seen.mean(), seen, 6), scale, degree)


def _levels(factor: Factor, column: Column, cells: Vector) -> Levels:
    """The first is the reference. Unless it is named, it is not a level too rare to compare with."""

    def rank(code: int) -> tuple[Any, ...]:
        level = column.levels[code]
        if level in column.order:
            return (0, column.order.index(level))
        return (2, level.casefold()) if isinstance(level, str) else (1, level)

    codes = sorted(range(len(column.levels)), key=rank)
    if "ref" in factor.options:
        reference = level_code(column, factor.options["ref"])
    else:
        reference = next((code for code in codes if (cells == code).sum() >= FEWEST_PATIENTS), codes[0])
    codes.sort(key=lambda code: code != reference)
    names = [*map(str, column.levels[:-1]), " or ".join(map(str, (*column.levels[-1:], *column.pooled)))]
    return Levels(column.name, factor.expression, tuple(codes), tuple(names[code] for code in codes))


def _knots(factor: Factor, seen: Vector) -> tuple[float, ...]:
    if "knots" in factor.options:
        given = factor.options["knots"]
        numbers = isinstance(given, tuple) and all(isinstance(knot, int | float) for knot in given)
        if not numbers or not 3 <= len(set(given)) <= 11 or "df" in factor.options:
            raise SutureError(f"{factor.label} needs either df, or 3 to 11 knots, as in knots=[40, 60, 80].")
        return tuple(sorted(set(map(float, given))))
    count = _whole(factor, "df", 3, range(2, 11)) + 1
    outer = _OUTER_QUANTILE.get(count, 0.025)
    quantiles = np.quantile(seen, np.linspace(outer, 1 - outer, count))
    return tuple(sorted({_rounded(knot, seen, 3) for knot in quantiles}))


def _whole(factor: Factor, option: str, default: int, allowed: range) -> int:
    value = factor.options.get(option, default)
    if value not in allowed:
        raise SutureError(
            f"In {factor.label}, {option} must be a whole number from {allowed[0]} to {allowed[-1]}."
        )
    return int(value)


def _rounded(value: float, seen: Vector, digits: int) -> float:
    """A number short enough to print exactly: to ``digits`` figures of the spread of the column's bulk."""
    spread = np.ptp(np.quantile(seen, [0.25, 0.75])) or np.ptp(seen) or 1.0
    return round(float(value), digits - 1 - int(np.floor(np.log10(spread))))


def _minus(inner: str, number: float) -> str:
    """``inner - number`` as text that can be multiplied or raised as it stands."""
    atom = inner if re.fullmatch(r"[\w.]+(\([^()]*\))?", inner) else f"({inner})"
    atom = inner[1:] if inner.startswith("I(") and inner.endswith(")") else atom
    return f"({atom} {'-' if number > 0 else '+'} {abs(number):.15g})" if number else atom
