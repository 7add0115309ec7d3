"""A typed column, with marks on the rows where something notable happened."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from suture.base.arrays import Mask


@dataclass(frozen=True)
class Converted:
    """A typed column. ``marked`` has the rows where something notable happened, under the name of what did.

    The names are "gap" (a word or sign for one), "code", "unreadable", "undecided" (a date), "respelled",
    "recoded", "converted", "outside" (the declared limits), and the flags of ``Number``. A name without
    rows is absent.
    """

    values: pd.Series
    marked: dict[str, Mask]

    @property
    def unread(self) -> Mask:
        """The cells that say something, but have no value."""
        rows = self.marked.get("unreadable", np.False_) | self.marked.get("outside", np.False_)
        return rows & self.values.isna().to_numpy() if rows.any() else np.zeros(len(self.values), dtype=bool)


def in_rows(marked: dict[str, Mask], by_row: Callable[[Mask], Mask]) -> dict[str, Mask]:
    return {name: by_row(mask) for name, mask in marked.items() if mask.any()}
