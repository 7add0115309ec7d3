"""Cells to levels or text."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from suture.tables.cell_parsers.gaps import is_gap
from suture.tables.cell_parsers.levels import fold, speller
from suture.tables.cell_parsers.numbers import parse_number
from suture.tables.column_inference.decisions import ColumnDecision
from suture.tables.sheets.cells import TEXT, Cells
from suture.tables.sheets.distinct import Distinct
from suture.tables.typed_columns.marks import Converted, in_rows

_MODELLED_LEVELS = 20


def convert_words(cells: Cells, column: ColumnDecision) -> Converted:
    distinct, words = cells.distinct, read_words(cells, column)
    lost = pc.and_(words.is_null(), pc.not_equal(distinct.array, "")).to_numpy(zero_copy_only=False)
    marked = {"gap": lost & distinct.gaps, "code": lost & ~distinct.gaps}
    if column.levels:
        respell, typed = speller(column.levels), words.to_pylist()
        levels = [word and respell(word) for word in typed]
        marked["respelled"] = np.array([word != level for word, level in zip(typed, levels, strict=True)])
        words = pa.array(levels, pa.string())
    values = text_column(words, distinct)
    # Text with many levels would be taken for free text by the estimators.
    if column.role == "predictor" and (len(column.levels) > _MODELLED_LEVELS or column.kept or column.order):
        values = values.astype("category")
        present = dict.fromkeys(values.cat.categories)
        values = values.cat.reorder_categories(
            [*{level: None for level in column.order if level in present} | present],
            ordered=column.ordered,
        )
    return Converted(values, in_rows(marked, distinct.spread))


def read_words(cells: Cells, column: ColumnDecision) -> pa.Array:
    """Each distinct entry as its label or its own text, or null for a gap."""
    labels = (cells.labels or dict(column.labels)) if column.kind == "category" else {}
    answers = {*column.not_missing, *filter(is_gap, column.levels)} | _declared_answers(cells, column)
    codes = (*column.missing, *column.missing_ranges, *cells.missing, *cells.missing_ranges)
    if not (labels or answers or codes or column.blank):
        return pc.if_else(pa.array(cells.distinct.gaps), None, cells.distinct.array)
    is_missing = _missing_test(cells, column)
    gap_labels = {fold(code) for code in column.missing if any(map(str.isalpha, code))}

    def word(text: str) -> str | None:
        if not text:
            return column.blank or None
        if text not in answers and is_missing(text):
            return None
        label = labels.get(text) or labels.get(fold(text)) if labels else None
        return None if label and text not in answers and fold(label) in gap_labels else label or text

    return pa.array([word(text) for text in cells.distinct.texts], pa.string())


def _declared_answers(cells: Cells, column: ColumnDecision) -> set[str]:
    """A declared level is an answer even if it looks like a gap, unless the user calls it one."""
    return set(filter(is_gap, cells.levels)) - {*column.missing, "?"}


def text_column(entries: pa.Array, distinct: Distinct) -> pd.Series:
    return pd.Series(
        pd.array(pc.take(entries.cast(pa.large_string()), distinct.positions, boundscheck=False), dtype=TEXT),
        copy=False,
    )


def _missing_test(cells: Cells, column: ColumnDecision) -> Callable[[str], bool]:
    codes = {fold(code) for code in (*column.missing, *cells.missing)}
    ranges = (*column.missing_ranges, *cells.missing_ranges)

    def is_missing(text: str) -> bool:
        if is_gap(text) and text not in cells.labels:
            return True
        number = parse_number(text, ".") if ranges else None
        in_range = number is not None and any(low <= number.value <= high for low, high in ranges)
        return in_range or (bool(codes) and fold(text) in codes)

    return is_missing
