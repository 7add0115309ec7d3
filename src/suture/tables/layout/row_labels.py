"""What a row's first cells say of it: a patient's key, a word among keys, or a blank among values."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from suture.base.arrays import Mask
from suture.tables.cell_parsers.gaps import USUAL_SPELLINGS, is_no_measurement
from suture.tables.layout.rows import is_value
from suture.tables.sheets.cells import Cells, Sheet
from suture.tables.sheets.distinct import as_text

_LEADING = 3
_SAMPLE = 200
_MANY = 8  # Fewer different values are levels, such as Billroth 1 and 2.
_USUAL = 0.6  # Subtotals may be a third of the rows.
_CODE = r"[^\s%]*\d[^\s%]*"


@dataclass(frozen=True)
class RowLabels:
    """The leading columns of a sheet, without the rows that are ``skipped``."""

    sheet: Sheet
    skipped: Mask

    @cached_property
    def key(self) -> Cells | None:
        """The first column of record numbers or codes, in which a patient's rows are mostly adjacent."""
        for cells in self.sheet.columns[:_LEADING]:
            texts = self._sample(cells)
            codes = [text for text in texts if re.search(r"\d", text)]
            changes = sum(one != other for one, other in zip(codes, [*codes[1:], ""], strict=False))
            different = set(codes)
            are_measured = sum(bool(re.fullmatch(r"-?\d*[.,]\d+", code)) for code in codes) > len(codes) / 5
            are_distinct = len(different) >= max(2, min(_MANY, len(codes) / 2), 0.9 * changes)
            are_lettered = len(different) >= 2 * _MANY and not any(map(str.isdigit, different))
            if len(codes) >= _USUAL * len(texts) and not are_measured and (are_distinct or are_lettered):
                return cells
        return None

    @cached_property
    def worded(self) -> Mask:
        """The rows with a word, such as "Total" or "Site 2", in place of a key."""
        if self.key is None or self.key.direct_numbers is not None:
            return np.zeros_like(self.skipped)
        texts, distinct = self._sample(self.key), self.key.distinct
        are_unspaced = sum(bool(re.fullmatch(_CODE, text)) for text in texts) >= _USUAL * len(texts)
        words = ~np.asarray(pc.match_substring_regex(distinct.array, r"\d"))
        if are_unspaced:
            words |= np.asarray(pc.match_substring_regex(distinct.array, "[ %]"))
        if (found := np.flatnonzero(words)).size <= _SAMPLE:
            words[found] = [not is_no_measurement(text) for text in distinct.array.take(found).to_pylist()]
        worded, positions = distinct.spread(words), distinct.positions
        words[positions[1:][worded[1:] & (positions[1:] == positions[:-1])]] = False  # That is a level.
        return distinct.spread(words) & ~self.skipped

    @cached_property
    def unnamed(self) -> Mask:
        """The rows without a key; or, where none has one, those with a rare blank or word at the start."""
        if self.key is not None:
            return (_blanks(self.key) | _fractions(self.key)) & ~self.skipped
        columns, unnamed = self.sheet.columns, np.zeros_like(self.skipped)
        of_words = (cells for cells in columns[_LEADING:][:20] if as_text(cells.stored.iloc[0]).isalpha())
        for cells in (*columns[:_LEADING], *islice(of_words, 1)):
            blank = (_blanks(cells) | (cells is columns[0] and _words_among_numbers(cells))) & ~self.skipped
            if np.count_nonzero(blank) <= (1 - _USUAL) * np.count_nonzero(~self.skipped):
                unnamed |= blank
        return unnamed

    def _sample(self, cells: Cells) -> list[str]:
        rows = np.flatnonzero(~self.skipped[:_SAMPLE])
        return list(map(as_text, cells.stored.array[:_SAMPLE].take(rows).tolist()))


def _blanks(cells: Cells) -> Mask:
    if cells.direct_numbers is not None:
        return np.isnan(cells.direct_numbers)
    return cells.distinct.spread(pc.is_in(cells.distinct.array, pa.array([*USUAL_SPELLINGS, "-"])))


def _words_among_numbers(cells: Cells) -> Mask | np.bool_:
    if cells.direct_numbers is not None or not is_value(as_text(cells.stored.iloc[0])):
        return np.False_
    return cells.distinct.spread(cells.distinct.matching(r"\pL\D*"))


def _fractions(cells: Cells) -> Mask | np.bool_:
    """Record numbers with decimals, such as their mean."""
    if (numbers := cells.direct_numbers) is not None:
        return numbers > np.floor(numbers)
    is_numbered = as_text(cells.stored.iloc[0]).isdigit()
    return cells.distinct.spread(cells.distinct.matching(r"\d+[.,]\d+")) if is_numbered else np.False_
