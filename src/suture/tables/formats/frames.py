"""DataFrames and Parquet files, whose columns already have types."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from suture.base.errors import SutureError
from suture.tables.cells import TEXT, Cells, Sheet
from suture.tables.distinct import as_text
from suture.tables.formats.names import distinct_names, renamings
from suture.tables.limits import check_unpacked, check_width

DESCRIPTIONS = b"suture.descriptions"
_MOST_CELLS_A_BYTE = 100  # A real table packs a few cells into a byte, and may be of any size.
_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype(), pa.int32(): pd.Int32Dtype()}


def from_frame(frame: pd.DataFrame, first_row: int = 1) -> Sheet:
    check_width(frame.shape[1])
    headings = [str(name) for name in frame.columns]
    names = distinct_names(headings)
    columns = tuple(
        Cells(name, simplified(cells), heading, nominal=isinstance(cells.dtype, pd.CategoricalDtype))
        for name, heading, (_, cells) in zip(names, headings, frame.items(), strict=True)
    )
    return Sheet(columns, first_row + np.arange(len(frame)), notices=tuple(renamings(headings, names)))


def with_named_index(frame: pd.DataFrame) -> pd.DataFrame:
    """A named index, such as the patient's number, as the first columns, where it can group the folds."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(named) if named else frame


def simplified(cells: pd.Series) -> pd.Series:
    """A column in the plainest type that holds its cells: text, numbers, dates, or else a mixture.

    A duration becomes a number of days.
    """
    cells = cells.reset_index(drop=True)
    if isinstance(cells.dtype, pd.CategoricalDtype):
        cells = cells.astype(object)
    if cells.dtype.kind in "iufM":
        return cells
    content = types.infer_dtype(cells)
    if content in ("timedelta", "timedelta64"):
        return pd.to_timedelta(cells) / pd.Timedelta(days=1)
    if content in ("string", "empty"):
        return cells.astype(TEXT)
    if content in ("floating", "mixed-integer-float", "decimal"):
        return pd.to_numeric(cells).astype(float)
    return cells.astype(object)


def open_parquet(path: Path) -> Any:
    """A Parquet file, or a folder of them, as one dataset."""
    import pyarrow.dataset

    if path.is_dir() and not any(part.suffix in (".parquet", ".pq", "") for part in path.iterdir()):
        raise SutureError("It is a folder without Parquet files. Name one table.")
    return pyarrow.dataset.dataset(path, format="parquet", partitioning="hive")


def read_parquet(path: Path) -> Sheet:
    dataset = open_parquet(path)
    check_width(len(dataset.schema))
    cells = dataset.count_rows() * len(dataset.schema)
    if cells > _MOST_CELLS_A_BYTE * sum(Path(part).stat().st_size for part in dataset.files):
        check_unpacked(8 * cells)
    return from_arrow(dataset.to_table())


def from_arrow(table: pa.Table, first_row: int = 1) -> Sheet:
    descriptions = json.loads((table.schema.metadata or {}).get(DESCRIPTIONS, b"{}"))
    # pandas stores a nameless index so. Numbers there count the rows, but text identifies them.
    indexes = (field for field in table.schema if field.name.startswith("__index_level_"))
    table = table.drop_columns([field.name for field in indexes if pa.types.is_integer(field.type)])
    sheet = from_frame(table.to_pandas(types_mapper=_NULLABLE.get, ignore_metadata=True), first_row)
    described = (replace(cells, description=as_text(descriptions.get(cells.name))) for cells in sheet.columns)
    return replace(sheet, columns=tuple(described))
