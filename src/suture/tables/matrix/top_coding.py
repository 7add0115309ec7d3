"""Statistical disclosure control of a schema: each level, bound and column rests on five or more patients."""

from dataclasses import replace

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Level, Mask, Matrix, Vector
from suture.base.privacy import FEWEST_PATIENTS
from suture.tables.matrix.encoding import encode, plain
from suture.tables.matrix.schema import Column, Schema

TOO_RARE = f"varies in under {FEWEST_PATIENTS} patients"
_STEPS = 5


def disclosure_safe_schema(
    schema: Schema, frame: pd.DataFrame, encoded: Matrix, patients: Indices, *, widen: bool = False
) -> tuple[Schema, list[str]]:
    """Suppress rare levels and top- and bottom-code numbers. Also list the columns with too few patients.

    A bound is the value of the fifth most extreme patient. ``widen`` leaves room for fills: the bound moves
    towards the extreme in coarse steps, at most to three times its distance from the median.
    """
    columns, sparse = [], []
    for column, values in zip(schema, encoded.T, strict=True):
        if column.is_category:
            column, has_enough = _common_levels(column, frame[column.name], values, patients)
        else:
            column, has_enough = _top_coded(column, values, patients, widen)
        columns.append(column)
        sparse += [] if has_enough else [column.name]
    return Schema(tuple(columns)), sparse


def patient_counts(codes: Indices, patients: Indices, size: int = 1) -> Indices:
    """How many patients have each code, for at least ``size`` codes. Code -1 is a gap."""
    known, width = codes >= 0, max(size, int(codes.max(initial=-1)) + 1)
    return np.bincount(
        pd.unique(patients[known].astype(np.int64) * width + codes[known]) % width, minlength=width
    )


def _common_levels(
    column: Column, cells: pd.Series, values: Vector, patients: Indices
) -> tuple[Column, bool]:
    every: list[Level] = [*column.levels, *column.pooled]
    apart = Schema((replace(column, levels=tuple(every), pooled=()),))
    codes = encode(cells.to_frame(), apart, warn=False)[:, 0] if column.pooled else values
    counts = patient_counts(np.nan_to_num(codes, nan=-1).astype(np.int64), patients)
    common = [level for level, count in zip(every, counts, strict=False) if count >= FEWEST_PATIENTS]
    if not common or len(common) == len(every):
        return column, bool(common)
    levels, rare = common[: len(column.levels)], tuple(set(every) - set(common))
    # With one level left, the column can still say who has another, if enough patients do.
    has_enough = (
        len(common) > 1
        or _count_patients(patients, ~np.isnan(codes) & (codes != every.index(common[0]))) >= FEWEST_PATIENTS
    )
    return replace(
        column,
        high=len(levels) - 1.0,
        levels=tuple(map(plain, levels)),
        pooled=tuple(common[len(levels) :]),
        order=tuple(level for level in column.order if level in common),
        withheld=(*column.withheld, *rare),
    ), has_enough


def _top_coded(column: Column, values: Vector, patients: Indices, widen: bool) -> tuple[Column, bool]:
    known = ~np.isnan(values)
    seen, owners = values[known], patients[known]
    if len(own_lows := _lowest_each(seen, owners)) < FEWEST_PATIENTS:
        return column, False
    low, high = sorted((own_lows[FEWEST_PATIENTS - 1], -_lowest_each(-seen, owners)[FEWEST_PATIENTS - 1]))
    median = float(np.median(seen))
    varied = _count_patients(owners, seen != median)
    if 0 < varied < FEWEST_PATIENTS:
        below, above = np.nextafter(median, [-np.inf, np.inf]).tolist()
        others = (-np.inf, below), (above, np.inf)
        return replace(column, low=median, high=median, steps=(), strays=others), False
    if widen:
        low, high = _widened(low, column.low, median, column), _widened(high, column.high, median, column)
    steps = tuple(step for step in column.steps if _count_patients(owners, seen == step) >= FEWEST_PATIENTS)
    return replace(column, low=float(low), high=float(high), steps=steps, top_coded=True), True


def _widened(inner: float, outer: float, median: float, column: Column) -> float:
    step = (inner - median) / _STEPS
    if column.kind == "whole":
        step = np.sign(step) * np.ceil(abs(step))
    return inner + step * np.clip((outer - inner) // step, 0, 2 * _STEPS) if step else inner


def _lowest_each(values: Vector, patients: Indices) -> Vector:
    """Each patient's lowest value, in rising order."""
    lowest = np.full(patients.max(initial=0) + 1, np.inf)
    np.minimum.at(lowest, patients, values)
    return np.sort(lowest[lowest < np.inf])


def _count_patients(patients: Indices, rows: Mask) -> int:
    return int(np.count_nonzero(np.bincount(patients[rows])))
