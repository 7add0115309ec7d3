"""The columns and levels that flags name. A column may be typed in any style."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import pandas as pd

from suture.base.errors import SutureError
from suture.tables.formats.names import as_spelled, find_column
from suture.tables.options import several

Value = TypeVar("Value")


def columns_named(given: Any, columns: Iterable[str]) -> list[str]:
    """The columns that the user named, each of which must exist."""
    known = list(columns)
    names = split_names([as_spelled(str(item), known) for item in several(given)], known)
    return list(dict.fromkeys(find_column(name, known) for name in names))


def by_column(given: Mapping[str, Value], columns: Collection[str], flag: str) -> dict[str, Value]:
    """The same values, under the table's spellings of their columns."""
    found: dict[str, Value] = {}
    for typed, value in given.items():
        if (name := as_spelled(typed, columns)) in found:
            raise SutureError(f"{flag} names '{name}' twice. Give it once.")
        found[name] = value
    return found


def levels_named(given: Any, cells: pd.Series) -> list[Any]:
    return split_names(given, [str(level) for level in cells.dropna().unique()])


def split_names(given: Any, known: Sequence[str] = ()) -> list[Any]:
    """Names given one by one or with commas between. A known name may itself hold a comma."""
    names: list[Any] = []
    for item in several(given):
        whole = not isinstance(item, str) or item in known
        names += [item] if whole else [part.strip() for part in str(item).split(",") if part.strip()]
    return list(dict.fromkeys(names))
