"""Choosing at random: a donor with a similar predicted mean, or one of several weighted options."""

from collections.abc import Callable

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.mice.chained.support import Support

_TAIL, _TRIED_A_TAIL, _STRETCH = 0.025, 3, 2.0
_ROWS_A_BIN, _MOST_BINS = 80, 12


def match(offered: Vector, wanted: Vector, donors: int, rng: np.random.Generator, picks: int = 1) -> Indices:
    """For each ``wanted`` mean, ``picks`` (rows) positions among the ``donors`` nearest ``offered``."""
    order = offered.argsort()
    ranked = offered[order]
    donors = min(donors, len(ranked))
    # The nearest donors are consecutive in rank. The first of them is found among their midpoints.
    first, ascending = np.empty(len(wanted), dtype=np.intp), wanted.argsort()  # Sorted, the search is faster.
    first[ascending] = (ranked[:-donors] + ranked[donors:]).searchsorted(2 * wanted[ascending])
    ranks = first + (rng.random((picks, len(wanted))) * donors).astype(np.intp)
    if (ranked[donors:] == ranked[:-donors]).any():
        ranks = _among_ties(ranked, ranks, rng)
    return order[ranks]


def with_tails(
    candidates: Matrix,
    means: Vector,
    known: Vector,
    fitted: Vector,
    support: Support,
    rng: np.random.Generator,
) -> tuple[Matrix, Matrix]:
    """The candidates (rows), of which the last now come from the tails, and their log importance weights.

    Donors seldom offer the extreme value that an extreme outcome calls for, and never one beyond their own.
    So each tail of the residuals is taken as exponential, and is tried far more often than it occurs.
    """
    spread_at = _local_spread(fitted, known - fitted)
    residuals, spread = (known - fitted) / spread_at(fitted), spread_at(means)
    proposed, edges = _TRIED_A_TAIL / (len(candidates) - 1), np.quantile(residuals, [_TAIL, 1 - _TAIL])
    body = np.log((1 - 2 * _TAIL) / (1 - 2 * proposed))
    weights, tried = np.full(candidates.shape, body), np.s_[-2 * _TRIED_A_TAIL :]
    signs, scales = np.array([-1.0, 1.0]), np.empty(2)
    for side, excess in enumerate(signs[:, None] * (residuals - edges[:, None])):
        scales[side] = (excess[excess > 0].sum() + residuals.std()) / rng.gamma((excess > 0).sum() + 3)
    if not scales.all():
        return candidates, weights
    sides = np.arange(2).repeat(_TRIED_A_TAIL)[:, None]
    excesses = _STRETCH * scales[sides] * rng.standard_exponential(candidates[tried].shape)
    wanted = means + spread * (edges[sides] + signs[sides] * excesses)
    candidates = np.vstack([candidates[: tried.start], support.nearest(wanted)])
    is_heaped = support.is_heaped(candidates)
    for sign, edge, scale in zip(signs, edges, scales, strict=True):
        excess = sign * ((candidates - means) / spread - edge) / scale
        in_tail = np.log(_STRETCH * _TAIL / (proposed + _TAIL)) - excess * (1 - 1 / _STRETCH)
        weights = np.where((excess > 0) & ~is_heaped, in_tail, weights)
    # Rounding may bring a value from a tail back to the edge, where it must not count as a donor's.
    weights[tried] = np.minimum(weights[tried], np.log(_STRETCH * _TAIL / (proposed + _TAIL)))
    weights[tried][is_heaped[tried] | (wanted < support.low) | (wanted > support.high)] = -np.inf
    return candidates, weights


def choose(log_weights: Matrix, rng: np.random.Generator) -> Indices:
    """A row for each column, with chances in proportion to the weights."""
    return (log_weights + rng.gumbel(size=log_weights.shape)).argmax(axis=0)


def _local_spread(fitted: Vector, residuals: Vector) -> Callable[[Vector], Vector]:
    """The mean size of a residual near a fitted value. In a skewed column it grows with the mean."""
    order, bins = fitted.argsort(), int(np.clip(len(fitted) // _ROWS_A_BIN, 1, _MOST_BINS))
    starts = np.arange(bins + 1) * len(order) // bins
    centres, sizes = np.add.reduceat([fitted[order], abs(residuals[order])], starts[:-1], 1) / np.diff(starts)
    return lambda at: np.interp(
        at, centres, np.maximum(sizes, sizes.max() / 100) if sizes.any() else sizes + 1
    )


def _among_ties(ranked: Vector, ranks: Indices, rng: np.random.Generator) -> Indices:
    """Let all rows with the same mean donate, as they must where the predictors are a few categories.

    Bayesian bootstrap weights keep the uncertainty about what such a group's values are like.
    """
    edges = np.concatenate([[0], rng.standard_exponential(len(ranked)).cumsum()])
    low, high = (edges[ranked.searchsorted(ranked[ranks], side)] for side in ("left", "right"))
    return edges[1:-1].searchsorted(low + (high - low) * rng.random(ranks.shape), "right")
