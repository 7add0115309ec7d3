"""Cells to dates, or to days since 1970 where they predict."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from suture.base.arrays import Mask
from suture.tables.cell_parsers.dates import parse_date, shown_orders
from suture.tables.cell_parsers.gaps import is_no_measurement
from suture.tables.column_inference.decisions import ColumnDecision
from suture.tables.sheets.cells import Cells
from suture.tables.typed_columns.marks import Converted, in_rows
from suture.tables.typed_columns.text_columns import read_words, text_column

EPOCH = np.datetime64("1970-01-01", "us")


def convert_dates(cells: Cells, column: ColumnDecision) -> Converted:
    marked: dict[str, Mask] = {}
    if cells.stored.dtype.kind == "M" and not (column.blank or column.missing):
        moments = cells.stored.dt.tz_localize(None).to_numpy(dtype="datetime64[us]")
    else:
        words = read_words(cells, column)
        found, marked = _parse_dates(words, column.date_order)
        marked = in_rows(marked, cells.distinct.spread)
        if marked and not needs_dates(column):
            return Converted(text_column(words, cells.distinct), marked)
        moments = cells.distinct.spread(found)
    days = (moments - EPOCH) / np.timedelta64(1, "D")
    return Converted(pd.Series(days if column.role == "predictor" else moments), marked)


def needs_dates(column: ColumnDecision) -> bool:
    """Dates that are only carried through stay text if some cannot be read, so that none is lost."""
    return column.role == "predictor" or column.kept


def _parse_dates(words: pa.Array, order: str) -> tuple[np.ndarray, dict[str, Mask]]:
    with suppress(pa.ArrowInvalid):  # ISO dates are read together.
        return words.cast(pa.timestamp("us")).to_numpy(zero_copy_only=False), {}
    texts = ["" if text is None or is_no_measurement(text) else text for text in words.to_pylist()]
    found = pa.array([parse_date(text, order) for text in texts], pa.timestamp("us"))
    unread = found.is_null().to_numpy(zero_copy_only=False) & np.array(list(map(bool, texts)), dtype=bool)
    undecided = np.zeros_like(unread)
    if not order:
        undecided[unread] = [bool(shown_orders([texts[at]])) for at in np.flatnonzero(unread)]
    return found.to_numpy(zero_copy_only=False), {"undecided": undecided, "unreadable": unread & ~undecided}
