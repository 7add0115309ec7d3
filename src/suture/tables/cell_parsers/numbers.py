"""Numbers as people type them: 1,234.5 or 1 234,5; >89; 12 %; 70 kg; 5.9 (haemolysed)."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

SAS_ZERO = (5.39e-79, 5.41e-79)
"""What pandas makes of a zero in a SAS transport file, however it is then rounded."""

_LONGEST = 200
_FULL_WIDTH = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}
_SIGNS = str.maketrans("−–’\u00a0\u202f\u2009", "--'   ") | _FULL_WIDTH
_UNIT = r"[%‰$€£]|°[CF]?|[kmµμ]?g|[cm]?m|m[lLs]|mmHg|bpm|lbs?|yrs?|[a-zA-Zµμ]+/\w+"
_NUMBER = re.compile(
    r"(?P<bound>[<>]=?|[≤≥~≈])? ?(?P<sign>[-+])? ?(?P<currency>[$€£¥])? ?(?P<late_sign>-)?"
    r"(?P<digits>\d(?:[\d.,]|[ '](?=\d{3}))*|[.,]\d+)(?P<exponent>[eE][-+]?\d+)?"
    r"(?:(?P<or_more>\+)|(?P<last_sign>-)"
    rf"| ?(?P<unit>{_UNIT})"
    r"|(?P<remark> ?\*+| [HL]| \([^\d/)]+\)|,?(?: [a-zA-Z]+){2,})| (?P<word>[^\W\d][\w/²]*))?",
    re.ASCII,
)
_UNIT_IN_REMARK = re.compile(rf"\W*({_UNIT}|(?:year|month|week|day|hour|minute|pound|stone|inche?)s?)(?!\w)")
_ONE_MARK = re.compile(r"(\d*)([.,])(\d*)")
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = {
    mark: re.compile(rf"[1-9]\d{{0,2}}(?:(?:[ '{other}]\d{{3}})+|(?:,\d\d)+,\d{{3}})(?:[{mark}]\d*)?")
    for mark, other in (".,", ",.")
}


class Number(NamedTuple):
    """A number, and how it was dressed.

    It is ``ambiguous`` if the other decimal mark gives another value. An ``odd_minus`` is (4) or 4-.
    """

    value: float
    bound: bool = False
    unit: str = ""
    grouped: bool = False
    ambiguous: bool = False
    remark: bool = False
    odd_minus: bool = False


def parse_number(text: str, decimal: str) -> Number | None:
    """The number in a trimmed cell. ``decimal`` matters only where the cell does not show its own mark.

    >>> parse_number("1,234", ".").value, parse_number("1,234", ",").value, parse_number("1,5", ".").value
    (1234.0, 1.234, 1.5)
    """
    match = _match(text)
    if match is None:
        return None
    digits = match["digits"]
    mark = _own_mark(digits) or decimal
    grouped = bool(_GROUPED[mark].fullmatch(digits)) and digits.count(mark) < 2
    bare = re.sub(rf"[^\d{mark}]", "", digits) if grouped else digits
    try:
        value = float(bare.replace(mark, ".") + (match["exponent"] or ""))
    except ValueError:
        return None
    remarked = _UNIT_IN_REMARK.match(match["remark"] or "")  # "6 months old" is not 6 years.
    unit = remarked[1] if remarked else match["unit"] or match["word"] or match["currency"] or ""
    return Number(
        -value if "-" in (match["sign"], match["late_sign"], match["last_sign"]) else value,
        bound=bool(match["bound"] or match["or_more"]),
        unit=unit.lower().removesuffix("s") if len(unit) > 2 else unit.lower(),
        grouped=grouped,
        ambiguous=bool(_AMBIGUOUS.fullmatch(digits)),
        remark=bool(match["remark"]),
        odd_minus=bool(match["last_sign"]) or text.startswith("("),
    )


def shown_mark(texts: Iterable[str]) -> str:
    """The decimal mark of most of the first cells that show theirs beyond doubt, or ""."""
    matches = (_match(text) for text in texts if "." in text or "," in text)
    return commoner_mark(islice(filter(None, (_own_mark(match["digits"]) for match in matches if match)), 25))


def commoner_mark(marks: Iterable[str]) -> str:
    found = "".join(marks)
    points, commas = found.count("."), found.count(",")
    return "" if points == commas else "." if points > commas else ","


def _match(text: str) -> re.Match[str] | None:
    if len(text) > _LONGEST:
        return None
    if not text.isascii():
        text = text.translate(_SIGNS)
    if text.startswith("(") and text.endswith(")"):  # An accountant's minus.
        text = "-" + text[1:-1]
    return _NUMBER.fullmatch(text.removeprefix("'"))


def _own_mark(digits: str) -> str:
    if _ONE_MARK.fullmatch(digits):
        return "" if _AMBIGUOUS.fullmatch(digits) else "." if "." in digits else ","
    kinds = [character for character in digits if not character.isdigit()]
    return kinds[-1] if len(set(kinds)) > 1 and kinds[-1] in ".," else ""
