"""One column's running tallies, block by block, as the rows of a file go by."""

from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from suture.base.arrays import Indices, Mask, Vector
from suture.tables.cell_parsers.numbers import parse_number, shown_mark
from suture.tables.layout.summaries.tallies import Tally
from suture.tables.sheets.cells import Cells

_MOST_BLOCKS = 12  # That one subtotal of subtotals may span.
_GROUPED = r"-?\d{1,3}([.,' \x{a0}]\d{3})+([.,]\d+)?"
_LARGEST = 1e100  # Sums of squares stay finite.


class RunningTally:
    """The tally of a column above any row. Rows are added when first needed, so ask from the top down.

    ``skipped`` marks the rows that are no patients, and ``ends`` lists where blocks end. Both may grow, but
    only below the rows that were asked for.
    """

    def __init__(self, cells: Cells, skipped: Mask, ends: list[int]) -> None:
        self.cells, self._skipped, self._ends = cells, skipped, ends
        self._tallied, self._ended = 0, 0
        self._open, self._closed, self._blocks = Tally(), Tally(), list[Tally]()
        self._spans: dict[int, Tally] = {}

    def continuing(self, earlier: "RunningTally") -> "RunningTally":
        """This tally, starting from all rows of the same column in the ``earlier`` sheet."""
        self._open = earlier.above(len(earlier.cells.stored), 1)
        self._closed, self._blocks = earlier._closed, earlier._blocks
        return self

    @cached_property
    def numbers(self) -> Vector:
        """Each row's number; NaN for any other cell."""
        if (numbers := self.cells.direct_numbers) is None:
            distinct, mark = self.cells.distinct, shown_mark(self.cells.typed_sample) or "."
            if self.cells.is_text and not any(text[0] in "-0123456789" for text in self.cells.typed_sample):
                return np.full(len(self._skipped), np.nan)
            entries = distinct.plain_numbers(mark if self.cells.is_text else ".").copy()
            if len(others := np.flatnonzero(np.isnan(entries))) < len(entries):
                texts = distinct.array.take(others)
                is_grouped = pc.match_substring_regex(texts, f"^{_GROUPED}$")
                parsed = (parse_number(text, mark) for text in texts.filter(is_grouped).to_pylist())
                entries[others[np.asarray(is_grouped)]] = [one.value if one else np.nan for one in parsed]
            numbers = distinct.spread(entries)
        return np.where(np.abs(numbers) < _LARGEST, numbers, np.nan)

    @cached_property
    def filled(self) -> Mask:
        if self.cells.direct_numbers is not None:
            return ~np.isnan(self.cells.direct_numbers)
        return self.cells.distinct.spread(~self.cells.distinct.gaps)

    def above(self, row: int, blocks: int | None) -> Tally:
        """The patients above a row in the last few ``blocks``, counting the open one; or in all."""
        for end in self._ends[self._ended :]:
            self._tally(end)
            self._blocks = [*self._blocks[-_MOST_BLOCKS:], self._open]
            self._open, self._closed, self._ended = Tally(), self._closed + self._open, self._ended + 1
            self._spans = {}
        self._tally(row)
        if (key := blocks or 0) not in self._spans:
            earlier = [self._closed] if blocks is None else self._blocks[::-1][: blocks - 1]
            self._spans[key] = sum(earlier, self._open)
        return self._spans[key]

    def running_totals(self, start: int, stop: int) -> tuple[Mask, Mask]:
        """Which rows hold a number, and which the open block's running sum, count or count of ones."""
        block = self.above(start, 1)
        numbers = np.where(self._skipped[start:stop], np.nan, self.numbers[start:stop])
        is_number, is_total = ~np.isnan(numbers), np.zeros(len(numbers), dtype=bool)
        for before, steps, slack in (
            (block.total, np.where(is_number, numbers, 0), 1e-3 * np.abs(numbers)),
            (block.count, is_number, 0),
            (block.rows, ~self._skipped[start:stop], 0),
            (block.at_high if block.high == 1 else 0, numbers == 1, 0),
        ):
            is_total |= np.abs(before + np.cumsum(steps) - steps - numbers) <= slack
        return is_number, is_total & (np.abs(numbers) > 1)

    def equal_rows(self, row: int, among: Indices) -> Indices:
        return among[self.numbers[among] == self.numbers[row]]

    def _tally(self, row: int) -> None:
        if row > self._tallied:
            rows = slice(self._tallied, row)
            used = ~self._skipped[rows]
            self._open += Tally.of(self.numbers[rows][used], int((self.filled[rows] & used).sum()))
            self._tallied, self._spans = row, {}
