"""The flags that every command takes for reading a table, and what the reader has to say."""

import re
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rich.table import Table

from suture.base.errors import SutureError
from suture.base.settings import worded
from suture.cli.console import out, running
from suture.cli.options import Several, one_each, option_group, panel
from suture.cli.wording import as_flag
from suture.tables.settings.options import ALWAYS, EVERY_COLUMN, ReadOptions

if TYPE_CHECKING:
    from suture.base.notices import Notice

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}
_flag = panel("Reading")


def _build(
    sheet: Annotated[str | None, _flag("NAME", "The sheet or R data frame, by name or number.")] = None,
    encoding: Annotated[str | None, _flag("NAME", "The text's encoding, such as cp1252.")] = None,
    separator: Annotated[str | None, _flag("CHAR", "What separates cells, such as ';' or tab.")] = None,
    decimal: Annotated[str | None, _flag("MARK", "The decimal mark: '.' or ','.")] = None,
    header: Annotated[int | None, _flag("LINE", "The line with the column names; 0 for none.")] = None,
    date_order: Annotated[str | None, _flag("dmy|mdy", "Whether 01/02/2024 starts with the day.")] = None,
    missing: Annotated[Several, _flag("COL=CODE", "A code for a gap; without COL=, in any column.")] = None,
    not_missing: Annotated[Several, _flag("COL=CODE", "A real value that looks like a gap.")] = None,
    keep_codes: Annotated[bool, _flag(None, "Take no undeclared number for a gap.", "--keep-codes")] = False,
    blank: Annotated[Several, _flag("COL=ANSWER", "The answer that an empty cell stands for.")] = None,
    not_applicable: Annotated[
        Several, _flag("COL[:WHEN]", "Leave gaps unfilled, such as 'pr: rhythm != sinus'.")
    ] = None,
    recode: Annotated[Several, _flag("COL:CELL=VALUE", "What a cell stands for: 'packs: none=0'.")] = None,
    convert: Annotated[Several, _flag("RULE", "One unit for a column: 'creatinine > 20: /88.4'.")] = None,
    trust: Annotated[Several, _flag("COLS", "Columns whose far values, or two heaps, are real.")] = None,
    keep: Annotated[Several, _flag("COLS", "Predictors, whatever they look like.")] = None,
    categories: Annotated[Several, _flag("COLS", "Columns whose numbers stand for categories.")] = None,
    numbers: Annotated[Several, _flag("COLS", "Columns of numbers, whatever else they hold.")] = None,
    ordered: Annotated[
        Several, _flag("COL[=GRADES]", "A scale, such as pain=none,some,bad. Alone, it means the target.")
    ] = None,
    identifiers: Annotated[Several, _flag("COLS", "Columns that name a patient or a record.")] = None,
    columns: Annotated[
        Path | None, _flag("FILE", "Choices from `suture profile`, or a REDCap dictionary.")
    ] = None,
    where: Annotated[Several, _flag("CONDITION", "Read only some rows, such as 'age >= 18'.")] = None,
) -> ReadOptions:
    answers = one_each(map(_column_and_value, blank or []), "--blank")
    if EVERY_COLUMN in answers:
        raise SutureError("--blank needs a column and an answer, such as --blank smoker=no.")
    return ReadOptions(
        sheet=sheet,
        encoding=encoding,
        separator=_SEPARATORS.get(separator or "", separator),
        decimal=decimal,
        header=header,
        date_order=date_order,
        missing=_codes(missing),
        not_missing=_codes(not_missing),
        keep_codes=keep_codes,
        blank=answers,
        not_applicable=one_each(map(_rule, not_applicable or []), "--not-applicable"),
        keep=keep or (),
        categories=categories or (),
        numbers=numbers or (),
        identifiers=identifiers or (),
        columns=columns,
        where=where or (),
        recode=_recodings(recode or []),
        convert=one_each(map(_conversion, convert or []), "--convert"),
        trust=trust or (),
        ordered=one_each(map(_scale, ordered or []), "--ordered"),
    )


def _column_and_value(option: str) -> tuple[str, str]:
    column, _, value = option.rpartition("=")
    return column.strip() or EVERY_COLUMN, value.strip()


def _codes(options: Several) -> dict[str, list[str]]:
    codes: dict[str, list[str]] = {}
    for column, value in map(_column_and_value, options or []):
        codes.setdefault(column, []).extend(filter(None, map(str.strip, value.split(","))))
    return codes


def _recodings(options: list[str]) -> dict[str, dict[object, object]]:
    recodings: dict[str, dict[object, object]] = {}
    for option in options:
        column, _, rest = option.partition(":")
        cell, sign, value = rest.rpartition("=")
        if not (column.strip() and sign and cell.strip() and value.strip()):
            raise SutureError(f"Cannot read --recode '{option}'. Write it like --recode 'packs: none=0'.")
        recodings.setdefault(column.strip(), {})[cell.strip()] = value.strip()
    return recodings


def _conversion(option: str) -> tuple[str, str]:
    match = re.fullmatch(r"(.+?)\s*([<>][^<>]*)", option.strip())
    if match is None:
        raise SutureError(
            f"Cannot read --convert '{option}'. Write it like --convert 'creatinine > 20: /88.4'."
        )
    return match[1], match[2]


def _scale(option: str) -> tuple[str, list[str]]:
    column, _, grades = option.partition("=")
    if not column.strip():
        raise SutureError("--ordered needs a column, as in --ordered nyha or --ordered pain=none,some,bad.")
    return column.strip(), [grades] if grades.strip() else []


def with_ordered_target(arguments: list[str]) -> list[str]:
    """The arguments, with the target after an ``--ordered`` that stands alone."""
    pairs = list(pairwise([*arguments, "--"]))
    return [
        f"--ordered={_target(pairs)}" if word == "--ordered" and after.startswith("-") else word
        for word, after in pairs
    ]


def _target(pairs: list[tuple[str, str]]) -> str:
    """The column of --target, or else the outcome of --formula."""
    given = dict(word.partition("=")[::2] if "=" in word else (word, after) for word, after in pairs)
    if "--target" in given or "--formula" not in given:
        return given.get("--target", "")
    from suture.tables.formula.parsing import parse_formula

    with worded(as_flag), running():  # No command has started yet, to report a faulty formula.
        formula = parse_formula(given["--formula"])
    return "" if formula.time else formula.outcome.expression.name or ""


def _rule(option: str) -> tuple[str, str]:
    column, _, when = option.partition(":")
    return column.strip(), when.strip() or ALWAYS


reading_options = option_group("reading", _build)


def print_notices(notices: Iterable["Notice"]) -> None:
    """Print what the reader decided: the doubtful first, and similar notices as one."""
    from suture.base.notices import merged

    lines = Table.grid(padding=(0, 1))
    lines.add_column(no_wrap=True)
    lines.add_column(overflow="fold")
    for notice in merged(notices):
        label = "Ask" if notice.is_open else "Check" if notice.doubtful else "Read"
        lines.add_row(label, notice.text, style="yellow" * notice.doubtful)
    if lines.row_count:
        out.print(lines)
