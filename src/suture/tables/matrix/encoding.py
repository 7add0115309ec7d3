"""DataFrames to a float matrix with NaN for gaps, and fills back into the frame."""

import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd
from pandas.api import types

from suture.base.arrays import Level, Matrix, Vector
from suture.base.errors import SutureError, SutureWarning, listed
from suture.base.settings import Setting
from suture.tables.cell_parsers.numbers import SAS_ZERO
from suture.tables.checks.strays import find_strays, within
from suture.tables.matrix.schema import Column, Schema
from suture.tables.sheets.limits import MOST_LEVELS

MOST_MODELLED_COLUMNS = 2_000
MOST_MODELLED_LEVELS = 64
LARGEST_VALUE = 1e300  # Sums and differences of such values are still finite.

_MOST_STEPS = 20
_BINARY_CODES = ((0, 1), (1, 2), (-1, 1))
_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal"}
_TIMES = {"datetime64", "datetime", "date", "timedelta64", "timedelta", "time", "period", "interval"}


def infer_schema(frame: pd.DataFrame, trusted: Collection[str] = ()) -> tuple[Schema, dict[str, str]]:
    """Describe the columns that can be modelled, and say why each other one is only carried through.

    Stray numbers do not count, except in the ``trusted`` columns.
    """
    columns, carried = [], {}
    for name, cells in frame.items():
        described = _describe(name, cells.dropna(), is_trusted=name in trusted)
        if isinstance(described, Column):
            columns.append(described)
        else:
            carried[name] = described
    if len(columns) > MOST_MODELLED_COLUMNS:
        raise SutureError(
            f"The table has {len(columns):,} columns to model, and the limit is {MOST_MODELLED_COLUMNS:,}. "
            f"Choose those that matter: {Setting('use')} for a predictor, {Setting('auxiliary')} for pool, "
            f"or {Setting('drop')} the rest."
        )
    return Schema(tuple(columns)), carried


def encode(frame: pd.DataFrame, schema: Schema, *, warn: bool = True) -> Matrix:
    """The schema's columns as a matrix. A level that training never saw becomes a gap, with a warning."""
    if absent := [name for name in schema.names if name not in frame.columns]:
        raise SutureError(
            f"The table lacks columns that the model uses: {listed(absent, 20)}. "
            "Add them; a column may be left blank."
        )
    values = np.empty((len(frame), len(schema)))
    for position, column in enumerate(schema):
        cells = frame[column.name]
        values[:, position] = (
            _codes(cells, column, warn) if column.is_category else as_numbers(cells, column.name)
        )
        if column.strays:
            values[within(column.strays, values[:, position]), position] = np.nan
    values[np.abs(values) > [column.limit for column in schema]] = np.nan
    return values


def decode(values: Vector, column: Column) -> np.ndarray:
    """One complete column of the matrix as the user's numbers or levels."""
    return np.array(column.levels, dtype=object)[values.astype(int)] if column.is_category else values


def with_fills(frame: pd.DataFrame, schema: Schema, filled: Matrix) -> pd.DataFrame:
    """A copy of ``frame`` whose gaps are taken from ``filled``. Other cells, and types, stay as they are."""
    result = frame.copy()
    for position, column in enumerate(schema):
        gaps = frame[column.name].isna().to_numpy()
        if gaps.any():
            result[column.name] = _fill_column(
                frame[column.name], gaps, decode(filled[gaps, position], column), column
            )
    return result


def plain(value: object) -> Level:
    """A cell as a built-in value that a model file can hold; whole floats become integers."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, str | int | float) else str(value)


def _describe(name: str, seen: pd.Series, *, is_trusted: bool) -> Column | str:
    if seen.empty:
        return "empty"
    content = types.infer_dtype(seen)
    if content in _TIMES:
        return "date or time"
    if content not in _NUMBERS:
        return _describe_levels(name, seen, declared=content == "categorical")
    numbers = as_numbers(seen, name)
    if strays := () if is_trusted else find_strays(numbers).spans:
        numbers = numbers[~within(strays, numbers)]
    low, high = float(numbers.min()), float(numbers.max())
    is_pair = low < high and low.is_integer() and high.is_integer() and np.isin(numbers, (low, high)).all()
    if is_pair and (low, high) in _BINARY_CODES:
        codes = _as_category(name, Counter(map(plain, numbers.tolist())) if strays else _level_counts(seen))
        return replace(codes, withheld=tuple(map(plain, set(seen) - {low, high}))) if strays else codes
    if content != "integer" and not is_pair:
        return Column(name, "number", low, high, strays=strays)
    distinct = np.unique(numbers)
    scattered = len(distinct) <= min(_MOST_STEPS, max(2, len(numbers) / 5), high - low)
    return Column(
        name, "whole", low, high, steps=tuple(distinct.tolist()) if scattered else (), strays=strays
    )


def _describe_levels(name: str, seen: pd.Series, *, declared: bool) -> Column | str:
    counts = _level_counts(seen)
    if is_identifying_text(counts, len(counts), len(seen), declared):
        _warn_of_numbers_as_text(name, counts)
        return "identifier or free text"
    order = [plain(level) for level in seen.cat.categories] if declared else []
    is_ordered = declared and bool(seen.cat.ordered) and len(counts) <= MOST_MODELLED_LEVELS
    column = _as_category(name, counts, pools=not is_ordered)  # The rare grades lie at both ends.
    return replace(column, order=tuple(level for level in order if level in counts), is_ordered=is_ordered)


def _level_counts(seen: pd.Series) -> Counter[Level]:
    codes, found = _factorize(seen)
    counts = Counter[Level]()
    for level, count in zip(found, np.bincount(codes).tolist(), strict=True):
        counts[level] += count
    return counts


def _as_category(name: str, counts: Counter[Level], *, pools: bool = True) -> Column:
    ranked = sorted(counts, key=lambda level: (-counts[level], str(level)))
    common = sum(not pools or count >= min(5, counts.total() / 100) for count in counts.values())
    # The commonest of the rare levels stands for them all.
    levels = ranked[: min(common + 1, MOST_MODELLED_LEVELS)]
    return Column(name, "category", 0.0, len(levels) - 1.0, tuple(levels), tuple(ranked[len(levels) :]))


def is_identifying_text(levels: Iterable[Level], distinct: int, rows: int, declared: bool) -> bool:
    """Whether text has so many levels that it is an identifier or free text, and not a category.

    Codes that recur, such as those of diagnoses, are a category however many they are.
    """
    if distinct >= 0.8 * rows:
        return rows >= 5 and (not declared or distinct == rows >= 10)
    is_varied = distinct > max(MOST_MODELLED_LEVELS, rows / 8) and (
        distinct > MOST_LEVELS or not are_codes(levels)
    )
    return not declared and (distinct > max(20, rows / 2) or is_varied)


def are_codes(levels: Iterable[Level]) -> bool:
    """Whether nearly all levels are single words with a digit, such as I21.4 or P0042."""
    some = list(islice(levels, 300))
    return sum(bool(re.fullmatch(r"(?=\D*\d)[\w.#/-]+", str(level))) for level in some) > 0.9 * len(some)


def _warn_of_numbers_as_text(name: str, texts: Iterable[Level]) -> None:
    numbers = pd.to_numeric(pd.Series(list(texts), dtype=object), errors="coerce")
    if numbers.notna().mean() > 0.8 and (numbers.isna().any() or (numbers % 1 > 0).any()):
        warnings.warn(
            f"Column '{name}' holds numbers as text, so it is not modelled. "
            "Convert it, or load the file with suture.read.",
            SutureWarning,
            stacklevel=2,
        )


def _factorize(cells: pd.Series) -> tuple[np.ndarray, list[Level]]:
    try:
        codes, found = pd.factorize(cells.array)
    except TypeError:  # Lists and dicts in cells.
        codes, found = pd.factorize(cells.map(str, na_action="ignore"))
    return codes, [plain(level) for level in found]


def _codes(cells: pd.Series, column: Column, warn: bool) -> Vector:
    code_of: dict[Level, float] = dict.fromkeys(column.pooled, column.high)
    code_of |= {level: code for code, level in enumerate(column.levels)}
    # pandas reads the levels 1 and 2 as text in one file and as numbers in the next.
    by_text = {str(level): code for level, code in code_of.items()}
    positions, found = _factorize(cells)
    codes = np.array([code_of.get(level, by_text.get(str(level), np.nan)) for level in found] + [np.nan])
    unseen = [at for at in np.flatnonzero(np.isnan(codes[:-1])) if found[at] not in column.withheld]
    codes[unseen] = [_nearest_code(found[at], column) for at in unseen]
    for is_gap, treatment in ((True, "treated as a gap"), (False, "taken as the nearest value that was")):
        if warn and (levels := [found[at] for at in unseen if np.isnan(codes[at]) == is_gap]):
            message = f"Column '{column.name}' holds {listed(levels)}, not seen in training and {treatment}."
            warnings.warn(message, SutureWarning, stacklevel=2)
    return codes[positions]


def _nearest_code(level: Level, column: Column) -> float:
    """For a column of two integer levels, the nearer one's code if ``level`` is within 2 of it; else NaN."""
    if (
        len(column.levels) != 2
        or column.order
        or not all(type(one) is int for one in (level, *column.levels))
    ):
        return np.nan
    distances = np.abs(np.array(column.levels) - level)
    return float(distances.argmin()) if distances.min() <= 2 and int(level) >= 0 else np.nan


def as_numbers(cells: pd.Series, name: str) -> Vector:
    if types.is_numeric_dtype(cells):
        numbers = cells.to_numpy(dtype=float, na_value=np.nan)
        faulty = np.abs(numbers) > LARGEST_VALUE
    else:
        numbers = pd.to_numeric(cells.astype(object), errors="coerce").to_numpy(dtype=float, na_value=np.nan)
        faulty = ~(np.abs(numbers) <= LARGEST_VALUE) & cells.notna().to_numpy()
    if faulty.any():
        first = int(faulty.argmax())
        raise SutureError(
            f"Column '{name}' needs finite numbers, but holds '{cells.iloc[first]}' at index "
            f"{cells.index[first]}. Correct the cell or leave it blank."
        )
    return np.where((numbers > SAS_ZERO[0]) & (numbers < SAS_ZERO[1]), 0.0, numbers)


def _fill_column(cells: pd.Series, gaps: np.ndarray, fills: np.ndarray, column: Column) -> pd.Series:
    if column.kind == "whole" and np.abs(fills).max() < 2**63:
        fills = fills.astype(np.int64)
    if isinstance(cells.dtype, pd.CategoricalDtype):
        known = set(cells.cat.categories)
        cells = cells.cat.add_categories([fill for fill in pd.unique(fills) if fill not in known])
    merged = cells.to_numpy(dtype=object, copy=True)
    merged[gaps] = fills
    result = pd.Series(merged, index=cells.index, dtype=object)
    # A blank column in a few new rows has an arbitrary type, which must not change the fills.
    is_text = isinstance(fills[0], str)
    if (
        (is_text and types.is_numeric_dtype(cells))
        or (not is_text and gaps.all() and isinstance(cells.dtype, pd.StringDtype))
        or (isinstance(fills[0], bool) and types.is_float_dtype(cells))
    ):
        return result.infer_objects()
    if column.kind == "number" and not types.is_float_dtype(cells):
        return result.astype("Float64") if types.is_integer_dtype(cells) else result.infer_objects()
    return result.astype(cells.dtype)
