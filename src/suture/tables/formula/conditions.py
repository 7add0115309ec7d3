"""Conditions on a row, such as ``age >= 18 and not (site = Leeds, York)``. They are never run as code."""

import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Mask
from suture.base.errors import SutureError, unknown_name
from suture.tables.cell_parsers.dates import parse_date
from suture.tables.cell_parsers.levels import speller
from suture.tables.sheets.names import find_column

_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_TEST = r"\s*(?:(?P<sign>==|!=|<=|>=|=|<|>)(?P<values>.*)|\sis\s+(?P<negated>not\s+)?(?:missing|blank)\s*)"
_QUOTED = r"""(?<![^\s,=<>(])(?:"[^"]*"|'[^']*'|`[^`]*`)"""
_AND, _OR = r"\s(?:and|AND|&&?)\s", r"\s(?:or|OR|\|\|?)\s"
_DEEPEST = 30


@dataclass(frozen=True)
class _Comparison:
    """A column against some values. Without values, "=" asks for a gap."""

    column: str
    sign: str
    values: tuple[str, ...]


@dataclass(frozen=True)
class _Choices:
    """Alternatives, each of which holds if all its parts do."""

    choices: list[list["_Comparison | _Choices"]]
    is_negated: bool

    def comparisons(self) -> Iterator[_Comparison]:
        for part in chain.from_iterable(self.choices):
            yield from part.comparisons() if isinstance(part, _Choices) else [part]

    def holds(self, test: Callable[[_Comparison], Mask]) -> Mask:
        met = [
            np.all([part.holds(test) if isinstance(part, _Choices) else test(part) for part in parts], axis=0)
            for parts in self.choices
        ]
        return np.asarray(np.any(met, axis=0) != self.is_negated)


def columns_in(condition: str, names: Iterable[str]) -> set[str]:
    """The columns that a condition mentions, which must be among ``names``."""
    return {comparison.column for comparison in _parse(condition, list(names)).comparisons()}


def rows_meeting(
    condition: str,
    frame: pd.DataFrame,
    *,
    strict: bool = True,
    levels: Mapping[str, Sequence[str]] | None = None,
) -> Mask:
    """The rows where a condition holds. A gap meets no comparison, so it meets ``not (...)`` of one.

    ``strict`` refuses a level that no row has, unless it is among its column's declared ``levels``.

    >>> rows_meeting("age >= 18 or age is missing", pd.DataFrame({"age": [9, 40, None]})).tolist()
    [False, True, True]
    """

    def test(comparison: _Comparison) -> Mask:
        is_declared = set(comparison.values) <= set((levels or {}).get(comparison.column, ()))
        return _test(comparison, frame[comparison.column], strict and not is_declared)

    return _parse(condition, list(frame.columns)).holds(test)


def quoted_if_needed(text: str) -> str:
    """A name or a level as a condition must spell it.

    >>> quoted_if_needed("sinus"), quoted_if_needed("Black or Asian")
    ('sinus', '"Black or Asian"')
    """
    if re.fullmatch(r"[\w.-]+", text) and text.lower() not in ("and", "or", "not"):
        return text
    if (mark := next((mark for mark in "\"'`" if mark not in text), None)) is None:
        raise SutureError(f"A condition cannot name {text}, which holds every kind of quote.")
    return f"{mark}{text}{mark}"


def _parse(condition: str, names: list[str]) -> _Choices:
    # Longer names are tried first, since a name may hold a sign, as in "age>65".
    known = "|".join(re.escape(name) for name in sorted(names, key=len, reverse=True))
    form = re.compile(rf"(?P<column>{known}|{_QUOTED}|.+?){_TEST}", re.DOTALL)

    def choices(text: str, is_negated: bool, depth: int) -> _Choices:
        alternatives = (_split(choice, _AND, brackets=True) for choice in _split(text, _OR, brackets=True))
        return _Choices([[part(one, depth) for one in parts] for parts in alternatives], is_negated)

    def part(text: str, depth: int) -> _Comparison | _Choices:
        group = re.fullmatch(r"((?:not|NOT)\s*)?\((_*)\)", _masked(text, brackets=True))
        if group is None or depth == _DEEPEST:
            return _comparison(text, form, names)
        return choices(text[slice(*group.span(2))], bool(group[1]), depth + 1)

    return choices(condition, False, 0)


def _masked(text: str, brackets: bool) -> str:
    """The text with underscores for what is in quotes and, if asked, within brackets."""
    characters, opened = list(re.sub(_QUOTED, lambda match: "_" * len(match[0]), text)), []
    for at, character in enumerate(characters if brackets else ()):
        if character == "(":
            opened.append(at + 1)
        elif character == ")" and opened:
            start = opened.pop()
            characters[start:at] = "_" * (at - start)
    return "".join(characters)


def _split(text: str, separator: str, brackets: bool = False) -> list[str]:
    masked = _masked(text, brackets)
    cuts = [0, *(at for match in re.finditer(separator, masked) for at in match.span()), len(text)]
    return [text[start:end].strip() for start, end in zip(cuts[::2], cuts[1::2], strict=True)]


def _unquoted(text: str) -> str:
    return text[1:-1] if re.fullmatch(_QUOTED, text) else text


def _comparison(text: str, form: re.Pattern[str], names: list[str]) -> _Comparison:
    match = form.fullmatch(text)
    if match is None or (match["sign"] and not match["values"].strip()):
        raise SutureError(
            f"Cannot read the condition '{text}'. Write it like 'age >= 18', 'site = Leeds, York' or "
            "'bmi is missing', and put quotes around a name or level that holds 'and' or 'or'."
        )
    column = find_column(_unquoted(match["column"]), names)
    if not match["sign"]:
        return _Comparison(column, "!=" if match["negated"] else "=", ())
    values = [match["values"].strip()] if match["sign"] in _ORDERINGS else _split(match["values"], ",")
    return _Comparison(column, match["sign"], tuple(map(_unquoted, values)))


def _test(comparison: _Comparison, cells: pd.Series, strict: bool) -> Mask:
    present = cells.notna().to_numpy()
    if not comparison.values:
        return present if comparison.sign == "!=" else ~present
    if comparison.sign in _ORDERINGS and cells.dtype.kind not in "iufM":
        cells = _ordered(cells)
    values = [_like(cells, value, strict) for value in comparison.values]
    if comparison.sign in _ORDERINGS:
        return _ORDERINGS[comparison.sign](cells, values[0]).to_numpy(dtype=bool, na_value=False)
    return present & (cells.isin(values).to_numpy(dtype=bool) != (comparison.sign == "!="))


def _ordered(cells: pd.Series) -> pd.Series:
    try:
        return pd.to_numeric(cells.astype(object))
    except ValueError:
        raise SutureError(f"Column '{cells.name}' holds text, so compare it with = or != only.") from None


def _like(cells: pd.Series, text: str, strict: bool) -> Any:
    """A condition's value in the column's own type."""
    if cells.dtype.kind == "M":
        if (moment := parse_date(text, "")) is None:
            raise SutureError(f"Compare '{cells.name}' with a date such as 2024-01-31, not '{text}'.")
        return moment
    if cells.dtype.kind in "iuf":
        try:
            return float(text)
        except ValueError:
            raise SutureError(f"Compare '{cells.name}' with a number such as 1.5, not '{text}'.") from None
    levels = [str(level) for level in cells.dropna().unique()]
    level = text if text in levels else speller(levels)(text)
    if strict and level not in levels:
        if len(levels) > 25:  # These may be identifiers, which no message lists.
            raise SutureError(f"No row has '{text}' in column '{cells.name}'.")
        raise unknown_name(f"'{cells.name}' level", text, levels)
    return level
