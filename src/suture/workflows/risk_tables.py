"""Tables of risks, one row for each row of the input."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from suture.base.arrays import Level, Matrix, Vector
from suture.tables.reading import Table


def risk_columns(
    risks: Matrix, classes: Sequence[Level], event: int | None, prefix: str = "risk"
) -> dict[str, Vector]:
    """``risk`` for the event or, with several classes, ``risk_CLASS`` for each."""
    if event is not None:
        return {prefix: risks[:, event]}
    return {f"{prefix}_{name}": risks[:, at] for at, name in enumerate(classes)}


def with_identifiers(table: Table, columns: Mapping[str, Any]) -> pd.DataFrame:
    """``columns`` after the table's identifiers. An identifier that shares a name with one is renamed."""
    names = list(dict.fromkeys([*table.decisions.identifiers, *filter(None, [table.decisions.group])]))
    identifiers = table.frame[names].rename(columns={name: f"{name}_in_table" for name in columns})
    return pd.concat([identifiers, pd.DataFrame(columns, index=table.frame.index)], axis="columns")
