"""The levels of an outcome, and which of them is the event."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Level
from suture.base.errors import SutureError, counted, unknown_name
from suture.tables.cell_parsers.levels import as_bit
from suture.tables.matrix.encoding import plain
from suture.tables.settings.options import several

BLANK = -1
MOST_CLASSES = 30

_EVENT = re.compile(
    r"dead|died?|death|deceased|expired|pos(itive)?|malignant|sick|diseased?|case|event|present|abnormal"
)
_NO_EVENT = re.compile(
    r"none|a?live|survived|survivor|neg(ative)?|benign|healthy|control|censored|absent|normal"
    r"|(no|non)[ _-].+|not.+"
)

Levels = Level | Iterable[Level] | None


def read_levels(y: Any, fewest: int = 2, *, as_given: bool = False) -> tuple[list[Level], Indices]:
    """The sorted levels, and each row's. Fractions are refused unless they are to be taken ``as_given``."""
    codes, distinct = pd.factorize(as_series(y))
    found = [plain(level) for level in distinct]
    if len(found) > MOST_CLASSES or (not as_given and _are_measurements(found)):
        numeric = not any(isinstance(level, str) for level in found)
        raise SutureError(
            f"The outcome {'is continuous' if numeric else 'has too many levels'}: "
            f"{len(found):,} different values in {len(codes):,} rows. "
            f"suture takes up to {MOST_CLASSES} classes. "
            + (
                "Predict it as a number."
                if numeric
                else "Group them or, if they are amounts, write plain numbers."
            )
        )
    if len(found) < fewest:
        rows = counted((codes >= 0).sum(), "row")
        held = f"one class, '{found[0]}', in {rows}" if found else "no class: it is blank"
        raise SutureError(f"The outcome has {held}. A predictor needs at least two classes.")
    levels = sorted(found, key=sort_key)
    return levels, np.array([*map(levels.index, found), BLANK])[codes]


def sort_key(level: Level) -> tuple[bool, Level]:
    return isinstance(level, str), level


def looks_continuous(cells: pd.Series) -> bool:
    """Numbers that are too many, or too fine, to be classes."""
    if isinstance(cells.dtype, pd.CategoricalDtype) or cells.dtype.kind in "bmM":
        return False
    distinct = pd.Series(cells.dropna().unique()).infer_objects()
    return distinct.dtype.kind in "iuf" and _are_measurements([*map(plain, distinct[: MOST_CLASSES + 1])])


def _are_measurements(found: list[Level]) -> bool:
    return len(found) > MOST_CLASSES or (len(found) > 2 and any(isinstance(one, float) for one in found))


def distinct_levels(cells: pd.Series) -> tuple[Indices, list[Level]]:
    """Each cell's position among the levels that occur, however few those are."""
    codes, distinct = pd.factorize(cells)
    if not len(distinct):
        raise SutureError("It is blank in every row, so there is nothing to validate against.")
    return codes, [plain(level) for level in distinct]


def level_key(level: Any) -> str:
    """What two spellings of one level share."""
    return str(plain(level)).strip().casefold()


def find_levels(wanted: Levels, levels: list[Level]) -> list[int]:
    """The positions of levels that the user named, perhaps as text or in another case."""
    places = {str(level).casefold(): at for at, level in enumerate(levels)}
    places |= {f"{level}.0": at for at, level in enumerate(levels) if isinstance(level, int)}
    places |= {str(level): at for at, level in enumerate(levels)}
    found = set()
    for level in several(wanted):
        spelled = places.get(str(level), places.get(str(level).casefold()))
        if (place := levels.index(level) if level in levels else spelled) is None:
            raise unknown_name("outcome level", level, levels)
        found.add(place)
    return sorted(found)


def default_event(levels: list[Level], labels: Indices) -> tuple[list[int], str]:
    """The class whose risk is reported. Either is right, so of two that say nothing it is the rarer."""
    if len(levels) != 2:
        return [], ""
    if (obvious := obvious_event(levels, [0, 1])) is not None:
        return [obvious], "the obvious level"
    return [min((1, 0), key=lambda at: int((labels == at).sum()))], "the rarer level"


def obvious_event(levels: list[Level], candidates: list[int]) -> int | None:
    """Of two levels, the one that sounds more like an event."""
    words = {str(levels[at]).strip().casefold() for at in candidates}
    votes = {at: leaning(levels[at]) for at in candidates}
    is_open = words in ({"1", "2"}, {"f", "m"}) or len(candidates) != 2 or len(set(votes.values())) != 2
    return None if is_open else max(votes, key=lambda at: votes[at])


def describe_counts(counts: dict[Level, int], most: int = 12) -> str:
    """``'died' 32, 'lived' 123``, rarest first."""
    ranked = sorted(counts.items(), key=lambda item: item[1])
    rest = f" and {len(ranked) - most} more" if len(ranked) > most else ""
    return ", ".join(f"'{level}' {count:,}" for level, count in ranked[:most]) + rest


def either(levels: Iterable[Level]) -> str:
    return " or ".join(map(str, levels))


def as_series(cells: Any) -> pd.Series:
    if isinstance(cells, pd.Series):
        return cells
    if isinstance(cells, pd.Categorical):
        return pd.Series(cells)
    from sklearn.utils import column_or_1d

    return pd.Series(column_or_1d(np.asarray(cells, dtype=object), warn=True))


def leaning(level: Level) -> int:
    """1 for a level that sounds like an event, -1 for one that sounds like none, and else 0."""
    word = str(level).strip().casefold()
    if (bit := as_bit(word)) is not None:
        return 1 if bit else -1
    return bool(_EVENT.fullmatch(word)) - bool(_NO_EVENT.fullmatch(word))
