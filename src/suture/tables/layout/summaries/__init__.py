"""Rows whose numbers summarise the rows above: totals, subtotals, counts, means and their kin.

No label decides, since "Total" is also a gastrectomy and "Max" a name. A row goes only if its numbers match
far better than a patient's could by chance; the less it looks like a patient, the less is asked.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from suture.base.arrays import Indices, Mask
from suture.tables.cell_parsers.gaps import is_no_measurement
from suture.tables.layout.row_labels import Labels
from suture.tables.layout.rows import Row, is_value, rows_at, shape
from suture.tables.layout.summaries.matches import NUMBER, Match
from suture.tables.layout.summaries.running_tallies import Ledger
from suture.tables.sheets.cells import Sheet
from suture.tables.sheets.distinct import as_text

_LONGEST_RUN = 12  # Of summaries below one another.
_TAIL = 6
_MOST_CELLS = 16  # Judged in a row.
_SCREENED_COLUMNS = 4
_FIRST_WINDOW = 128
_PATIENCE = 8  # Once so many patients had a blank label, it is no longer a reason to look.
_MOST_WORDED = 100  # Judged in a window.
_SPANS = (1, None, *range(2, 13))  # The open block, all rows, and the last few blocks.


@dataclass(frozen=True)
class _Suspect:
    """A row and its match. It ``is_worded`` or ``is_unnamed`` as in `Labels`, or bears a patient's key."""

    row: int
    match: Match
    is_worded: bool
    is_unnamed: bool
    has_key: bool
    has_words: bool

    def is_proven(self, is_last: bool) -> bool:
        """Whether the row is a summary on its own evidence."""
        match = self.match
        if self.is_worded and is_last and match.adds_up and not self.has_words:
            return True  # Even if each sum is zero.
        if self.is_worded:
            is_telling = match.is_uniform and not self.has_words and (is_last or len(match.hits) > 1)
            return (match.is_computed or is_telling) and match.chance <= (0.05 if is_last else 0.01)
        if match.misses and match.far < 3:
            return False
        if self.has_key or (self.has_words and not self.is_unnamed):
            return match.far > 1 and match.chance <= 1e-6
        if match.is_computed:
            return match.chance <= (1e-2 if is_last else 1e-3 if self.is_unnamed else 1e-4)
        is_bare = self.is_unnamed and match.is_uniform and not self.has_words and len(match.hits) > 1
        return is_bare and match.chance <= (1e-3 if is_last else 1e-6)

    def is_plausible(self, follows_one: bool) -> bool:
        """Whether the row is a summary if its neighbour is, as a minimum or an interval below a mean."""
        match = self.match
        if self.is_worded:
            return match.is_computed or (not self.has_words and (follows_one or bool(match.hits)))
        is_telling = match.is_computed or (match.is_uniform and len(match.hits) > 1)
        return is_telling and not (match.misses or self.has_key or self.has_words) and match.chance <= 0.05


class Summaries:
    """Finds them in the sheets of one file, which it is given in order."""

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
        self.labels, self.used = Labels(sheet, skipped.copy()), np.flatnonzero(~skipped)
        self.tail = self.used[-_TAIL:] if is_end else self.used[:0]
        self.ledgers = [Ledger(cells, skipped, self.ends) for cells in sheet.columns]
        self.misled, self.texts = 0, dict[int, Row]()
        # A run of summaries may go on in the next sheet, so a block is closed only by the next patient.
        self.is_in_run: bool = earlier is not None and earlier.is_in_run
        self.blocks: int = earlier.blocks if earlier else 1
        if earlier:
            self.misled = earlier.misled
            self.ledgers = list(map(Ledger.continuing, self.ledgers, earlier.ledgers))

    def run(self) -> None:
        start, window = 0, _FIRST_WINDOW
        if self.is_in_run and len(self.used):
            start = self._take_run(self.used[0]) or 0
        while start < len(self.skipped):
            stop = min(start + window, len(self.skipped))
            end = next(filter(None, map(self._take_run, self._suspects(start, stop))), None)
            start, window = (end, _FIRST_WINDOW) if end else (stop, 8 * window)

    def leading_summaries(self) -> Mask:
        """The first rows, if they summarise all below them. They are judged as if they stood last."""
        found, first = np.zeros_like(self.skipped), self.used[: min(_LONGEST_RUN, len(self.used) // 3)]
        is_odd = self.labels.worded[first] | self._tower(first)
        if self.labels.key is not None:
            is_odd |= self.labels.unnamed[first]
        if count := int(np.logical_and.accumulate(is_odd).sum()):
            order = np.roll(self.used, -count)
            turned = _Search(self.sheet.take(order), np.zeros(len(order), dtype=bool), True, None)
            turned._take_run(len(order) - count)
            found[order] = turned.skipped
        return found

    @cached_property
    def _screened(self) -> list[Ledger]:
        """The first columns of numbers, other than a key."""
        screened = []
        for ledger in self.ledgers:
            first = map(as_text, ledger.cells.stored.array[:_TAIL].tolist())
            if ledger.cells is not self.labels.key and any(map(NUMBER.fullmatch, first)):
                screened.append(ledger)
            if len(screened) == _SCREENED_COLUMNS:
                break
        return screened

    def _tower(self, rows: Indices) -> Mask:
        """Whether rows hold, in most screened columns, far more than the rows below them all."""
        below = slice(int(rows.max(initial=0)) + 1, None)
        votes = np.zeros(len(rows))
        for ledger in self._screened:
            votes += ledger.numbers[rows] > 2 * np.fmax.reduce(np.abs(ledger.numbers[below]), initial=0.5)
        return votes > len(self._screened) / 2

    def _suspects(self, start: int, stop: int) -> Iterator[int]:
        """The rows that are worth a look: running totals, those with an odd label, and the last few."""
        numbers = totals = np.zeros(stop - start, dtype=np.int8)
        for ledger in self._screened:
            is_number, is_total = ledger.running_totals(start, stop)
            numbers, totals = numbers + is_number, totals + is_total
        rows = start + np.flatnonzero(2 * totals > numbers)
        if self.labels.key is None:
            rows = np.union1d(rows, self.tail[(start <= self.tail) & (self.tail < stop)])
        unnamed = start + np.flatnonzero(self.labels.unnamed[start:stop])
        rows = np.union1d(rows, unnamed[: max(0, _PATIENCE - self.misled)])
        rows = np.union1d(rows, np.intersect1d(unnamed[-_TAIL:], self.tail))
        rows = np.union1d(rows, start + np.flatnonzero(self.labels.worded[start:stop])[:_MOST_WORDED])
        self.texts = dict(zip(rows.tolist(), rows_at(self.sheet, rows), strict=True))
        yield from rows.tolist()

    def _take_run(self, first: int) -> int | None:
        """Skip the summaries that start at a row, if any. Returns the row after them."""
        at = int(self.used.searchsorted(first))
        run, is_proven = list[int](), self.is_in_run
        for row in self.used[at : at + _LONGEST_RUN].tolist():
            suspect = self._suspect(row, first, _SPANS[: 1 + self.blocks] if run or is_proven else _SPANS[:2])
            proves = suspect.is_proven(row in self.tail) and not self._repeats_a_patient(suspect)
            if not (proves or suspect.is_plausible(is_proven)):
                break
            run.append(row)
            is_proven |= proves or self._sums_up_one_row(suspect, first)
        if not is_proven:
            self.misled += bool(self.labels.unnamed[first])
            return None
        self.skipped[run] = True
        self.is_in_run = bool(run) and run[-1] == self.used[-1]
        if not self.is_in_run:
            self.ends.append(first)
            self.blocks += 1
        return run[-1] + 1 if run else None

    def _suspect(self, row: int, first: int, spans: tuple[int | None, ...]) -> _Suspect:
        """A row against the patients above ``first``, in whichever span of blocks it matches best."""
        texts = self.texts.get(row) or rows_at(self.sheet, np.array([row]))[0]
        cells = [(text, ledger) for text, ledger in zip(texts, self.ledgers, strict=True) if text]
        numbers = [(text, ledger) for text, ledger in cells if NUMBER.fullmatch(text)]
        numbers = numbers[:: 1 + (len(numbers) - 1) // _MOST_CELLS] if numbers else []
        matches = (
            Match.of((text, ledger.above(first, span)) for text, ledger in numbers)
            for span in (spans if self.blocks > 1 else spans[:1])
        )
        match = min(matches, key=lambda match: (not match.hits, match.chance))
        is_worded, is_unnamed = bool(self.labels.worded[row]), bool(self.labels.unnamed[row])
        if not (match.hits or is_worded):
            return _Suspect(row, match, False, is_unnamed, False, False)
        words = [text for text, _ in cells if not (NUMBER.fullmatch(text) or is_no_measurement(text))]
        key = next((text for text, ledger in cells if ledger.cells is self.labels.key), "")
        has_key = key in words and not is_worded and shape(key) in self._key_shapes
        return _Suspect(
            row, match, is_worded, is_unnamed, has_key, len(words) > 1 or any(map(is_value, words))
        )

    @cached_property
    def _key_shapes(self) -> set[str]:
        keys = self.labels.key.stored.iloc[self.used[: len(self.used) // 2][:200]] if self.labels.key else ()
        return {shape(as_text(key)) for key in keys}

    def _repeats_a_patient(self, suspect: _Suspect) -> bool:
        """Whether the numbers are another row's, as at a second visit of the smallest patient."""
        if suspect.match.is_computed or suspect.is_worded:
            return False
        alike = self.used[self.used < suspect.row]
        for ledger in self.ledgers:
            if len(alike) and not np.isnan(ledger.numbers[suspect.row]):
                alike = ledger.equal_rows(suspect.row, alike)
        return bool(len(alike))

    def _sums_up_one_row(self, suspect: _Suspect, first: int) -> bool:
        """A block of one patient has a subtotal too, which only its label tells from a copy."""
        is_copy = suspect.is_worded and len(suspect.match.hits) > 1 and not suspect.match.misses
        return is_copy and not suspect.has_words and self.ledgers[0].above(first, 1).rows == 1
