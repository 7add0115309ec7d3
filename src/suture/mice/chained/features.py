"""The features that the equations predict from, in blocks that know which columns they depend on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from suture.base.arrays import Matrix, Vector
from suture.mice.chained.problem import Analysis, Problem
from suture.tables.formula.expressions import Cells, Expression
from suture.tables.matrix.schema import Column, Schema

Role = Literal["outcome", "analysed", "auxiliary"]
_Recipe = tuple[str | None, frozenset[str], Role, Callable[[Cells], Matrix]]


@dataclass(frozen=True)
class Block:
    """Features that change together: those of ``column``, or of something derived from ``sources``."""

    column: str | None
    sources: frozenset[str]
    role: Role
    raw: Callable[[Cells], Matrix]
    span: slice
    centre: Vector
    scale: Vector

    @property
    def width(self) -> int:
        return len(self.centre)

    def compute(self, cells: Cells) -> Matrix:
        """The features along the last axis. Where a term is undefined, they take their mean."""
        features = (self.raw(cells) - self.centre) / self.scale
        is_derived = self.column is None or len(self.sources) > 1
        return np.where(np.isfinite(features), features, 0.0) if is_derived else features


def build_blocks(problem: Problem, pilot: Cells) -> list[Block]:
    """Every block, scaled on a table filled at random. Feature 0 is left for the intercept.

    Indicators keep their unit and numbers get a deviation of a half, so that one prior suits both (Gelman,
    Statistics in Medicine 2008;27:2865).
    """
    blocks, start = [], 1
    for column, sources, role, raw in _recipes(problem, pilot):
        seen = raw(pilot)
        seen = seen[np.isfinite(seen).all(axis=1)]
        if seen.size:
            centre, reach = seen.mean(axis=0), np.ptp(seen, axis=0)
            reach[reach == 0] = 1.0
            deviation = 2 * reach * ((seen - centre) / reach).std(axis=0)
            is_indicator = ((seen == 0) | (seen == 1)).all(axis=0)
            scale = np.where(is_indicator | (deviation < 1e-9 * reach), reach, deviation)
            blocks.append(Block(column, sources, role, raw, slice(start, start + len(centre)), centre, scale))
            start += len(centre)
    return blocks


def feature_rows(blocks: list[Block], cells: Cells) -> Matrix:
    """The intercept and every block, with one row a feature."""
    ones = np.ones((1, len(next(iter(cells.values())))))
    return np.ascontiguousarray(np.vstack([ones, *(block.compute(cells).T for block in blocks)]))


def _recipes(problem: Problem, pilot: Cells) -> Iterator[_Recipe]:
    analysis = problem.analysis
    analysed = problem.sources(*analysis.predictors) if analysis else frozenset()
    left_blank = np.isnan(problem.values) & ~problem.gaps
    for column, blank in zip(problem.schema, left_blank.T, strict=True):
        if analysis is None or column.name not in analysis.outcome_columns:
            role: Role = "analysed" if column.name in analysed else "auxiliary"
            yield column.name, problem.sources(column.name), role, partial(_of_column, column)
            if blank.any():
                yield None, frozenset(), role, partial(_fixed, blank.astype(float))
    if analysis is not None:
        yield from _of_analysis(analysis, problem, pilot)


def _of_analysis(analysis: Analysis, problem: Problem, pilot: Cells) -> Iterator[_Recipe]:
    schema = problem.schema
    for term in analysis.design.terms:
        if not term.is_plain:
            yield None, problem.sources(*term.columns), "analysed", partial(term.expand, schema=schema)

    for response, seen in zip(analysis.responses, analysis.responses_in(pilot, schema), strict=True):
        yield None, problem.sources(*response.columns), "outcome", partial(_of_response, response, schema)
        if seen.time is not None:  # White and Royston, Statistics in Medicine 2009;28:1982.
            yield None, frozenset(), "outcome", partial(_fixed, seen.hazard())


def _of_response(response: Expression, schema: Schema, cells: Cells) -> Matrix:
    return response.evaluate(cells, schema)[..., None]


def _of_column(column: Column, cells: Cells) -> Matrix:
    values = cells[column.name][..., None]
    return (values == np.arange(1, len(column.levels))).astype(float) if column.is_category else values


def _fixed(feature: Vector, cells: Cells) -> Matrix:
    return feature[:, None]
