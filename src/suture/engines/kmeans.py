"""K-means on scaled numbers and category codes, with or without gaps.

``levels`` gives each column's number of codes, and 0 for a number; without it every column is a number.
"""

from dataclasses import dataclass

import numpy as np

from suture.base.arrays import Indices, Matrix
from suture.base.states import require, require_array, state
from suture.engines.java_random import JavaRandom
from suture.engines.kernels import dense, kernel
from suture.engines.min_max import require_levels

WEKA_SEED = 10


@state("centres")
class Centres:
    """Cluster centres, one a row: a mean in each column of numbers, and a mode in each of categories."""

    points: Matrix
    levels: Indices

    def __post_init__(self) -> None:
        require_levels(self.levels)
        require_array(self.points, np.float64, None, len(self.levels))
        require(len(self.points) > 0, "there is no centre")

    @classmethod
    def of(cls, points: Matrix, levels: Indices | None = None) -> "Centres":
        return cls(dense(points), np.zeros(points.shape[1], dtype=np.int64) if levels is None else levels)

    def __len__(self) -> int:
        return len(self.points)

    def squared_distances(self, rows: Matrix) -> Matrix:
        """From each row to each centre, over the row's observed columns. Unequal categories are 1 apart."""
        require_array(rows, np.float64, None, len(self.levels))
        return _squared_distances(dense(rows), dense(self.points.T), dense(self.levels, np.int64))

    def nearest(self, rows: Matrix) -> Indices:
        """Each row's centre; the first wins a tie."""
        return self.squared_distances(rows).argmin(axis=1)

    def tally(self, rows: Matrix, clusters: Indices, weights: Matrix | None = None) -> Matrix:
        """Each cluster's sufficient statistics. They can be added and mixed before `moved` uses them.

        A row counts once in its cluster or, given a row of ``clusters`` each, by ``weights`` in all of those.
        """
        require_array(rows, np.float64, None, len(self.levels))
        clusters = dense(clusters.reshape(len(rows), -1), np.int64)
        weights = np.ones(clusters.shape) if weights is None else weights
        tally = np.zeros((len(self), self._slots[-1]))
        _tally(dense(rows), clusters, dense(weights), dense(self.levels, np.int64), self._slots, tally)
        return tally

    def moved(self, tally: Matrix) -> "Centres":
        """The means and modes of a tally. A centre stays put in a column where its cluster has no value."""
        points = self.points.copy()
        _move(points, dense(tally), dense(self.levels, np.int64), self._slots)
        return Centres(points, self.levels)

    @property
    def _slots(self) -> Indices:
        """Where each column starts in a tally: a weight and a sum for a number, else a weight a level."""
        return np.concatenate([[0], np.cumsum(np.maximum(self.levels, 2))])


@dataclass(frozen=True)
class Clustering:
    centres: Centres
    clusters: Indices


def lloyd(rows: Matrix, starts: Centres, most_rounds: int = 500) -> Clustering:
    """Assign rows and move centres in turn, until no row changes cluster. Empty clusters vanish.

    >>> rows = np.array([[0.0], [1.0], [10.0], [11.0]])
    >>> lloyd(rows, Centres.of(rows[:2])).centres.points.ravel().tolist()
    [0.5, 10.5]
    """
    rows = dense(rows)
    centres, clusters = starts, starts.nearest(rows)
    for _ in range(most_rounds):
        used = np.bincount(clusters, minlength=len(centres)) > 0
        centres = centres.moved(centres.tally(rows, clusters))
        centres, before = Centres(centres.points[used], centres.levels), (np.cumsum(used) - 1)[clusters]
        clusters = centres.nearest(rows)
        if np.array_equal(clusters, before):
            break
    return Clustering(centres, clusters)


def weka_starts(rows: Matrix, count: int, seed: int = WEKA_SEED) -> Indices:
    """The distinct rows from which Weka's SimpleKMeans starts: ``count`` of them, if there are so many."""
    generator, order = JavaRandom(seed), np.arange(len(rows))
    found: dict[bytes, int] = {}
    for last in reversed(range(len(rows))):
        drawn = generator.next_int(last + 1)
        found.setdefault((rows[order[drawn]] + 0.0).tobytes(), order[drawn])
        if len(found) == count:
            break
        order[drawn] = order[last]
    return np.array(list(found.values()), dtype=np.int64)


def simple_kmeans(
    rows: Matrix, count: int, seed: int = WEKA_SEED, levels: Indices | None = None
) -> Clustering:
    """Weka's SimpleKMeans, on complete rows that are already scaled."""
    return lloyd(rows, Centres.of(rows[weka_starts(rows, count, seed)], levels))


@kernel
def _squared_distances(rows: Matrix, by_column: Matrix, levels: Indices) -> Matrix:
    count = by_column.shape[1]
    distances = np.zeros((len(rows), count))
    for row in range(len(rows)):
        for column in range(len(levels)):
            value = rows[row, column]
            if np.isnan(value):
                continue
            cap = 1.0 if levels[column] else np.inf
            for centre in range(count):
                step = value - by_column[column, centre]
                distances[row, centre] += min(step * step, cap)
    return distances


@kernel
def _tally(
    rows: Matrix, clusters: Indices, weights: Matrix, levels: Indices, slots: Indices, tally: Matrix
) -> None:
    for row in range(len(rows)):
        for share in range(clusters.shape[1]):
            cluster, weight = clusters[row, share], weights[row, share]
            for column in range(len(levels)):
                value = rows[row, column]
                if levels[column] == 0 and not np.isnan(value):
                    tally[cluster, slots[column]] += weight
                    tally[cluster, slots[column] + 1] += weight * value
                elif 0 <= value < levels[column]:
                    tally[cluster, slots[column] + int(value)] += weight


@kernel
def _move(points: Matrix, tally: Matrix, levels: Indices, slots: Indices) -> None:
    for centre in range(len(points)):
        for column in range(len(levels)):
            first, most = slots[column], 0.0
            if levels[column] == 0 and tally[centre, first] > 0:
                points[centre, column] = tally[centre, first + 1] / tally[centre, first]
            for level in range(levels[column]):
                if tally[centre, first + level] > most:
                    points[centre, column], most = level, tally[centre, first + level]
