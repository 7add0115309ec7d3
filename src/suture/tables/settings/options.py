"""What a user can tell the reader."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from suture.base.errors import SutureError
from suture.base.outputs import PathLike

EVERY_COLUMN = EVERY_VALUE = "*"
ALWAYS = "always"


@dataclass(frozen=True)
class ReadOptions:
    """Settle what the reader would otherwise decide itself. Each field is also an attribute.

    Parameters
    ----------
    sheet : str or int, optional
        The workbook's sheet or the R data frame, by name or by number from 1.
    encoding : str, optional
        The text's encoding, such as "cp1252".
    separator : str, optional
        The one character between cells.
    decimal : {".", ","}, optional
        The decimal mark.
    header : int or bool, optional
        The number of the line that holds the names, or False if there are none.
    date_order : {"dmy", "mdy"}, optional
        Whether 01/02/2024 starts with the day or with the month.
    missing, not_missing : mapping or list, optional
        Codes that stand for a gap, and values that only look like one, by column: ``{"age": [999]}``.
        A list, or the column "*", holds for all columns. With the value "*", no number is guessed a gap.
    keep_codes : bool, default False
        Take no undeclared number for a gap.
    blank : mapping, optional
        The answer that an empty cell stands for, by column.
    not_applicable : mapping, optional
        The condition under which a gap stays unfilled, or "always", by column.
    keep : str or list of str, default ()
        Columns that predict, whatever they look like.
    categories, numbers, identifiers : str or list of str, default ()
        Columns that hold these. In ``numbers``, a cell that cannot be read counts as unknown.
    columns : path, optional
        A TOML file of such choices, or a REDCap data dictionary.
    where : str or list of str, default ()
        Conditions, such as "age >= 18". A row is read if it meets them all.
    recode : mapping, optional
        What some cells stand for, by column: ``{"packs": {"none": 0}}``.
    convert : mapping, optional
        A change of unit, by column: ``{"creatinine": "> 20: /88.4"}``.
    trust : str or list of str, default ()
        Columns whose outliers, or two clusters of values, are real.
    ordered : str, list of str or mapping, optional
        Columns that hold the grades of a scale. A mapping lists them, lowest first, where their names do not
        show the order: ``{"pain": ["none", "some", "bad"]}``.

    Examples
    --------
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
    ordered: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in ("keep", "categories", "numbers", "identifiers", "where", "trust"):
            object.__setattr__(self, name, several(getattr(self, name)))
        for name in ("missing", "not_missing"):
            codes = getattr(self, name)
            by_column = codes if isinstance(codes, Mapping) else {EVERY_COLUMN: codes}
            object.__setattr__(self, name, {column: several(code) for column, code in by_column.items()})
        if isinstance(self.ordered, bool):
            raise SutureError("Name the columns that are ordered, such as ordered='nyha_class'.")
        scales = self.ordered if isinstance(self.ordered, Mapping) else dict.fromkeys(several(self.ordered))
        grades = {column: () if own is True else several(own) for column, own in scales.items()}
        object.__setattr__(self, "ordered", grades)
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
