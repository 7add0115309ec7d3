"""DataFrames, whose columns already have types."""

import numpy as np
import pandas as pd
from pandas.api import types

from suture.tables.matrix.containers import exact_numbers
from suture.tables.sheets.cells import TEXT, Cells, Sheet
from suture.tables.sheets.distinct import as_text
from suture.tables.sheets.limits import check_width
from suture.tables.sheets.names import named_sheet

DESCRIPTIONS = b"suture.descriptions"  # The key of the columns' descriptions in an Arrow schema.


def from_frame(frame: pd.DataFrame, first_row: int = 1) -> Sheet:
    check_width(frame.shape[1])
    columns = [_column(str(name), cells) for name, cells in frame.items()]
    return named_sheet(columns, first_row + np.arange(len(frame)))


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
        return exact_numbers(cells)
    return cells.astype(object)


def _column(name: str, cells: pd.Series) -> Cells:
    if not isinstance(cells.dtype, pd.CategoricalDtype):
        return Cells(name, simplified(cells))
    levels = dict.fromkeys(filter(None, map(as_text, cells.cat.categories)))
    return Cells(name, simplified(cells), nominal=True, levels=tuple(levels), ordered=cells.cat.ordered)
