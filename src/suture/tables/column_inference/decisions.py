"""What the reader decided about each column."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Literal, get_args

from suture.base.errors import unknown_name
from suture.base.labels import Labels
from suture.base.states import require, state
from suture.tables.cell_parsers.units import printed_unit

Kind = Literal["number", "whole", "category", "date", "text"]
Role = Literal["predictor", "identifier", "carried"]

_FEW_LEVELS = 10


@state("column-decision")
class ColumnDecision:
    """How one column is read, and whether it may predict.

    ``missing`` and ``missing_ranges`` are codes that stand for a gap, and ``not_missing`` are cells that
    only look like one. ``blank`` is the answer that an empty cell stands for. ``labels`` maps a code to its
    level, and ``levels`` holds the chosen spellings. ``decimal`` and ``date_order`` settle ambiguous cells.
    A column that ``is_binary`` holds 0 and 1, which a later file may spell as no and yes. ``damaged`` says
    that a spreadsheet turned some decimals into millions. ``not_applicable`` is the condition under which
    a gap is left unfilled, or "always". ``kept`` marks a predictor that the user asked for.

    ``order`` is the declared order of the levels, which is a ranking if the column is ``ordered``. ``recode``
    maps a cell to what it stands for, and ``convert`` brings values to one unit. A number outside the
    ``limits`` is not used. In a ``trusted`` column far values are real, and with ``words_settled`` whatever
    cannot be read counts as unknown.

    Readers see the ``label`` and the ``stated_unit``, or else the ``unit`` that the cells were typed with.
    """

    name: str
    kind: Kind
    role: Role = "predictor"
    reason: str = ""
    missing: tuple[str, ...] = ()
    missing_ranges: tuple[tuple[float, float], ...] = ()
    not_missing: tuple[str, ...] = ()
    blank: str = ""
    labels: tuple[tuple[str, str], ...] = ()
    levels: tuple[str, ...] = ()
    decimal: str = ""
    unit: str = ""
    is_binary: bool = False
    damaged: bool = False
    date_order: str = ""
    not_applicable: str = ""
    kept: bool = False
    order: tuple[str, ...] = ()
    recode: tuple[tuple[str, str], ...] = ()
    convert: str = ""
    limits: tuple[float, ...] = ()
    trusted: bool = False
    words_settled: bool = False
    ordered: bool = False
    label: str = ""
    stated_unit: str = ""

    def __post_init__(self) -> None:
        require(self.kind in get_args(Kind), "unknown kind of column")
        require(self.role in get_args(Role), "unknown role of a column")
        require(self.decimal in ("", ".", ","), "unknown decimal mark")
        require(self.date_order in ("", "dmy", "mdy"), "unknown order of dates")

    @property
    def is_numeric(self) -> bool:
        return self.kind in ("number", "whole")

    @property
    def shown_unit(self) -> str:
        """After a conversion, the cells' own unit may be the old one."""
        return self.stated_unit or printed_unit(self.unit) * (not self.convert)


@state("decisions")
class Decisions:
    """How a table was read. It holds no cell of an identifier or of free text, so a model may store it.

    ``group`` names the patient identifier when patients have several rows.
    """

    columns: tuple[ColumnDecision, ...]
    group: str | None = None

    def __iter__(self) -> Iterator[ColumnDecision]:
        return iter(self.columns)

    def __contains__(self, name: object) -> bool:
        return name in self._by_name

    def __getitem__(self, name: str) -> ColumnDecision:
        if name not in self:
            raise unknown_name("column", name, self.names)
        return self._by_name[name]

    @cached_property
    def _by_name(self) -> dict[str, ColumnDecision]:
        return {column.name: column for column in self}

    @cached_property
    def shown(self) -> Labels:
        """What reports and pages call the columns."""
        return Labels({column.name: (column.label, column.shown_unit) for column in self})

    @property
    def names(self) -> list[str]:
        return [column.name for column in self]

    @property
    def predictors(self) -> list[str]:
        """The columns that may be modelled and filled."""
        return [column.name for column in self if column.role == "predictor"]

    @property
    def identifiers(self) -> list[str]:
        return [column.name for column in self if column.role == "identifier"]

    @property
    def carried(self) -> dict[str, str]:
        """Why each other column, identifiers included, is only carried through."""
        return {column.name: column.reason for column in self if column.role != "predictor"}

    @property
    def kept(self) -> list[str]:
        """The predictors that the user asked for, by ``keep`` or in a columns file."""
        return [column.name for column in self if column.kept]

    @property
    def trusted(self) -> list[str]:
        """The columns in which no number is taken for a stray."""
        return [column.name for column in self if column.trusted]

    def leaving_out(self, reasons: Mapping[str, str]) -> "Decisions":
        """These decisions, with more columns only carried through. Long lists of levels are forgotten."""
        changed = {name: _left_out(self[name], reason) for name, reason in reasons.items()}
        return replace(self, columns=tuple(changed.get(column.name, column) for column in self))


def _left_out(column: ColumnDecision, reason: str) -> ColumnDecision:
    if column.role != "predictor":
        return column
    if len(column.levels) > _FEW_LEVELS:
        column = replace(column, kind="text", levels=(), labels=(), order=(), ordered=False)
    return replace(column, role="carried", reason=reason, kept=False)
