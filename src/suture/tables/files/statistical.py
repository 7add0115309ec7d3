"""SPSS, Stata and SAS files, with their labels and declared missing codes."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from suture.base.errors import SutureError
from suture.base.notices import Notice
from suture.tables.files.calendars import with_dates
from suture.tables.files.frames import from_frame
from suture.tables.files.text import NAME_ENCODING, checked_encoding, encoding_notice
from suture.tables.sheets.cells import Cells, Sheet
from suture.tables.sheets.distinct import as_text
from suture.tables.sheets.limits import check_cells, check_width

READERS = {
    ".sav": "sav",
    ".zsav": "sav",
    ".por": "por",
    ".dta": "dta",
    ".sas7bdat": "sas7bdat",
    ".xpt": "xport",
}

_WESTERN = "cp1252"  # What these programs write on Windows, where a file states no encoding.


def read_statistical(path: Path, program: str, encoding: str | None) -> Sheet:
    import pyreadstat

    is_assumed = encoding is None and not _states_encoding(path, program)
    try:
        frame, about = _load(
            path, program, _WESTERN if is_assumed else encoding and checked_encoding(encoding)
        )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise SutureError(f"It is damaged, or in another encoding ({error}).", NAME_ENCODING) from error
    sheet = from_frame(frame)
    columns = []
    for cells in sheet.columns:
        stored, lost = with_dates(cells.stored, about.original_variable_types.get(cells.heading), program)
        if about.readstat_variable_types.get(cells.heading) == "float" and stored.dtype.kind == "f":
            stored = stored.astype(np.float32)  # Or 1.1 would be 1.100000023841858.
        if lost.any():
            finding = f"'{cells.name}' has impossible dates, taken as gaps"
            sheet = sheet.noting(Notice(cells.name, finding, True, rows=sheet.locate_all(lost)))
        columns.append(_described(replace(cells, stored=stored), about))
    sheet = replace(sheet, columns=_with_measures(columns, about.variable_measure))
    return (
        sheet.noting(encoding_notice(_WESTERN)) if is_assumed and not all(map(_is_ascii, columns)) else sheet
    )


def _states_encoding(path: Path, program: str) -> bool:
    """SAS transport files do not, nor those of Stata 13 and earlier."""
    if program != "dta":
        return program != "xport"
    with path.open("rb") as stream:
        return bool(re.search(rb"<release>(11[89]|12)", stream.read(40)))


def _load(path: Path, program: str, encoding: str | None) -> tuple[pd.DataFrame, Any]:
    """The stored cells, and what the file says of them."""
    import pyreadstat

    read = partial(getattr(pyreadstat, f"read_{program}"), path, disable_datetime_conversion=True)
    if program != "por":
        read = partial(read, encoding=encoding)
    if program == "sav":
        read = partial(read, user_missing=True)
    about = read(metadataonly=True)[1]
    check_width(about.number_columns)
    check_cells(about.number_columns * (about.number_rows or 0))
    frame, about = read()
    if program == "sas7bdat" and (catalogue := path.with_suffix(".sas7bcat")).exists():
        # Given the catalogue itself, the library would put labels in place of a measurement's values.
        formats = pyreadstat.read_sas7bcat(catalogue, encoding=encoding)[1].value_labels
        about.variable_value_labels = {
            name: formats.get(form, {}) for name, form in about.variable_to_label.items()
        }
    return frame, about


def _is_ascii(cells: Cells) -> bool:
    texts = cells.distinct.texts if cells.is_text else ()
    return all(map(str.isascii, (cells.name, cells.description, *cells.labels.values(), *texts)))


def _with_measures(columns: list[Cells], measures: dict[str, str]) -> tuple[Cells, ...]:
    """Mark what SPSS calls ordinal, unless that is its own default.

    It has given that measure to every labelled or few-valued number, so it then calls none nominal, and even
    columns of two values ordinal.
    """
    numeric = [cells for cells in columns if cells.is_numeric]
    ordinal = {cells.name: cells for cells in numeric if measures.get(cells.heading or "") == "ordinal"}
    pairs = sum(cells.stored.nunique() <= 2 for cells in ordinal.values())
    nominal = sum(measures.get(cells.heading or "") == "nominal" for cells in numeric)
    if pairs > nominal:
        return tuple(columns)
    return tuple(replace(cells, ordered=cells.name in ordinal) for cells in columns)


def _described(cells: Cells, about: Any) -> Cells:
    labels = about.variable_value_labels.get(cells.heading, {})
    declared = [(span["lo"], span["hi"]) for span in about.missing_ranges.get(cells.heading, [])]
    return replace(
        cells,
        description=as_text(about.column_names_to_labels.get(cells.heading)),
        labels={
            as_text(code): as_text(label)
            for code, label in labels.items()
            # Labels of letters in a numeric column belong to Stata's .a to .z, which are gaps already.
            if as_text(label) and isinstance(code, str) == cells.is_text
        },
        missing=tuple(as_text(low) for low, high in declared if low == high),
        missing_ranges=tuple((max(low, -1e308), min(high, 1e308)) for low, high in declared if low != high),
    )
