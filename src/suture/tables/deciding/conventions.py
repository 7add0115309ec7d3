"""A file's decimal mark and order of dates, which settle cells such as 1,234 and 01/02/2024."""

from dataclasses import dataclass
from functools import cached_property

from suture.tables.cells import Cells, Sheet
from suture.tables.values.dates import looks_like_date, shown_orders
from suture.tables.values.numbers import commoner_mark, shown_mark


@dataclass(frozen=True)
class Conventions:
    """A column's own cells count first, and then those of the other columns. "" means that none tells."""

    sheet: Sheet

    def decimal(self, cells: Cells) -> str:
        return self._marks[cells.name] or self.usual_decimal

    def likely_decimal(self, cells: Cells) -> str:
        """Where no cell tells, a comma between semicolons is a decimal comma."""
        return "," if self._separator == ";" and _has_commas(cells) else ""

    def rules_out_commas(self, cells: Cells) -> bool:
        return self._separator == "," and not _has_commas(cells)

    @property
    def _separator(self) -> str:
        return self.sheet.dialect.separator if self.sheet.dialect else ""

    def date_order(self, cells: Cells) -> str:
        own = shown_orders(cells.distinct.texts) - {"?"}
        orders = own or self._orders
        return next(iter(orders)) if len(orders) == 1 else ""

    @cached_property
    def usual_decimal(self) -> str:
        return commoner_mark(self._marks.values())

    @cached_property
    def _marks(self) -> dict[str, str]:
        return {cells.name: _mark(cells) for cells in self.sheet.columns}

    @cached_property
    def _orders(self) -> set[str]:
        dated = [cells for cells in self.sheet.columns if any(map(looks_like_date, cells.typed_sample[:5]))]
        return set().union(*(shown_orders(cells.distinct.texts) for cells in dated)) - {"?"}


def _has_commas(cells: Cells) -> bool:
    return any("," in text for text in cells.typed_sample)


def _mark(cells: Cells) -> str:
    # Plain numbers have no comma, so one that shows its point is enough.
    if cells.plain_numbers is not None:
        return next(filter(None, (shown_mark([text]) for text in cells.typed_sample)), "")
    return shown_mark(cells.typed_sample)
