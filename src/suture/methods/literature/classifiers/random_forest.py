"""Breiman's random forest."""

from dataclasses import dataclass
from typing import Annotated

from suture.base.arrays import Matrix
from suture.base.states import state
from suture.engines.coding import Coding, fit_coding
from suture.engines.trees.flat import Trees
from suture.engines.trees.forest import fit_random_forest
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
        trees = fit_random_forest(
            coding.expand(training.values),
            training.labels,
            training.weights,
            training.rng,
            classes=training.classes,
            trees=self.trees,
            sample=min(len(training), _MOST_ROWS),
            tried=coding.width.bit_length(),
            leaf=self.leaf,
        )
        return Forest(coding, trees)
