"""Breiman's random forest."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from suture.base.arrays import Matrix
from suture.base.parallel import parallel_map
from suture.base.states import state
from suture.engines.c45.random_tree import Ranked, grow_random_tree
from suture.engines.coding import Coding, fit_coding
from suture.engines.trees.flat import Trees
from suture.methods.catalogue import Between
from suture.methods.contracts import ClassifierMethod, Training

_MOST_ROWS = 10_000


@state("random-forest")
class Forest:
    coding: Coding
    trees: Trees

    def predict(self, values: Matrix) -> Matrix:
        votes = self.trees.predict(self.coding.expand(values))
        return votes / votes.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class RandomForest(ClassifierMethod):
    """A random forest with Weka's settings: unpruned trees on bootstrap samples, split by information gain.

    Each split chooses among log2(features) + 1 features, and leaves hold at least ``leaf`` distinct rows.
    Each of the ``trees`` draws at most 10,000 rows. Their class shares are averaged.
    """

    source = "Bektaş 2018, Poolsawad 2014"
    takes_weights = True

    trees: Annotated[int, Between(1, 2000)] = 100
    leaf: Annotated[int, Between(1, 10_000)] = 1

    def fit(self, training: Training) -> Forest:
        coding = fit_coding(training.values, training.schema, "compressed")
        features, tried = Ranked.of(coding.expand(training.values)), coding.width.bit_length()
        edges = training.weights.cumsum()

        def grow(number: int) -> Trees:
            rng = training.rng(number)
            places = np.sort(rng.uniform(0, edges[-1], min(len(training), _MOST_ROWS)))
            drawn = edges[:-1].searchsorted(places, "right")
            return grow_random_tree(
                features, training.labels, drawn, rng, classes=training.classes, tried=tried, leaf=self.leaf
            )

        return Forest(coding, Trees.join(parallel_map(grow, range(self.trees))))
