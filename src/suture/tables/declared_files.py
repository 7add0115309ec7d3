"""What ``--columns`` names: a file that declares how a table's columns are read."""

from collections.abc import Collection

from suture.base.errors import SutureError, unknown_name
from suture.base.outputs import PathLike
from suture.tables.cells import Sheet
from suture.tables.columns_file import read_columns_file
from suture.tables.declarations import Declared


def apply_columns_file(
    path: PathLike | None, sheet: Sheet, table_name: str, known: Collection[str]
) -> tuple[Sheet, dict[str, Declared]]:
    """The sheet as a columns file describes it, and the file's declarations.

    A later table, whose columns are ``known`` from an earlier one, may lack some that the file names.
    """
    filed = read_columns_file(path, {*sheet.names, *known}) if path else {}
    if not known and (absent := [column for column in filed if column not in sheet.names]):
        raise SutureError(
            f"{path} does not fit {table_name}. {unknown_name('column', absent[0], sheet.names)}"
        )
    return sheet, filed
