"""Outlier detection. A stray lies far from the rest of its column: a typo, a code or another unit."""

from typing import NamedTuple

import numpy as np

from suture.base.arrays import Mask, Vector

_FEWEST_ROWS = 10
_SPANS = 3.0
_WILD = 25  # Times the median. A creatinine in kidney failure reaches twenty.
_FEW_VALUES, _RATIO_AMONG_FEW = 10, 10.0
_FEWEST_IN_A_UNIT, _LEAST_SHARE_IN_A_UNIT = 5, 0.03
_LEAST_FACTOR, _LARGE_FACTOR, _UNLIKE_SPREADS, _VALLEY_SHARE = 2.0, 8.0, 2.0, 0.03
_TINY = float(np.finfo(float).tiny)


Spans = tuple[tuple[float, float], ...]


class Strays(NamedTuple):
    """The ``spans`` of values that are not the column's own. They may be in a ``second_unit``."""

    spans: Spans = ()
    second_unit: bool = False


def find_strays(numbers: Vector) -> Strays:
    """Each span starts in the middle of the empty stretch that parts the strays from the rest.

    >>> spans = find_strays(np.r_[np.linspace(0.5, 2.5, 50), 1e6]).spans
    >>> within(spans, np.array([9.0, 1e6])).tolist()
    [False, True]
    """
    ordered = np.sort(numbers[~np.isnan(numbers)])
    if len(ordered) < _FEWEST_ROWS:
        return Strays()
    far, positive = _far_spans(ordered), ordered[np.searchsorted(ordered, 0, side="right") :]
    # A few wild values would hide two units, and the rarer of two units may itself pass for wild.
    for kept in (positive, positive[~within(far, positive)]) if far else (positive,):
        if (
            len(positive) > len(ordered) / 2
            and ordered[len(ordered) // 50] >= 0
            and (between := _between_units(np.log(kept))) is not None
        ):
            is_larger = (kept > between).mean() > 0.5
            other = (_TINY, between) if is_larger else (between, np.inf)  # Zero is zero in any unit.
            wild = _far_spans(kept[(kept > between) == is_larger])
            return Strays((other, *(span for span in wild if span[1] == np.inf and is_larger)), True)
    # Extreme outliers widen the spread and so mask milder ones: look again without them.
    return Strays(
        _far_spans(rest) + far if far and len(rest := ordered[~within(far, ordered)]) >= _FEWEST_ROWS else far
    )


def within(spans: Spans, numbers: Vector) -> Mask:
    inside = np.zeros(len(numbers), dtype=bool)
    for low, high in spans:
        inside |= (low <= numbers) & (numbers <= high)
    return inside


def _far_spans(ordered: Vector) -> Spans:
    """Where nearly all rows have one value, as with a dose of nothing, the others are judged alone."""
    edge = len(ordered) // 10
    if ordered[edge] == ordered[-1 - edge]:
        others = ordered[ordered != ordered[edge]]
        if len(others) >= _FEWEST_ROWS and np.ptp(others):
            ordered, edge = np.sort(np.r_[others, ordered[edge]]), len(others) // 10
    low, high = -_upper_fence(-ordered[::-1], edge), min(_upper_fence(ordered, edge), _log_fence(ordered))
    spans = ((-np.inf, low) if low > -np.inf else (_TINY, _fence_near_zero(ordered))), (high, np.inf)
    return tuple((low, high) for low, high in spans if low < high)


def _log_fence(ordered: Vector) -> float:
    """Several slips of different sizes leave no wide step, but lie many deviations out on the log scale."""
    if (median := float(ordered[len(ordered) // 2])) <= 0 or ordered[0] < 0 or ordered[-1] < _WILD * median:
        return np.inf
    logs = np.log(ordered[ordered > 0])
    deviation = 1.483 * np.median(np.abs(logs - logs[len(logs) // 2]))
    fence = float(f"{np.exp(min(logs[len(logs) // 2] + max(9 * deviation, np.log(_WILD)), 690)):.1g}")
    is_few = 0 < (ordered >= fence).sum() <= max(4, 0.02 * len(ordered))
    return fence if is_few and deviation > 0 and np.count_nonzero(np.diff(ordered)) >= _FEW_VALUES else np.inf


def _fence_near_zero(ordered: Vector) -> float:
    """The fence above values in a far larger unit. They lie near zero, so only a ratio shows them."""
    positive = ordered[ordered > 0]
    if ordered[0] < 0 or (edge := len(positive) // 10) < 2 or positive[-edge] > 3.5 * positive[edge]:
        return 0.0
    # Where the column's own values come near zero, the lowest is often a tenth of the next.
    ratios = np.where(positive[1 : edge + 1] > positive[len(positive) // 2] / 6, 10, 200)
    jumps = np.flatnonzero(positive[1 : edge + 1] > ratios * positive[:edge])
    if not len(jumps):
        return 0.0
    last, first = positive[jumps[-1] : jumps[-1] + 2]
    return _rounded(np.sqrt(last) * np.sqrt(first), last, first)


def _upper_fence(ordered: Vector, edge: int) -> float:
    """The middle of the first stretch, above the bulk, that is empty and several times as wide as the bulk.

    The long tail of a laboratory value has wide steps, so a positive one must jump on the log scale too.
    Any other must lie well over twice as far from the median as the last before it.
    """
    bulk, tail = ordered[edge : len(ordered) - edge], ordered[-1 - edge :]
    spans = _SPANS * max(1, 30 / len(ordered))  # A few rows show little of the range.
    for at in np.flatnonzero(np.diff(tail) > spans * (bulk[-1] - bulk[0])).tolist():
        last, first = float(tail[at]), float(tail[at + 1])
        is_graded = np.count_nonzero(np.diff(ordered)) < _FEW_VALUES
        if last <= 0 or ordered[edge] < 0:
            reach = last - (bulk[0] if is_graded else bulk[len(bulk) // 2])
            if bulk[-1] > bulk[0] and first - last > (_RATIO_AMONG_FEW if is_graded else 1.5) * reach:
                return _rounded(last / 2 + first / 2, last, first)
            continue
        positive = ordered[(ordered > 0) & (ordered <= last)]
        low, high = positive[len(positive) // 10], positive[-1 - len(positive) // 10]
        if first / last > max(high / low, _RATIO_AMONG_FEW if is_graded or low == high else 1.0):
            return _rounded(np.sqrt(last) * np.sqrt(first), last, first)
    return np.inf


def _between_units(logs: Vector) -> float | None:
    """The value that parts two heaps of one shape. A change of unit only shifts values on the log scale."""
    count = len(logs)
    fewest = max(_FEWEST_IN_A_UNIT, int(_LEAST_SHARE_IN_A_UNIT * count))
    if count < 4 * _FEWEST_IN_A_UNIT or logs[-fewest] - logs[fewest - 1] < np.log(_LEAST_FACTOR):
        return None
    # Otsu's threshold: the cut with the most variance between the two sides.
    sizes = np.arange(1, count)
    cut = 1 + int(np.argmax(np.cumsum(logs - logs.mean())[:-1] ** 2 / (sizes * (count - sizes))))
    heaps = logs[:cut], logs[cut:]
    if min(cut, count - cut) < fewest:
        return None
    middles = [heap[len(heap) // 2] for heap in heaps]
    spreads = [(heap[-1 - len(heap) // 10] - heap[len(heap) // 10]) / 2.563 for heap in heaps]
    shift = middles[1] - middles[0]
    in_valley = np.diff(np.searchsorted(logs, middles[0] + shift * np.array([0.42, 0.58])))[0]
    unlike = _UNLIKE_SPREADS * (1 + 5 / min(cut, count - cut))
    # Two kinds of patient often differ threefold, but seldom tenfold. A few rows can fall apart by luck.
    separation = (4.0 if shift > np.log(_LARGE_FACTOR) else 8.5) * (
        1 + 12 / count + 4 / min(cut, count - cut)
    )
    is_two = (
        shift >= max(np.log(_LEAST_FACTOR), separation * np.mean(spreads))
        and max(spreads) < unlike * min(spreads)
        and not _is_a_floor(*heaps)
        and in_valley <= _VALLEY_SHARE * count
        and min(np.count_nonzero(np.diff(heap)) for heap in heaps) >= _FEWEST_IN_A_UNIT - 1
    )
    return (
        _rounded(np.exp(logs[cut - 1 : cut + 1].mean()), *np.exp(logs[cut - 1 : cut + 1])) if is_two else None
    )


def _is_a_floor(lower: Vector, upper: Vector) -> bool:
    """A lower heap that is mostly one value, unlike the upper, is a detection limit or "almost none"."""
    ties = [np.unique(heap, return_counts=True)[1].max() for heap in (lower, upper)]
    return bool(ties[0] >= _FEWEST_ROWS and ties[0] / len(lower) > max(0.4, 2 * ties[1] / len(upper)))


def _rounded(fence: float, low: float, high: float) -> float:
    """The roundest value near a fence that parts ``low`` from ``high``, so that it gives neither away."""
    return next(
        filter(lambda near: low < near < high, (float(f"{fence:.{n}g}") for n in range(1, 18))), fence
    )
