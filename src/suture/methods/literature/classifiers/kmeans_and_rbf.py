"""Classifiers that start from k-means: the radial basis function network, and labelled clusters."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from suture.base.arrays import Indices, Matrix
from suture.base.states import require_array, state
from suture.engines.densities import Densities, fit_densities
from suture.engines.kmeans import Centres, lloyd, simple_kmeans
from suture.engines.linear import Linear, fit_linear
from suture.engines.losses import LogLoss, probabilities
from suture.engines.min_max import MinMax, fit_min_max
from suture.methods.catalogue import Between
from suture.methods.contracts import ClassifierMethod, Training
from suture.methods.samples import as_evidence, stratified_sample

_MOST_ROWS = 20_000
_MOST_PATTERNS = 100


@state("radial-basis")
class RadialBasisModel:
    ruler: MinMax
    densities: Densities
    linear: Linear

    def predict(self, values: Matrix) -> Matrix:
        return probabilities(self.linear.predict(self.densities.memberships(self.ruler.scale(values))))


@dataclass(frozen=True)
class RadialBasis(ClassifierMethod):
    """Weka's radial basis function network: logistic regression on a row's memberships of clusters.

    K-means finds ``k`` clusters in each class. In a cluster, columns are independent, and a number is normal
    with at least a tenth of its overall deviation. The regression's ridge penalty is a slight 0.01. It learns
    from at most 20,000 rows.
    """

    source = "Poolsawad 2014"
    takes_weights = True

    k: Annotated[int, Between(1, 50)] = 2

    def fit(self, training: Training) -> RadialBasisModel:
        rows = as_evidence(stratified_sample(training, _MOST_ROWS))
        ruler = fit_min_max(rows.values, rows.schema)
        scaled, clusters = ruler.scale(rows.values), np.zeros(len(rows), dtype=np.int64)
        for label in np.unique(rows.labels):
            found = simple_kmeans(scaled[rows.labels == label], self.k, seed=1, levels=ruler.levels)
            clusters[rows.labels == label] = label * self.k + found.clusters
        members = (clusters[:, None] == np.unique(clusters)) * rows.weights[:, None]
        spread = scaled[:, ruler.levels == 0].std(axis=0)
        densities = fit_densities(scaled, ruler.levels, members, 0.1 * np.where(spread > 0, spread, 1.0))
        linear = fit_linear(
            densities.memberships(scaled), rows.labels, LogLoss(rows.classes), rows.weights, 0.01
        )
        return RadialBasisModel(ruler, densities, linear)


@state("labelled-clusters")
class LabelledClusters:
    ruler: MinMax
    centres: Centres
    shares: Matrix

    def __post_init__(self) -> None:
        require_array(self.shares, np.float64, len(self.centres), None)

    def predict(self, values: Matrix) -> Matrix:
        return self.shares[self.centres.nearest(self.ruler.scale(values))]


@dataclass(frozen=True)
class KMeansClassifier(ClassifierMethod):
    """K-means from Mirkin's anomalous patterns; a row's risks are the class shares of its cluster.

    Clustering ignores the outcome, and scales each number by its range. ``k=0`` means two clusters for each
    class. It learns from at most 20,000 rows.
    """

    source = "Poolsawad 2014"
    takes_weights = True

    k: Annotated[int, Between(0, 500)] = 0

    def fit(self, training: Training) -> LabelledClusters:
        rows = stratified_sample(training, _MOST_ROWS)
        ruler = fit_min_max(rows.values, rows.schema)
        scaled = ruler.scale(rows.values)
        found = lloyd(scaled, anomalous_starts(scaled, ruler.levels, self.k or 2 * rows.classes))
        counts = np.full((len(found.centres), rows.classes), 1e-9)
        np.add.at(counts, (found.clusters, rows.labels), rows.weights)
        return LabelledClusters(ruler, found.centres, counts / counts.sum(axis=1, keepdims=True))


def anomalous_starts(rows: Matrix, levels: Indices, count: int) -> Centres:
    """The centres of the largest anomalous patterns (Mirkin 2005), then the farthest rows if those are few.

    A pattern starts at the row farthest from the grand mean, and gathers the rows nearer to it than to that.
    """
    from_mean = _centre(rows, levels).squared_distances(rows)[:, 0]
    left, patterns = np.arange(len(rows)), list[tuple[int, Matrix]]()
    while len(left) and len(patterns) < _MOST_PATTERNS:
        remaining, gathered = rows[left], np.arange(len(left)) == from_mean[left].argmax()
        for _ in range(100):
            centre = _centre(remaining[gathered], levels)
            nearer = centre.squared_distances(remaining)[:, 0] < from_mean[left]
            if not nearer.any() or np.array_equal(nearer, gathered):
                break
            gathered = nearer
        patterns.append((int(gathered.sum()), centre.points))
        left = left[~gathered]
    points = np.vstack([point for _, point in sorted(patterns, key=lambda pattern: -pattern[0])[:count]])
    while len(points) < min(count, len(rows)):
        farthest = Centres.of(points, levels).squared_distances(rows).min(axis=1).argmax()
        points = np.vstack([points, rows[farthest]])
    return Centres.of(points, levels)


def _centre(rows: Matrix, levels: Indices) -> Centres:
    start = Centres.of(rows[:1], levels)
    return start.moved(start.tally(rows, np.zeros(len(rows), dtype=np.int64)))
