"""A grown tree as arrays, and the routing of new rows through it."""

from collections.abc import Iterator

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.base.states import require, require_array, state
from suture.engines.c45.growing import Node

_BATCH = 2_000


@state("branches")
class Branches:
    """Node n has ``fanout[n]`` children, from ``first[n]`` on; ``share`` is a node's part of its parent.

    A row takes the branch of its level in ``column`` or, where ``threshold`` is a number, the second branch
    if it lies above that.
    """

    column: Indices
    threshold: Vector
    fanout: Indices
    share: Vector

    def __post_init__(self) -> None:
        require_array(self.column, np.int64, None)
        require_array(self.fanout, np.int64, len(self))
        for array in (self.threshold, self.share):
            require_array(array, np.float64, len(self))
        require(
            (self.fanout >= 0).all()
            and self.fanout.sum() == len(self) - 1
            and (self.first > np.arange(len(self))).all(),
            "the branches do not form a tree",
        )

    @classmethod
    def of(cls, root: Node) -> tuple["Branches", list[Node]]:
        """The tree's arrays, and its nodes in their order: level by level."""
        nodes, shares = [root], [1.0]
        for node in nodes:
            sizes = np.array([child.counts.sum() for child in node.children])
            nodes.extend(node.children)
            shares.extend((sizes + 1e-12) / (sizes + 1e-12).sum())
        return cls(
            np.array([node.column for node in nodes], dtype=np.int64),
            np.array([node.threshold for node in nodes]),
            np.array([len(node.children) for node in nodes], dtype=np.int64),
            np.array(shares),
        ), nodes

    def __len__(self) -> int:
        return len(self.column)

    @property
    def first(self) -> Indices:
        return 1 + np.cumsum(self.fanout) - self.fanout

    @property
    def parent(self) -> Indices:
        """The root is its own."""
        return np.append(0, np.repeat(np.arange(len(self)), self.fanout))

    def visits(self, values: Matrix) -> Iterator[tuple[Indices, Indices, Vector]]:
        """Rows, the nodes that they pass, and with what weight: a gap spreads a row over every branch."""
        first = self.first
        for start in range(0, len(values), _BATCH):
            rows = np.arange(start, min(start + _BATCH, len(values)))
            nodes, weights = np.zeros(len(rows), dtype=np.int64), np.ones(len(rows))
            while len(rows):
                yield rows, nodes, weights
                going = self.fanout[nodes] > 0
                rows, nodes, weights = rows[going], nodes[going], weights[going]
                cells, threshold = values[rows, self.column[nodes]], self.threshold[nodes]
                gaps = np.isnan(cells)
                branch = np.where(np.isnan(threshold), np.nan_to_num(cells), cells > threshold)
                branch = np.clip(branch, 0, self.fanout[nodes] - 1).astype(np.int64)
                copies = np.where(gaps, self.fanout[nodes], 1)
                origin = np.repeat(np.arange(len(rows)), copies)
                sibling = np.arange(len(origin)) - (np.cumsum(copies) - copies)[origin]
                rows, nodes = rows[origin], (first[nodes] + branch)[origin] + sibling
                weights = weights[origin] * np.where(gaps[origin], self.share[nodes], 1.0)

    def arrivals(self, values: Matrix) -> Iterator[tuple[Indices, Indices, Vector]]:
        """The visits to leaves."""
        for rows, nodes, weights in self.visits(values):
            ended = self.fanout[nodes] == 0
            yield rows[ended], nodes[ended], weights[ended]
