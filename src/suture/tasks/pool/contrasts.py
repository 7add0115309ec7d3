"""Combinations of pooled coefficients, and the typical patient in whom they hold."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from suture.base.arrays import Mask, Vector
from suture.base.labels import Labels
from suture.methods.default.effects import Landmarks, is_comparison, level_codes, shown_value
from suture.mice.pooling.estimates import Estimates
from suture.mice.pooling.results import Pooled
from suture.mice.pooling.rubin import Combined, combine
from suture.tables.formula.bases import Basis, Levels
from suture.tables.formula.design import Term
from suture.tables.formula.expressions import cells_of, column_named


@dataclass(frozen=True)
class Contrast:
    """A step in the coefficient or column ``name``. An interval holds the estimate or ratio, and its ends."""

    name: str
    label: str
    pooled: Vector
    complete: Vector
    p_value: float
    missing_information: float

    @classmethod
    def of(cls, name: str, label: str, weights: dict[str, float], estimates: Estimates) -> "Contrast":
        """The sum of the coefficients, each times its weight."""

        def interval(found: Combined) -> Vector:
            ends = np.array([found.estimate, *found.interval()])
            with np.errstate(over="ignore"):
                return np.exp(ends) if estimates.model.analysis.family.ratio else ends

        pooled, cases = _combined(estimates.pooled, weights), estimates.complete_cases
        complete = interval(_combined(cases, weights)) if cases else np.full(3, np.nan)
        missing = float(pooled.missing_information)
        return cls(name, label, interval(pooled), complete, float(pooled.p_value), missing)


def _combined(pooled: Pooled, weights: dict[str, float]) -> Combined:
    """It has the fewest degrees of freedom of its coefficients."""
    names, sizes = list(pooled.fits[0].names), np.array([*weights.values()])
    at = [names.index(name) for name in weights]
    return combine(
        [sizes @ fit.estimates[at] for fit in pooled.fits],
        [sizes @ fit.covariance[np.ix_(at, at)] @ sizes for fit in pooled.fits],
        float(np.broadcast_to(pooled.complete_df, len(names))[at].min()),
    )


class Held(NamedTuple):
    """Where some factors are held, in words, and the rows that are at their levels."""

    where: str
    rows: Mask


class Typical:
    """A patient with each number's median, and each category's reference level."""

    def __init__(self, estimates: Estimates) -> None:
        self.design, self.schema = estimates.model.design, estimates.problem.schema
        self.cells, self.rows = cells_of(estimates.problem.values, self.schema), estimates.rows
        names = {name for term in self.design.terms for name in term.columns}
        self.values = {name: self._typical(name) for name in names}

    def compared(self, name: str) -> list[float]:
        """A category's codes, with the reference first; or a number's quartiles."""
        if (column := column_named(self.schema, name)).is_category:
            return [*level_codes(self.design, column)]
        marks = Landmarks.of(column, self.cells[name])
        return [*dict.fromkeys([marks.first, marks.third])]

    def expand(self, part: Basis | Term, changed: dict[str, float] | None = None) -> Vector:
        cells = {name: np.array([value], float) for name, value in (self.values | (changed or {})).items()}
        with np.errstate(all="ignore"):
            return part.expand(cells, self.schema)[0]

    def held(self, bases: list[Basis], labels: Labels, but: str = "") -> Held:
        parts, rows = list[str](), np.ones(self.rows, bool)
        for basis in bases:
            names = [name for name in basis.expression.columns if name != but]
            if is_comparison(basis) and but not in basis.expression.columns:
                value = self.expand(basis)[0]
                parts.append(f"{labels.in_term(basis.label)} = {value:g}")
                rows &= ~np.isnan(sum(self.cells[name] for name in names))
                rows[rows] = basis.expand({n: self.cells[n][rows] for n in names}, self.schema)[:, 0] == value
                continue
            for name in names:
                column, value = column_named(self.schema, name), self.values[name]
                level = basis.reference if isinstance(basis, Levels) else ""
                parts.append(f"{labels.bare(name)} = {level or shown_value(column, value)}")
                rows &= self.cells[name] == value if column.is_category else ~np.isnan(self.cells[name])
        return Held(f", where {' and '.join(dict.fromkeys(parts))}" * bool(parts), rows)

    def _typical(self, name: str) -> float:
        column = column_named(self.schema, name)
        return self.compared(name)[0] if column.is_category else Landmarks.of(column, self.cells[name]).middle
