"""A table that may exceed memory: decide on a sample of it, and then convert it a chunk at a time."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from suture.base.arrays import Vector
from suture.base.errors import SutureError
from suture.base.outputs import PathLike
from suture.base.settings import Setting
from suture.tables.column_inference.decisions import Decisions
from suture.tables.column_inference.roles import if_unvarying, role_notices
from suture.tables.files.frames import simplified
from suture.tables.files.streams import stream_sheets
from suture.tables.layout.tidying import without_spacers
from suture.tables.reading.interpreting import WHERE, interpret
from suture.tables.reading.table import Table
from suture.tables.settings.options import ReadOptions
from suture.tables.sheets.cells import ARROW_TEXT, Sheet
from suture.tables.sheets.distinct import as_text

_SCANNED_ROWS = 20_000
_SLACK = 1.5  # How far the sample may grow before it is thinned.
_MOST_NOTICES = 20
_RUN = 8  # Neighbouring rows are sampled together, so that a patient's repeated rows show.


def read_chunks(path: PathLike, options: ReadOptions, decisions: Decisions, rows: int) -> Iterator[Table]:
    """A file's rows in order, as tables of at most ``rows`` that are all read by the same decisions.

    Columns that ``decisions`` lacks are decided on the first chunk. No chunk is empty.
    """
    path, is_empty = Path(path), True
    for sheet in stream_sheets(path, options, decisions.names, rows):
        sheet = _headed(sheet, decisions, path.name) if sheet.has_header else sheet
        table = interpret(sheet, path.name, options, decisions, is_chunk=True)
        added = (column for column in table.decisions if column.name not in decisions)
        decisions = replace(decisions, columns=(*decisions, *added))
        if len(table.frame):
            is_empty = False
            yield table
    if is_empty:
        raise SutureError(f"No row of {path.name} meets {Setting('where')}.")


def read_sample(
    path: PathLike,
    options: ReadOptions,
    rows: int,
    decisions: Decisions | None = None,
    scanned: int = _SCANNED_ROWS,
) -> Table:
    """At most ``rows`` rows, spread evenly over the whole file, which is ``scanned`` some rows at a time."""
    path, unselected = Path(path), replace(options, where=())
    sheets = stream_sheets(path, options, decisions.names if decisions else (), scanned)
    sample, total = _systematic_sample(sheets, rows)
    table = interpret(without_spacers(sample), path.name, unselected, decisions)
    if options.where:  # As in a whole table, all rows decide how the cells are read.
        sample, total = _systematic_sample(
            (part.sheet for part in read_chunks(path, options, table.decisions, scanned)), rows
        )
        table = _decided_as(table, sample, unselected, decisions)
    return replace(table, rows_in_file=total)


def _decided_as(table: Table, sheet: Sheet, options: ReadOptions, earlier: Decisions | None) -> Table:
    """Chosen rows, read as ``table`` was. A column that does not vary among them is set aside."""
    chosen = interpret(sheet, table.name, options, table.decisions)
    of_cells = interpret(table.sheet, table.name, options, table.decisions).notices
    columns = tuple(
        column if earlier and column.name in earlier else if_unvarying(column, chosen.frame[column.name])
        for column in chosen.decisions
    )
    notices = [notice for notice in table.notices if notice not in of_cells]
    for column in columns:
        notices += role_notices(column) if column.role != table.decisions[column.name].role else []
    return replace(
        chosen, decisions=replace(chosen.decisions, columns=columns), notices=(*chosen.notices, *notices)
    )


def _headed(sheet: Sheet, decisions: Decisions, name: str) -> Sheet:
    """The sheet without the unnamed columns that only space the others out."""
    spacers = {cells.name for cells in sheet.columns if not as_text(cells.heading)} - set(decisions.names)
    for at, cells in enumerate(sheet.columns, 1):
        if cells.name in spacers and (rows := cells.distinct.spread(~cells.distinct.gaps)).any():
            raise SutureError(
                f"Column {at} of {name} has no heading, but holds a value ({sheet.locate_all(rows)}). "
                "Give it a heading."
            )
    return replace(sheet, columns=tuple(cells for cells in sheet.columns if cells.name not in spacers))


def _systematic_sample(sheets: Iterator[Sheet], rows: int) -> tuple[Sheet, int]:
    """A sample of ``rows``, and the count of all rows, in one pass.

    Each run of rows gets a priority from the golden-ratio sequence, whose lowest values are evenly spaced.
    """
    held: list[Sheet] = []
    priorities, total, cutoff = np.empty(0), 0, 1.0
    for sheet in sheets:
        runs = (total + np.arange(len(sheet.places))) // _RUN
        new = runs * (np.sqrt(5) - 1) / 2 % 1
        total += len(sheet.places)
        held.append(sheet.take(new <= cutoff))
        priorities = np.r_[priorities, new[new <= cutoff]]
        if len(priorities) > _SLACK * rows:
            sample, priorities = _thinned(held, priorities, rows)
            held, cutoff = [sample], priorities.max()
    return _thinned(held, priorities, rows)[0], total


def _thinned(sheets: list[Sheet], priorities: Vector, rows: int) -> tuple[Sheet, Vector]:
    kept = np.sort(np.argsort(priorities, kind="stable")[:rows])
    columns = tuple(
        replace(
            parts[0],
            stored=_joined([cells.stored for cells in parts]),
            levels=tuple(dict.fromkeys(level for cells in parts for level in cells.levels)),
        )
        for parts in zip(*(sheet.columns for sheet in sheets), strict=True)
    )
    # The count of chosen rows in one chunk is not that of the sample.
    notices = dict.fromkeys(one for sheet in sheets for one in sheet.notices if one.code != WHERE)
    places = np.concatenate([sheet.places for sheet in sheets])
    joined = replace(sheets[0], columns=columns, places=places, notices=tuple(notices)[:_MOST_NOTICES])
    return joined.take(kept), priorities[kept]


def _joined(parts: list[pd.Series]) -> pd.Series:
    if all(part.dtype == ARROW_TEXT for part in parts):
        return pd.concat(parts, ignore_index=True)
    is_uniform = all(part.dtype == parts[0].dtype for part in parts)
    # A long record number would not survive in a common type of floats.
    return simplified(pd.concat(parts if is_uniform else [part.astype(object) for part in parts]))
