"""Another cohort's grades, which it may spell in its own way, as the model's."""

import re
from typing import Any

import pandas as pd

from suture.base.errors import SutureError, listed
from suture.base.notices import Notice
from suture.base.settings import Setting
from suture.outcomes import OutcomeKind
from suture.outcomes.levels import level_key
from suture.tables.reading.table import Table
from suture.tables.settings.options import ReadOptions
from suture.tables.sheets.names import columns_named


def lists_grades(reading: ReadOptions | None, target: str | None, table: Table) -> bool:
    scales = reading.ordered if reading else {}
    return any(
        grades and target in columns_named(name, table.frame.columns) for name, grades in scales.items()
    )


def in_model_grades(table: Table, kind: OutcomeKind, are_listed: bool) -> tuple[pd.Series, list[Notice]]:
    """Grades are matched by name or, where the user listed as many as the model has, by their place."""
    name, grades, said = kind.target, kind.classes, []
    cells, order = table.frame[name].astype(object), table.decisions[name].order
    own = order if are_listed and len(order) == len(grades) else grades
    known = dict(zip(map(_key, own), grades, strict=True))
    if [*known] != [*map(_key, grades)]:
        said.append(
            Notice(name, f"In '{name}', {listed(own, 30)} are taken as the model's {listed(grades, 30)}")
        )
    found = cells.dropna().unique()
    if strange := [level for level in found if _key(level) not in known]:
        raise SutureError(
            f"It holds {listed(strange)}, but the model's grades are {listed(grades, 12)}.",
            Setting("ordered", "GRADES", name, f"lists this table's names for those {len(grades)}, in turn"),
            Setting("recode", "VALUE", name, "joins a grade to another"),
        )
    return cells.map({level: known[_key(level)] for level in found}), said


def _key(grade: Any) -> Any:
    """2, 2.0 and "02" are one grade."""
    text = level_key(grade)
    return float(text) if re.fullmatch(r"[+-]?\d+(\.\d+)?", text) else text
