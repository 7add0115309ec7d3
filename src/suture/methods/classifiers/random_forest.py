"""Breiman's random forest, grown by scikit-learn and stored as flat trees."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from suture.base.arrays import Indices, Matrix
from suture.base.states import state
from suture.engines.coding import Coding, fit_coding
from suture.engines.trees.flat import LEAF, Trees
from suture.methods.catalogue import Between
from suture.methods.contracts import ClassifierMethod, Training
from suture.sampling.parallel import parallel_map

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
        from sklearn.tree import DecisionTreeClassifier

        coding = fit_coding(training.values, training.schema, "compressed")
        features = coding.expand(training.values).astype(np.float32)
        chances = training.weights / training.weights.sum()

        def grow(number: int) -> Trees:
            rng = training.rng(number)
            drawn = rng.choice(len(training), min(len(training), _MOST_ROWS), p=chances)
            rows, copies = np.unique(drawn, return_counts=True)
            tree = DecisionTreeClassifier(
                criterion="entropy",
                max_features=coding.width.bit_length(),
                min_samples_leaf=self.leaf,
                random_state=int(rng.integers(2**31)),
            ).fit(features[rows], training.labels[rows], copies, check_input=False)
            return flatten(tree.tree_, tree.classes_, training.classes)

        return Forest(coding, Trees.join(parallel_map(grow, range(self.trees))))


def flatten(tree: Any, present: Indices, classes: int) -> Trees:
    """One of scikit-learn's trees, renumbered so that each node's children are neighbours."""
    inner = np.flatnonzero(tree.children_left >= 0)
    order = np.append(0, np.column_stack([tree.children_left[inner], tree.children_right[inner]]))
    is_leaf = tree.children_left[order] < 0
    child = np.where(is_leaf, np.cumsum(is_leaf) - 1, 1 + 2 * np.searchsorted(inner, order))
    exact = tree.threshold[order]
    nearest = exact.astype(np.float32)
    leaves = np.zeros((is_leaf.sum(), classes), dtype=np.float32)
    leaves[:, present] = tree.value[order[is_leaf], 0]
    return Trees(
        inputs=int(tree.n_features),
        outputs=classes,
        roots=np.zeros(1, dtype=np.int32),
        first_output=np.zeros(1, dtype=np.int32),
        feature=np.where(is_leaf, LEAF, tree.feature[order]).astype(np.int32),
        threshold=np.where(nearest > exact, np.nextafter(nearest, np.float32(-np.inf)), nearest),
        child=child.astype(np.int32),
        leaves=leaves,
    )
