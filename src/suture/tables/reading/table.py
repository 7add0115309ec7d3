"""A table that was read: its typed frame, what was decided, and its cells as the file holds them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from suture.base.arrays import Mask
from suture.base.errors import SutureError
from suture.base.notices import Notice
from suture.tables.column_inference.decisions import Decisions
from suture.tables.formula.conditions import rows_meeting
from suture.tables.patients import Patients
from suture.tables.settings.options import ALWAYS
from suture.tables.sheets.cells import Sheet


@dataclass(frozen=True)
class Table:
    """``frame`` has a RangeIndex and nulls for gaps, and ``decisions`` covers exactly its columns.

    ``rows_in_file`` counts the rows that were read, or that a sample was drawn from. ``unread`` marks, in
    the columns that have any, the cells that say something but are null in ``frame``. They are no gaps.
    ``guessed`` has each column's missing codes that neither the user nor the file declared.
    """

    frame: pd.DataFrame
    decisions: Decisions
    notices: tuple[Notice, ...]
    name: str
    sheet: Sheet
    rows_in_file: int
    unread: Mapping[str, Mask]
    guessed: Mapping[str, set[str]] = field(default_factory=dict)

    @cached_property
    def patients(self) -> Patients:
        """Each row's patient, by the key that was found. `patients_of` also finds visits that have none."""
        return Patients.by_key(self.frame, self.decisions.group, None)

    def locate(self, row: int) -> str:
        """Where the user finds a row of the frame: "line 12" or "row 12"."""
        return self.sheet.locate(row)


def not_applicable(frame: pd.DataFrame, decisions: Decisions) -> pd.DataFrame:
    """Which gaps are declared not applicable, in each column that has such a rule."""
    marked = {}
    for column in decisions:
        if (rule := column.not_applicable) and column.name in frame:
            try:
                holds = True if rule == ALWAYS else rows_meeting(rule, frame, strict=False)
            except SutureError as error:
                raise error.within(f"Cannot tell where '{column.name}' is not applicable.") from None
            marked[column.name] = frame[column.name].isna() & holds
    return pd.DataFrame(marked, index=frame.index, dtype=bool)
