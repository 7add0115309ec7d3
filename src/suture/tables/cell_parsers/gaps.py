"""The words and signs that people type for a gap. "None" is not among them: it is often an answer."""

import re
from collections.abc import Iterable

USUAL_SPELLINGS = ("", " ", "?", ".", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A")

_DASHES = re.compile(r"[-‐-―−]+")
GAP_PATTERN = (
    r"\?*|\.+|_+|\.[a-z]|(?-i:NA|na)\.?|n(?:\.|\.?[/ ])a\.?|nan|nat|null|\\n|missing|not available"
    r"|[<(\[](na|null|missing|blank)[>)\]]"
    rf"|#(n/a|na|nv|null!|div/0!|value!|ref!|name\?|num!|error!|spill!|calc!|#+)|{_DASHES.pattern}"
)
_GAP = re.compile(GAP_PATTERN, re.IGNORECASE)
# These can be answers in a column of categories, but not among numbers or dates.
_EXCUSES = re.compile(
    r"unk(nown)?|n\.?/?[dkr]\.?|not (done|known|recorded|measured|tested|applicable|assessed|reported|stated)"
    r"|no (data|result|value)|pending|refused|declined|tb[cd]|(don'?t|do not) know|k\.? ?a\.?|[x*/]+"
    r"|unbekannt|fehlt|keine angabe|inconnue?|non renseignée?|desconocid[oa]|sconosciut[oa]|onbekend",
    re.IGNORECASE,
)


def is_gap(text: str) -> bool:
    """Whether a trimmed cell is a gap in any column."""
    return bool(_GAP.fullmatch(text))


def is_no_measurement(text: str) -> bool:
    """Whether a trimmed cell is a gap in a column of numbers or dates."""
    return is_gap(text) or bool(_EXCUSES.fullmatch(text))


def dashes_that_answer(texts: Iterable[str]) -> tuple[str, ...]:
    """The dashes in a column that also holds plus signs, where they mean negative."""
    signs = [text for text in texts if text and not text.strip("+-‐–—−")]
    return tuple(filter(_DASHES.fullmatch, signs)) if any("+" in sign for sign in signs) else ()
