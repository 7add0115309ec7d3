"""What an equation says of each column: ratios or differences that can be read one at a time, and curves.

A column in a spline, a transformation or an interaction is compared between its quartiles, with the other
columns at their median or commonest level (Harrell, Regression Modeling Strategies, section 5.1).
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from suture.base.arrays import Matrix, Vector
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.states import require_array, state
from suture.tables.formula.bases import Basis, Levels, Powers, Spline
from suture.tables.formula.design import Design, Term
from suture.tables.formula.expressions import cells_of
from suture.tables.formula.steps import YES_OR_NO, Step
from suture.tables.formula.syntax import COMPARISONS
from suture.tables.matrix.schema import Column, Schema

_CURVE_POINTS, _MOST_LEVELS_APART = 60, 4


@state("effect-curve")
class Curve:
    """The effect of each of a column's ``values`` against the ``reference``, ``where`` others are held."""

    column: str
    where: str
    reference: float
    values: Vector
    estimates: np.ndarray

    def __post_init__(self) -> None:
        require_array(self.estimates, np.float64, None, len(self.values), 3)


@state("effects")
class Effects:
    """The unshrunk fit. Each of the ``labels`` has a row of ``contrasts``, which multiplies the slopes.

    All ``estimates`` are scores by rows by three: the change in the score and the ends of its 95% interval.
    Each score's test of ``proportionality`` has a row for each term and a last for all: chi-square, df and
    p. NaN marks what cannot be estimated. A label that stands for one unit of some numbers has their
    ``steps``, for which it is shown.
    """

    labels: tuple[str, ...]
    contrasts: Matrix
    estimates: np.ndarray
    curves: tuple[Curve, ...]
    proportionality: tuple[Matrix, ...]
    is_clustered: bool
    is_weighted: bool
    steps: dict[str, tuple[Step, ...]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require_array(self.contrasts, np.float64, len(self.labels), None)
        require_array(self.estimates, np.float64, None, len(self.labels), 3)


def find_effects(
    design: Design, schema: Schema, values: Matrix, estimate: Callable[[Matrix], np.ndarray]
) -> tuple[tuple[str, ...], Matrix, np.ndarray, tuple[Curve, ...]]:
    """The first fields of `Effects`, given the training ``values`` and how to ``estimate`` contrasts."""
    typical = _Typical(design, schema, [*map(Landmarks.of, schema, values.T)])
    rows = dict(_comparisons(typical))
    contrasts, curves = np.reshape([*rows.values()], (len(rows), len(design.names))), [*typical.curves()]
    blocks = [contrasts, *(block for _, block in curves)]
    first, *rest = np.split(estimate(np.vstack(blocks)), np.cumsum([*map(len, blocks)])[:-1], axis=1)
    return (
        tuple(rows),
        contrasts,
        first,
        tuple(Curve(*parts, own) for (parts, _), own in zip(curves, rest, strict=True)),
    )


def find_steps(design: Design, schema: Schema, values: Matrix) -> dict[str, tuple[Step, ...]]:
    """For each coefficient that is a slope, the step of each number in it."""
    cells, found = cells_of(values, schema), dict[str, tuple[Step, ...]]()

    def step_of(basis: Basis) -> Step:
        is_known = ~np.isnan([cells[name] for name in basis.expression.columns]).any(axis=0)
        with np.errstate(all="ignore"):
            seen = basis.expand(cells, schema)[is_known, 0]
        return Step.of(basis, seen[np.isfinite(seen)])

    for term in design.terms:
        numbers = [] if _is_curved(term) else [one for one in term.bases if not isinstance(one, Levels)]
        if steps := tuple(step for step in map(step_of, numbers) if step.words != YES_OR_NO):
            found |= dict.fromkeys(term.names, steps)
    return found


def _comparisons(typical: "_Typical") -> Iterator[tuple[str, Vector]]:
    """In the formula's order: contrasts for columns that need them, and coefficients that stand alone."""
    design, told, tied = typical.design, set[str](), tied_columns(typical.design)
    for term, block in zip(design.terms, design.blocks, strict=True):
        is_within = any(
            len(other.bases) > len(term.bases) and term.columns <= other.columns for other in design.terms
        )
        is_alone = not (is_within or _is_curved(term) or is_tied(term, design, tied))
        places = [at for at, name in enumerate(typical.schema.names) if name in term.columns]
        is_clear = len(term.bases) == 1 and is_comparison(term.bases[0])
        is_clear |= term.is_plain and typical.landmarks[places[0]].has_handy_unit
        if not (is_alone and is_clear):
            for at in places:
                yield from typical.comparisons(at) if typical.schema[at].name not in told else ()
            told |= term.columns
        if is_alone:
            yield from zip(term.names, np.eye(len(design.names))[block], strict=True)


class Landmarks(NamedTuple):
    """A number's range, quartiles and median, rounded. None is beyond the fifth most extreme value."""

    low: float
    first: float
    middle: float
    third: float
    high: float

    @property
    def has_handy_unit(self) -> bool:
        """Otherwise a ratio for one unit would print as 1, or as a huge number."""
        return self.first == self.third or 0.1 < self.third - self.first < 100

    @classmethod
    def of(cls, column: Column, cells: Vector) -> "Landmarks":
        if column.is_category:  # The commonest level has the code 0.
            return cls(0, 0, 0, 0, 0)
        edge = min((FEWEST_PATIENTS - 1) / max(len(seen := cells[~np.isnan(cells)]) - 1, 1), 0.5)
        shares = np.clip([0.01, 0.25, 0.5, 0.75, 0.99], edge, 1 - edge)
        found = np.quantile(seen, shares).clip(column.low, column.high)
        found[[1, 3]] = found[[1, 3] if found[1] < found[3] else [0, 4]]
        # To three figures of the distance between the quartiles, or of a value that is smaller still.
        sizes = np.minimum(found[3] - found[1] or np.inf, np.abs(found))
        return cls(
            *(
                round(value, 2 - int(np.floor(np.log10(size or 1))))
                for value, size in zip(found.tolist(), sizes, strict=True)
            )
        )


@dataclass(frozen=True)
class _Typical:
    """A typical patient, in whom one column at a time is changed."""

    design: Design
    schema: Schema
    landmarks: list[Landmarks]

    def comparisons(self, at: int) -> Iterator[tuple[str, Vector]]:
        column, marks = self.schema[at], self.landmarks[at]
        reference, *others = (
            level_codes(self.design, column)
            if column.is_category
            else dict.fromkeys([marks.first, marks.third])
        )
        for where, row in self._settings(at):
            for value, contrast in zip(
                others, self._contrasts(row, at, reference, np.array(others)), strict=True
            ):
                label = (
                    f"{column.name}, {shown_value(column, value)} against {shown_value(column, reference)}"
                )
                yield label + f", where {where}" * bool(where), contrast

    def curves(self) -> Iterator[tuple[tuple[str, str, float, Vector], Matrix]]:
        curved = {name for term in self.design.terms for name in _curved_columns(term)}
        bases = {basis for term in self.design.terms for basis in term.bases if not is_comparison(basis)}
        alone = Counter(basis.expression.columns for basis in bases)
        curved |= {name for name in self.schema.names if alone[name,] > 1}
        for at, (column, (low, _, middle, _, high)) in enumerate(
            zip(self.schema, self.landmarks, strict=True)
        ):
            if column.name in curved and low < high:
                spaced = (np.geomspace if spans_decades(low, high) else np.linspace)(low, high, _CURVE_POINTS)
                values = np.union1d(spaced, middle)
                for where, row in self._settings(at):
                    yield (column.name, where, middle, values), self._contrasts(row, at, middle, values)

    def _settings(self, at: int) -> Iterator[tuple[str, Vector]]:
        """The typical row, and words for the columns that this one's effect depends on.

        If a short category is among those, there is a row for each of its levels.
        """
        name, row = self.schema[at].name, np.array([marks.middle for marks in self.landmarks], dtype=float)
        shared = {
            other for term in self.design.terms if name in term.columns for other in term.columns - {name}
        }
        partners = [place for place, other in enumerate(self.schema.names) if other in shared]
        varied = [place for place in partners if 0 < len(self.schema[place].levels) <= _MOST_LEVELS_APART][:1]
        for code in level_codes(self.design, self.schema[varied[0]]) if varied else [0]:
            row[varied] = code
            held = (
                f"{self.schema[own].name} = {shown_value(self.schema[own], row[own])}" for own in partners
            )
            yield " and ".join(held), row.copy()

    def _contrasts(self, row: Vector, at: int, reference: float, values: Vector) -> Matrix:
        rows = np.tile(row, (1 + len(values), 1))
        rows[:, at] = np.append(reference, values)
        with np.errstate(all="ignore"):  # A typical patient's log(a - b) may be undefined.
            matrix = np.hstack(
                [term.expand(cells_of(rows, self.schema), self.schema) for term in self.design.terms]
            )
            return np.where(np.isfinite(changes := matrix[1:] - matrix[0]), changes, np.nan)


def spans_decades(low: float, high: float) -> bool:
    """Whether a range is better drawn on a log scale."""
    return 0 < 30 * low < high


def level_codes(design: Design, column: Column) -> list[int]:
    """A category's levels, with the formula's reference first."""
    for basis in (basis for term in design.terms for basis in term.bases):
        if isinstance(basis, Levels) and basis.expression.name == column.name:
            return [*sorted({*range(len(column.levels))} - {*basis.codes}), *basis.codes]
    return level_order(column)


def level_order(column: Column) -> list[int]:
    """A category's codes, in the declared order or else sorted."""
    ranks = [
        (0, column.order.index(level)) if level in column.order else (1 + isinstance(level, str), level)
        for level in column.levels
    ]
    return sorted(range(len(ranks)), key=ranks.__getitem__)


def shown_value(column: Column, value: float) -> str:
    """A level by its code, or a number in full."""
    if not column.is_category:
        return f"{value:z,.12g}" if abs(value) >= 1e4 else f"{value:z.12g}"
    is_pooled = bool(column.pooled) and value == len(column.levels) - 1
    return f"{column.levels[int(value)]}" + " or rarer" * is_pooled


def _curved_columns(term: Term) -> Iterator[str]:
    for basis in term.bases:
        if isinstance(basis, Spline) or (isinstance(basis, Powers) and basis.degree > 1):
            yield from basis.expression.columns


def _is_curved(term: Term) -> bool:
    return any(_curved_columns(term))


def is_comparison(basis: Basis) -> bool:
    """Whether it is 0 or 1, as I(age > 65) is, so that its coefficient says all."""
    expression = basis.expression
    while expression.operation == "I":
        expression = expression.operands[0]
    return expression.operation in COMPARISONS


def tied_columns(design: Design) -> set[str]:
    """Those in several factors, of which one cannot move while the others stay, as in age + I(age**2).

    A factor with a column of its own can, and comparisons alone only cut a column into bands.
    """
    bases = {(type(basis), basis.label): basis for term in design.terms for basis in term.bases}.values()
    uses = Counter(name for basis in bases for name in basis.expression.columns)
    bound = [basis for basis in bases if all(uses[name] > 1 for name in basis.expression.columns)]
    sharing = {name: [basis for basis in bound if name in basis.expression.columns] for name in uses}
    return {name for name, own in sharing.items() if len(own) > 1 and not all(map(is_comparison, own))}


def is_tied(term: Term, design: Design, tied: set[str]) -> bool:
    """Whether its coefficients mean nothing without those of another term, given the `tied_columns`."""
    if len(term.bases) == 1:
        return term.columns <= tied
    is_nested = any(isinstance(basis, Levels) and not basis.reference for basis in term.bases)
    is_repeated = sum(term.columns <= one.columns for one in design.terms) > 1
    return bool(term.columns & tied) and (is_nested or is_repeated)
