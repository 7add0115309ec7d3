"""Rows whose numbers summarise the rows above: totals, subtotals, counts, means and their kin.

No label decides, since "Total" is also a gastrectomy and "Max" a name. A row goes only if its numbers match
far better than a patient's could by chance; the less it looks like a patient, the less is asked.

`tallies` holds a column's statistics, and `running_tallies` updates them as rows go by. `matches` compares a
row with them, and says what is evidence enough. A block is the patients between two runs of summaries.
"""

from functools import cached_property
from itertools import islice

import numpy as np

from suture.base.arrays import Indices, Mask
from suture.tables.cell_parsers.gaps import is_no_measurement
from suture.tables.layout.row_labels import RowLabels
from suture.tables.layout.rows import Row, is_value, rows_at, shape
from suture.tables.layout.summaries.matches import NUMBER, Candidate, Match
from suture.tables.layout.summaries.running_tallies import RunningTally
from suture.tables.sheets.cells import Sheet
from suture.tables.sheets.distinct import as_text

_LONGEST_RUN = 12  # Of summaries below one another.
_TAIL = 6  # The last rows of a file, where summaries are likeliest.
_MOST_CELLS = 16  # Compared in one row.
_SCREENED_COLUMNS = 4  # In which every row is compared with the running total.
_FIRST_WINDOW = 128  # Rows are screened in windows, which grow while they hold no summary.
_MOST_FALSE_LEADS = 8  # Once so many patients had a blank label, it is no longer a reason to look.
_MOST_WORDED = 100  # Rows with a word for a key that are judged in one window.
_SPANS = (1, None, *range(2, 13))  # What a summary may cover: the open block, all, or the last few blocks.


class Summaries:
    """Finds the summary rows in the sheets of one file, which it must be given in order."""

    def __init__(self) -> None:
        self._search: _Search | None = None

    def find(self, sheet: Sheet, skipped: Mask, is_end: bool) -> Mask:
        """The summaries among the rows that are not ``skipped``."""
        is_whole = is_end and self._search is None
        if is_whole and np.count_nonzero(~skipped) < 3:
            return np.zeros_like(skipped)
        self._search = search = _Search(sheet, skipped.copy(), is_end, self._search)
        if is_whole and (top := search.leading_summaries()).any():
            search = _Search(sheet, skipped | top, is_end, None)
        search.run()
        return search.skipped & ~skipped


class _Search:
    """One pass over a sheet, which adds each summary to the ``skipped`` rows."""

    def __init__(self, sheet: Sheet, skipped: Mask, is_end: bool, earlier: "_Search | None") -> None:
        self.sheet, self.skipped, self.ends = sheet, skipped, list[int]()
        self.labels, self.used = RowLabels(sheet, skipped.copy()), np.flatnonzero(~skipped)
        self.tail = self.used[-_TAIL:] if is_end else self.used[:0]
        self.columns = [RunningTally(cells, skipped, self.ends) for cells in sheet.columns]
        self.false_leads, self.texts = 0, dict[int, Row]()
        # A run of summaries may go on in the next sheet, so a block is closed only by the next patient.
        self.is_in_run: bool = earlier is not None and earlier.is_in_run
        self.blocks: int = earlier.blocks if earlier else 1
        if earlier:
            self.false_leads = earlier.false_leads
            self.columns = list(map(RunningTally.continuing, self.columns, earlier.columns))

    def run(self) -> None:
        start, window = 0, _FIRST_WINDOW
        if self.is_in_run and len(self.used):
            start = self._take_run(self.used[0]) or 0
        while start < len(self.skipped):
            stop = min(start + window, len(self.skipped))
            end = next(filter(None, map(self._take_run, self._rows_to_judge(start, stop))), None)
            start, window = (end, _FIRST_WINDOW) if end else (stop, 8 * window)

    def leading_summaries(self) -> Mask:
        """The first rows, if they summarise all below them. They are judged as if they stood last."""
        found, first = np.zeros_like(self.skipped), self.used[: min(_LONGEST_RUN, len(self.used) // 3)]
        is_odd = self.labels.worded[first] | self._dwarf_the_rest(first)
        if self.labels.key is not None:
            is_odd |= self.labels.unnamed[first]
        if count := int(np.logical_and.accumulate(is_odd).sum()):
            order = np.roll(self.used, -count)
            rotated = _Search(self.sheet.take(order), np.zeros(len(order), dtype=bool), True, None)
            rotated._take_run(len(order) - count)
            found[order] = rotated.skipped
        return found

    @cached_property
    def _screened(self) -> list[RunningTally]:
        """The first columns of numbers, other than a key."""
        others = (column for column in self.columns if column.cells is not self.labels.key)
        numeric = (
            column
            for column in others
            if any(NUMBER.fullmatch(as_text(cell)) for cell in column.cells.stored.array[:_TAIL].tolist())
        )
        return list(islice(numeric, _SCREENED_COLUMNS))

    def _dwarf_the_rest(self, rows: Indices) -> Mask:
        """Whether rows hold, in most screened columns, far more than the rows below them all."""
        below = slice(int(rows.max(initial=0)) + 1, None)
        votes = np.zeros(len(rows))
        for column in self._screened:
            votes += column.numbers[rows] > 2 * np.fmax.reduce(np.abs(column.numbers[below]), initial=0.5)
        return votes > len(self._screened) / 2

    def _rows_to_judge(self, start: int, stop: int) -> list[int]:
        """The rows that are worth a look: running totals, those with an odd label, and the last few."""
        numbers = totals = np.zeros(stop - start, dtype=np.int8)
        for column in self._screened:
            is_number, is_total = column.running_totals(start, stop)
            numbers, totals = numbers + is_number, totals + is_total
        rows = start + np.flatnonzero(2 * totals > numbers)
        if self.labels.key is None:
            rows = np.union1d(rows, self.tail[(start <= self.tail) & (self.tail < stop)])
        unnamed = start + np.flatnonzero(self.labels.unnamed[start:stop])
        rows = np.union1d(rows, unnamed[: max(0, _MOST_FALSE_LEADS - self.false_leads)])
        rows = np.union1d(rows, np.intersect1d(unnamed[-_TAIL:], self.tail))
        rows = np.union1d(rows, start + np.flatnonzero(self.labels.worded[start:stop])[:_MOST_WORDED])
        self.texts = dict(zip(rows.tolist(), rows_at(self.sheet, rows), strict=True))
        return rows.tolist()

    def _take_run(self, first: int) -> int | None:
        """Skip the summaries that start at a row, if any. Returns the row after them."""
        at = int(self.used.searchsorted(first))
        run, is_proven = list[int](), self.is_in_run
        for row in self.used[at : at + _LONGEST_RUN].tolist():
            candidate = self._judge(row, first, _SPANS[: 1 + self.blocks] if run or is_proven else _SPANS[:2])
            proves = candidate.is_proven(row in self.tail) and not self._repeats_a_patient(candidate)
            if not (proves or candidate.is_plausible(is_proven)):
                break
            run.append(row)
            is_proven |= proves or self._sums_up_one_row(candidate, first)
        if not is_proven:
            self.false_leads += bool(self.labels.unnamed[first])
            return None
        self.skipped[run] = True
        self.is_in_run = bool(run) and run[-1] == self.used[-1]
        if not self.is_in_run:
            self.ends.append(first)
            self.blocks += 1
        return run[-1] + 1 if run else None

    def _judge(self, row: int, first: int, spans: tuple[int | None, ...]) -> Candidate:
        """A row against the patients above ``first``, in whichever span of blocks it matches best."""
        texts = self.texts.get(row) or rows_at(self.sheet, np.array([row]))[0]
        cells = [(text, column) for text, column in zip(texts, self.columns, strict=True) if text]
        numbers = [(text, column) for text, column in cells if NUMBER.fullmatch(text)]
        numbers = numbers[:: 1 + (len(numbers) - 1) // _MOST_CELLS] if numbers else []
        matches = (
            Match.of((text, column.above(first, span)) for text, column in numbers)
            for span in (spans if self.blocks > 1 else spans[:1])
        )
        match = min(matches, key=lambda match: (not match.hits, match.chance))
        is_worded, is_unnamed = bool(self.labels.worded[row]), bool(self.labels.unnamed[row])
        if not (match.hits or is_worded):
            return Candidate(row, match, False, is_unnamed)
        words = [text for text, _ in cells if not (NUMBER.fullmatch(text) or is_no_measurement(text))]
        key = next((text for text, column in cells if column.cells is self.labels.key), "")
        has_key = key in words and not is_worded and shape(key) in self._key_shapes
        has_words = len(words) > 1 or any(map(is_value, words))
        return Candidate(row, match, is_worded, is_unnamed, has_key, has_words)

    @cached_property
    def _key_shapes(self) -> set[str]:
        keys = self.labels.key.stored.iloc[self.used[: len(self.used) // 2][:200]] if self.labels.key else ()
        return {shape(as_text(key)) for key in keys}

    def _repeats_a_patient(self, candidate: Candidate) -> bool:
        """Whether the numbers are another row's, as at a second visit of the smallest patient."""
        if candidate.match.is_computed or candidate.is_worded:
            return False
        alike = self.used[self.used < candidate.row]
        for column in self.columns:
            if len(alike) and not np.isnan(column.numbers[candidate.row]):
                alike = column.equal_rows(candidate.row, alike)
        return bool(len(alike))

    def _sums_up_one_row(self, candidate: Candidate, first: int) -> bool:
        """A block of one patient has a subtotal too, which only its label tells from a copy."""
        is_copy = candidate.is_worded and len(candidate.match.hits) > 1 and not candidate.match.misses
        return is_copy and not candidate.has_words and self.columns[0].above(first, 1).rows == 1
