"""What is said, or asked, of stray numbers. Each task decides which it can do without."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Mask
from suture.base.errors import counted
from suture.base.notices import Notice
from suture.base.questions import question
from suture.tables.checks.strays import find_strays, within
from suture.tables.column_inference.roles import quoted
from suture.tables.matrix.encoding import as_numbers
from suture.tables.sheets.cells import Sheet
from suture.tables.sheets.names import columns_named

_MOST_LISTED = 12
_TOPIC = "Values far beyond all others are kept, but not used (--trust COL uses them)"


@dataclass(frozen=True)
class StrayCells:
    """The ``rows`` of a column that hold strays. With a second unit, ``between`` parts the two."""

    cells: pd.Series
    rows: Mask
    between: float | None

    @classmethod
    def find(cls, frame: pd.DataFrame, trusted: Collection[str] = ()) -> list["StrayCells"]:
        found = []
        for name, cells in frame.select_dtypes("number").items():
            numbers = as_numbers(cells, name) if name not in trusted else np.empty(0)
            if (strays := find_strays(numbers)).spans:
                low, high = strays.spans[0]
                between = (low if high == np.inf else high) if strays.second_unit else None
                found.append(cls(cells, within(strays.spans, numbers), between))
        return found

    @property
    def name(self) -> str:
        return str(self.cells.name)

    def notice(self, sheet: Sheet | None = None, *, stops: bool) -> Notice:
        where = sheet.locate_all(self.rows) if sheet else f"index {self.cells.index[self.rows][0]}"
        name, trust = self.name, f"--trust {quoted(self.name)}"
        if self.between is None:
            first = f"{self.cells[self.rows].iloc[0]:.15g}"
            count = counted(int(self.rows.sum()), "value")
            found = f"'{name}' has {count} far beyond all others, such as '{first}' ({where})"
            values = (f"{value:.15g}" for value in self.cells[self.rows].unique()[:_MOST_LISTED])
            missing = quoted(f"{name}={','.join(values)}")
            ways = f"Correct the table, give --missing {missing}, or if it is real give {trust}."
            harm, topic = "which would sway the estimates", _TOPIC
        else:
            numbers = as_numbers(self.cells, name)
            above, below = numbers > self.between, (numbers > 0) & (numbers < self.between)
            ratio = np.median(numbers[above]) / np.median(numbers[below])
            found = (
                f"'{name}' seems to be in two units: {counted(int(above.sum()), 'value')} above "
                f"{self.between:g} are about {ratio:,.0f} times the {int(below.sum()):,} below"
            )
            convert = quoted(f"{name} > {self.between:g}: /FACTOR")
            ways = f"Give --convert {convert}, leave it out with --drop, or if both are real give {trust}."
            harm, topic = "so nothing learnt from it would hold", ""
        if stops:
            return question(name, f"{found}, {harm}. {ways}")
        rest = "kept but not used" if self.between is None else "and the rarer are kept but not used"
        return Notice(name, f"{found}, {rest}. {ways}", True, topic)


def stray_notices(
    found: Iterable[StrayCells], vital: Collection[str] = (), sheet: Sheet | None = None
) -> Iterator[Notice]:
    """Two units stop any task, and a far value stops one that cannot do without the ``vital`` columns."""
    return (one.notice(sheet, stops=one.between is not None or one.name in vital) for one in found)


def without_strays(frame: pd.DataFrame, found: Iterable[StrayCells]) -> pd.DataFrame:
    return frame.assign(**{strays.name: frame[strays.name].mask(strays.rows) for strays in found})


def trusted_columns(trust: Any, frame: pd.DataFrame) -> list[str]:
    """The columns that an estimator's ``trust`` names; True names all."""
    return list(frame.columns) if trust is True else columns_named(trust or (), frame.columns)
