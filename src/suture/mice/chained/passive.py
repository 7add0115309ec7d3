"""Columns that are calculated from others, such as BMI, and never drawn."""

from collections.abc import Callable

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.mice.chained.donors import choose
from suture.mice.chained.problem import Problem
from suture.tables.formula.expressions import Cells, column_named
from suture.tables.matrix.schema import Column

_TRIED = 64
_REFINEMENTS = 4


class Passive:
    """Keeps the passive columns of a problem in step with the columns that they come from."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._gaps = dict(zip(problem.schema.names, problem.gaps.T, strict=True))
        self._values = dict(zip(problem.schema.names, problem.values.T, strict=True))

    def updated(self, cells: Cells, rows: Indices | slice) -> dict[str, Vector]:
        """The cells of ``rows``, with each passive gap calculated afresh if its columns are among them."""
        cells = dict(cells)
        for name, expression in self._problem.passive.items():
            if cells.keys() >= {name, *expression.columns}:
                calculated = expression.evaluate(cells, self._problem.schema)
                cells[name] = np.where(self._gaps[name][rows], calculated, cells[name])
        return cells

    def reconciled(self, name: str, cells: Cells, rows: Indices, rng: np.random.Generator) -> Vector:
        """The draws of a column, moved to agree with recorded passive values: a weight with its BMI."""
        drawn = cells[name].copy()
        for passive, expression in self._problem.passive.items():
            recorded = np.flatnonzero(~np.isnan(self._values[passive][rows]))
            if name in expression.columns and len(recorded):
                known = {other: cells[other][recorded] for other in (passive, *expression.columns)}
                seen = self._values[name][~np.isnan(self._values[name])]
                column = column_named(self._problem.schema, name)
                drawn[recorded] = _closest(
                    self._miss(name, passive, known), drawn[recorded], seen, column, rng
                )
        return drawn

    def _miss(self, name: str, passive: str, known: Cells) -> Callable[[Matrix], Matrix]:
        def miss(tried: Matrix) -> Matrix:
            calculated = self._problem.passive[passive].evaluate({**known, name: tried}, self._problem.schema)
            return np.nan_to_num(np.abs(calculated - known[passive]), nan=np.inf)

        return miss


def _closest(
    miss: Callable[[Matrix], Matrix], drawn: Vector, seen: Vector, column: Column, rng: np.random.Generator
) -> Vector:
    """The values with the least ``miss``, by a grid search. A draw is kept unless another does better."""
    options = np.arange(len(column.levels)) if column.is_category else rng.choice(seen, _TRIED)
    tried = np.broadcast_to(options[:, None], (len(options), len(drawn)))
    reach, each = column.high - column.low, np.arange(len(drawn))
    # A recorded value may imply one beyond the observed range, but never one of another sign.
    low, high = (
        max(column.low - reach / 2, column.low / 4 if column.low >= 0 else -np.inf),
        column.high + reach / 2,
    )
    for _ in range(1 if column.is_category else 1 + _REFINEMENTS):
        misses = miss(tried)
        best = tried[choose(np.where(misses == misses.min(axis=0), 0, -np.inf), rng), each]
        drawn = np.where(miss(best) < miss(drawn), best, drawn)
        tried = np.clip(drawn + np.linspace(-reach, reach, _TRIED + 1)[:, None], low, high)
        tried = tried.round() if column.kind == "whole" else tried
        reach *= 4 / _TRIED
    return drawn
