"""Units of measurement, as headings and dictionaries write them."""

import re

_MEASURE = (
    r"(?:[kdcmµμunpf]?(?:g|l|m|mol|eq|iu|u|s|v|pa|kat|osm)|mm ?hg|cm ?h2o|bpm|kcal|gy|hz|lbs?|oz|in|ft|h|d|y"
    r"|(?:sec|second|min|minute|hr|hour|day|wk|week|mo|month|yr|year|point|unit|beat|breath|cell)s?|°[cf]?|%)"
)
_PART = rf"(?:[x×]? ?10[\^*e]?[\d⁰¹²³⁴⁵⁶⁷⁸⁹]+ ?|[\d.]+ ?)?{_MEASURE}\^?[23²³]?"
_COUNT = r"[x×]? ?10[\^*e]?[\d⁰¹²³⁴⁵⁶⁷⁸⁹]+"
_UNIT = re.compile(rf"(?!\d+ ?\D+$)(?:{_PART}|(?:{_PART}|{_COUNT})?(?: ?/ ?{_PART})+)|10.+/{_PART}", re.I)
_BRACKETED = re.compile(r"(.*?)[\s,]*[(\[]([^()\[\]]{1,24})[)\]]", re.DOTALL)


def is_unit(text: str) -> bool:
    """Whether a text is a unit and no more.

    >>> [is_unit(text) for text in ("mL/min/1.73 m²", "x10^9/L", "years", "left", "12 months", "M/F")]
    [True, True, True, False, False, False]
    """
    return len(text) <= 24 and bool(_UNIT.fullmatch(text))


def split_unit(description: str) -> tuple[str, str]:
    """A description's label and its unit, of which either may be empty.

    >>> split_unit("Weight (kg)"), split_unit("[mmHg]"), split_unit("Pain (at rest)")
    (('Weight', 'kg'), ('', 'mmHg'), ('Pain (at rest)', ''))
    """
    if is_unit(description):
        return "", description
    found = _BRACKETED.fullmatch(description) if len(description) < 300 else None
    return (found[1], found[2]) if found and is_unit(found[2]) else (description, "")


def printed_unit(unit: str) -> str:
    """The reader keeps a unit in lower case. This restores the usual capitals.

    >>> [printed_unit(unit) for unit in ("mmhg", "mg/dl", "iu/l", "ml/min", "lb")]
    ['mmHg', 'mg/dL', 'IU/L', 'mL/min', 'lb']
    """
    unit = re.sub(r"\b([dmµμ]?)l\b", r"\1L", unit.replace("mmhg", "mmHg"))
    return re.sub(
        r"^(m?)(i?u)(?=/)|^°[cf]", lambda found: (found[1] or "") + (found[2] or found[0]).upper(), unit
    )
