"""Numbers that stand for a gap though the file does not say so: 999, -9, or a glucose of zero."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from suture.base.arrays import Indices, Vector
from suture.tables.column_inference import vocabulary
from suture.tables.sheets.distinct import as_text

_NINES = re.compile(r"9{2,}(\.9+)?|9\.99+")
_HIGH = re.compile(r"9{2,}(\.9+)?|9\.99+|9+[678]|8{2,}|7{2,}|6{3,}")
_LOW = re.compile(r"-(9+(\.9+)?|9+[78]|8+|7+|1|1111*)")
_NEIGHBOURS = 10
_QUARTILES = np.array([0.25, 0.5, 0.75])


@dataclass(frozen=True)
class Code:
    """A suspected code. A clear one becomes a gap; ``is_outside`` says that no real value lies beyond it."""

    value: float
    count: int
    is_clear: bool
    is_outside: bool = True


def find_codes(name: str, values: Vector, counts: Indices) -> list[Code]:
    """The suspects among a column's sorted distinct values."""
    if len(values) < 2:
        return []
    # A slip far above a 1/-1 column would make its 1s look like a scale that -1 cannot belong to.
    while (
        len(values) > 2
        and counts[-1] < 3
        and values[-1] > 5 * values[-2] > 0
        and not _run(values[-1:], _HIGH)
    ):
        values, counts = values[:-1], counts[:-1]
    low, high = _run(values, _LOW), _run(values[::-1], _HIGH)
    if low + high >= len(values):
        low, high = min(low, len(values) - 1), 0
    found = list(_high_codes(name, values[low:], counts[low:], high))
    found += _low_codes(name, values[: len(values) - high], counts, low)
    if found:
        real = ~np.isin(values, [code.value for code in found])
        values, counts = values[real], counts[real]
    return [*found, *_spikes(values, counts), *_nine(values, counts), *_zero(name, values, counts)]


def corroborated(suspects: Mapping[str, list[Code]]) -> dict[str, list[Code]]:
    """A doubtful code beyond its column's values is clear if it is clear in two other columns."""
    clear = Counter(
        code.value for codes in suspects.values() for code in codes if code.is_clear and code.value
    )
    return {
        name: [
            replace(code, is_clear=True) if code.is_outside and clear[code.value] > 1 else code
            for code in codes
        ]
        for name, codes in suspects.items()
    }


def _run(values: Vector, pattern: re.Pattern[str]) -> int:
    """How many of the first values look like codes."""
    return next((at for at, value in enumerate(values) if not pattern.fullmatch(as_text(value))), len(values))


def _high_codes(name: str, values: Vector, counts: Indices, run: int) -> Iterator[Code]:
    """The codes above the lowest wide jump among the last ``run`` values."""
    for start in range(len(values) - run, len(values)):
        first, top = values[start], values[start - 1]
        jump, spread = first - top, top - values[0]
        is_nines = any(_NINES.fullmatch(as_text(value)) for value in values[start:])
        repeats, rows = counts[start:].sum(), counts[:start].sum()
        # A long tail has wide steps of its own, and a few rows say little about the range.
        widest_step = np.diff(values[:start][-_NEIGHBOURS:]).max(initial=0)
        is_far = jump > spread and first > 2 * top and jump > 4 * widest_step
        is_heaped = repeats >= 3 and jump > max(4 * widest_step, spread / 4)
        if is_far or is_heaped or (is_nines and first >= 999 and jump > spread / 2):
            is_possible = first < 100 and (top > 30 or (vocabulary.is_quantity(name) and top > 20))
            piles_up = (is_far and repeats >= (2 if first > 9 * top else 3)) or (is_heaped and first >= 999)
            is_graded = rows >= 10 and top <= 6 and not (values[:start] % 1).any()
            is_impossible = is_far and (
                first > min(50 * top, vocabulary.possible_range(name)[1]) or is_graded
            )
            is_clear = is_nines and (is_impossible or (piles_up and not is_possible))
            if is_nines or repeats > 1:
                yield from (Code(*pair, bool(is_clear)) for pair in _pairs(values[start:], counts[start:]))
            return


def _low_codes(name: str, values: Vector, counts: Indices, run: int) -> Iterator[Code]:
    for at, (value, count) in enumerate(_pairs(values[:run], counts)):
        is_family = run < 3 or value < -9 or values[run - 1] < -2  # Unlike a scale that passes through zero.
        rest = values[run:] if values[run] >= 0 and is_family else values[at + 1 :]
        jump, spread = rest[0] - value, rest[-1] - rest[0]
        if rest[0] < 0:
            if jump > spread / 2 and (count > 1 or jump > 2 * spread):
                yield Code(value, count, bool(value <= -99 and jump > spread))
        elif value != -1:
            piles_up = counts[:run].sum() > 1 and not vocabulary.may_be_negative(name)
            yield Code(value, count, bool(value < -9 or piles_up))
        elif len(rest) > 1 and not vocabulary.may_be_negative(name) and rest.tolist() != [0, 1]:
            is_apart = rest[0] > 1 or (count > 1 and (rest[0] > 0 or (rest % 1).any()))
            yield Code(value, count, bool(is_apart or vocabulary.cannot_be_negative(name)))


def _spikes(values: Vector, counts: Indices) -> Iterator[Code]:
    """Nines among the real values, but far commoner than their neighbours."""
    for code in (-999.0, -99.0, -9.0, -1.0, 99.0, 999.0, 9999.0, 99999.0):
        at = int(np.searchsorted(values, code))
        if len(values) > 2 * _NEIGHBOURS and at < len(values) and values[at] == code:
            around = np.r_[counts[max(0, at - _NEIGHBOURS) : at], counts[at + 1 : at + 1 + _NEIGHBOURS]]
            if counts[at] >= 5 * around.max():
                is_clear = abs(code) > 99 and counts[at] >= 10 * around.max()
                yield Code(code, int(counts[at]), bool(is_clear), is_outside=False)


def _nine(values: Vector, counts: Indices) -> Iterator[Code]:
    """A 9 after a few small codes, and with it the 7 and 8 that surveys use for other ways not to answer."""
    rest = values[values < 7]
    if not (len(rest) > 1 and values[-1] <= 9 and rest[0] in (0, 1)) or (values % 1).any():
        return
    family, last = _pairs(values[len(rest) :], counts[len(rest) :]), counts[len(rest) - 1]
    if not family or family[0][0] - rest[-1] < 2:
        return
    # The tail of a count thins out before it reaches 9. A list of codes stops short, or 9 is a heap.
    stops_short = last >= 3 and (np.diff(rest) == 1).all()
    nines, together = counts[-1] * (values[-1] == 9), counts[len(rest) :].sum()
    is_heap = nines >= 10 * last or (stops_short and together > 2 and (rest[-1] <= 4 or last >= 10))
    is_clear = bool(nines and rest[-1] <= 5 and (is_heap or (stops_short and rest[-1] <= 2 and last >= 10)))
    if (nines and (stops_short or nines > 2)) or (stops_short and last >= 10 and rest[-1] <= 4):
        yield from (Code(value, count, is_clear, is_outside=bool(nines)) for value, count in family)


def _zero(name: str, values: Vector, counts: Indices) -> Iterator[Code]:
    if len(values) < 4 or values[0] != 0:
        return
    lowest = values[1]
    lower, median, upper = values[1:][np.searchsorted(np.cumsum(counts[1:]), counts[1:].sum() * _QUARTILES)]
    is_graded = values[-1] <= 10 and lowest == 1 and not (values % 1).any()
    if is_graded or (len(values) < 8 and lowest < values[-1] / 3):
        return
    # Where the values run down towards zero, as in a patient in shock, zero may be one of them.
    is_apart = lowest > median / 4
    if vocabulary.cannot_be_zero(name):
        is_heap = counts[0] > max(2, counts[1])
        # Where most patients have none, as with a dose of insulin, zero is likely an answer.
        yield Code(0.0, int(counts[0]), bool((is_apart or is_heap) and counts[0] < 0.6 * counts.sum()))
    elif vocabulary.is_pressure(name):
        yield Code(0.0, int(counts[0]), bool(is_apart))
    elif vocabulary.is_rarely_zero(name):
        if is_apart or "age" not in vocabulary.words(name).split():
            yield Code(0.0, int(counts[0]), False)
    elif (
        len(values) > 2 * _NEIGHBOURS
        and lowest > 2 * (upper - lower)
        and is_apart
        and counts[0] < counts.sum() / 2
    ):
        yield Code(0.0, int(counts[0]), False)


def _pairs(values: Vector, counts: Indices) -> list[tuple[float, int]]:
    return list(zip(values.tolist(), counts.tolist(), strict=False))
