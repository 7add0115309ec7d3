"""The words and signs that people type for a gap. "None" is not among them: it is often an answer."""

import re
from collections.abc import Iterable, Sequence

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
# Narrower than the excuses where a word may be a grade, as "declined", "no response" and "X" may.
_UNSURE = r"(do ?n.?t|do not|does ?n.?t|does not) (know|remember)|dk|not sure|unsure|wei(ss|ß) nicht"
_NO_ANSWER = re.compile(
    rf"{_UNSURE}|unk(nown)?|refus(ed|al)|missing( data| value)?|n\.?[ /]?a\.?|no (answer|data|information)"
    r"|(prefer|rather|declined?|refused|chose) (not )?(to )?(say|answer)|(can.?t|can ?not) (say|choose)"
    r"|(item )?(not |in|un|non-?)(done|known|recorded|measured|tested|applicable|available|assess(ed|able)"
    r"|evalua(ted|ble)|reported|stated|specified|asked|answered|ascertained|collected|documented)"
    r"|does not apply|(unable to|can ?not( be)?|could not( be)?) (assess|evaluate?|determine?)e?d?"
    r"|lost to follow.?up|skipped|unbekannt|keine angabe|inconnue?|non renseignée?|ne sait pas"
    r"|desconocid[oa]|no sabe|no contesta|sconosciut[oa]|onbekend",
    re.IGNORECASE,
)


def is_gap(text: str) -> bool:
    """Whether a trimmed cell is a gap in any column."""
    return bool(_GAP.fullmatch(text))


def is_no_measurement(text: str) -> bool:
    """Whether a trimmed cell is a gap in a column of numbers or dates."""
    return is_gap(text) or bool(_EXCUSES.fullmatch(text))


def non_answers(labels: Sequence[str]) -> list[str]:
    """Those of a scale's labels that stand for no grade. "Not sure" at its very centre is a grade.

    >>> non_answers(["Agree", "Not sure", "Disagree", "8. Don't know/Refused"])
    ["8. Don't know/Refused"]
    """
    found = [label for label in labels if _is_no_answer(label)]
    places = [at for at, label in enumerate(labels) if label not in found]
    half = len(places) // 2
    centre = labels[places[half - 1] + 1 : places[half]] if half and len(places) % 2 == 0 else ()
    return [one for one in found if not (one in centre and re.search(_UNSURE, one, re.IGNORECASE))]


def _is_no_answer(label: str) -> bool:
    words = re.sub(r"^[-\d\W]+|[\W\d]+$", "", label)
    parts = re.split(r" ?[/,;] ?| or ", words)
    return bool(_NO_ANSWER.fullmatch(words)) or all(map(_NO_ANSWER.fullmatch, parts))


def dashes_that_answer(texts: Iterable[str]) -> tuple[str, ...]:
    """The dashes in a column that also holds plus signs, where they mean negative."""
    signs = [text for text in texts if text and not text.strip("+-‐–—−")]
    return tuple(filter(_DASHES.fullmatch, signs)) if any("+" in sign for sign in signs) else ()
