"""REDCap's branching logic, which says when a field is shown, as the condition under which it is hidden."""

import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate

from suture.base.errors import SutureError
from suture.tables.cell_parsers.levels import fold
from suture.tables.formula.conditions import quoted_if_needed

_SIGNS = {"=": operator.eq, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_NUMBER = r"-?\d+(?:\.\d+)?"
_TOKEN = re.compile(
    r"\s*(?:(?P<word>[()]|and\b|or\b|&&|\|\|)"
    r"|\[(?P<field>[\w-]+)(?:\((?P<code>[^()\]]+)\))?\]\s*(?P<sign><>|!=|<=|>=|==?|<|>)\s*"
    rf"""(?P<value>'[^']*'|"[^"]*"|{_NUMBER}))""",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"^\s*(#|//).*$", re.MULTILINE)
_WORDS = {"&&": "and", "||": "or"}
_DEEPEST = 20
# With each comparison as a "c" and each word as its first letter.
_GRAMMAR = re.compile(r"\(*c\)*([ao]\(*c\)*)*")


@dataclass(frozen=True)
class Source:
    """The column that holds a field: its ``choices``, or numbers, or REDCap's own names, or other text."""

    column: str
    form: str = ""
    choices: Mapping[str, str] | None = None
    holds_numbers: bool = False
    holds_names: bool = False


Sources = Mapping[tuple[str, str | None], Source]  # By a field's name, and the code of its tick box.


def hidden_when(logic: str, sources: Sources, form: str = "") -> str:
    """A condition on the converted table, which may use only the fields of ``form`` if that is given.

    The error's sentence says why there is none.

    >>> hidden_when("[sex] = '0'", {("sex", None): Source("sex", choices={"0": "Female", "1": "Male"})})
    'not (sex = Female)'
    """
    logic = _COMMENT.sub("", logic).strip()
    tokens = list(_TOKEN.finditer(logic))
    words = [_WORDS.get(token["word"], token["word"] or "c").lower() for token in tokens]
    if sum(len(token[0]) for token in tokens) < len(logic) or not _is_well_formed(words):
        raise SutureError("it does more than compare this row's fields with values.")
    parts = (
        _comparison(token, sources, form) if word == "c" else word
        for token, word in zip(tokens, words, strict=True)
    )
    spaced = (f" {part} " if part in ("and", "or") else part for part in parts)
    return f"not ({''.join(spaced)})"


def _is_well_formed(words: list[str]) -> bool:
    depths = list(accumulate(((word == "(") - (word == ")") for word in words), initial=0))
    is_balanced = min(depths) == depths[-1] == 0 and max(depths) <= _DEEPEST
    return is_balanced and bool(_GRAMMAR.fullmatch("".join(word[0] for word in words)))


def _comparison(token: re.Match[str], sources: Sources, form: str) -> str:
    field, value, sign = token["field"], token["value"].strip("'\""), token["sign"].replace("==", "=")
    source = sources.get((field.lower(), token["code"]))
    if source is None or (form and source.form not in ("", form)):
        raise SutureError(f"its rows do not hold [{field}].")
    column, is_unequal = quoted_if_needed(source.column), sign in ("<>", "!=")
    sign = "=" if is_unequal else sign
    if sign == "=" and not value and token["code"] is None:
        return f"{column} is {'not ' * is_unequal}missing"
    if source.choices:
        test = f"{column} = {', '.join(map(quoted_if_needed, _chosen(source.choices, sign, value, field)))}"
    elif (source.holds_numbers and re.fullmatch(_NUMBER, value)) or (source.holds_names and sign == "="):
        test = f"{column} {sign} {quoted_if_needed(value)}"
    else:
        raise SutureError(f"it compares the text or date in [{field}].")
    return f"not ({test})" if is_unequal else test  # To REDCap, a blank differs from every value.


def _chosen(choices: Mapping[str, str], sign: str, value: str, field: str) -> list[str]:
    """The labels of the codes that meet a comparison."""
    if all(re.fullmatch(_NUMBER, text) for text in (value, *choices)):
        codes = [code for code in choices if _SIGNS[sign](float(code), float(value))]
    else:
        codes = [code for code in choices if sign == "=" and code == value]
    labels = [choices[code] for code in codes]
    others = {fold(label) for code, label in choices.items() if code not in codes}
    if not labels or not others.isdisjoint(map(fold, labels)):
        raise SutureError(f"it asks for no choice of [{field}] that has a label of its own.")
    return list(dict.fromkeys(labels))
