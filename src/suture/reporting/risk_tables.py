"""Tables of risks, one row for each row of the input."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Level, Matrix, Vector
from suture.outcomes import Outcome
from suture.tables.reading.interpreting import Table


def risk_columns(
    risks: Matrix, classes: Sequence[Level], event: int | None, prefix: str = "risk"
) -> dict[str, Vector]:
    """``risk`` for the event or, with several classes, ``risk_CLASS`` for each."""
    if event is not None:
        return {prefix: risks[:, event]}
    return {f"{prefix}_{name}": risks[:, at] for at, name in enumerate(classes)}


def outcome_columns(outcome: Outcome) -> dict[str, Any]:
    """Each row's class and, where there is an event, 1 or 0 for it. Both are blank where it is not known."""
    columns = {"outcome": pd.Series(outcome.classes, dtype=object).reindex(outcome.labels).to_numpy()}
    if outcome.event is not None:
        columns["event"] = (
            pd.Series(outcome.labels == outcome.event, dtype="Int64").mask(~outcome.known).array
        )
    return columns


def placed(columns: Mapping[str, Any], rows: Indices, table: Table) -> dict[str, pd.Series]:
    """Columns that hold only some ``rows``, with blanks in the table's others."""
    return dict(pd.DataFrame(columns, index=rows).reindex(range(len(table.frame))).items())


def numbered(table: Table, columns: Mapping[str, Any]) -> pd.DataFrame:
    return with_identifiers(table, {"row": np.arange(1, len(table.frame) + 1), **columns})


def with_identifiers(table: Table, columns: Mapping[str, Any]) -> pd.DataFrame:
    """``columns`` after the table's identifiers. An identifier that shares a name with one is renamed."""
    names = list(dict.fromkeys([*table.decisions.identifiers, *filter(None, [table.decisions.group])]))
    identifiers = table.frame[names].rename(columns={name: f"{name}_in_table" for name in columns})
    return pd.concat([identifiers, pd.DataFrame(columns, index=table.frame.index)], axis="columns")
