"""Columns' names, made distinct and matched across styles."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

from suture.base.errors import listed, unknown_name
from suture.tables.decisions import Notice
from suture.tables.distinct import as_text


def distinct_names(headings: Sequence[str]) -> list[str]:
    """Trimmed names, with the nameless numbered and the repeated told apart."""
    wanted = [" ".join(filter(None, map(str.strip, as_text(heading).splitlines()))) for heading in headings]
    names: dict[str, None] = {}
    reserved, copies = set(wanted), Counter[str]()
    for position, heading in enumerate(wanted, 1):
        name = stem = heading or f"column_{position}"
        while name in names or (name != heading and name in reserved):
            copies[stem] += 1
            name = f"{stem}_{copies[stem] + 1}"
        names[name] = None
    return list(names)


def name_key(name: str) -> str:
    """What stays of a name in any style: "Systolic BP", "systolic_bp" and "SYSTOLIC.BP" are one."""
    return re.sub(r"(?<!\d)[.-](?=\w)|[\s_]", "", unicodedata.normalize("NFKC", name).casefold())


def as_spelled(name: str, known: Collection[str]) -> str:
    """The one column that a typed name stands for, in whatever style; failing that, the name as it is.

    >>> as_spelled("systolic_bp", ["Age", "Systolic BP"])
    'Systolic BP'
    """
    if name in known:
        return name
    key = name_key(str(name))
    alike = {column for column in known if key and name_key(str(column)) == key}
    return alike.pop() if len(alike) == 1 else name


def find_column(name: str, known: Collection[str]) -> str:
    """Like `as_spelled`, for a column that must exist."""
    if (found := as_spelled(name, known)) not in known:
        raise unknown_name("column", name, known)
    return found


def renamings(headings: Sequence[str], names: Sequence[str]) -> list[Notice]:
    texts = [as_text(heading) for heading in headings]
    counts = Counter(texts)
    new = [name for text, name in zip(texts, names, strict=True) if text and counts[text] > 1]
    return [Notice("", f"Columns that share a name are read as {listed(new)}.", True)] if new else []
