"""Statistical disclosure control of counts, by primary and complementary cell suppression.

A count of few patients reads ``<5``. The complementary cells, from which subtraction would recover it, read
as the range that a reader could work out anyway.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse.csgraph import dijkstra

from suture.base.arrays import Indices, Mask, Matrix
from suture.base.privacy import FEWEST_PATIENTS
from suture.tables.matrix.top_coding import patient_counts
from suture.validation.diagnostics.disclosure import are_few

FEW = f"<{FEWEST_PATIENTS}"
FOOTNOTE = (
    f"{FEW} stands for the rows of fewer than {FEWEST_PATIENTS} patients, and a count that would give it "
    "back by subtraction is a range."
)
_ALREADY_HIDDEN = 1e-3


@dataclass(frozen=True)
class Counts:
    """Counts of rows as they may be published: their bounds, and which are of ``few`` patients."""

    low: Indices
    high: Indices
    few: Mask

    @classmethod
    def of(cls, codes: Indices, groups: Indices, size: int) -> "Counts":
        """The rows with each code from 0 to ``size - 1``."""
        return cls.of_suppressed(suppressed_counts(codes, groups, size))

    @classmethod
    def of_suppressed(cls, stored: Indices) -> "Counts":
        """From what `suppressed_counts` gave, or from the exact counts that an older model holds."""
        stored = _suppress(stored, are_few(stored))
        few, high = stored < 0, np.abs(stored)
        low, largest = np.where(few, 1, stored), stored.argmax()
        if stored[largest] > 0:
            low[largest] = max(1, stored[largest] - high[few].sum())
            high[largest] -= few.sum()
        return cls(low, high, few)

    def __getitem__(self, place: Any) -> "Counts":
        return Counts(self.low[place], self.high[place], self.few[place])

    @property
    def is_exact(self) -> Mask:
        return (self.low == self.high) & ~self.few

    @property
    def middle(self) -> Matrix:
        return (self.low + self.high) / 2

    def pooled(self, parts: list[list[int]]) -> "Counts":
        """One count for each list of places."""
        low, high = (np.array([ends[part].sum() for part in parts]) for ends in (self.low, self.high))
        few = [self.few[part].any() and np.count_nonzero(self.high[part]) == 1 for part in parts]
        return Counts(low, high, np.array(few))

    def texts(self) -> list[str]:
        """``<5``, ``120`` or ``116 to 119``."""
        return [
            FEW if few else f"{low:,}" if low == high else f"{low:,} to {high:,}"
            for low, high, few in zip(self.low, self.high, self.few, strict=True)
        ]


def suppressed_counts(codes: Indices, groups: Indices, size: int) -> Indices:
    """The rows with each code, in a form that may be stored.

    A code that few patients have gets ``-n``, for at most n rows. Its rows are added to the largest count.
    """
    return _suppress(np.bincount(codes, minlength=size), are_few(patient_counts(codes, groups, size)))


def cross_counts(codes: Indices, parts: Indices, groups: Indices, shape: tuple[int, int]) -> Counts:
    """The rows with each code (down) in each part (across), for a reader who knows both margins.

    The margin of the codes is `Counts.of`. A code that few patients have is ``<5`` in every part, since a
    zero would tell which part they are in.
    """
    totals, cells, size = Counts.of(codes, groups, shape[0]), codes * shape[1] + parts, shape[0] * shape[1]
    counts = np.bincount(cells, minlength=size).reshape(shape)
    few = are_few(patient_counts(cells, groups, size)).reshape(shape) | totals.few[:, None]
    if not few.any():
        return Counts(counts, counts, few)
    sizes = counts.sum(axis=0)
    low = np.where(few, ~totals.few[:, None], np.minimum(counts, FEWEST_PATIENTS))
    high = np.where(few, _most_rows(counts[few]), sizes * (counts > 0))
    # The margin is one more column. It enters a row's sum negated, so its rise and fall are swapped.
    margin = counts.sum(axis=1)
    hidden = _complementary(
        np.column_stack([counts, margin]),
        few=np.column_stack([few, totals.few]),
        hidden=np.column_stack([few, totals.few]) | ~totals.is_exact[:, None],
        can_rise=np.column_stack([counts < high, margin > totals.low]),
        can_fall=np.column_stack([counts > low, margin < totals.high]),
    )
    if hidden is None:
        return Counts(0 * counts, np.minimum.outer(totals.high, sizes), np.zeros_like(few))
    low, high = (np.where(hidden[:, :-1], ends, counts) for ends in (low, high))
    return Counts(*_tightened(low, high, totals, sizes), few)


def _suppress(counts: Indices, few: Mask) -> Indices:
    stored = np.where(few, -_most_rows(counts[few]), counts)
    if stored.max() > 0:
        stored[stored.argmax()] += counts[few].sum()
    return stored


def _most_rows(counts: Indices) -> int:
    """A round bound on the rows of few patients: 4, or where they have several visits 8, 16 and so on."""
    most = FEWEST_PATIENTS - 1
    while most < counts.max(initial=0):
        most *= 2
    return most


def _complementary(counts: Indices, few: Mask, hidden: Mask, can_rise: Mask, can_fall: Mask) -> Mask | None:
    """All the cells to hide so that each of the ``few`` could hold another count; None if that cannot be.

    A count can change while the margins stay only along a cycle of hidden cells, which rise and fall in turn.
    Each cycle is a shortest path between the table's rows and columns, and prefers cells that are large.
    """
    height, hidden, exposed = len(counts), hidden.copy(), few.copy()
    while exposed.any():
        row, column = np.argwhere(exposed)[0]
        costs = np.where(hidden, _ALREADY_HIDDEN, 1 + 1 / np.maximum(counts, 1))
        costs[row, column] = 0  # No edge.
        graph = np.zeros((sum(counts.shape),) * 2)
        graph[:height, height:], graph[height:, :height] = costs * can_rise, (costs * can_fall).T
        starts, ends = [height + column, row], [row, height + column]
        lengths, previous = dijkstra(graph, indices=starts, return_predecessors=True)
        lengths = np.where([can_rise[row, column], can_fall[row, column]], lengths[[0, 1], ends], np.inf)
        if np.isinf(lengths[way := lengths.argmin()]):
            return None
        exposed[row, column], node = False, ends[way]
        while (before := previous[way, node]) >= 0:
            cell = min(before, node), max(before, node) - height
            hidden[cell], exposed[cell], node = True, False, before
    return hidden


def _tightened(low: Indices, high: Indices, totals: Counts, sizes: Indices) -> tuple[Indices, Indices]:
    """Tighten each cell's bounds by the other cells' and the margins, until none changes."""
    while True:
        width = (high - low).sum()
        for axis, least, most in ((0, sizes, sizes), (1, totals.low[:, None], totals.high[:, None])):
            low = np.maximum(low, least - high.sum(axis, keepdims=True) + high)
            high = np.minimum(high, most - low.sum(axis, keepdims=True) + low)
        if (high - low).sum() == width:
            return low, high
