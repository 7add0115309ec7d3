"""DataFrames to a float matrix with NaN for gaps, and fills back into the frame."""

import warnings
from collections.abc import Iterable

import numpy as np
import pandas as pd
from pandas.api import types

from suture.base.arrays import Level, Matrix, Vector
from suture.base.errors import SutureError, SutureWarning, listed
from suture.tables.schema import Column, Schema

MOST_MODELLED_COLUMNS = 2_000
MOST_MODELLED_LEVELS = 64
LARGEST_VALUE = 1e300  # Sums and differences of such values are still finite.

_MOST_STEPS = 20
_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal"}
_TIMES = {"datetime64", "datetime", "date", "timedelta64", "timedelta", "time", "period", "interval"}


def infer_schema(frame: pd.DataFrame) -> tuple[Schema, dict[str, str]]:
    """Describe the columns that can be modelled, and say why each other one is only carried through."""
    columns, carried = [], {}
    for name, cells in frame.items():
        described = _describe(name, cells.dropna())
        if isinstance(described, Column):
            columns.append(described)
        else:
            carried[name] = described
    if len(columns) > MOST_MODELLED_COLUMNS:
        raise SutureError(
            f"The table has {len(columns):,} columns to model, and the limit is {MOST_MODELLED_COLUMNS:,}. "
            "Choose those that matter: --use for a predictor, --auxiliary for pool, or --drop the rest."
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
            _codes(cells, column, warn) if column.is_category else _numbers(cells, column.name)
        )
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
            result[column.name] = _put(
                frame[column.name], gaps, decode(filled[gaps, position], column), column
            )
    return result


def plain(value: object) -> Level:
    """A cell as a built-in value that a model file can hold; whole floats become integers."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, str | int | float) else str(value)


def _describe(name: str, seen: pd.Series) -> Column | str:
    if seen.empty:
        return "empty"
    content = types.infer_dtype(seen)
    if content in _TIMES:
        return "date or time"
    if content not in _NUMBERS:
        return _describe_levels(name, seen, declared=content == "categorical")
    numbers = _numbers(seen, name)
    low, high = float(numbers.min()), float(numbers.max())
    if low < high and low.is_integer() and high.is_integer() and np.isin(numbers, (low, high)).all():
        return _describe_levels(name, seen, declared=True)
    if content != "integer":
        return Column(name, "number", low, high)
    distinct = np.unique(numbers)
    scattered = len(distinct) <= min(_MOST_STEPS, len(numbers) / 5, high - low)
    return Column(name, "whole", low, high, steps=tuple(distinct.tolist()) if scattered else ())


def _describe_levels(name: str, seen: pd.Series, *, declared: bool) -> Column | str:
    codes, found = _factorize(seen)
    counts: dict[Level, int] = {}
    for level, count in zip(found, np.bincount(codes), strict=True):
        counts[level] = counts.get(level, 0) + int(count)
    if names_rows(len(counts), len(seen), declared):
        _warn_of_numbers_as_text(name, counts)
        return "identifier or free text"
    ranked = sorted(counts, key=lambda level: (-counts[level], str(level)))
    common = sum(count >= min(5, len(seen) / 100) for count in counts.values())
    # The commonest of the rare levels stands for them all.
    levels = ranked[: min(common + 1, MOST_MODELLED_LEVELS)]
    return Column(name, "category", 0.0, len(levels) - 1.0, tuple(levels), tuple(ranked[len(levels) :]))


def names_rows(distinct: int, rows: int, declared: bool) -> bool:
    """Whether text varies so much that it tells rows or patients apart, rather than sorting them."""
    if distinct == rows:
        return rows >= (10 if declared else 5)
    return not declared and (distinct > max(20, rows / 2) or distinct > max(MOST_MODELLED_LEVELS, rows / 8))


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
        codes, found = pd.factorize(cells)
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
    unseen = [level for level, code in zip(found, codes, strict=False) if np.isnan(code)]
    if unseen and warn:
        warnings.warn(
            f"Column '{column.name}' holds {listed(unseen)}, not seen in training and treated as a gap.",
            SutureWarning,
            stacklevel=2,
        )
    return codes[positions]


def _numbers(cells: pd.Series, name: str) -> Vector:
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
    return numbers


def _put(cells: pd.Series, gaps: np.ndarray, fills: np.ndarray, column: Column) -> pd.Series:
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
