"""Case weights from a column of a table."""

from dataclasses import replace

import numpy as np
import pandas as pd

from suture.base.arrays import Mask
from suture.base.errors import SutureError
from suture.outcomes.case_weights import read_weights
from suture.tables.reading.table import Table
from suture.tables.settings.options import EVERY_VALUE, ReadOptions
from suture.tables.sheets.names import find_column
from suture.tables.typed_columns import convert

WEIGHTS = "weighs the rows"


def with_weights(reading: ReadOptions | None, name: str | None) -> ReadOptions:
    """The reader's options, under which the column ``name`` holds exact numbers, whatever they look like."""
    reading = reading or ReadOptions()
    if not name:
        return reading
    return replace(
        reading,
        numbers=(*reading.numbers, name),
        keep=(*reading.keep, name),
        trust=(*reading.trust, name),
        not_missing={**reading.not_missing, name: (*reading.not_missing.get(name, ()), EVERY_VALUE)},
    )


def weights_in(table: Table, name: str | None, needed: Mask | None = None) -> pd.Series | None:
    """The checked weights of a table that was read `with_weights`. Only the ``needed`` rows must have one."""
    if not name:
        return None
    name = find_column(name, table.frame.columns)
    weights = table.frame[name].astype(float)
    cells, inexact = weights.astype(object), table.unread.get(name, np.False_)
    if name in table.sheet.names and len(weights) == len((own := table.sheet.column(name)).stored):
        inexact = inexact | convert(own, table.decisions[name]).marked.get("bound", np.False_)
    cells[np.broadcast_to(inexact, len(cells))] = "text"
    if needed is not None:
        cells[~needed & ~(weights >= 0)] = weights[weights > 0].mean()
    try:
        return pd.Series(read_weights(cells, len(cells), table.locate), name=name)
    except SutureError as error:
        raise error.within(f"{table.name}:") from None
