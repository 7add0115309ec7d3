"""The one form of every additive model. Its printed equation, nomogram and calculator are made from it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import product
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from suture.base.arrays import Level, Matrix, Vector
from suture.engines.coding import Coding
from suture.methods.default.links import INTERCEPT, Link
from suture.tables.formula.bases import Basis, Levels, Spline
from suture.tables.formula.design import Design
from suture.tables.formula.expressions import Expression, cells_of, column_named
from suture.tables.matrix.schema import Column, Schema


@dataclass(frozen=True)
class Piece:
    """An expression of the items, as ``text`` for a pocket calculator, and its multiple in each score."""

    text: str
    expression: Expression
    multiples: Vector


@dataclass(frozen=True)
class Summand:
    """One term: the sum of its pieces. If it has a rule for an item left ``blank``, it then adds that."""

    pieces: tuple[Piece, ...]
    blank: Vector | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for piece in self.pieces for name in piece.expression.columns))

    def contributions(self, values: Matrix, items: Schema) -> Matrix:
        """Rows by scores. NaN marks a blank without a rule, or arithmetic that is undefined."""
        known = ~np.isnan(values[:, [items.names.index(name) for name in self.columns]]).any(axis=1)
        cells = cells_of(values[known], items)
        found = np.full(
            (len(values), len(self.pieces[0].multiples)), np.nan if self.blank is None else self.blank
        )
        with np.errstate(all="ignore"):
            found[known] = sum(
                np.outer(one.expression.evaluate(cells, items), one.multiples) for one in self.pieces
            )
        return np.where(np.isfinite(found), found, np.nan)


@dataclass(frozen=True)
class Additive:
    """Each score is one of the ``constants`` plus what the ``terms`` add, and the ``link`` reads the scores.

    Its methods take rows that are encoded by the schema ``items``.
    """

    items: Schema
    terms: tuple[Summand, ...]
    constants: Vector
    link: Link

    @classmethod
    def of_design(
        cls, items: Schema, design: Design, slopes: Matrix, constants: Vector, link: Link
    ) -> "Additive":
        """From a formula's ``slopes``, which are the design's columns by scores."""
        terms = []
        for term, block in zip(design.terms, design.blocks, strict=True):
            by_hand = zip(*map(term.by_hand, slopes[block].T), strict=True)
            factors = product(*(_pieces(basis, items) for basis in term.bases))
            pieces = (
                Piece(each[0][1], reduce(partial(_apply, "*"), parts), np.array([size for size, _ in each]))
                for each, parts in zip(by_hand, factors, strict=True)
            )
            terms += [Summand(tuple(pieces))] if term.width else []
        return cls(items, tuple(terms), constants, link)

    @classmethod
    def of_coding(
        cls, items: Schema, coding: Coding, slopes: Matrix, constants: Vector, link: Link
    ) -> "Additive":
        """From ``slopes`` on standardised features. A category's commonest level is its reference."""
        slopes = slopes / (coding.scale * coding.spread)[:, None]
        constants, terms = constants - (coding.pivot + coding.centre * coding.spread) @ slopes, []
        for at, column in enumerate(items):
            name, block = column.name, coding.block(at)
            pieces = [Piece(name, Expression.of_column(name), slopes[block][0])]
            if column.is_category:
                effects = (np.arange(len(column.levels))[:, None] == coding.level[block]) @ slopes[block]
                constants = constants + effects[0]
                pieces = [
                    Piece(f"[{name} = {level}]", _is_level(name, level), effect - effects[0])
                    for level, effect in zip(column.levels[1:], effects[1:], strict=True)
                ]
            terms += [Summand(tuple(pieces))] if pieces else []
        return cls(items, tuple(terms), constants, link)

    @property
    def pieces(self) -> list[Piece]:
        return [piece for term in self.terms for piece in term.pieces]

    def scaled(self, factors: Vector, shifts: Vector | float = 0.0) -> "Additive":
        """With each score multiplied, and then shifted."""
        terms = (
            Summand(
                tuple(replace(piece, multiples=piece.multiples * factors) for piece in term.pieces),
                None if term.blank is None else term.blank * factors,
            )
            for term in self.terms
        )
        return replace(self, terms=tuple(terms), constants=self.constants * factors + shifts)

    def without_blank_rules(self) -> "Additive":
        return replace(self, terms=tuple(replace(term, blank=None) for term in self.terms))

    def totals(self, values: Matrix) -> Matrix:
        """Rows by scores."""
        start = np.tile(self.constants, (len(values), 1))
        return sum((term.contributions(values, self.items) for term in self.terms), start)

    def predict(self, values: Matrix) -> Matrix:
        return self.link.outputs(self.totals(values))

    def table(self) -> pd.DataFrame:
        """Each piece's multiples, with a column for each score."""
        return coefficient_table(self, [(piece.text, piece.multiples) for piece in self.pieces])

    def text(self, *, brief: bool = False, tabled: bool = False) -> str:
        """How to compute a prediction. ``[a = b]`` is 1 if true, and else 0.

        A ``brief`` text leaves out any long table, and a ``tabled`` one leaves the terms to `table`.
        """
        names = self.link.scores.values()
        if tabled:
            constant = f"{INTERCEPT} + " * (INTERCEPT in self.link.intercepts(self.constants))
            sums = [f"{name} = {constant}sum of coefficient * term" for name in names]
        else:
            sums = [
                sum_text(name, self.constants[at], [(one.text, one.multiples[at]) for one in self.pieces])
                for at, name in enumerate(names)
            ]
        return self.link.text(sums, brief=brief)

    def plain(self) -> dict[str, Any]:
        """The whole form as JSON can hold it. A category's value is the position of its level."""
        terms = [
            {
                "items": [self.items.names.index(name) for name in term.columns],
                "blank": None if term.blank is None else term.blank.tolist(),
                "pieces": [
                    {"value": _plain(piece.expression, self.items), "multiples": piece.multiples.tolist()}
                    for piece in term.pieces
                ],
            }
            for term in self.terms
        ]
        return {
            "items": list(map(_plain_item, self.items)),
            "terms": terms,
            "constants": self.constants.tolist(),
            "link": self.link.plain(),
        }


@runtime_checkable
class HasAdditiveForm(Protocol):
    def additive(self, event: int = 1, horizons: Sequence[float] = ()) -> Additive:
        """The predictor's own form, for the risk of the class ``event``, by each of any ``horizons``."""


def coefficient_table(form: Additive, slopes: Iterable[tuple[str, Vector]]) -> pd.DataFrame:
    """The form's intercepts, and then some named slopes."""
    names, rows = zip(*form.link.intercepts(form.constants).items(), *slopes, strict=True)
    return pd.DataFrame(np.array(rows) + 0.0, pd.Index(names, name="term"), list(form.link.scores))


def sum_text(name: str, constant: float, pieces: Iterable[tuple[str, float]]) -> str:
    lines = [f"    {'-' if size < 0 else '+'} {abs(size):.10g} * {piece}" for piece, size in pieces if size]
    return "\n".join([f"{name} = {constant:z.10g}", *lines])


def _pieces(basis: Basis, items: Schema) -> list[Expression]:
    """The expressions that ``basis.by_hand()`` words."""
    x = basis.expression
    if isinstance(basis, Levels):
        column = column_named(items, str(x.name))
        return [_is_level(column.name, column.levels[code]) for code in basis.codes]
    if isinstance(basis, Spline):
        return [x, *(_apply("**", _apply("max", _apply("-", x, knot), 0), 3) for knot in basis.knots)]
    x = _apply("-", x, basis.centre) if basis.centre else x
    x = x if basis.scale == 1 else _apply("/", x, basis.scale)
    return [x, *(_apply("**", x, power) for power in range(2, basis.degree + 1))]


def _is_level(name: str, level: Level) -> Expression:
    return _apply("==", Expression.of_column(name), level)


def _apply(operation: str, *operands: Expression | Level) -> Expression:
    nodes = (one if isinstance(one, Expression) else Expression("constant", value=one) for one in operands)
    return Expression(operation, tuple(nodes))


def _plain(expression: Expression, items: Schema) -> Any:
    """A number, an item, or an operation. What depends on one category alone becomes a table by level."""
    if not (names := expression.columns):
        return float(expression.evaluate({}, items))
    column = items[at := items.names.index(names[0])]
    if len(names) == 1 and column.is_category:
        by_level = expression.evaluate({column.name: np.arange(len(column.levels), dtype=float)}, items)
        return {"item": at, "by_level": list(map(finite_or_none, by_level.tolist()))}
    if expression.name is not None:
        return {"item": at}
    return {"operation": expression.operation, "of": [_plain(one, items) for one in expression.operands]}


def _plain_item(column: Column) -> dict[str, Any]:
    named = {"name": column.name, "kind": column.kind}
    if column.is_category:
        return named | {part: list(getattr(column, part)) for part in ("levels", "pooled", "order")}
    return named | {
        "low": column.low,
        "high": column.high,
        "limit": finite_or_none(column.limit),
        "strays": [list(map(finite_or_none, span)) for span in column.strays],
    }


def finite_or_none(number: float) -> float | None:
    """JSON has no infinity."""
    return number if math.isfinite(number) else None
