"""Text in a delimited file, marked so that a spreadsheet does not run it as a formula."""

import pyarrow as pa
import pyarrow.compute as pc

from suture.base.arrays import Mask

_FORMULA = r'^[\pZ\pC"]*[-+=@－＋＝＠]'
_HARMLESS = "|".join(
    [
        r"[-+/ ]+|[=@]",  # Signs alone: ++ or +/-.
        r"[-+]\pL+",  # One word, which can neither call a function nor name a cell: +ve.
        r"[-+][\d.,]+([eE][-+]?\d+)? ?([\pL%°][\pL%°/²]*)?",  # A number, perhaps with a unit.
    ]
)


def guarded(texts: pa.Array, verbatim: Mask | None = None) -> pa.Array:
    """Texts with an apostrophe before each that a spreadsheet could run, unless it is ``verbatim``.

    >>> guarded(pa.array(["=A1", "-1 + 2", "-1.5", "+ve"], pa.large_string())).to_pylist()
    ["'=A1", "'-1 + 2", '-1.5', '+ve']
    """
    found = pc.unique(texts if verbatim is None else texts.filter(~verbatim))
    found = found.filter(pc.match_substring_regex(found, _FORMULA))
    found = found.filter(pc.invert(pc.match_substring_regex(found, f"^ *(?:{_HARMLESS}) *$")))
    if not len(found):
        return texts
    rows = pc.is_in(texts, value_set=found)
    rows = rows if verbatim is None else pc.and_(rows, pa.array(~verbatim))
    return pc.if_else(rows, pc.utf8_replace_slice(texts, 0, 0, "'"), texts)
