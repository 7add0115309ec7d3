"""What is said, or asked, of stray numbers. Each task decides which it can do without."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Mask
from suture.base.errors import counted
from suture.base.notices import Notice, Places
from suture.base.questions import question
from suture.base.settings import OWN_TRUST, Setting
from suture.tables.checks.strays import find_strays, within
from suture.tables.matrix.encoding import as_numbers
from suture.tables.sheets.cells import Sheet
from suture.tables.sheets.names import columns_named

_MOST_LISTED = 12
_TOPIC = "Values far beyond all others are kept, but not used"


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
        """A question if the task ``stops`` for these values; else a notice that it does without them."""
        if self.between is None:
            asked = self._far_question(sheet)
            told = replace(asked, is_open=False, consequence="kept but not used", topic=_TOPIC)
        else:
            asked = self._unit_question(self.between, sheet)
            told = replace(asked, is_open=False, consequence="and the rarer are kept but not used")
        return asked if stops else told

    def _far_question(self, sheet: Sheet | None) -> Notice:
        name, strays = self.name, self.cells[self.rows]
        values = [f"{value:.15g}" for value in strays.unique()[:_MOST_LISTED]]
        return question(
            name,
            f"'{name}' has {counted(len(strays), 'value')} far beyond all others",
            code="far-values",
            cells=(values[0],),
            rows=sheet.locate_all(self.rows) if sheet else Places("index", (strays.index[0],), 1),
            consequence="which would sway the estimates",
            note="Correct any slip in the table.",
            settings=(
                Setting("missing", _Codes(",".join(values)), name, "makes such a value a gap"),
                Setting("trust" if sheet else OWN_TRUST, column=name, effect="uses it, if it is real"),
            ),
        )

    def _unit_question(self, between: float, sheet: Sheet | None) -> Notice:
        name, numbers = self.name, as_numbers(self.cells, self.name)
        above, below = numbers[numbers > between], numbers[(numbers > 0) & (numbers < between)]
        return question(
            name,
            f"'{name}' seems to be in two units: {counted(len(above), 'value')} above {between:g} "
            f"are about {np.median(above) / np.median(below):,.0f} times the {len(below):,} below",
            code="two-units",
            count=len(above) + len(below),
            consequence="so nothing learnt from it would hold",
            settings=(
                Setting("convert", f"> {between:g}: /FACTOR", name, "brings them to one unit"),
                Setting("drop", column=name, effect="leaves the column out"),
                Setting("trust" if sheet else OWN_TRUST, column=name, effect="uses both, if they are real"),
            ),
        )


class _Codes(str):
    """Several codes: parted by commas on the command line, and a list in Python."""

    def __repr__(self) -> str:
        return f"[{self}]"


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
