"""Tables of risks, one row for each row of the input."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Indices
from suture.tables.reading.interpreting import Table
from suture.validation.held_out import HeldOut


def risk_columns(each_horizon: Sequence[HeldOut], repeat: int = 0, prefix: str = "") -> dict[str, Any]:
    """One repeat's risks, and any weights that scored them."""
    columns: dict[str, Any] = {}
    for held_out in each_horizon:
        kind = held_out.outcome.kind
        columns |= kind.columns(held_out.risks[repeat], prefix + kind.output_word)
        columns |= {f"{prefix}weight{kind.suffix}": held_out.weights[repeat]} if kind.is_censored else {}
    if not repeat and each_horizon[0].outcome.case_weights is not None:
        columns["case_weight"] = each_horizon[0].case_weights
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
