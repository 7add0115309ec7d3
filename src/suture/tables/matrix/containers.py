"""Arrays and other libraries' frames to pandas, and back to what the user gave."""

from collections import Counter
from decimal import Decimal
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from narwhals.dependencies import is_into_dataframe, is_polars_lazyframe

from suture.base.errors import SutureError, listed

EXACT_IN_FLOAT = 2**53  # Beyond this, neighbouring whole numbers are one float.
_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype(), pa.int32(): pd.Int32Dtype()}


def has_names(table: Any) -> bool:
    """Whether columns are matched by name, as in a frame with text headers, or else by position."""
    if isinstance(table, pd.DataFrame):
        return any(isinstance(name, str) for name in table.columns)
    return _is_of_other_library(table)


def as_frame(table: Any) -> pd.DataFrame:
    """Any table as a DataFrame with distinct text names; nameless columns become x0, x1 and so on."""
    if isinstance(table, pd.DataFrame):
        frame = table
    elif _is_of_other_library(table):
        frame = _from_other_library(_collected(table))
    else:
        frame = _from_array(table)
    names = [str(name) if has_names(table) else f"x{at}" for at, name in enumerate(frame.columns)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise SutureError(f"Several columns are named {listed(repeated)}. Give each its own name.")
    return frame.set_axis(names, axis="columns")


def like(table: Any, frame: pd.DataFrame) -> Any:
    """``frame``, which has the columns of ``table``, in the same kind of container, but never a lazy one."""
    if isinstance(table, pd.DataFrame):
        return frame.set_axis(table.columns, axis="columns")
    if _is_of_other_library(table):
        return _to_other_library(table, frame)
    return frame.to_numpy()


def arrow_to_pandas(table: pa.Table) -> pd.DataFrame:
    """Convert a table, keeping integer columns with nulls as integers, since floats would lose digits."""
    for at, field in enumerate(table.schema):
        if pa.types.is_dictionary(field.type):  # polars' indices are unsigned, which older Arrows refuse.
            signed = pa.dictionary(pa.int32(), field.type.value_type, field.type.ordered)
            table = table.set_column(at, field.name, table[at].cast(signed))
    return table.to_pandas(types_mapper=_NULLABLE.get, ignore_metadata=True)


def exact_numbers(cells: pd.Series) -> pd.Series:
    """Decimals or mixed numbers as floats; or as integers, if they are whole and too long for floats."""
    cells = cells.astype(object)
    floats = cells.where(cells.notna(), np.nan).astype(float)
    known = cells[floats.notna().to_numpy()]
    if not EXACT_IN_FLOAT <= floats.abs().max() < np.inf or any(cell != int(cell) for cell in known):
        return floats
    whole = [None if is_gap else int(cell) for cell, is_gap in zip(cells, floats.isna(), strict=True)]
    return pd.Series(whole, cells.index, "Int64" if floats.abs().max() < 2**63 else object)


def _is_of_other_library(table: Any) -> bool:
    return bool(is_into_dataframe(table) or is_polars_lazyframe(table))


def _collected(table: Any) -> nw.DataFrame[Any]:
    return nw.from_native(table.collect() if is_polars_lazyframe(table) else table, eager_only=True)


def _from_array(table: Any) -> pd.DataFrame:
    from sklearn.utils import check_array

    if isinstance(table, np.ma.MaskedArray):
        table = np.ma.filled(table.astype(float), np.nan)
    # NumPy would turn every number in a list of mixed rows into text.
    mixed = isinstance(table, list | tuple) and np.asarray(table).dtype.kind in "UO"
    array = check_array(table, dtype=object if mixed else None, ensure_all_finite=False)
    return pd.DataFrame(array)


def _from_other_library(source: nw.DataFrame[Any]) -> pd.DataFrame:
    widest = [name for name, dtype in source.schema.items() if dtype == nw.Int128]  # Arrow lacks it.
    frame = arrow_to_pandas(
        source.with_columns(*(source[name].cast(nw.String) for name in widest)).to_arrow()
    )
    for name, dtype in source.schema.items():
        if dtype == nw.Decimal or name in widest:
            frame[name] = exact_numbers(frame[name].astype(object).map(Decimal, na_action="ignore"))
        elif dtype.is_integer() and dtype != nw.UInt64:
            frame[name] = frame[name].astype("Int64")
        elif dtype == nw.Categorical and source.implementation.is_polars():  # Only an Enum has an order.
            frame[name] = frame[name].astype(object).astype("category")
    return frame


def _to_other_library(table: Any, frame: pd.DataFrame) -> Any:
    source = _collected(table)
    before = _from_other_library(source)
    # A lazy query may give its rows in another order each time, so none is taken from it again.
    is_lazy = is_polars_lazyframe(table)
    changed = [name for name in source.columns if is_lazy or before[name].count() != frame[name].count()]
    arrow = pa.Table.from_pandas(frame[changed], preserve_index=False)
    for at, name in enumerate(changed):
        if source.schema[name] == nw.Decimal and before[name].count():
            arrow = arrow.set_column(at, name, _as_decimals(frame[name], source[name].to_arrow(), is_lazy))
    fills = nw.from_arrow(arrow, backend=source.implementation)

    def typed(name: str) -> Any:
        dtype = source.schema[name]
        blank = source[name].null_count() == len(source)
        loses_decimals = dtype.is_integer() and fills.schema[name].is_float()
        return fills[name] if blank or loses_decimals or dtype == nw.Decimal else fills[name].cast(dtype)

    return source.with_columns(*map(typed, changed)).to_native()


def _as_decimals(filled: pd.Series, given: pa.Array, is_lazy: bool) -> pa.Array:
    """A filled column in its given type. Given cells keep the digits that a float lacks."""
    numbers = pa.array(filled, from_pandas=True)
    wide = numbers.cast(pa.decimal128(38, given.type.scale)) if pa.types.is_integer(numbers.type) else numbers
    return wide.cast(given.type) if is_lazy else pc.coalesce(given, wide.cast(given.type))
