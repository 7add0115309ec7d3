"""The order that some levels have by their names alone."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from math import inf
from typing import Any

from suture.base.arrays import Level
from suture.tables.cell_parsers.levels import fold

# Each scale runs from low to high, and a slash joins the words of one rank.
_SCALES = (
    "none/no/nil/absent/normal/asymptomatic, trace/trivial/minimal/very mild/slight, mild, mild to moderate,"
    " moderate, moderate to severe/moderately severe, severe/marked, very severe/critical/extreme/profound",
    "none/no, very low, low/lower, low intermediate, mid/middle/medium/moderate/intermediate/normal/average,"
    " high intermediate, high/higher/upper, very high",
    "very poor/very bad, poor/bad, fair/average/moderate, good, very good, excellent",
    "never, almost never, rarely/seldom, occasionally, sometimes, often/frequently, usually/very often,"
    " almost always, always",
    "never, yearly, monthly, weekly, daily",
    "not at all, several days, more than half the days, nearly every day",
    "not at all, a little/a little bit/slightly, somewhat, moderately, quite a bit, very/very much/a lot,"
    " extremely",
    "none of the time, a little of the time, some of the time, most of the time, all of the time",
    "strongly disagree, disagree, somewhat disagree/slightly disagree, neutral/undecided/neither agree nor"
    " disagree, somewhat agree/slightly agree, agree, strongly agree",
    "very dissatisfied, dissatisfied, neutral/neither satisfied nor dissatisfied, satisfied, very satisfied",
    "very unlikely, unlikely, neutral/possible, likely/probable, very likely/definite",
    "much worse, worse, slightly worse, same/unchanged/no change/stable, slightly better, better/improved,"
    " much better/much improved",
    "none, very small, small, medium/moderate, large, very large",
    "underweight, normal/normal weight/healthy weight, overweight, obese, morbidly obese",
    "well/well differentiated, moderate/moderately/moderately differentiated,"
    " poor/poorly/poorly differentiated, undifferentiated/anaplastic",
    "none, primary, secondary, tertiary/university",
    "negative/neg/none/nil, trace, +/1+, ++/2+, +++/3+, ++++/4+",
    "zero/none, one/first, two/second, three/third, four/fourth, five/fifth",
)
_RANKS = [
    {word: rank for rank, words in enumerate(scale.split(", ")) for word in words.split("/")}
    for scale in _SCALES
]
_ROMAN = ("0", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x")
_NUMBER = r"(\d+(?:[.,]\d+)?)"
_BELOW = rf"(?:<|≤|under|below|less than|up to) ?=? ?{_NUMBER}\D*|{_NUMBER}\D* or (?:less|fewer|under)"
_ABOVE = rf"(?:>|≥|over|above|more than) ?=? ?{_NUMBER}\D*|{_NUMBER}(?: ?\+\D*|\D* (?:or more|and over))"
_BETWEEN = rf"[\[(]? ?{_NUMBER}(?:%? ?(?:-|to) ?<?{_NUMBER}|[,;] ?{_NUMBER}[\])])\D*|{_NUMBER}\D*"
_UNIT = re.compile(r"(?<![a-z])(min|h|d|w|mo|y|mg|g|kg|mm|cm|ml|l)(?:ute|our|r|ay|eek|k|nth|ear)?s?\b")
_NO_GRADE = re.compile(r"\b(unknown|other|missing|refused|unsure|know|applicable|assess\w*|not done|n/a)\b")


def natural_order(levels: Sequence[Level]) -> list[Level] | None:
    """The levels from lowest to highest, or None if their names do not settle that.

    >>> natural_order(["Stage IV", "Stage IIb", "Stage IIa"]), natural_order(["severe", "mild", "other"])
    (['Stage IIa', 'Stage IIb', 'Stage IV'], None)
    """
    if not any(isinstance(level, str) for level in levels):
        return sorted(levels)
    names = [fold(str(level)).replace("_", " ") for level in levels]
    units = {unit for name in names if re.search(r"\d", name) for unit in _UNIT.findall(name)}
    if len(units) > 1 or any(map(may_be_no_grade, names)):
        return None
    readers: list[Callable[[str], Any]] = [_number, _range, _numeral, _leading_number]
    readers += [partial(_rank, ranks) for ranks in _RANKS]
    for spelled in (names, _without_shared_words(names)):
        for read in readers:
            if None in (spans := [*map(read, spelled)]):
                continue
            ranked = sorted(range(len(levels)), key=spans.__getitem__)
            if all(spans[a] != spans[b] and spans[a][1] <= spans[b][0] for a, b in pairwise(ranked)):
                return [levels[at] for at in ranked]
            if read is _range and any(re.match(r"[\d.]+ ?(-|to) ?\d", name) for name in spelled):
                return None  # Ranges that overlap are not ordered by their leading numbers either.
    return None


def may_be_no_grade(level: str) -> bool:
    return bool(_NO_GRADE.search(fold(level).replace("_", " ")))


def _without_shared_words(names: list[str]) -> list[str]:
    """``nyha ii`` and ``t2`` as ``ii`` and ``2``, if all start so; likewise the end of ``low risk``."""
    words = [re.findall(r"[^\W\d]+|\W|\d+", name) for name in names]
    for end in (0, -1):
        while all(len(own) > 1 for own in words) and len({own[end] for own in words}) == 1:
            for own in words:
                own.pop(end)
    return ["".join(own) for own in words]


# Each reader gives the lowest and highest place that a name stands for, or None.


def _number(name: str) -> tuple[float, float] | None:
    return (_float(name),) * 2 if re.fullmatch(rf"[+-]?{_NUMBER}", name) else None


def _range(name: str) -> tuple[float, float] | None:
    """Such as ``<18``, ``[18-65)`` and ``65+``."""
    for pattern, low, high in ((_BELOW, -inf, None), (_ABOVE, None, inf), (_BETWEEN, None, None)):
        if match := re.fullmatch(pattern, name):
            ends = [_float(end) for end in match.groups() if end]
            return low or ends[0], high or ends[-1]
    return (0, 0) if name in ("none", "never") else None


def _numeral(name: str) -> tuple[tuple[int, str], ...] | None:
    """Such as ``iiib`` and ``3b``."""
    match = re.fullmatch(r"(\d+|[ivx]+) ?([a-d]\d?)?", name)
    if not match or not (match[1].isdigit() or match[1] in _ROMAN):
        return None
    return ((int(match[1]) if match[1].isdigit() else _ROMAN.index(match[1]), match[2] or ""),) * 2


def _leading_number(name: str) -> tuple[int, int] | None:
    """Such as ``1 death`` and ``2: no change``."""
    match = re.match(r"(\d+)([.-] ?[^\W\d]|\.?[ :=)]+\S)", name)
    return (int(match[1]),) * 2 if match else None


def _rank(ranks: dict[str, int], name: str) -> tuple[int, int] | None:
    rank = ranks.get(name.replace("-", " "))
    return None if rank is None else (rank, rank)


def _float(numeral: str) -> float:
    return float(numeral.replace(",", "."))
