"""Simple conditions on a column, by which rows are split and a set of rows is put into words."""

from typing import Literal, NamedTuple

import numpy as np

from suture.base.arrays import Mask, Matrix, Vector
from suture.base.privacy import FEWEST_PATIENTS
from suture.tables.matrix.schema import Column, Schema

_MOST_LEVELS = 50


class Condition(NamedTuple):
    position: int
    relation: Literal["gap", "level", "from", "under"]
    value: float = np.nan

    def holds(self, values: Matrix) -> Mask:
        cells = values[:, self.position]
        if self.relation == "gap":
            return np.isnan(cells)
        return {"level": np.equal, "from": np.greater_equal, "under": np.less}[self.relation](
            cells, self.value
        )

    def describe(self, schema: Schema) -> str:
        column = schema[self.position]
        if self.relation == "level" and column.is_category:
            is_shared = bool(column.pooled) and self.value == len(column.levels) - 1
            return f"'{column.name}' is " + ("rare" if is_shared else f"'{column.levels[int(self.value)]}'")
        said = {"gap": "missing", "level": "{:.10g}", "from": "{:.10g} or more", "under": "under {:.10g}"}
        return f"'{column.name}' is {said[self.relation].format(self.value)}"


def conditions_on(values: Matrix, schema: Schema, cuts: int) -> list[Condition]:
    """Each column's gap and levels, or up to ``cuts`` thresholds. None sets only a few rows apart."""
    return [one for at, column in enumerate(schema) for one in _of_column(at, column, values[:, at], cuts)]


def _of_column(position: int, column: Column, cells: Vector, cuts: int) -> list[Condition]:
    known, rows = np.sort(cells[~np.isnan(cells)]), len(cells)
    counts = {Condition(position, "gap"): rows - len(known)}
    distinct, first, sizes = np.unique(known, return_index=True, return_counts=True)
    if column.is_category:
        common = zip(distinct[:_MOST_LEVELS], sizes, strict=False)
        counts |= {Condition(position, "level", code): size for code, size in common}
    elif len(distinct) > 1:
        above = np.arange(1, len(distinct))
        if len(above) > 2 * cuts:
            at_quantiles = np.searchsorted(first, np.arange(1, cuts + 1) * len(known) / (cuts + 1))
            above = np.unique(at_quantiles.clip(1, len(distinct) - 1))
        for at in above[first[above] >= FEWEST_PATIENTS]:
            counts[Condition(position, "from", _roundest(*distinct[at - 1 : at + 1]))] = (
                len(known) - first[at]
            )
    return [one for one, count in counts.items() if FEWEST_PATIENTS <= count <= rows - FEWEST_PATIENTS]


def _roundest(low: float, high: float) -> float:
    """A number with few digits, above ``low`` and at most ``high``."""
    tried = (float(f"{point:.{digits}g}") for digits in range(1, 11) for point in ((low + high) / 2, high))
    return next((number for number in tried if low < number <= high), high)
