"""The logistic model tree (Landwehr, Hall and Frank 2005)."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.base.states import require_array, state
from suture.engines.c45.branches import Branches
from suture.engines.c45.growing import Grower, Node
from suture.engines.coding import Coding, fit_coding
from suture.engines.linear import Linear
from suture.engines.logitboost import boost_lines
from suture.engines.losses import probabilities
from suture.methods.catalogue import Between
from suture.methods.contracts import ClassifierMethod, Training
from suture.methods.samples import as_evidence, stratified_sample

_MOST_ROUNDS, _PATIENCE = 200, 50
_LEAST_TO_SPLIT, _LEAST_TO_BOOST = 16, 5
_ALPHAS = np.geomspace(1, 1e-5, 50)  # The cost-complexity penalty for a leaf, as a training error rate.


@state("model-tree")
class ModelTree:
    """A logistic model at each node: ``slopes`` is nodes by features by scores."""

    coding: Coding
    branches: Branches
    slopes: Matrix
    intercepts: Matrix

    def __post_init__(self) -> None:
        require_array(self.intercepts, np.float64, len(self.branches), None)
        require_array(
            self.slopes, np.float64, len(self.branches), self.coding.width, self.intercepts.shape[1]
        )

    def predict(self, values: Matrix) -> Matrix:
        scores = np.empty((len(values), self.intercepts.shape[1]))
        for rows, leaves, _ in self.branches.arrivals(values):
            scores[rows] = self.scores(values[rows], leaves)
        return probabilities(scores)

    def scores(self, values: Matrix, nodes: Indices) -> Matrix:
        return (
            np.einsum("rf,rfs->rs", self.coding.expand(values), self.slopes[nodes]) + self.intercepts[nodes]
        )

    def errors(self, test: Training) -> Vector:
        """The weight of the rows that each node's model gets wrong, of those that pass it."""
        errors = np.zeros(len(self.branches))
        for rows, nodes, _ in self.branches.visits(test.values):
            wrong = _likeliest(self.scores(test.values[rows], nodes)) != test.labels[rows]
            np.add.at(errors, nodes, wrong * test.weights[rows])
        return errors


@dataclass(frozen=True)
class LogisticModelTree(ClassifierMethod):
    """A logistic model tree: C4.5's splits, with a logistic regression in each leaf.

    Nodes of over 15 rows are split, and each goes on with its parent's LogitBoost for ``rounds`` rounds of
    one-variable lines. With ``rounds=0``, five inner folds choose that number at the root, up to 200. They
    also choose the price of a leaf for cost-complexity pruning. It learns from at most 5,000 rows.
    """

    source = "Bektaş 2018"
    takes_weights = True

    rounds: Annotated[int, Between(0, 1000)] = 0

    def fit(self, training: Training) -> ModelTree:
        rows = as_evidence(stratified_sample(training, 5_000))
        coding = fit_coding(rows.values, rows.schema)
        folds = [(rows.take(train), rows.take(test)) for train, test in rows.inner_splits()]
        rounds = self.rounds or _choose_rounds(folds, coding)
        errors = np.zeros(len(_ALPHAS))
        for train, test in folds:
            tree = _FullTree(train, coding, rounds).tree()
            errors += tree.errors(test) @ _leaves_by_alpha(tree, train)
        full_tree = _FullTree(rows, coding, rounds)
        full_tree.cut_at(_leaves_by_alpha(full_tree.tree(), rows)[:, errors.argmin()])
        return full_tree.tree()


class _FullTree:
    """A fully grown tree with its models, which can be cut back."""

    def __init__(self, training: Training, coding: Coding, rounds: int) -> None:
        grower = Grower(training.values, training.schema.level_counts, training.labels, training.classes)
        self.root = grower.grow(grower.node(np.arange(len(training)), training.weights), 2, _LEAST_TO_SPLIT)
        self.coding, self.models = coding, dict[Node, Linear]()
        features, waiting = (
            coding.expand(training.values),
            [(self.root, _zero_model(coding, training.classes))],
        )
        for node, model in waiting:
            if len(node.rows) >= _LEAST_TO_BOOST or node is self.root:
                own, labels = features[node.rows], training.labels[node.rows]
                model = boost_lines(own, labels, node.weights, model.predict(own), rounds).added_to(model)
            self.models[node] = model
            waiting.extend((child, model) for child in node.children)

    def cut_at(self, leaves: Mask) -> None:
        for node, is_leaf in zip(Branches.of(self.root)[1], leaves, strict=True):
            if is_leaf:
                node.children = []

    def tree(self) -> ModelTree:
        branches, nodes = Branches.of(self.root)
        slopes = np.array([self.models[node].slopes for node in nodes])
        intercepts = np.array([self.models[node].intercepts for node in nodes])
        return ModelTree(self.coding, branches, slopes, intercepts)


def _leaves_by_alpha(tree: ModelTree, training: Training) -> Mask:
    """For each node and alpha: whether it is a leaf of the subtree with the least cost-complexity."""
    cost = tree.errors(training)[:, None] / len(training) + _ALPHAS
    splits, first = np.zeros(cost.shape, dtype=bool), tree.branches.first
    for node in np.flatnonzero(tree.branches.fanout)[::-1]:
        below = cost[first[node] : first[node] + tree.branches.fanout[node]].sum(axis=0)
        splits[node], cost[node] = below < cost[node], np.minimum(below, cost[node])
    reached = np.ones(cost.shape, dtype=bool)
    for node, parent in enumerate(tree.branches.parent[1:], start=1):
        reached[node] = reached[parent] & splits[parent]
    return reached & ~splits


def _choose_rounds(folds: list[tuple[Training, Training]], coding: Coding) -> int:
    """The number of rounds with the fewest held-out errors, before a long run without a new low."""
    errors = np.zeros(_MOST_ROUNDS)
    for train, test in folds:
        features = coding.expand(train.values)
        start = _zero_model(coding, train.classes).predict(features)
        lines = boost_lines(features, train.labels, train.weights, start, _MOST_ROUNDS)
        errors += test.weights @ (_likeliest(lines.path(coding.expand(test.values))) != test.labels[:, None])
    best = 0
    while (ahead := int(errors[best : best + _PATIENCE + 1].argmin())) > 0:
        best += ahead
    return best + 1


def _zero_model(coding: Coding, classes: int) -> Linear:
    scores = 1 if classes == 2 else classes
    return Linear(np.zeros((coding.width, scores)), np.zeros(scores))


def _likeliest(scores: Matrix) -> Indices:
    return scores.argmax(axis=-1) if scores.shape[-1] > 1 else (scores[..., 0] > 0).astype(np.int64)
