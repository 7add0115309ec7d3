"""A table that may exceed memory: decide on a sample of it, and then convert it a chunk at a time."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from suture.base.errors import SutureError
from suture.base.outputs import PathLike
from suture.tables.cells import Sheet
from suture.tables.decisions import Decisions
from suture.tables.distinct import as_text
from suture.tables.formats.frames import simplified
from suture.tables.formats.streams import stream_sheets
from suture.tables.formats.tidying import without_spacers
from suture.tables.options import ReadOptions
from suture.tables.reading import WHERE, interpret
from suture.tables.table import Table

_SCANNED_ROWS = 20_000
_RUN = 8  # Neighbouring rows are sampled together, so that a patient's repeated rows show.


def read_chunks(path: PathLike, options: ReadOptions, decisions: Decisions, rows: int) -> Iterator[Table]:
    """A file's rows in order, as tables of at most ``rows`` that are all read by the same decisions.

    Columns that ``decisions`` lacks are decided on the first chunk. No chunk is empty.
    """
    path, is_empty = Path(path), True
    for sheet in stream_sheets(path, options, decisions.names, rows):
        used = tuple(cells for cells in sheet.columns if as_text(cells.heading) or cells.name in decisions)
        sheet = replace(sheet, columns=used) if sheet.has_header else sheet
        table = interpret(sheet, path.name, options, decisions, may_be_empty=True)
        added = (column for column in table.decisions if column.name not in decisions)
        decisions = replace(decisions, columns=(*decisions, *added))
        if len(table.frame):
            is_empty = False
            yield table
    if is_empty:
        raise SutureError(f"No row of {path.name} meets --where.")


def read_sample(path: PathLike, options: ReadOptions, rows: int, decisions: Decisions | None = None) -> Table:
    """At most ``rows`` rows, spread evenly over the whole file; every row if there are no more."""
    path = Path(path)
    sheets: Iterator[Sheet]
    if options.where:
        unselected = decisions or read_sample(path, replace(options, where=()), rows).decisions
        sheets = (table.sheet for table in read_chunks(path, options, unselected, _SCANNED_ROWS))
    else:
        sheets = stream_sheets(path, options, decisions.names if decisions else (), _SCANNED_ROWS)
    sample, total = _spread(sheets, rows)
    table = interpret(without_spacers(sample), path.name, replace(options, where=()), decisions)
    return replace(table, rows_in_file=total)


def _spread(sheets: Iterator[Sheet], rows: int) -> tuple[Sheet, int]:
    """Keep the runs of rows whose turn in a golden-ratio sequence comes first. Such runs lie evenly."""
    sample, turns, total = None, np.empty(0), 0
    for sheet in sheets:
        runs = (total + np.arange(len(sheet.places))) // _RUN
        new = runs * (np.sqrt(5) - 1) / 2 % 1
        total += len(sheet.places)
        wanted = new <= turns.max() if len(turns) >= rows else np.ones(len(new), dtype=bool)
        sample = sheet if sample is None else _joined(sample, sheet.take(wanted))
        turns = np.r_[turns, new[wanted]]
        kept = np.sort(np.argsort(turns, kind="stable")[:rows])
        sample, turns = sample.take(kept), turns[kept]
    assert sample is not None  # An empty file has been refused.
    return sample, total


def _joined(first: Sheet, second: Sheet) -> Sheet:
    columns = tuple(
        replace(upper, stored=simplified(pd.concat([upper.stored, lower.stored])))
        for upper, lower in zip(first.columns, second.columns, strict=True)
    )
    # What --where said of one chunk is not true of the sample.
    notices = [notice for notice in (*first.notices, *second.notices) if notice.topic != WHERE]
    places = np.r_[first.places, second.places]
    return replace(first, columns=columns, places=places, notices=tuple(dict.fromkeys(notices))[:20])
