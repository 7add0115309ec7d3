"""What a user can tell the reader."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from suture.base.errors import SutureError
from suture.base.outputs import PathLike

EVERY_COLUMN = "*"
ALWAYS = "always"


@dataclass(frozen=True)
class ReadOptions:
    """Each field is the flag of the same name, and settles something that the reader would decide itself.

    ``header`` is the number of the line that holds the names, or False when there are none. ``missing`` and
    ``not_missing`` map a column, or "*" for all, to its codes. ``blank`` maps a column to the answer that
    an empty cell stands for, and ``not_applicable`` maps it to a condition or to "always". ``columns`` is a
    TOML file of such choices. A row is read if it meets every condition in ``where``. ``recode`` maps a
    column to what some of its cells stand for, as in ``{"packs": {"none": 0}}``, and ``convert`` maps it to a
    change of unit, as in ``{"creatinine": "> 20: /88.4"}``.

    >>> ReadOptions(missing={"age": 999}, keep="visit_date", where="site = Leeds").keep
    ('visit_date',)
    """

    sheet: str | int | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header: bool | int | None = None
    date_order: str | None = None
    missing: Mapping[str, Sequence[object]] = field(default_factory=dict)
    not_missing: Mapping[str, Sequence[object]] = field(default_factory=dict)
    keep_codes: bool = False
    blank: Mapping[str, str] = field(default_factory=dict)
    not_applicable: Mapping[str, str] = field(default_factory=dict)
    keep: Sequence[str] = ()
    categories: Sequence[str] = ()
    numbers: Sequence[str] = ()
    identifiers: Sequence[str] = ()
    columns: PathLike | None = None
    where: Sequence[str] = ()
    recode: Mapping[str, Mapping[object, object]] = field(default_factory=dict)
    convert: Mapping[str, str] = field(default_factory=dict)
    trust: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name in ("keep", "categories", "numbers", "identifiers", "where", "trust"):
            object.__setattr__(self, name, several(getattr(self, name)))
        for name in ("missing", "not_missing"):
            codes = getattr(self, name)
            by_column = codes if isinstance(codes, Mapping) else {EVERY_COLUMN: codes}
            object.__setattr__(self, name, {column: several(code) for column, code in by_column.items()})
        check_choice("The decimal mark", self.decimal, ".", ",")
        check_choice("The order of dates", self.date_order, "dmy", "mdy")
        if self.separator is not None and (len(self.separator.encode()) != 1 or self.separator in '"\r\n'):
            raise SutureError(f"'{self.separator}' cannot separate cells. Give one character, such as ';'.")
        if self.header is not None and self.header < 0:
            raise SutureError("The header's line is counted from 1.")


def several(given: Any) -> tuple[Any, ...]:
    """One value or a collection of them, as a tuple."""
    if given is None:
        return ()
    return (given,) if isinstance(given, str) or not hasattr(given, "__iter__") else tuple(given)


def check_choice(what: str, given: object, *allowed: str) -> None:
    if given is not None and given not in allowed:
        choices = " or ".join(f"'{choice}'" for choice in allowed)
        raise SutureError(f"{what} must be {choices}, not '{given}'.")
