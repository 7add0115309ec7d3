"""The C4.5 decision tree, which Weka calls J48."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from suture.base.arrays import Matrix
from suture.base.states import require_array, state
from suture.engines.c45.branches import Branches
from suture.engines.c45.growing import Grower
from suture.methods.catalogue import Between
from suture.methods.contracts import ClassifierMethod, Training
from suture.methods.samples import as_evidence, stratified_sample


@state("decision-tree")
class DecisionTree:
    branches: Branches
    shares: Matrix

    def __post_init__(self) -> None:
        require_array(self.shares, np.float64, len(self.branches), None)

    def predict(self, values: Matrix) -> Matrix:
        risks = np.zeros((len(values), self.shares.shape[1]))
        for rows, leaves, weights in self.branches.arrivals(values):
            np.add.at(risks, rows, weights[:, None] * self.shares[leaves])
        return risks


@dataclass(frozen=True)
class C45(ClassifierMethod):
    """Quinlan's C4.5 decision tree (Weka's J48), which needs no fills.

    It takes the best gain ratio among the splits with at least average gain, and two branches of each split
    hold at least ``leaf`` rows. A row with a gap goes down every branch in proportion. Pruning is
    pessimistic, with subtree raising; a lower ``confidence`` prunes more. It learns from at most 20,000 rows.
    """

    source = "Purwar 2015, Poolsawad 2014, Julie 2011"
    takes_gaps = True
    takes_weights = True

    confidence: Annotated[float, Between(0.0001, 0.5)] = 0.25
    leaf: Annotated[int, Between(1, 10_000)] = 2

    def fit(self, training: Training) -> DecisionTree:
        rows = as_evidence(stratified_sample(training, 20_000))
        grower = Grower(rows.values, rows.schema.level_counts, rows.labels, rows.classes)
        root = grower.grow(grower.node(np.arange(len(rows)), rows.weights), self.leaf, 2 * self.leaf)
        branches, nodes = Branches.of(grower.prune(root, self.confidence))
        counts = np.array([node.counts for node in nodes])
        for node, parent in enumerate(branches.parent):
            if not counts[node].any():  # No training row came this way.
                counts[node] = counts[parent]
        return DecisionTree(branches, counts / counts.sum(axis=1, keepdims=True))
