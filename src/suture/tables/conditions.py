"""Conditions on a row, such as ``age >= 18 and site = Leeds, York``. They are compared, never run as code."""

import operator
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Mask
from suture.base.errors import SutureError, unknown_name
from suture.tables.formats.names import find_column
from suture.tables.values.dates import parse_date
from suture.tables.values.levels import speller

_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_TEST = r"\s*(?:(?P<sign>==|!=|<=|>=|=|<|>)(?P<values>.*)|\sis\s+(?P<negated>not\s+)?(?:missing|blank)\s*)"
_QUOTED = r"""(?<![^\s,=<>])(?:"[^"]*"|'[^']*'|`[^`]*`)"""


@dataclass(frozen=True)
class _Comparison:
    """A column against some values. Without values, "=" asks for a gap."""

    column: str
    sign: str
    values: tuple[str, ...]


def columns_in(condition: str, names: Iterable[str]) -> set[str]:
    """The columns that a condition mentions, which must be among ``names``."""
    return {part.column for choice in _parse(condition, list(names)) for part in choice}


def rows_meeting(condition: str, frame: pd.DataFrame, *, strict: bool = True) -> Mask:
    """The rows where a condition holds. A gap meets no comparison; ``strict`` refuses an absent level.

    >>> rows_meeting("age >= 18 or age is missing", pd.DataFrame({"age": [9, 40, None]})).tolist()
    [False, True, True]
    """
    choices = _parse(condition, list(frame.columns))
    met = [np.all([_test(part, frame[part.column], strict) for part in parts], axis=0) for parts in choices]
    return np.asarray(np.any(met, axis=0), dtype=bool)


def _parse(condition: str, names: list[str]) -> list[list[_Comparison]]:
    # Longer names are tried first, since a name may hold a sign, as in "age>65".
    known = "|".join(re.escape(name) for name in sorted(names, key=len, reverse=True))
    form = re.compile(rf"(?P<column>{known}|{_QUOTED}|.+?){_TEST}", re.DOTALL)
    return [
        [_comparison(part, form, names) for part in _split(choice, r"\s(?:and|AND|&&?)\s")]
        for choice in _split(condition, r"\s(?:or|OR|\|\|?)\s")
    ]


def _split(text: str, separator: str) -> list[str]:
    masked = re.sub(_QUOTED, lambda match: "_" * len(match[0]), text)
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
