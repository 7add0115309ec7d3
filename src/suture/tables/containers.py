"""Arrays and other libraries' frames to pandas, and back to what the user gave."""

from collections import Counter
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from narwhals.dependencies import is_into_dataframe

from suture.base.errors import SutureError, listed


def has_names(table: Any) -> bool:
    """Whether columns are matched by name, as in a frame with text headers, or else by position."""
    if isinstance(table, pd.DataFrame):
        return any(isinstance(name, str) for name in table.columns)
    return bool(is_into_dataframe(table))


def as_frame(table: Any) -> pd.DataFrame:
    """Any table as a DataFrame with distinct text names; nameless columns become x0, x1 and so on."""
    if isinstance(table, pd.DataFrame):
        frame = table
    elif is_into_dataframe(table):
        frame = _from_other_library(table)
    else:
        frame = _from_array(table)
    names = [str(name) if has_names(table) else f"x{at}" for at, name in enumerate(frame.columns)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise SutureError(f"Several columns are named {listed(repeated)}. Give each its own name.")
    return frame.set_axis(names, axis="columns")


def like(table: Any, frame: pd.DataFrame) -> Any:
    """``frame``, which has the columns of ``table``, in the same kind of container."""
    if isinstance(table, pd.DataFrame):
        return frame.set_axis(table.columns, axis="columns")
    if is_into_dataframe(table):
        return _to_other_library(table, frame)
    return frame.to_numpy()


def _from_array(table: Any) -> pd.DataFrame:
    from sklearn.utils import check_array

    if isinstance(table, np.ma.MaskedArray):
        table = np.ma.filled(table.astype(float), np.nan)
    # NumPy would turn every number in a list of mixed rows into text.
    mixed = isinstance(table, list | tuple) and np.asarray(table).dtype.kind in "UO"
    array = check_array(table, dtype=object if mixed else None, ensure_all_finite=False)
    return pd.DataFrame(array)


def _from_other_library(table: Any) -> pd.DataFrame:
    source = nw.from_native(table, eager_only=True)
    whole = {name: "Int64" for name, dtype in source.schema.items() if dtype.is_integer()}
    return source.to_pandas().astype(whole)


def _to_other_library(table: Any, frame: pd.DataFrame) -> Any:
    import pyarrow

    source = nw.from_native(table, eager_only=True)
    before = _from_other_library(table)
    changed = [name for name in source.columns if before[name].count() != frame[name].count()]
    arrow = pyarrow.Table.from_pandas(frame[changed], preserve_index=False)
    fills = nw.from_arrow(arrow, backend=source.implementation)

    def typed(name: str) -> Any:
        dtype = source.schema[name]
        blank = source[name].null_count() == len(source)
        loses_decimals = dtype.is_integer() and fills.schema[name].is_float()
        return fills[name] if blank or loses_decimals else fills[name].cast(dtype)

    return source.with_columns(*map(typed, changed)).to_native()
