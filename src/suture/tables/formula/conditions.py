"""Conditions on a row, such as ``age >= 18 and not (site = Leeds, York)``. They are never run as code."""

import operator
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Mask
from suture.base.errors import SutureError, unknown_name
from suture.tables.cell_parsers.dates import parse_date
from suture.tables.cell_parsers.levels import speller
from suture.tables.formula.parser import Grammar, Node, Operator, Parser
from suture.tables.sheets.names import find_column

_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_TEST = r"\s*(?:(?P<sign>==|!=|<=|>=|=|<|>)(?P<values>.*)|\sis\s+(?P<negated>not\s+)?(?:missing|blank)\s*)"
_QUOTED = r"""(?<![^\s,=<>(])(?:"[^"]*"|'[^']*'|`[^`]*`)"""
_OR = r"(?<=\s)(?:or|OR|\|\|?)(?=\s)"
_AND = rf"(?<=\s)(?:and|AND|&&?)(?=\s)(?!\s*(?:{_OR}|\)|$))"  # With nothing after it, "and" is a level.
_LOGIC = Grammar({"or": Operator(_OR, 1, is_flat=True), "and": Operator(_AND, 2, is_flat=True)}, {})
_MARKS = re.compile(rf"{_QUOTED}|(?P<opener>\()|(?P<closer>\))|(?P<joiner>{_AND}|{_OR})")


class _ConditionParser(Parser):
    """An operand is a condition in brackets, or a comparison: a node whose ``value`` is the column.

    A comparison's operands are its values. Without values, "=" asks for a gap. Names and levels need no
    quotes, so they may hold spaces and brackets, as in ``Age (years) > 65``.
    """

    def __init__(self, text: str, names: Iterable[str]) -> None:
        super().__init__(text)
        self._names = list(names)
        # Longer names are tried first, since a name may hold a sign, as in "age>65".
        known = "|".join(re.escape(name) for name in sorted(self._names, key=len, reverse=True))
        self._form = re.compile(rf"(?P<column>{known}|{_QUOTED}|.+?){_TEST}", re.DOTALL)
        self._closer_of: dict[int, int] = {}
        opened = []
        for mark in _MARKS.finditer(text):
            if mark["opener"]:
                opened.append(mark.start())
            elif mark["closer"] and opened:
                self._closer_of[opened.pop()] = mark.start()

    def operand(self, grammar: Grammar) -> Node:
        self.take("")
        start, text = self.at, self.text[self.at : self._operand_end()].rstrip()
        group = self.take(r"(not|NOT)?\s*\(")
        if group and self._closer_of.get(self.at - 1) == start + len(text) - 1:
            inner = self.bracketed(")", grammar)
            return Node("not", (inner,)) if group[1] else inner
        self.at = start + len(text)
        return self._comparison(text)

    def unreadable(self, part: str | None = None) -> SutureError:
        return SutureError(
            f"Cannot read the condition '{part or self.text}'. Write it like 'age >= 18', "
            "'site = Leeds, York' or 'bmi is missing', and put quotes around a name or level that holds "
            "'and' or 'or'."
        )

    def _operand_end(self) -> int:
        """The next "and", "or" or paired closing bracket that is outside quotes and inner brackets."""
        at = self.at
        while mark := _MARKS.search(self.text, at):
            if (mark["joiner"] and mark.start() > self.at) or mark.start() in self._closer_of.values():
                return mark.start()
            at = self._closer_of.get(mark.start(), mark.end() - 1) + 1
        return len(self.text)

    def _comparison(self, text: str) -> Node:
        found = self._form.fullmatch(text)
        if found is None or (found["sign"] and not found["values"].strip()):
            raise self.unreadable(text)
        column = find_column(_unquoted(found["column"]), self._names)
        if not found["sign"]:
            return Node("!=" if found["negated"] else "=", value=column)
        values = [found["values"]] if found["sign"] in _ORDERINGS else _between_commas(found["values"])
        return Node(
            found["sign"], tuple(Node("text", value=_unquoted(one.strip())) for one in values), column
        )


def columns_in(condition: str, names: Iterable[str]) -> set[str]:
    """The columns that a condition mentions, which must be among ``names``."""
    tree = _ConditionParser(condition, names).until("$", _LOGIC)
    return {str(node.value) for node in tree.walk() if node.kind not in ("and", "or", "not", "text")}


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

    def holds(node: Node) -> Mask:
        if node.kind == "not":
            return ~holds(node.operands[0])
        if node.kind in _LOGIC.infix:
            met = np.array(list(map(holds, node.operands)))
            return np.asarray(met.all(axis=0) if node.kind == "and" else met.any(axis=0))
        values = [str(value.value) for value in node.operands]
        is_declared = set(values) <= set((levels or {}).get(str(node.value), ()))
        return _compare(frame[node.value], node.kind, values, strict and not is_declared)

    return holds(_ConditionParser(condition, frame.columns).until("$", _LOGIC))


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


def _between_commas(text: str) -> list[str]:
    return re.findall(rf"(?:^|,)((?:{_QUOTED}|[^,])*)", f" {text}")


def _unquoted(text: str) -> str:
    return text[1:-1] if re.fullmatch(_QUOTED, text) else text


def _compare(cells: pd.Series, sign: str, texts: list[str], strict: bool) -> Mask:
    present = cells.notna().to_numpy()
    if not texts:
        return present if sign == "!=" else ~present
    if sign in _ORDERINGS and cells.dtype.kind not in "iufM":
        cells = _as_numbers(cells)
    values = [_in_column_type(cells, text, strict) for text in texts]
    if sign in _ORDERINGS:
        return _ORDERINGS[sign](cells, values[0]).to_numpy(dtype=bool, na_value=False)
    return present & (cells.isin(values).to_numpy(dtype=bool) != (sign == "!="))


def _as_numbers(cells: pd.Series) -> pd.Series:
    try:
        return pd.to_numeric(cells.astype(object))
    except ValueError:
        raise SutureError(f"Column '{cells.name}' holds text, so compare it with = or != only.") from None


def _in_column_type(cells: pd.Series, text: str, strict: bool) -> Any:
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
