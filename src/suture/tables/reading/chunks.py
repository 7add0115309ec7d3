"""A table that may exceed memory: decide on a sample of it, and then convert it a chunk at a time."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from suture.base.arrays import Vector
from suture.base.errors import SutureError
from suture.base.outputs import PathLike
from suture.base.settings import Setting
from suture.tables.column_inference.decisions import Decisions
from suture.tables.column_inference.roles import if_unvarying, role_notices
from suture.tables.column_inference.vocabulary import may_name_patients
from suture.tables.files.frames import simplified
from suture.tables.files.streams import stream_sheets
from suture.tables.layout.tidying import without_spacers
from suture.tables.patients.keys import patient_hashes
from suture.tables.reading.interpreting import WHERE, interpret
from suture.tables.reading.table import Table
from suture.tables.settings.options import ReadOptions
from suture.tables.sheets.cells import ARROW_TEXT, Sheet
from suture.tables.sheets.distinct import as_text

Priority = Callable[[Sheet, int], Vector]
"""A number from 0 to 1 for each row of a sheet, given how many rows came before it."""

_SCANNED_ROWS, _WATCHED_ROWS = 20_000, 1_000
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
    priority: Priority | None = None,
) -> Table:
    """At most ``rows`` rows, spread evenly over the whole file, which is ``scanned`` some rows at a time."""
    priority = priority or _by_runs
    path, unselected = Path(path), replace(options, where=())
    sheets = stream_sheets(path, options, decisions.names if decisions else (), scanned)
    sample, total = _systematic_sample(sheets, rows, priority)
    table = interpret(without_spacers(sample), path.name, unselected, decisions)
    if options.where:  # As in a whole table, all rows decide how the cells are read.
        sample, total = _systematic_sample(
            (part.sheet for part in read_chunks(path, options, table.decisions, scanned)), rows, priority
        )
        table = _decided_as(table, sample, unselected, decisions)
    return replace(table, rows_in_file=total)


def read_patients(path: PathLike, options: ReadOptions, rows: int, scanned: int = _SCANNED_ROWS) -> Table:
    """As `read_sample`; but if patients have several rows, the file is read again for all those of some.

    Rows sorted by date may never repeat a patient in the first sample, so a likely key is watched meanwhile.
    """
    lowest: dict[str, pd.Series] = {}

    def watching(sheet: Sheet, first_row: int) -> Vector:
        for name in filter(may_name_patients, sheet.names):
            hashes = pd.Series(_by_patient(name, sheet, first_row), sheet.places)
            both = pd.concat([lowest[name], hashes]) if name in lowest else hashes
            lowest[name] = both[~both.index.duplicated()].nsmallest(_WATCHED_ROWS)
        return _by_runs(sheet, first_row)

    sample = read_sample(path, options, rows, None, scanned, watching)
    key = sample.decisions.group
    if key is None:
        repeated = (name for name, hashes in lowest.items() if hashes.nunique() < len(hashes))
        key = next((name for name in repeated if sample.decisions[name].role == "identifier"), None)
    elif not sample.patients.have_visits(sample.frame):
        return sample
    if key is None or len(sample.frame) == sample.rows_in_file:
        return sample
    return read_sample(path, options, rows, None, scanned, partial(_by_patient, key))


def _by_runs(sheet: Sheet, first_row: int) -> Vector:
    """Runs of rows follow the golden-ratio sequence, whose lowest values are evenly spaced."""
    return (first_row + np.arange(len(sheet.places))) // _RUN * (np.sqrt(5) - 1) / 2 % 1


def _by_patient(key: str, sheet: Sheet, first_row: int) -> Vector:
    distinct = sheet.column(key).distinct
    texts = pd.Series(distinct.array, dtype=ARROW_TEXT).mask(distinct.gaps)
    return patient_hashes(texts.iloc[distinct.positions], first_row)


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


def _systematic_sample(sheets: Iterator[Sheet], rows: int, priority: Priority) -> tuple[Sheet, int]:
    """The ``rows`` of lowest priority, and the count of all rows, in one pass."""
    held: list[Sheet] = []
    priorities, total, cutoff = np.empty(0), 0, 1.0
    for sheet in sheets:
        new = priority(sheet, total)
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
