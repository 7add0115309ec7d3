"""Whether a column holds numbers, dates, or words."""

import re
from collections import Counter

import numpy as np

from suture.tables.cell_parsers.dates import looks_like_date
from suture.tables.cell_parsers.gaps import is_no_measurement
from suture.tables.cell_parsers.numbers import Number, parse_number
from suture.tables.column_inference import vocabulary
from suture.tables.column_inference.decisions import Kind
from suture.tables.sheets.cells import Cells

_JUDGED = 500
FEW_VALUES = 12
_PADDED = re.compile(r"0\d+", re.ASCII)
_CODE = re.compile(r"[A-Za-z]{1,3}[-_]?\d[\d.]*|\d+[A-Za-z]{1,2}\d*")


def find_kind(cells: Cells, decimal: str, missing: tuple[str, ...]) -> tuple[Kind, str]:
    """A column's kind, with words as "category", and the unit that its numbers are typed with."""
    if cells.stored.dtype.kind == "M":
        return "date", ""
    if cells.nominal or _has_labelled_levels(cells):
        return "category", ""
    if is_zero_padded(cells) and not vocabulary.is_quantity(cells.name):
        return "category", ""
    named = vocabulary.names_dates(cells.name)
    if (is_plain := cells.is_plain(decimal)) and not named:
        return "number", ""
    texts = _judged_texts(cells, missing)
    numbers = {text: parse_number(text, decimal) for text in texts}
    dates = sum(
        count for text, count in texts.items() if (named or not numbers[text]) and looks_like_date(text)
    )
    if dates > texts.total() / 2:
        return "date", ""
    if is_plain:
        return "number", ""
    unit = usual_unit(cells, decimal)
    readable = {
        text: number
        for text, number in numbers.items()
        if number and number.unit in ("", "%", unit) and not number.remark
    }
    return ("number", unit) if _is_numeric(texts, readable) else ("category", "")


def usual_unit(cells: Cells, decimal: str) -> str:
    """The unit that most of a column's numbers bear, or that its name confirms."""
    numbers = (parse_number(text, decimal) for text in cells.typed_sample)
    units = Counter(number.unit for number in numbers if number)
    unit = next((unit for unit, _ in units.most_common() if unit), "")
    is_usual = cells.is_text and units[unit] > units.total() / 2
    return unit if is_usual or vocabulary.names_unit(cells.name, unit) or unit in "%$€£" else ""


def is_zero_padded(cells: Cells) -> bool:
    return any(map(_PADDED.fullmatch, cells.typed_sample))


def _has_labelled_levels(cells: Cells) -> bool:
    """Labels on a few values of a measurement, such as the ends of a scale, do not make it a category."""
    labels = cells.labels.keys() - {*cells.gap_codes, *cells.missing}
    if not labels:
        return False
    seen = {text for text in cells.distinct.texts if text and (text in labels or text not in cells.labels)}
    return len(seen & labels) >= len(seen - set(cells.missing)) / 2


def _judged_texts(cells: Cells, missing: tuple[str, ...]) -> Counter[str]:
    """The cells that are not gaps, with their counts; in a long and varied column, an even sample."""
    distinct = cells.distinct
    present = np.flatnonzero(~distinct.gaps)
    # Every common entry is judged, and an even sample of the rest stands for them all.
    is_common = distinct.counts[present] * _JUDGED >= len(cells.stored)
    common, rare = present[is_common], present[~is_common]
    step = 1 + len(rare) // _JUDGED
    counts = Counter[str]()
    for entries, weight in ((common, 1), (rare[::step], step)):
        texts = distinct.array.take(entries).to_pylist()
        for text, count in zip(texts, distinct.counts[entries], strict=True):
            if not is_no_measurement(text) and text not in missing:
                counts[text] += int(count) * weight
    return counts


def _is_numeric(texts: Counter[str], readable: dict[str, Number]) -> bool:
    words = Counter({text: count for text, count in texts.items() if text not in readable})
    cells = texts.total()
    if not readable or words.total() >= cells / 2:
        return False
    if sum(bool(_CODE.fullmatch(text)) for text in words) >= max(3, len(words) / 2):
        return False  # Diagnosis codes, of which only some have a letter.
    values = {number.value for number in readable.values()}
    if len(values) > FEW_VALUES:
        return True
    if len(words) >= len(values) and cells >= 3 * len(texts) and (len(values) == 1 or len(words) > 2):
        return False  # A code or two among as many words are levels too.
    # Among a few values that repeat, a common word or sign is one more level, as in 2, 3a, 3b or 4-, 4, 4+.
    crosses_zero = any(-1 <= value < 0 for value in values)
    signed = (
        text for text, number in readable.items() if number.bound or (number.odd_minus and not crosses_zero)
    )
    unlike = words + Counter({text: texts[text] for text in signed})
    if cells >= 3 * len(texts) and any(count >= max(3, cells / 25) for count in unlike.values()):
        return False
    return words.total() <= max(cells / 5, min(2, cells / 3))
