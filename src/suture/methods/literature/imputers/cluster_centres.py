"""Fills from the centre of the cluster that a row belongs to."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from suture.base.arrays import Matrix
from suture.base.states import require, require_array, state
from suture.engines.kmeans import Centres, lloyd, weka_starts
from suture.engines.min_max import MinMax, fit_min_max
from suture.methods.catalogue import Between
from suture.methods.contracts import ImputerMethod, Training
from suture.methods.literature.imputers.donors import complete_pool
from suture.methods.samples import sampled_values

_MOST_ROWS = 5_000
_MOST_ROUNDS = 100
_GROWTH = 0.05


@state("centre-fill")
class CentreFill:
    """A row takes the ``fills`` of its nearest centre."""

    ruler: MinMax
    centres: Centres
    fills: Matrix

    def __post_init__(self) -> None:
        require_array(self.fills, np.float64, *self.centres.points.shape)

    def fill(self, values: Matrix) -> Matrix:
        return self.ruler.unscale(self.fills)[self.centres.nearest(self.ruler.scale(values))]


@state("fuzzy-fill")
class FuzzyFill:
    ruler: MinMax
    centres: Centres
    fuzzifier: float

    def __post_init__(self) -> None:
        require(self.fuzzifier > 1, "the fuzzifier must exceed 1")

    def fill(self, values: Matrix) -> Matrix:
        shares = _memberships(self.centres, self.ruler.scale(values), self.fuzzifier)
        nearest, mixed = self.centres.points[shares.argmax(axis=1)], shares @ self.centres.points
        return self.ruler.unscale(np.where(self.ruler.levels > 0, nearest, mixed))


@dataclass(frozen=True)
class KMeansFill(ImputerMethod):
    """The nearest of k centres, found by k-means on at most 5,000 rows with their gaps."""

    source = "Purwar 2015"

    k: Annotated[int, Between(1, 500)] = 10

    def fit(self, training: Training) -> CentreFill:
        ruler, _, starts = _start(training, self.k)
        centres = lloyd(ruler.scale(sampled_values(training, _MOST_ROWS)), starts, _MOST_ROUNDS).centres
        return CentreFill(ruler, centres, centres.points)


@dataclass(frozen=True)
class FuzzyKMeansFill(ImputerMethod):
    """The k centres of fuzzy c-means on at most 5,000 rows, mixed by the row's memberships."""

    source = "Purwar 2015"

    k: Annotated[int, Between(1, 100)] = 3
    fuzzifier: Annotated[float, Between(1.01, 10)] = 1.5

    def fit(self, training: Training) -> FuzzyFill:
        ruler, _, centres = _start(training, self.k)
        rows = ruler.scale(sampled_values(training, _MOST_ROWS))
        every = np.tile(np.arange(len(centres)), (len(rows), 1))
        for _ in range(_MOST_ROUNDS):
            weights = _memberships(centres, rows, self.fuzzifier) ** self.fuzzifier
            before, centres = centres, centres.moved(centres.tally(rows, every, weights))
            if np.abs(centres.points - before.points).max() < 1e-4:
                break
        return FuzzyFill(ruler, centres, self.fuzzifier)


@dataclass(frozen=True)
class IncrementalKMeansFill(ImputerMethod):
    """The nearest of k centres of a pool of complete rows, which filled rows join, fewest gaps first.

    The pool is clustered again each time it has grown by a twentieth, from at most 5,000 rows of either kind.
    """

    source = "Bektaş 2018"

    k: Annotated[int, Between(1, 500)] = 6

    def fit(self, training: Training) -> CentreFill:
        ruler, pool, starts = _start(training, self.k)

        def refit(pool: Matrix, centres: Centres) -> CentreFill:
            centres = lloyd(pool, centres, _MOST_ROUNDS).centres
            return CentreFill(ruler, centres, centres.points)

        return _grow(pool, starts, refit, training)


@dataclass(frozen=True)
class MapFill(ImputerMethod):
    """The best-matching unit of a self-organising map, averaged with its four neighbours on the grid.

    The map is trained in batches on a pool of complete rows, which filled rows then join, fewest gaps first;
    at most 5,000 rows of either kind.
    """

    source = "Bektaş 2018"

    side: Annotated[int, Between(2, 20)] = 8
    epochs: Annotated[int, Between(1, 1_000)] = 30

    def fit(self, training: Training) -> CentreFill:
        ruler, pool, _ = _start(training, 1)
        units = Centres.of(pool[training.rng().integers(len(pool), size=self.side**2)], ruler.levels)
        places = np.indices((self.side, self.side)).reshape(2, -1).T
        grid_distances = ((places[:, None] - places) ** 2).sum(axis=2)

        def epoch(pool: Matrix, units: Centres, radius: float) -> Centres:
            return units.moved(
                np.exp(-grid_distances / (2 * radius**2)) @ units.tally(pool, units.nearest(pool))
            )

        def refit(pool: Matrix, units: Centres) -> CentreFill:
            units = epoch(pool, units, 1)
            groups = units.moved((grid_distances <= 1) @ units.tally(units.points, np.arange(len(units))))
            return CentreFill(ruler, units, groups.points)

        for radius in np.geomspace(self.side / 2, 1, self.epochs):
            units = epoch(pool, units, radius)
        return _grow(pool, units, refit, training)


def _start(training: Training, count: int) -> tuple[MinMax, Matrix, Centres]:
    """The scale, the scaled pool of complete rows, and distinct random rows of it as the first centres."""
    ruler = fit_min_max(training.values, training.schema)
    pool = ruler.scale(complete_pool(training, _MOST_ROWS))
    return ruler, pool, Centres.of(pool[weka_starts(pool, count, training.seed)], ruler.levels)


def _memberships(centres: Centres, rows: Matrix, fuzzifier: float) -> Matrix:
    squares = centres.squared_distances(rows) + 1e-30
    closeness = (squares.min(axis=1, keepdims=True) / squares) ** (1 / (fuzzifier - 1))
    return closeness / closeness.sum(axis=1, keepdims=True)


def _grow(
    pool: Matrix, starts: Centres, refit: Callable[[Matrix, Centres], CentreFill], training: Training
) -> CentreFill:
    fitted = refit(pool, starts)
    for batch in _incomplete_batches(sampled_values(training, _MOST_ROWS), len(pool)):
        filled = np.where(np.isnan(batch), fitted.fill(batch), batch)
        pool = np.vstack([pool, fitted.ruler.scale(filled)])
        fitted = refit(pool, fitted.centres)
    return fitted


def _incomplete_batches(values: Matrix, pooled: int) -> Iterator[Matrix]:
    """The incomplete rows, fewest gaps first, in batches that keep pace with the pool."""
    gaps = np.isnan(values).sum(axis=1)
    waiting = values[np.argsort(gaps, kind="stable")[(gaps == 0).sum() :]]
    while len(waiting):
        size = max(1, int(pooled * _GROWTH))
        yield waiting[:size]
        waiting, pooled = waiting[size:], pooled + size
