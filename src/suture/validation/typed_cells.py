"""What a cell says beyond its number, where a risk depends on it: a per cent sign, or a limit's side."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from suture.base.arrays import Mask, Vector
from suture.tables.reading.table import Table
from suture.tables.typed_columns import convert

_NAMES_PER_CENT = re.compile(r"%|pct|per[ _]?cent|prozent", re.IGNORECASE)
_JUST = 1e-6  # Relative, and more than single precision loses.


def is_in_per_cent(table: Table, name: str) -> bool:
    """Whether every number but 0 in a column was typed with the sign, and not converted since."""
    if not _is_as_typed(table, name):
        return False
    signed = _typed_with(table, name, "[%％]")
    return bool(signed.any() and (signed | (table.frame[name].fillna(0) == 0)).all())


def as_fractions(table: Table, columns: pd.DataFrame) -> pd.DataFrame:
    """Some of a table's columns, with a hundredth of any that is in per cent."""
    return columns.assign(**{name: columns[name] / 100 for name in columns if is_in_per_cent(table, name)})


def hints_at_per_cent(table: Table, name: str) -> bool:
    """Whether a column's name, its unit or some of its cells say so."""
    decision = table.decisions[name]
    return _is_as_typed(table, name) and bool(
        _NAMES_PER_CENT.search(f"{name} {decision.label} {decision.shown_unit}")
        or _typed_with(table, name, "[%％]").any()
    )


def beside_cuts(table: Table, cuts: Mapping[str, Collection[float]]) -> Table:
    """The table, with each limit that meets one of its column's cut-offs moved to its own side of it.

    So <0.06 is under a cut-off of 0.06 and, among whole numbers, >89 reaches one of 90.
    """
    limited = {notice.column for notice in table.notices if notice.code == "bound"}
    moved: dict[str, Vector] = {}
    for name in limited.intersection(cuts).intersection(table.sheet.names):
        decision, own = table.decisions[name], list(cuts[name])
        values = table.frame[name].to_numpy(dtype=float, na_value=np.nan)
        if len((read := convert(table.sheet.column(name), decision)).values) != len(values):
            continue  # The rows were made from visits.
        is_limit = read.marked.get("bound", False) & (values == read.values.to_numpy(float, na_value=np.nan))
        below, above = (is_limit & _typed_with(table, name, signs) for signs in ("[<＜](?!=)", "[>＞](?!=)"))
        is_met, step = np.isin(values, own), _JUST * np.where(values == 0, _JUST, np.abs(values))
        reaches = above & np.isin(values + 1, own) & (decision.kind == "whole")
        shifts = np.select([reaches, above & is_met, below & is_met], [1, step, -step])
        moved |= {name: values + shifts} if shifts.any() else {}
    return replace(table, frame=table.frame.assign(**moved)) if moved else table


def _is_as_typed(table: Table, name: str) -> bool:
    return table.decisions[name].is_numeric and not table.decisions[name].convert


def _typed_with(table: Table, name: str, pattern: str) -> Mask:
    if (cells := table.sheet.column(name)).is_numeric:
        return np.zeros(len(cells.stored), dtype=bool)
    found = [bool(re.search(pattern, text)) for text in cells.distinct.texts]
    return cells.distinct.spread(np.array(found, dtype=bool))
