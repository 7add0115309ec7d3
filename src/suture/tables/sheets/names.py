"""Columns' names, made distinct and matched across styles."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

from suture.base.arrays import Indices
from suture.base.errors import listed, unknown_name
from suture.base.notices import Notice
from suture.base.settings import Setting
from suture.tables.settings.options import several
from suture.tables.sheets.cells import Cells, Sheet
from suture.tables.sheets.distinct import as_text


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


def named_sheet(columns: Sequence[Cells], places: Indices, unit: str = "row", title: str = "") -> Sheet:
    """A sheet of columns that bear their headings as names, which are made distinct."""
    headings = [cells.name for cells in columns]
    names = distinct_names(headings)
    named = (
        replace(cells, name=name, heading=cells.name) for name, cells in zip(names, columns, strict=True)
    )
    return Sheet(tuple(named), places, unit, title=title, notices=tuple(renamings(headings, names)))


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


def find_sheet(wanted: str | int, names: Sequence[str]) -> str:
    """One of a file's tables, by its name or else by its number from 1."""
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    if (name := str(wanted) if str(wanted) in names else numbered.get(str(wanted))) is None:
        raise unknown_name("sheet", wanted, names)
    return name


def other_sheets(what: str, chosen: str, others: Sequence[str], doubtful: bool) -> list[Notice]:
    """Name the tables of a file that are not read."""
    sheet = Setting("sheet", "NAME", effect="chooses another")
    finding = f"{what} '{chosen}' is read, and not {listed(others)}"
    return [Notice("", finding, doubtful, settings=(sheet,))] if others else []


def columns_named(given: Any, known: Collection[str]) -> list[str]:
    """The columns that the user listed, each of which must exist.

    >>> columns_named("weight, kg,age", ["Age", "Sex", "Weight, kg"])
    ['Weight, kg', 'Age']
    """
    return list(dict.fromkeys(find_column(str(name), known) for name in split_names(given, known)))


def split_names(given: Any, known: Collection[str] = ()) -> list[Any]:
    """Names given one by one or with commas between. A known name may itself hold commas."""
    names: list[Any] = []
    for item in several(given):
        names += _between_commas(item, known) if isinstance(item, str) and item not in known else [item]
    return list(dict.fromkeys(names))


def _between_commas(text: str, known: Collection[str]) -> Iterator[str]:
    spans = {name_key(name): name.count(",") + 1 for name in map(str, known) if "," in name}
    pieces = text.split(",")
    while pieces:
        span = max((n for key, n in spans.items() if name_key(",".join(pieces[:n])) == key), default=1)
        if name := ",".join(pieces[:span]).strip():
            yield name
        del pieces[:span]


def renamings(headings: Sequence[str], names: Sequence[str]) -> list[Notice]:
    texts = [as_text(heading) for heading in headings]
    counts = Counter(texts)
    new = [name for text, name in zip(texts, names, strict=True) if text and counts[text] > 1]
    return [Notice("", f"Columns that share a name are read as {listed(new)}.", True)] if new else []
