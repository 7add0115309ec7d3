"""A fitted points score: its items, and the risk that follows from their total."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from suture.base.arrays import Indices, Level, Matrix, Vector
from suture.base.states import require, require_array, state
from suture.engines.losses import probabilities
from suture.methods.curves import CurveModel
from suture.methods.default.additive import Additive, Piece, Summand
from suture.methods.default.links import Hazards, Link, Logit
from suture.methods.default.points.bins import locate_codes, locate_numbers
from suture.tables.formula.expressions import Expression
from suture.tables.matrix.schema import Column, Schema


@state("points-item")
class Item:
    """A ``column``, with ``points`` for each band.

    A number's bands start at its ``cuts``, and a category's each hold some ``codes``. Anything else gets the
    ``gap_points``: its own if it ``learnt_gaps``, and otherwise those of the band nearest the mean patient.
    """

    column: Column
    cuts: tuple[float, ...]
    codes: tuple[tuple[int, ...], ...]
    points: tuple[int, ...]
    gap_points: int
    learnt_gaps: bool

    def __post_init__(self) -> None:
        bands = len(self.codes) if self.column.is_category else len(self.cuts) + 1
        require(len(self.points) == bands, "an item's points do not match its bands")

    @property
    def most(self) -> int:
        return max(*self.points, self.gap_points)

    @property
    def bands(self) -> list[str]:
        """Each band in words."""
        column = self.column
        if column.is_category:
            named = [[column.levels[code] for code in codes] for codes in self.codes]
            pooled = [column.pooled if column.high in codes else () for codes in self.codes]
            return [", ".join(map(str, [*own, *more])) for own, more in zip(named, pooled, strict=True)]
        if not self.cuts:
            return ["measured"]
        inner = [_span(low, high, column.kind == "whole") for low, high in pairwise(self.cuts)]
        return [f"under {self.cuts[0]:.15g}", *inner, f"{self.cuts[-1]:.15g} or more"]

    def reversed(self) -> "Item":
        points = tuple(self.most - own for own in self.points)
        return replace(self, points=points, gap_points=self.most - self.gap_points)

    def summand(self, slopes: Vector) -> Summand:
        """Its term in the additive form, where a point adds ``slopes`` to the scores."""
        name = self.column.name

        def where(operation: str, value: Level) -> Expression:
            return Expression(operation, (Expression.of_column(name), Expression("constant", value=value)))

        if self.column.is_category:
            points = self.score(np.arange(len(self.column.levels), dtype=float)).tolist()
            tests = [(f"= {level}", where("==", level)) for level in self.column.levels]
        else:  # Each cut-off that a number reaches adds the step to the next band.
            first = self.cuts[0] if self.cuts else 0.0
            points = [self.points[0], *np.diff(self.points[1:] or self.points, prepend=0).tolist()]
            ends = [("<", first), *((">=", cut) for cut in self.cuts or (first,))]
            tests = [(f"{sign} {cut:.15g}", where(sign, cut)) for sign, cut in ends]
        pieces = (
            Piece(f"[{name} {text}]", test, own * slopes)
            for (text, test), own in zip(tests, points, strict=True)
        )
        return Summand(tuple(pieces), self.gap_points * slopes)

    def locate(self, own: Vector) -> Indices:
        """Each value's band. A gap's comes after the last."""
        gap = len(self.points)
        return locate_codes(own, self.codes, gap) if self.codes else locate_numbers(own, self.cuts, gap)

    def score(self, own: Vector) -> Indices:
        return np.array([*self.points, self.gap_points])[self.locate(own)]


def _span(low: float, high: float, is_whole: bool) -> str:
    return f"{low:.15g}" if is_whole and high - low == 1 else f"{low:.15g} to under {high:.15g}"


def add_up(items: Sequence[Item], values: Matrix) -> Indices:
    """Each row's total. ``values`` has a column for each item."""
    return sum(map(Item.score, items, values.T), np.zeros(len(values), dtype=np.int64))


@dataclass(frozen=True)
class PointsScore:
    """For each cause, the log odds or log hazard ratio is an intercept plus a slope times the total.

    ``positions`` picks the items' columns from the matrix.
    """

    items: tuple[Item, ...]
    positions: Indices
    intercepts: Vector
    slopes: Vector

    def __post_init__(self) -> None:
        require_array(self.positions, np.int64, len(self.items))
        require_array(self.slopes, np.float64, None)
        require_array(self.intercepts, np.float64, len(self.slopes))

    @property
    def totals(self) -> Indices:
        """Every total that the items can give, in rising order."""
        totals = {0}
        for item in self.items:
            totals = {total + own for total in totals for own in (*item.points, item.gap_points)}
        return np.array(sorted(totals))

    def reversed(self) -> Self:
        """The same model, with its points counted from the other end."""
        items, intercepts = tuple(item.reversed() for item in self.items), self.linear(self.totals)[-1]
        return replace(self, items=items, intercepts=intercepts, slopes=-self.slopes)

    def add_up(self, values: Matrix) -> Indices:
        return add_up(self.items, values[:, self.positions])

    def linear(self, totals: Indices) -> Matrix:
        """Totals by causes."""
        return self.intercepts + totals[:, None] * self.slopes

    def _form(self, link: Link) -> Additive:
        terms = tuple(item.summand(self.slopes) for item in self.items)
        return Additive(Schema(tuple(item.column for item in self.items)), terms, self.intercepts, link)


@state("points")
class LogisticScore(PointsScore):
    def predict(self, values: Matrix) -> Matrix:
        return probabilities(self.linear(self.add_up(values)))

    def additive(self, event: int = 1, horizons: Sequence[float] = ()) -> Additive:
        return self._form(Logit(event)).scaled(np.array([1.0 if event else -1.0]))


@state("cox-points")
class CoxScore(PointsScore, CurveModel):
    def scores(self, values: Matrix) -> np.ndarray:
        return self.linear(self.add_up(values))[..., None]

    def additive(self, event: int = 1, horizons: Sequence[float] = ()) -> Additive:
        form = self._form(Hazards(self.baseline, horizons or (self.horizon,)))
        return form.scaled(np.array(self.calibration_slopes))
