"""Decide what each column is: its kind, role, missing codes, decimal mark and levels.

This changes no cell. The result, `Decisions`, is saved in a model, and `typed_columns` carries it out.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import cast

import numpy as np

from suture.base.errors import counted
from suture.base.notices import Notice
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.settings import Setting
from suture.tables.cell_parsers.gaps import is_gap
from suture.tables.column_inference import roles, vocabulary
from suture.tables.column_inference.conventions import Conventions
from suture.tables.column_inference.decisions import ColumnDecision, Kind
from suture.tables.column_inference.kinds import find_kind, usual_unit
from suture.tables.column_inference.labelling import as_declared, described
from suture.tables.column_inference.missing_codes import Code, corroborated
from suture.tables.column_inference.orders import with_order, without_non_answers
from suture.tables.column_inference.per_column import Inference, infer_numbers, infer_words, with_role
from suture.tables.settings.declarations import Declared
from suture.tables.sheets.cells import Cells, Sheet
from suture.tables.sheets.distinct import as_text
from suture.tables.sheets.names import split_names
from suture.tables.typed_columns.recoding import recoded


def decide(
    sheet: Sheet, declared: Mapping[str, Declared], known: Mapping[str, ColumnDecision]
) -> tuple[dict[str, ColumnDecision], list[Notice]]:
    """How to read each column, and the doubts. A ``known`` column keeps its decision."""
    sheet.prepare()
    conventions = Conventions(sheet)
    inferred = {
        cells.name: Inference(_adapted(known[cells.name], cells, declared[cells.name], conventions))
        if cells.name in known
        else _infer(cells, declared[cells.name], conventions)
        for cells in sheet.columns
    }
    columns, notices, by_name = {}, [], {cells.name: cells for cells in sheet.columns}
    for name, codes in corroborated({name: found.codes for name, found in inferred.items()}).items():
        column = inferred[name].column
        column = as_declared(column if name in known else described(column, by_name[name]), declared[name])
        clear = (as_text(code.value) for code in codes if code.is_clear)
        column = replace(column, missing=(*column.missing, *clear))
        columns[name], of_order = (
            (column, []) if name in known else with_order(column, by_name[name], declared[name])
        )
        notices += (
            [_doubt(name, code) for code in codes if not code.is_clear] + inferred[name].notices + of_order
        )
    return columns, notices


def _adapted(
    column: ColumnDecision, cells: Cells, declared: Declared, conventions: Conventions
) -> ColumnDecision:
    """An earlier decision for a new file, which may write its decimals and dates in another way."""
    if column.is_numeric:
        shown = declared.decimal or conventions.decimal(cells)
        earlier = "" if conventions.rules_out_commas(cells) else column.decimal
        column = replace(column, decimal=shown or earlier)
        if not column.unit and vocabulary.names_unit(column.name, unit := usual_unit(cells, shown or ".")):
            column = replace(column, unit=unit)
    if column.kind == "date":
        order = declared.date_order or conventions.date_order(cells) or column.date_order
        column = replace(column, date_order=order)
    column = replace(
        column,
        missing=tuple(dict.fromkeys((*column.missing, *declared.missing))),
        not_missing=tuple(dict.fromkeys((*column.not_missing, *declared.not_missing))),
        blank=declared.blank or column.blank,
        not_applicable=declared.not_applicable or column.not_applicable,
        recode=(*column.recode, *declared.recode),
        convert=declared.convert or column.convert,
        limits=() if declared.trust else column.limits,
        trusted=declared.trust or column.trusted,
        words_settled=declared.words_settled or column.words_settled,
    )
    if column.ordered and column.order and not declared.codes_settled:
        named = [cells.labels.get(text, text) for text in cells.distinct.texts if not is_gap(text)]
        return without_non_answers(
            column, cells, named, [*column.order, *split_names(declared.grades, named)]
        )
    return column


def _infer(cells: Cells, declared: Declared, conventions: Conventions) -> Inference:
    decimal = declared.decimal or conventions.decimal(cells) or conventions.likely_decimal(cells)
    missing = tuple(dict.fromkeys((*cells.missing, *declared.missing)))
    if declared.recode:
        cells = recoded(cells, declared.recode)[0]
    if declared.grades:
        declared = replace(declared, kind="category")
    if declared.kind:
        kind, unit = cast(Kind, declared.kind), usual_unit(cells, decimal or ".")
    elif conventions.holds_lists(cells) and not declared.decimal:
        kind, unit = "category", ""
    else:
        kind, unit = find_kind(cells, decimal or ".", missing)
    column = ColumnDecision(
        cells.name,
        kind,
        missing=missing,
        missing_ranges=cells.missing_ranges,
        not_missing=declared.not_missing,
        blank=declared.blank,
        not_applicable=declared.not_applicable,
        kept=declared.role == "keep",
        recode=declared.recode,
        convert=declared.convert,
        limits=() if declared.trust else declared.limits or (),
        trusted=declared.trust or bool(declared.limits and np.isfinite(declared.limits).all()),
        words_settled=declared.words_settled,
    )
    if declared.role == "identifier":
        return Inference(replace(column, kind="text", role="identifier", reason=roles.IDENTIFIER))
    if column.is_numeric:
        found = infer_numbers(replace(column, decimal=decimal, unit=unit), cells, declared)
        if not found.is_coded:
            return found
        coded = infer_words(replace(column, kind="category"), cells, replace(declared, kind="category"))
        return replace(coded, notices=[roles.scattered_notice(cells.name)])
    if kind == "date":
        column = replace(column, date_order=declared.date_order or conventions.date_order(cells))
        return Inference(with_role(column, declared, "carried", roles.DATE))
    return infer_words(column, cells, declared)


def _doubt(name: str, code: Code) -> Notice:
    value, rows = as_text(code.value), counted(code.count, "row")
    cells: tuple[str, ...]
    if code.count < FEWEST_PATIENTS:  # It may be a patient's own value, which a report must be able to drop.
        finding, shown, cells = f"has {rows} with what may be a code", "What may be a code", (value,)
    else:
        finding, shown, cells = f"holds {value} in {rows}", f"{value}, which may be a gap,", ()
    return Notice(
        name,
        f"'{name}' {finding}",
        True,
        f"{shown} is kept as a value",
        code="suspected-code",
        cells=cells,
        count=code.count,
        consequence="which is kept as a value",
        settings=(Setting("missing", value, name, "makes it a gap, if it stands for one"),),
    )
