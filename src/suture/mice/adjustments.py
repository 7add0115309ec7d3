"""Passive columns, read and checked."""

import warnings
from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter

import numpy as np
import pandas as pd

from suture.base.arrays import Matrix, Vector
from suture.base.errors import SutureError, SutureWarning, counted, listed
from suture.tables.formula.expressions import Expression
from suture.tables.formula.parsing import parse_definition
from suture.tables.formula.syntax import COMPARISONS
from suture.tables.matrix.schema import Column, Schema

Definitions = str | Iterable[str] | None

_ROUNDING = 0.05


def read_passive(given: Definitions) -> dict[str, Expression]:
    """The definitions, each after those that it uses."""
    parsed = [parse_definition(text) for text in ([given] if isinstance(given, str) else given or ())]
    passive = dict(parsed)
    if len(passive) < len(parsed):
        raise SutureError("A passive column is defined twice. Keep one definition.")
    try:
        order = list(TopologicalSorter({name: e.columns for name, e in passive.items()}).static_order())
    except CycleError as error:
        circle = listed(dict.fromkeys(error.args[1]))
        raise SutureError(f"The passive definitions of {circle} go round in a circle. Remove one.") from None
    return {name: passive[name] for name in order if name in passive}


def calculated(name: str, expression: Expression, cells: pd.Series, values: Matrix, schema: Schema) -> Vector:
    """A passive column's recorded values, with the definition's wherever that needs no imputing."""
    if cells.notna().any() and not pd.api.types.is_numeric_dtype(cells):
        raise SutureError(f"The passive column '{name}' holds text. Code it as numbers, or give a new name.")
    recorded = cells.astype("Float64").to_numpy(dtype=float, na_value=np.nan)
    implied = expression.where_known(values, schema, f"The passive column '{name}'")
    both = ~np.isnan(recorded + implied)
    is_whole = (recorded[both] % 1 == 0).all()
    differs = np.abs(recorded - implied)[both] > np.maximum(_ROUNDING * np.abs(recorded[both]), is_whole / 2)
    if differs.sum() > both.sum() / 2:
        row = np.flatnonzero(both)[differs.argmax()]
        raise SutureError(
            f"The definition of '{name}' disagrees with most recorded values: it gives {implied[row]:.4g} "
            f"where the table has {recorded[row]:.4g}. Check its units."
        )
    if differs.any():
        message = (
            f"'{name}' disagrees with its definition in {counted(differs.sum(), 'row')}, kept as recorded."
        )
        warnings.warn(message, SutureWarning, stacklevel=2)
    return np.where(np.isnan(recorded), implied, recorded)


def passive_column(name: str, expression: Expression) -> Column:
    return Column(name, "whole" if expression.operation in COMPARISONS else "number", -np.inf, np.inf)
