"""Choosing at random: a donor with a similar predicted mean, or one of several weighted options."""

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.mice.chained.support import Support

TAIL_CANDIDATES = 6

_TAIL, _STRETCH = 0.025, 2.0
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
    """The candidates (rows) and some more from the tails, with their log importance weights.

    Donors seldom offer the extreme value that an extreme outcome calls for, and never one beyond their own.
    So each tail of the residuals is taken as exponential, and is tried far more often than it occurs.
    """
    residuals = known - fitted
    spread_at = _local_spread(fitted, residuals)
    ranked, spread = np.sort(residuals / np.interp(fitted, *spread_at)), np.interp(means, *spread_at)
    count, signs = 1 + int(_TAIL * (len(ranked) - 1)), np.array([-1.0, 1.0])
    low, high = edges = ranked[[count, -count - 1]]
    beyond = signs * (np.array([ranked[:count].sum(), ranked[-count:].sum()]) - count * edges)
    scales = (beyond + 1) / rng.gamma(count + 3, size=2)
    sides = np.arange(TAIL_CANDIDATES)[:, None] % 2
    excesses = (_STRETCH * signs * scales)[sides] * rng.standard_exponential((len(sides), len(means)))
    wanted = means + spread * (edges[sides] + excesses)
    candidates = np.vstack([candidates, support.nearest(wanted)])
    standard, is_heaped = (candidates - means) / spread, support.is_heaped(candidates)
    excess = np.maximum((low - standard) / scales[0], (standard - high) / scales[1])
    is_tail, tried = (excess > 0) & ~is_heaped, np.s_[-TAIL_CANDIDATES:]
    is_tail[tried] = True  # Though rounding may have brought some back to the edge.
    proposed = TAIL_CANDIDATES / 2 / (len(candidates) - 1)
    at_edge = np.log(_STRETCH * _TAIL / (proposed + _TAIL) * (1 - 2 * proposed) / (1 - 2 * _TAIL))
    weights = is_tail * (at_edge - (1 - 1 / _STRETCH) * np.maximum(excess, 0))
    weights[tried][is_heaped[tried] | (wanted < support.low) | (wanted > support.high)] = -np.inf
    return candidates, weights


def choose(log_weights: Matrix, rng: np.random.Generator) -> Indices:
    """A row for each column, with chances in proportion to the weights."""
    return (log_weights + rng.gumbel(size=log_weights.shape)).argmax(axis=0)


def _local_spread(fitted: Vector, residuals: Vector) -> tuple[Vector, Vector]:
    """Some fitted values, and the mean size of a residual near each. In a skewed column it grows."""
    order, bins = fitted.argsort(), int(np.clip(len(fitted) // _ROWS_A_BIN, 1, _MOST_BINS))
    starts = np.arange(bins + 1) * len(order) // bins
    centres, sizes = np.add.reduceat([fitted[order], abs(residuals[order])], starts[:-1], 1) / np.diff(starts)
    return centres, np.maximum(sizes, sizes.max() / 100 or 1.0)


def _among_ties(ranked: Vector, ranks: Indices, rng: np.random.Generator) -> Indices:
    """Let all rows with the same mean donate, as they must where the predictors are a few categories.

    Bayesian bootstrap weights keep the uncertainty about what such a group's values are like.
    """
    edges = np.concatenate([[0], rng.standard_exponential(len(ranked)).cumsum()])
    low, high = (edges[ranked.searchsorted(ranked[ranks], side)] for side in ("left", "right"))
    return edges[1:-1].searchsorted(low + (high - low) * rng.random(ranks.shape), "right")
