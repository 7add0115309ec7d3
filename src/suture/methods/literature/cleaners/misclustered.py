"""Cleaning by k-means, as in the hybrid prediction model of Purwar and Singh."""

from dataclasses import dataclass

import numpy as np

from suture.base.arrays import Mask
from suture.engines.kmeans import simple_kmeans
from suture.engines.min_max import fit_min_max
from suture.methods.contracts import CLASS_KINDS, CleanerMethod, Training
from suture.methods.literature.cleaners.keep_every_class import keeping_every_class
from suture.methods.samples import resampled
from suture.metrics.cluster_agreement import misclustered


@dataclass(frozen=True)
class ClusterCleaner(CleanerMethod):
    """Drop the training rows that k-means puts with another class."""

    source = "Purwar 2015"
    kinds = CLASS_KINDS
    uses_outcome = True

    def keep(self, training: Training) -> Mask:
        return keeping_every_class(~misclustered_rows(training), training.labels)


def misclustered_rows(training: Training) -> Mask:
    """Classes-to-clusters evaluation of complete rows, by Weka's SimpleKMeans with one cluster a class."""
    ruler = fit_min_max(training.values, training.schema)
    classes = len(np.unique(training.labels))
    found = simple_kmeans(ruler.scale(resampled(training).values), classes, levels=ruler.levels)
    clusters = found.centres.nearest(ruler.scale(training.values)) if training.is_weighted else found.clusters
    return misclustered(training.labels, clusters, training.weights)


def cluster_error(training: Training) -> float:
    """The share of complete, labelled rows that k-means puts with another class."""
    return float(np.average(misclustered_rows(training), weights=training.weights))
