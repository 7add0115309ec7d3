"""Growing a tree, and cutting it back by C4.5's pessimistic estimate of its errors."""

from dataclasses import dataclass, field
from statistics import NormalDist

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.engines.c45.splits import find_splits

_DEEPEST = 100


@dataclass(eq=False)
class Node:
    """The rows that reach a node, the weight with which each does, and how they go on."""

    rows: Indices
    weights: Vector
    counts: Vector
    column: int = -1
    threshold: float = np.nan
    children: list["Node"] = field(default_factory=list)

    @property
    def errors(self) -> float:
        return float(self.counts.sum() - self.counts.max())

    def leaves(self) -> list["Node"]:
        return [leaf for child in self.children for leaf in child.leaves()] if self.children else [self]


@dataclass(frozen=True)
class Grower:
    """The training rows. ``levels`` counts each column's levels, with 0 for a number."""

    values: Matrix
    levels: Indices
    labels: Indices
    classes: int

    def node(self, rows: Indices, weights: Vector) -> Node:
        return Node(rows, weights, np.bincount(self.labels[rows], weights, self.classes).astype(float))

    def grow(self, node: Node, least_leaf: float, least_node: float, depth: int = 0) -> Node:
        """Split ``node``, and its children in turn, while they are mixed and weigh ``least_node``."""
        worth_splitting = node.counts.sum() >= least_node and node.errors > 1e-9 and depth < _DEEPEST
        if worth_splitting and (split := self._best_split(node, least_leaf)):
            self._split(node, *split)
            for child in node.children:
                self.grow(child, least_leaf, least_node, depth + 1)
        return node

    def prune(self, node: Node, confidence: float) -> Node:
        """Replace each subtree by a leaf, or by its largest branch, unless that should do worse."""
        return self._prune(_collapse(node), _PessimisticError(confidence))

    def _best_split(self, node: Node, least: float) -> tuple[int, float] | None:
        """Of the splits with at least the average gain, that with the best gain ratio."""
        values, labels = self.values[node.rows], self.labels[node.rows]
        found = find_splits(
            values, self.levels, labels, self.classes, node.weights, least, 0.1 / self.classes
        )
        gain = found.gain - np.log2(found.cuts) / node.counts.sum()
        possible = np.where(self.levels > 0, np.isfinite(gain), gain > 1e-9)
        if not possible.any():
            return None
        ratio = np.where(gain >= gain[possible].mean() - 1e-3, gain, 0) / np.maximum(
            found.split_information, 1e-9
        )
        best = int(ratio.argmax())
        threshold = np.nan if self.levels[best] else float(found.threshold[best])
        return (best, threshold) if ratio[best] > 1e-9 else None

    def _split(self, node: Node, column: int, threshold: float) -> None:
        """Give ``node`` children. A row with a gap joins each, in proportion to the others."""
        cells, count = self.values[node.rows, column], self.levels[column] or 2
        gaps = np.isnan(cells)
        branch = np.where(gaps, count, cells if self.levels[column] else cells > threshold).astype(np.int64)
        sizes = np.bincount(branch, node.weights, count + 1)[:count]
        shares = sizes / sizes.sum() if sizes.any() else np.full(count, 1 / count)
        node.column, node.threshold, node.children = column, threshold, []
        for at, share in enumerate(shares):
            weights = node.weights * np.where(gaps, share, branch == at)
            joins = weights > 1e-4
            node.children.append(self.node(node.rows[joins], weights[joins]))

    def _prune(self, node: Node, estimate: "_PessimisticError") -> Node:
        if not node.children:
            return node
        node.children = [self._prune(child, estimate) for child in node.children]
        largest = max(node.children, key=lambda child: child.counts.sum())
        leaf = Node(node.rows, node.weights, node.counts)
        raised = self._graft(largest, Node(node.rows, node.weights, node.counts))
        as_leaf, as_raised, as_it_is = map(estimate.errors, (leaf, raised, node))
        if as_leaf <= min(as_raised, as_it_is) + 0.1:
            return leaf
        return self._prune(raised, estimate) if as_raised <= as_it_is + 0.1 else node

    def _graft(self, pattern: Node, node: Node) -> Node:
        """Split the rows of ``node`` as ``pattern`` splits its own."""
        if pattern.children:
            self._split(node, pattern.column, pattern.threshold)
            for branch, child in zip(pattern.children, node.children, strict=True):
                self._graft(branch, child)
        return node


def _collapse(node: Node) -> Node:
    """Undo the splits that do not even lower the training error."""
    if sum(leaf.errors for leaf in node.leaves()) >= node.errors - 1e-3:
        node.children = []
    for child in node.children:
        _collapse(child)
    return node


class _PessimisticError:
    """Estimates a leaf's errors as the upper confidence limit of its training errors."""

    def __init__(self, confidence: float) -> None:
        self.confidence, self.z = confidence, NormalDist().inv_cdf(1 - confidence)

    def errors(self, node: Node) -> float:
        return sum(self._limit(float(leaf.counts.sum()), leaf.errors) for leaf in node.leaves())

    def _limit(self, rows: float, errors: float) -> float:
        """Exact without errors, Wilson's with a continuity correction from one on, and linear between."""
        if rows <= 0:
            return 0.0
        if errors < 1:
            faultless = rows * (1 - self.confidence ** (1 / rows))
            return faultless + errors * (self._limit(rows, 1.0) - faultless)
        if errors + 0.5 >= rows:
            return max(rows, errors)
        rate, square = (errors + 0.5) / rows, self.z**2 / rows
        margin = (square * rate * (1 - rate) + square**2 / 4) ** 0.5
        return rows * (rate + square / 2 + margin) / (1 + square)
