"""A file or a DataFrame to a typed table: take its cells, decide about each column, and convert."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Mask
from suture.base.errors import SutureError, SutureWarning
from suture.base.notices import Notice, merged
from suture.base.outputs import PathLike
from suture.base.questions import stop_for
from suture.tables.cell_parsers.numbers import commoner_mark
from suture.tables.column_inference import decide, roles
from suture.tables.column_inference.decisions import ColumnDecision, Decisions
from suture.tables.files import check_sheet, read_sheet
from suture.tables.files.frames import from_frame, with_named_index
from suture.tables.files.text import inner_suffix
from suture.tables.formula.conditions import columns_in, rows_meeting
from suture.tables.matrix.containers import as_frame
from suture.tables.patients import find_key, key_notice
from suture.tables.reading.table import Table, not_applicable
from suture.tables.settings.declarations import as_settled, declarations
from suture.tables.settings.declared_files import apply_columns_file
from suture.tables.settings.options import ALWAYS, ReadOptions
from suture.tables.sheets.cells import Sheet
from suture.tables.sheets.names import columns_named, name_key
from suture.tables.typed_columns import convert
from suture.tables.typed_columns.conversion_notices import (
    check_readable,
    conversion_notices,
    gap_notices,
    unread_question,
    would_mislead,
)

__all__ = ["Table", "not_applicable", "read", "read_table"]

DEFAULTS = ReadOptions()
WHERE = "chosen-rows"  # The code of the notice that counts the rows which meet the conditions.


def read(
    source: Any,
    *,
    decisions: Decisions | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | int | None = None,
    date_order: str | None = None,
    missing: Any = None,
    not_missing: Any = None,
    keep_codes: bool = False,
    blank: Mapping[str, str] | None = None,
    not_applicable: Mapping[str, str] | None = None,
    keep: Sequence[str] = (),
    categories: Sequence[str] = (),
    numbers: Sequence[str] = (),
    identifiers: Sequence[str] = (),
    columns: PathLike | None = None,
    where: Sequence[str] = (),
    recode: Mapping[str, Mapping[object, object]] | None = None,
    convert: Mapping[str, str] | None = None,
    trust: Sequence[str] = (),
    ordered: Any = None,
) -> pd.DataFrame:
    """Read a table as a DataFrame in which every gap, however it was written, is a null.

    What the reader doubts is a warning; `read_table` gives every notice instead.

    Parameters
    ----------
    source : path, DataFrame or Arrow table
        A file of any format that suture reads, or a pandas, polars or Arrow table.
    decisions : Decisions, optional
        Those of an earlier table, whose columns are then read in the same way.
    sheet, header : str, int or bool, optional
        The sheet, by name or number, and the line of the names; ``header=False`` says that there are none.
    encoding, separator, decimal, date_order : str, optional
        How the text is written. By default each is found from the file.
    missing, not_missing, blank, not_applicable, recode, convert : mapping, optional
        What some cells stand for, by column. `ReadOptions` gives the form of each.
    keep_codes : bool, default False
        Take no undeclared number for a gap.
    keep, categories, numbers, identifiers, trust : str or list of str, default ()
        The columns that predict, hold categories, hold numbers, name a record, or have real outliers.
    ordered : str, list of str or mapping, optional
        The columns that hold the grades of a scale, perhaps with those grades, lowest first.
    columns : path, optional
        A TOML file of such choices, or a REDCap data dictionary.
    where : str or list of str, default ()
        Conditions, such as "age >= 18". A row is read if it meets them all.

    Returns
    -------
    pandas.DataFrame
        The patients' rows, with typed columns.

    Raises
    ------
    OpenQuestions
        If no reading of a column is safe.

    Examples
    --------
    >>> read(pd.DataFrame({"age": ["61", ">89", "n/a"]}))["age"].tolist()
    [61, 89, <NA>]
    """
    given = locals()
    options = {one.name: given[one.name] for one in fields(ReadOptions) if given[one.name] is not None}
    table = read_table(source, ReadOptions(**options), decisions)
    stop_for(table.notices)
    for notice in merged(notice for notice in table.notices if notice.doubtful):
        warnings.warn(notice.text, SutureWarning, stacklevel=2)
    return table.frame


def read_table(source: Any, options: ReadOptions = DEFAULTS, decisions: Decisions | None = None) -> Table:
    """Read a file or a DataFrame, with what was decided about it and why.

    Parameters
    ----------
    source : path, DataFrame or Arrow table
        A file of any format that suture reads, or a pandas, polars or Arrow table.
    options : ReadOptions, default ReadOptions()
        What the reader need not decide itself.
    decisions : Decisions, optional
        Those of an earlier table, whose columns are then read in the same way.

    Returns
    -------
    Table
        Its ``frame`` is what `read` returns, its ``decisions`` say how each column was read, and its
        ``notices`` hold what the reader did, doubts or must ask. Nothing is raised for an open question.

    Examples
    --------
    >>> read_table(pd.DataFrame({"id": [7, 8, 9], "sex": ["F", "f", "M"]})).decisions.carried
    {'id': 'identifier'}
    """
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        sheet = read_sheet(path, options, decisions.names if decisions else ())
        return interpret(sheet, path.name, options, decisions)
    sheet = from_frame(with_named_index(source) if isinstance(source, pd.DataFrame) else as_frame(source))
    try:
        check_sheet(sheet)
    except SutureError as error:
        raise error.within("Cannot read the table.") from None
    return interpret(sheet, "the table", options, decisions)


def interpret(
    sheet: Sheet, name: str, options: ReadOptions, earlier: Decisions | None, *, is_chunk: bool = False
) -> Table:
    """The table in a sheet's cells. Whatever concerns a whole file is not judged from one chunk of it."""
    known = {column.name: column for column in earlier or ()}
    sheet = _with_known_names(sheet, known)
    sheet, filed = apply_columns_file(options.columns, sheet, name, known)
    declared = declarations(options, filed, sheet.names, known)
    columns, doubts = decide(sheet, as_settled(declared, known) if is_chunk else declared, known)
    sheet = _selected(sheet, columns, options, is_chunk)
    frame, changes, unread = _converted(sheet, columns, is_chunk)
    fresh = [column for column in columns if column not in known]
    columns |= {column: roles.if_unvarying(columns[column], frame[column]) for column in fresh}
    group = earlier.group if earlier and earlier.group in columns else None
    if group is None and not is_chunk:
        # Of a columns file's identifiers, the first is the record's; the others may be surnames or postcodes.
        first = [column for column, own in filed.items() if own.role == "identifier"][:1]
        group = _key(frame, columns, [*columns_named(options.identifiers, columns | known), *first], fresh)
    if (
        group in fresh
        and columns[group].role != "identifier"
        and not (declared[group].role or declared[group].kind)
    ):
        columns[group] = ColumnDecision(group, "text", "identifier", roles.IDENTIFIER, columns[group].missing)
        frame[group] = convert(sheet.column(group), columns[group]).values
        doubts, changes = ([one for one in said if one.column != group] for said in (doubts, changes))
    set_aside = [notice for column in fresh for notice in roles.role_notices(columns[column])]
    grouping = [key_notice(frame[group])] if group in fresh else []
    for column in fresh:  # A mistyped rule is refused now, and not when the table is written.
        if columns[column].not_applicable not in ("", ALWAYS):
            levels = {cells.name: cells.levels for cells in sheet.columns}
            rows_meeting(columns[column].not_applicable, frame, strict=not options.where, levels=levels)
    notices = (*sheet.notices, *changes, *doubts, *set_aside, *grouping)
    decisions = Decisions(tuple(columns.values()), group)
    guessed = {
        cells.name: {*columns[cells.name].missing}
        - {*declared[cells.name].missing, *cells.missing, *cells.labels}
        for cells in sheet.columns
        if cells.name not in known
    }
    sheet = _with_dialect(sheet, name, columns)
    return Table(frame, decisions, notices, name, sheet, len(frame), unread, guessed)


def _key(
    frame: pd.DataFrame, columns: Mapping[str, ColumnDecision], flagged: list[str], fresh: list[str]
) -> str | None:
    """The patient key. A column that an earlier table made a predictor stays one."""
    identifiers = [name for name, column in columns.items() if column.role == "identifier"]
    return find_key(frame, identifiers, [name for name in flagged if name in frame], [*fresh, *identifiers])


def _with_known_names(sheet: Sheet, known: Mapping[str, ColumnDecision]) -> Sheet:
    """Restore names that are typed in another style, or that another format moved to the description."""
    present = set(sheet.names)
    absent: dict[str, list[str]] = {}
    for name in known.keys() - present:
        absent.setdefault(name_key(name), []).append(name)
    columns, notices = [], []
    for cells in sheet.columns:
        keys = () if cells.name in known else (name_key(cells.name), name_key(cells.description))
        if key := next((key for key in keys if key and len(absent.get(key, ())) == 1), None):
            name = absent.pop(key)[0]
            notices.append(
                Notice(name, f"'{cells.name}' is read as '{name}'.", False, "Found under a similar name")
            )
            cells = replace(cells, name=name)
        columns.append(cells)
    return replace(sheet, columns=tuple(columns)).noting(*notices)


def _selected(
    sheet: Sheet, columns: Mapping[str, ColumnDecision], options: ReadOptions, is_chunk: bool
) -> Sheet:
    if not options.where:
        return sheet
    used = set().union(*(columns_in(condition, columns) for condition in options.where))
    compared = {name: replace(columns[name], role="carried", kept=True) for name in used}
    narrow = replace(sheet, columns=tuple(cells for cells in sheet.columns if cells.name in used))
    frame = _converted(narrow, compared, is_chunk)[0]
    rows = np.all(
        [rows_meeting(condition, frame, strict=not is_chunk) for condition in options.where], axis=0
    )
    conditions = " and ".join(f"'{condition}'" for condition in options.where)
    if not rows.any() and not is_chunk:
        raise SutureError(f"No row meets {conditions}.")
    finding = f"{rows.sum():,} of {len(rows):,} rows meet {conditions}"
    return sheet.take(rows).noting(Notice("", finding, code=WHERE))


def _converted(
    sheet: Sheet, columns: Mapping[str, ColumnDecision], is_chunk: bool
) -> tuple[pd.DataFrame, list[Notice], dict[str, Mask]]:
    typed, spellings, unread, notices = {}, {}, {}, list[Notice]()
    for cells in sheet.columns:
        converted = convert(cells, columns[cells.name])
        if not is_chunk:
            check_readable(sheet, cells, columns[cells.name], converted)
        typed[cells.name] = converted.values
        if (rows := converted.unread).any():
            unread[cells.name] = rows
        said = list(conversion_notices(sheet, cells, columns[cells.name], converted))
        if cells.name in unread and not is_chunk and would_mislead(columns[cells.name], converted):
            said = [unread_question(sheet, cells, rows), *(one for one in said if not one.doubtful)]
        notices += said
        if "gap" in converted.marked and columns[cells.name].role != "carried":
            spellings[cells.name] = cells.texts_at(converted.marked["gap"])
    return pd.DataFrame(typed, copy=False), [*gap_notices(spellings), *notices], unread


def _with_dialect(sheet: Sheet, name: str, columns: Mapping[str, ColumnDecision]) -> Sheet:
    """Complete a text file's dialect with what only its name and its cells show."""
    if sheet.dialect is None:
        return sheet
    decimal = commoner_mark(column.decimal for column in columns.values()) or "."
    is_named_csv = inner_suffix(Path(name)) == ".csv"
    return replace(sheet, dialect=replace(sheet.dialect, decimal=decimal, is_named_csv=is_named_csv))
