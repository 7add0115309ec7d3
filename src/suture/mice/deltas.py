"""Deltas: shifts of the imputed values, which ask what follows if gaps are not at random."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from suture.base.arrays import Level, Mask
from suture.base.errors import SutureError, SutureWarning, counted
from suture.base.settings import Setting
from suture.mice.chained.problem import Problem
from suture.tables.formula.conditions import columns_in, rows_meeting
from suture.tables.formula.expressions import column_named, level_code
from suture.tables.matrix.schema import Column, Schema

Shifts = Mapping[str, Any] | None
"""For each column, what `Delta` takes as its ``shift``, a `Delta`, or a list of them."""

MOST_STEPS = 101


@dataclass(frozen=True)
class Delta:
    """A shift of a column's imputed values in some rows, for the keyword ``delta``.

    Parameters
    ----------
    shift : float, sequence of float, or dict
        What is added to a number. For a category, a dict from a level to what is added to its log odds.
        Several sizes, such as ``range(-10, 1)``, ask `pool_formula` for a tipping point.
    where : str, optional
        A condition on the recorded values, such as ``"arm = active"``. By default every row is shifted.

    Examples
    --------
    >>> delta = {"sbp": [Delta(5, where="arm = active"), Delta(-2, where="arm = placebo")]}
    """

    shift: Any
    where: str | None = None


class Shift(NamedTuple):
    """One ``size``, or a range of them, for one column or one ``level`` of it."""

    column: str
    level: Level | None
    size: Any
    where: str | None

    @property
    def is_range(self) -> bool:
        return np.ndim(self.size) > 0

    @property
    def label(self) -> str:
        """What is shifted, as in "the imputed 'sbp' where arm = active"."""
        what = f"the imputed '{self.column}'"
        what = what if self.level is None else f"the log odds of {self.level} in {what}"
        return f"{what} where {self.where}" if self.where else what


def shifts_in(delta: Shifts) -> Iterator[Shift]:
    if not isinstance(delta, Mapping | None):
        raise SutureError(f"A delta needs its column, as in {Setting('delta', -5, 'sbp')}.")
    for column, given in (delta or {}).items():
        are_deltas = isinstance(given, list | tuple) and any(isinstance(one, Delta) for one in given)
        for one in given if are_deltas else [given]:
            shift, where = (one.shift, one.where) if isinstance(one, Delta) else (one, None)
            for level, size in shift.items() if isinstance(shift, Mapping) else [(None, shift)]:
                yield Shift(column, level, size, where)


def range_in(delta: Shifts) -> Shift | None:
    """The shift that has a range, with its sizes in order and 0 among them."""
    if not (ranges := [shift for shift in shifts_in(delta) if shift.is_range]):
        return None
    if len(ranges) > 1:
        raise SutureError("Only one delta can have a range. Give the others one size, and run once for each.")
    [shift] = ranges
    if not 2 <= len(shift.size) <= MOST_STEPS:
        raise SutureError(f"The range of the delta for '{shift.column}' needs 2 to {MOST_STEPS} sizes.")
    return shift._replace(size=sorted({0.0, *(_finite(size, shift.column) for size in shift.size)}))


def at_size(delta: Shifts, size: float) -> Shifts:
    """The deltas, with one ``size`` in place of their range."""
    fixed: dict[str, list[Delta]] = {}
    for shift in shifts_in(delta):
        own = size if shift.is_range else shift.size
        fixed.setdefault(shift.column, []).append(
            Delta(own if shift.level is None else {shift.level: own}, shift.where)
        )
    return fixed


def with_delta(problem: Problem, delta: Shifts, frame: pd.DataFrame) -> Problem:
    """The problem with these shifts. Whole numbers that are shifted by a fraction take decimals."""
    columns, added = {column.name: column for column in problem.schema}, dict[str, np.ndarray]()
    for shift in shifts_in(delta):
        column, name = column_named(problem.schema, shift.column), shift.column
        if name in problem.passive:
            raise SutureError(
                f"'{name}' is passive, so it cannot be shifted. Shift a column that defines it."
            )
        if shift.is_range:
            raise SutureError("A range of deltas is for pooling. To write imputations, give one size.")
        rows = _rows(shift, problem.gaps[:, problem.schema.names.index(name)], frame)
        code, size = _code(shift, column), _finite(shift.size, name)
        added.setdefault(name, np.zeros((len(column.levels) or 1, len(frame))))[code, rows] += size
        if column.kind == "whole" and size % 1:
            columns[name] = replace(column, kind="number")
    return replace(problem, schema=Schema(tuple(columns.values())), delta=added)


def _rows(shift: Shift, gaps: Mask, frame: pd.DataFrame) -> Mask:
    rows = gaps & rows_meeting(shift.where, frame) if shift.where else gaps
    if not rows.any():
        where = f" where {shift.where}" if shift.where else ""
        raise SutureError(
            f"'{shift.column}' has no gaps to impute{where}, so a delta would change nothing. Leave it out."
        )
    if shift.where:
        unknown = frame[list(columns_in(shift.where, frame.columns))].isna().any(axis="columns").to_numpy()
        if passed := (gaps & unknown & ~rows).sum():
            message = (
                f"The delta passes over {counted(passed, 'gap')} in '{shift.column}', whose rows lack a "
                f"value that '{shift.where}' needs."
            )
            warnings.warn(message, SutureWarning, stacklevel=2)
    return rows


def _code(shift: Shift, column: Column) -> int:
    if column.is_category and shift.level is None:
        name, level = column.name, column.levels[-1]
        raise SutureError(
            f"A delta for '{name}' needs a level, whose log odds it shifts, as in {name}[{level}]=0.7, "
            f"or in Python { ({name: {level: 0.7}}) }.",
            column=name,
        )
    if shift.level is not None and not column.is_category:
        example = Setting("delta", -5, column.name)
        raise SutureError(f"A delta for '{column.name}' needs a number and no level, as in {example}.")
    return 0 if shift.level is None else level_code(column, shift.level)


def _finite(size: Any, column: str) -> float:
    if not isinstance(size, int | float | np.number) or not np.isfinite(size):
        raise SutureError(f"The delta for '{column}' must be a finite number, not '{size}'.")
    return float(size)
