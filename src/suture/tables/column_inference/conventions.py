"""A file's decimal mark and order of dates, which settle cells such as 1,234 and 01/02/2024."""

import re
from dataclasses import dataclass
from functools import cached_property

import pyarrow.compute as pc

from suture.tables.cell_parsers.dates import looks_like_date, shown_orders
from suture.tables.cell_parsers.gaps import is_no_measurement
from suture.tables.cell_parsers.numbers import commoner_mark, shown_mark
from suture.tables.sheets.cells import Cells, Sheet

_MOST_BOXES = 20
_LIST = re.compile(r"(?!0\d)\d\d?(?:(?:[,;|] ?| )[1-9]\d?)*", re.ASCII)


@dataclass(frozen=True)
class Conventions:
    """A column's own cells count first, and then those of the other columns. "" means that none tells."""

    sheet: Sheet

    def decimal(self, cells: Cells) -> str:
        return self._marks[cells.name] or self.usual_decimal

    def likely_decimal(self, cells: Cells) -> str:
        """Where no cell tells: 1.200 beside 950 is in thousands, and else 1,020 after a ; is decimal."""
        texts = " ".join(cells.typed_sample)
        if re.search(r"(?<!\S)\d{3}(?!\S)", texts):
            return "," if self._separator != "," and re.search(r"\d\.\d{3}", texts) else ""
        return "," if self._separator == ";" and _has_commas(cells) else ""

    def holds_lists(self, cells: Cells) -> bool:
        """Whether cells such as 1,3 are a question's ticked boxes, and not numbers with decimal commas."""
        return cells.name in self._lists

    def rules_out_commas(self, cells: Cells) -> bool:
        return self._separator == "," and not _has_commas(cells)

    @property
    def _separator(self) -> str:
        return self.sheet.dialect.separator if self.sheet.dialect else ""

    def date_order(self, cells: Cells) -> str:
        if cells.stored.dtype.kind == "M":
            return ""
        own = _proven_orders(cells)
        orders = own or self._orders
        return next(iter(orders)) if len(orders) == 1 else ""

    @cached_property
    def usual_decimal(self) -> str:
        marks = list(self._marks.values())
        # A spreadsheet that writes decimal commas parts cells by semicolons, and leaves typed text alone.
        return commoner_mark(marks) or ("," if "," in marks and self._separator == ";" else "")

    @cached_property
    def _marks(self) -> dict[str, str]:
        return {name: "" if name in self._lists else mark for name, mark in self._shown.items()}

    @cached_property
    def _shown(self) -> dict[str, str]:
        return {cells.name: shown_mark(cells.typed_sample) for cells in self.sheet.columns}

    @cached_property
    def _lists(self) -> set[str]:
        """Ticked boxes rise within each cell. Halves such as 1,5 and 2,5 do too, and need more evidence."""
        found = {cells.name: lists for cells in self.sheet.columns if (lists := _rising_lists(cells))}
        usual = commoner_mark(mark for name, mark in self._shown.items() if name not in found)
        return {
            name
            for name, lists in found.items()
            if any(not re.fullmatch(r"\d+,\d+", text) for text in lists)
            or (
                usual != ","
                and {text.partition(",")[2] for text in lists} != {"5"}
                and (usual or len(lists) > 2)
            )
        }

    @cached_property
    def _orders(self) -> set[str]:
        dated = [cells for cells in self.sheet.columns if any(map(looks_like_date, cells.typed_sample[:5]))]
        return set().union(*map(_proven_orders, dated))


def _proven_orders(cells: Cells) -> set[str]:
    # The time of day tells nothing, and without it there are few different cells.
    starts = pc.extract_regex(cells.distinct.array, r"(?:^|\s)(?P<day>\d\d?[-/.] ?\d\d?[-/.] ?\d+)")
    return shown_orders(pc.unique(starts.drop_null().field("day")).to_pylist()) - {"?"}


def _rising_lists(cells: Cells) -> list[str]:
    """The cells that list several small numbers, if each list rises and the other cells hold one."""
    texts = cells.typed_sample
    if not texts or not (_LIST.fullmatch(texts[0]) or is_no_measurement(texts[0])):
        return []
    answers = [text for text in texts if not is_no_measurement(text)]
    if not all(map(_LIST.fullmatch, answers)):
        return []
    boxes = {text: list(map(int, re.findall(r"\d+", text))) for text in answers if not text.isdigit()}
    is_rising = all(one == sorted(set(one)) for one in boxes.values())
    # Hundredths such as 1,25 rise too, but no box is ticked alone with such a number.
    highest = max((int(text) for text in answers if text.isdigit()), default=0)
    are_boxes = highest <= _MOST_BOXES and all(one[-1] <= max(9, highest + 3) for one in boxes.values())
    return list(boxes) if is_rising and are_boxes else []


def _has_commas(cells: Cells) -> bool:
    return any("," in text for text in cells.typed_sample)
