"""Excel and OpenDocument workbooks."""

import zipfile
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from suture.base.errors import SutureError
from suture.base.notices import Notice
from suture.tables.files.frames import simplified
from suture.tables.layout.header import find_header
from suture.tables.layout.rows import HEAD_ROWS
from suture.tables.layout.tidying import tidy, without_spacers
from suture.tables.settings.options import ReadOptions
from suture.tables.sheets.cells import Sheet
from suture.tables.sheets.limits import check_cells, check_unpacked, check_width
from suture.tables.sheets.names import find_sheet, other_sheets


def read_workbook(path: Path, options: ReadOptions, known: Collection[str]) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError

    parts = {}
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            parts = {part.filename: part.file_size for part in archive.infolist()}
    check_unpacked(sum(parts.values()))
    try:
        with path.open("rb") as stream:
            # Given a name, the library trusts its suffix; only then does it recognise a password.
            workbook = CalamineWorkbook.from_object(path if path.suffix == ".xlsx" and not parts else stream)
        load = partial(workbook.get_sheet_by_name, load_merged_cells="mimetype" not in parts)
        page, notices = _choose(workbook.sheets_metadata, load, options.sheet)
    except PasswordError:
        raise SutureError("It is password-protected. Save a copy without a password.") from None
    except CalamineError as error:
        raise SutureError(
            f"It cannot be opened as a workbook ({error}). Save the table in a new one."
        ) from error
    return without_spacers(_table(page, options, known)).noting(*notices)


def _choose(
    listing: list[Any], load: Callable[[str], Any], wanted: str | int | None
) -> tuple[Any, list[Notice]]:
    """The sheet that was asked for, or else the first visible one that holds a table."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    sheets = [sheet for sheet in listing if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if wanted is not None:
        return load(find_sheet(wanted, names)), []
    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible] or names
    pages = [page for page in map(load, visible) if page.height]
    if not pages:
        raise SutureError("It has no data rows and no usable values.")
    # A cover or a page of notes is far smaller than the table.
    largest = max(page.height * page.width for page in pages)
    tables = [page for page in pages if page.height > 1 and page.height * page.width > largest / 5]
    chosen = next((page for page in tables if page.width > 1), (tables or pages)[0])
    others = [page.name for page in pages if page is not chosen and page.height > 1]
    return chosen, other_sheets("Sheet", chosen.name, others, len(tables) > 1)


def _table(page: Any, options: ReadOptions, known: Collection[str]) -> Sheet:
    check_width(page.width)
    check_cells(page.height * page.width)
    rows = page.to_python(empty_as_none=True)
    top, left = page.start or (0, 0)
    places = top + 1 + np.arange(len(rows))
    header = find_header(rows[:HEAD_ROWS], places[:HEAD_ROWS].tolist(), options.header, known)
    grid = np.empty((len(rows), page.width), dtype=object)
    grid[:] = rows
    _fill_merged(page, grid, top, left, header.start)
    grid[grid == ""] = None
    stored = (simplified(pd.Series(column, dtype=object)) for column in grid[header.start :].T)
    sheet = Sheet(
        header.columns(stored), places[header.start :], has_header=bool(header.headings), title=page.name
    )
    return tidy(sheet.noting(*header.notices), header)


def _fill_merged(page: Any, grid: np.ndarray, top: int, left: int, start: int) -> None:
    """A cell that is merged down several rows, such as a patient's number, holds for each of them."""
    from python_calamine import MergedCellsNotSupported

    with suppress(MergedCellsNotSupported):
        for (first, column), (last, _) in page.merged_cell_ranges:
            if start <= first - top < len(grid) and 0 <= column - left < grid.shape[1]:
                grid[first - top : last - top + 1, column - left] = grid[first - top, column - left]
