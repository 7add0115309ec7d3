"""The values that settings give to columns, and the levels that they name."""

from collections.abc import Collection, Mapping
from typing import Any, TypeVar

import pandas as pd

from suture.base.errors import SutureError
from suture.base.settings import Setting
from suture.tables.sheets.names import as_spelled, split_names

Value = TypeVar("Value")


def by_column(
    given: Mapping[str, Value], columns: Collection[str], setting: Setting | str
) -> dict[str, Value]:
    """The same values, under the table's spellings of their columns."""
    found: dict[str, Value] = {}
    for typed, value in given.items():
        if (name := as_spelled(typed, columns)) in found:
            raise SutureError(f"{setting} names '{name}' twice. Give it once.", column=name)
        found[name] = value
    return found


def levels_named(given: Any, cells: pd.Series) -> list[Any]:
    return split_names(given, [str(level) for level in cells.dropna().unique()])
