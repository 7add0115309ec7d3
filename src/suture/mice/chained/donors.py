"""Choosing at random: a donor with a similar predicted mean, or one of several weighted options."""

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector

_HEAP = 0.1
_MOST_SEARCHED = 1_000  # Finer steps would only slow a long table.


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


def moved(donated: Matrix, shifts: Matrix, observed: Vector) -> Matrix:
    """The ``observed`` value nearest to each shifted one. A heap, such as a dose of 0, keeps its own."""
    values, counts = np.unique(observed, return_counts=True)
    heaps = values[counts > _HEAP * len(observed)]
    values = np.union1d(values[:: 1 + len(values) // _MOST_SEARCHED], [*heaps, values[-1]])
    nearest = values[((values[:-1] + values[1:]) / 2).searchsorted(donated + shifts)]
    return np.where(np.isin(donated, heaps) | np.isin(nearest, heaps), donated, nearest)


def choose(log_weights: Matrix, rng: np.random.Generator) -> Indices:
    """A row for each column, with chances in proportion to the weights."""
    return (log_weights + rng.gumbel(size=log_weights.shape)).argmax(axis=0)


def _among_ties(ranked: Vector, ranks: Indices, rng: np.random.Generator) -> Indices:
    """Let all rows with the same mean donate, as they must where the predictors are a few categories.

    Bayesian bootstrap weights keep the uncertainty about what such a group's values are like.
    """
    edges = np.concatenate([[0], rng.standard_exponential(len(ranked)).cumsum()])
    low, high = (edges[ranked.searchsorted(ranked[ranks], side)] for side in ("left", "right"))
    return edges[1:-1].searchsorted(low + (high - low) * rng.random(ranks.shape), "right")
