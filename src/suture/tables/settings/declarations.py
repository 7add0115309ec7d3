"""What the user declared about each column, by options or in a columns file."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from suture.base.errors import SutureError
from suture.base.settings import Setting
from suture.tables.column_inference.decisions import ColumnDecision
from suture.tables.settings.options import EVERY_COLUMN, EVERY_VALUE, ReadOptions
from suture.tables.sheets.distinct import as_text
from suture.tables.sheets.names import columns_named


@dataclass(frozen=True)
class Declared:
    """The user's word on one column; what is empty is left to the reader.

    ``role`` may also be "keep". ``codes_settled`` stops the search for undeclared missing codes. ``limits``
    are the lowest and highest possible number, and either may be infinite. ``words_settled`` says that
    whatever cannot be read may count as unknown. A column that is ``ordered`` may list its ``grades``.
    """

    kind: str = ""
    role: str = ""
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()
    codes_settled: bool = False
    blank: str = ""
    decimal: str = ""
    date_order: str = ""
    not_applicable: str = ""
    limits: tuple[float, float] | None = None
    words_settled: bool = False
    recode: tuple[tuple[str, str], ...] = ()
    convert: str = ""
    trust: bool = False
    ordered: bool | None = None
    grades: tuple[str, ...] = ()
    label: str | None = None
    unit: str | None = None


def declarations(
    options: ReadOptions, filed: dict[str, Declared], names: list[str], others: Collection[str] = ()
) -> dict[str, Declared]:
    """Each column's declaration: the options, on top of a columns file. They may also name ``others``."""
    known = [*names, *others]
    declared = {name: filed.get(name, Declared()) for name in known}

    def declare(columns: Iterable[str], **fields: Any) -> None:
        for name in columns_named(columns, declared):
            declared[name] = replace(declared[name], **fields)

    declare(options.categories, kind="category", ordered=False)
    declare(options.numbers, kind="number", words_settled=True, ordered=False)
    for column, grades in options.ordered.items():
        if both := set(columns_named(column, known)) & set(columns_named(options.numbers, known)):
            raise SutureError(f"{Setting('numbers')} and {Setting('ordered')} both name '{min(both)}'.")
        declare([column], kind="category", ordered=True, grades=tuple(map(as_text, grades)))
    declare(known if EVERY_COLUMN in options.trust else options.trust, trust=True)
    for name, cells in options.recode.items():
        declare([name], recode=tuple((as_text(cell), as_text(value)) for cell, value in cells.items()))
    declare(options.identifiers, role="identifier")
    declare(options.keep, role="keep")
    for field in ("blank", "not_applicable", "convert"):
        for name, text in getattr(options, field).items():
            declare([name], **{field: as_text(text)})
    for field in ("missing", "not_missing"):
        for column, codes in getattr(options, field).items():
            for name in known if column == EVERY_COLUMN else columns_named(column, declared):
                declare([name], **{field: (*getattr(declared[name], field), *map(as_text, codes))})
                if field == "not_missing" and EVERY_VALUE in codes:
                    declare([name], codes_settled=True)
    general: dict[str, Any] = {
        "decimal": options.decimal,
        "date_order": options.date_order,
        "codes_settled": options.keep_codes,
    }
    return {name: replace(declared[name], **{k: v for k, v in general.items() if v}) for name in names}


def as_settled(declared: dict[str, Declared], decided: Mapping[str, ColumnDecision]) -> dict[str, Declared]:
    """Declare each decided decimal mark and order of dates, so that a slip in one chunk cannot turn them."""
    return declared | {
        name: replace(declared[name], decimal=column.decimal, date_order=column.date_order)
        for name, column in decided.items()
        if name in declared and (column.decimal or column.date_order)
    }
