"""From smooth effects to a card: a few bands for each item, and small whole points for each band."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations_with_replacement, pairwise

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.methods.default.points.bins import GAP, Bins
from suture.methods.default.points.model import Item
from suture.methods.default.points.selection import Effect

MOST_BANDS = 4
MOST_POINTS = 9

# What each must gain, in log likelihood: a further band, and a bend.
_BAND, _BEND = 0.05, 0.7
_ROUNDING_LOSS = 0.015  # The share of the effects' variance that may be given up for smaller points.


def items_of(effects: Sequence[Effect], bins: Sequence[Bins]) -> dict[int, Item]:
    """The card, by each column's position. An item whose bands all round to the same points is left off."""
    banded = [_banded(effect, bins[effect.position]) for effect in effects]
    if not any(np.ptp(ratios) > 1e-9 for ratios in banded):
        return {}
    points = _whole_points(np.array(banded), np.array([effect.information for effect in effects]))
    return {
        effect.position: _item(bins[effect.position], own)
        for effect, own in zip(effects, points, strict=True)
        if own.any()
    }


def _banded(effect: Effect, bins: Bins) -> Vector:
    """Each bin's log ratio, once it is its band's. Unused bins, and gaps that are too few, join a band."""
    size = len(bins)
    ratios, information = effect.ratios[:size], effect.information[:size] + 1e-9
    order, means = np.arange(size) if bins.is_ordered else np.argsort(ratios, kind="stable"), np.empty(size)
    means[order] = _band_means(ratios[order], information[order])
    found = np.full(GAP + 1, means[np.abs(means).argmin()])  # The band that is nearest the mean patient.
    found[:size] = means
    if bins.learns_gaps:
        found[GAP] = effect.ratios[GAP]
    return found


def _band_means(ratios: Vector, information: Vector) -> Vector:
    """For each bin, the mean of its run, in the best runs whose means rise, fall or bend once."""
    edges = _partitions(len(ratios))
    sums, sizes = (
        np.diff(np.append(0, each.cumsum())[edges]) for each in (ratios * information, information)
    )
    is_band = np.diff(edges) > 0
    means = sums / np.where(is_band, sizes, 1)
    steps = np.sign(np.diff(means)) * is_band[:, 1:]
    bends = (steps[:, 1:] * steps[:, :-1] < 0).sum(axis=1)
    costs = _BAND * is_band.sum(axis=1) + np.array([0, _BEND, np.inf])[bends] - (means * sums).sum(axis=1) / 2
    costs[0] += (
        np.inf if len(ratios) > 1 else 0
    )  # One band would say nothing, and rounding may yet leave one.
    best = costs.argmin()
    return np.repeat(means[best], np.diff(edges[best]))


@cache
def _partitions(size: int) -> Indices:
    """The edges of each way to part bins into runs, with a single run first. Any empty runs come last."""
    inner = combinations_with_replacement(range(1, size + 1), MOST_BANDS - 1)
    apart = [cuts for cuts in inner if all(cuts.count(cut) == 1 or cut == size for cut in cuts)]
    return np.array([(0, *cuts, size) for cuts in reversed(apart)])


def _whole_points(ratios: Matrix, information: Matrix) -> Indices:
    """Items by bins: the smallest points that are nearly in proportion to the ``ratios``."""

    def centred(values: np.ndarray) -> np.ndarray:
        return values - (values * information).sum(axis=-1, keepdims=True) / information.sum(axis=1)[:, None]

    above = ratios - ratios.min(axis=1, keepdims=True)
    scales = np.arange(1, MOST_POINTS + 0.5, 0.25) / above.max()
    points = np.rint(scales[:, None, None] * above)
    wanted, found = centred(above), centred(points)
    shared, own = ((information * found * other).sum(axis=(1, 2)) for other in (wanted, found))
    lost = 1 - shared**2 / own / (information * wanted**2).sum()
    return points[(lost <= max(_ROUNDING_LOSS, lost.min())).argmax()].astype(np.int64)


def _item(bins: Bins, by_bin: Indices) -> Item:
    """Neighbours with equal points are one band, and so are any levels that have no order."""
    points = by_bin[: len(bins)]
    if not bins.is_ordered:
        order = np.argsort(points, kind="stable")
        points, bins = points[order], replace(bins, codes=tuple(bins.codes[at] for at in order))
    starts = (np.flatnonzero(np.diff(points)) + 1).tolist()
    cuts = tuple(bins.cuts[at - 1] for at in starts if bins.cuts)
    codes = tuple(bins.codes[start:end] for start, end in pairwise([0, *starts, len(bins)]) if bins.codes)
    own = tuple(points[[0, *starts]].tolist())
    return Item(bins.column, cuts, codes, own, int(by_bin[GAP]), bins.learns_gaps)
