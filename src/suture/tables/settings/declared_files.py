"""What the ``columns`` setting names: a TOML file of declarations, or a REDCap data dictionary."""

from collections.abc import Collection
from pathlib import Path

from suture.base.errors import SutureError, unknown_name
from suture.base.outputs import PathLike
from suture.tables.settings.columns_file import read_columns_file
from suture.tables.settings.declarations import Declared
from suture.tables.settings.redcap.dictionary import read_dictionary
from suture.tables.settings.redcap.export import describe_export, match_columns
from suture.tables.sheets.cells import Sheet


def apply_columns_file(
    path: PathLike | None, sheet: Sheet, table_name: str, known: Collection[str]
) -> tuple[Sheet, dict[str, Declared]]:
    """The sheet as a columns file describes it, and the file's declarations.

    A later table, whose columns are ``known`` from an earlier one, may lack some that the file names.
    """
    if path and (fields := read_dictionary(Path(path))) is not None:
        columns = match_columns(fields, sheet)
        if not columns and not known:
            raise SutureError(f"{path} does not fit {table_name}. None of its fields is a column there.")
        return describe_export(sheet, fields, columns, known)
    filed = read_columns_file(path, {*sheet.names, *known}) if path else {}
    if not known and (absent := [column for column in filed if column not in sheet.names]):
        raise SutureError(
            f"{path} does not fit {table_name}. {unknown_name('column', absent[0], sheet.names)}"
        )
    return sheet, filed
