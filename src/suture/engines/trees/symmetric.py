"""The kernels that boost symmetric trees.

Every node of a level asks the same question, so a rule that is learnt where rows are many carries over to
where they are few. A row's answers, one bit a level, are its cell. Questions are chosen on a sample that
favours the rows which are still wrong, and all training rows then set the leaves.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from suture.base.arrays import Indices, Matrix, Vector
from suture.engines.kernels import Singles, kernel, vector_kernel
from suture.engines.trees.buffer import LEAVES, NODES, SMALLEST_LEAF, TreeBuffer
from suture.engines.trees.flat import LEAF

Bytes = NDArray[np.uint8]

DEPTH = 6
CELLS = 2**DEPTH

_PENALTY = 1.0
_GOLDEN = 0.618034  # Its multiples spread evenly, so that each tree samples other rows.


class Bins(NamedTuple):
    """``codes[f, row]`` counts the edges below the row's value, among ``edges[f, :counts[f]]``."""

    codes: Bytes
    edges: Singles
    counts: Indices

    @classmethod
    def of(cls, features: Singles, even_bins: int) -> "Bins":
        """Edges lie midway between distinct values: all of them, or those nearest to even quantiles.

        The outer bins are halved up to seven times, since the cut-off of a rare outcome lies far out.
        """
        rows, width = features.shape
        tail = rows / even_bins / 2 ** np.arange(1, 8)
        tail = tail[tail >= SMALLEST_LEAF]
        ranks = np.concatenate([tail, np.arange(1, even_bins) * rows // even_bins, rows - tail])
        bins = cls(
            np.empty((width, rows), np.uint8),
            np.zeros((width, len(ranks)), np.float32),
            np.zeros(width, np.int64),
        )
        for at, column in enumerate(features.T):
            ordered = np.sort(column)
            steps = np.flatnonzero(ordered[1:] > ordered[:-1])
            if len(steps) > len(ranks):
                steps = np.unique(steps[np.minimum(np.searchsorted(steps, ranks), len(steps) - 1)])
            edges = (ordered[steps] + ordered[steps + 1]) / 2
            bins.codes[at] = np.searchsorted(edges, column)
            bins.edges[at, : len(edges)], bins.counts[at] = edges, len(edges)
        return bins


class Lesson(NamedTuple):
    """The rows in ``train`` are learnt from, about ``sample`` of them to choose a tree's questions."""

    labels: Indices
    weights: Vector
    train: Indices
    sample: float
    rate: float
    heads: Vector


class _Sample(NamedTuple):
    rows: NDArray[np.uint32]
    cell: Bytes
    pull: Singles
    weight: Singles


@kernel
def boost(bins: Bins, lesson: Lesson, luck: Singles, scores: Matrix, buffer: TreeBuffer) -> None:
    """Newton steps on the log loss, with a tree for each column of ``scores`` in turn.

    Every row's scores are kept up to date, trained on or not. ``luck[tree, level, f]`` adds to the gain of
    feature f, in units of the gain that noise would give; NaN passes the feature over.
    """
    train, outputs = lesson.train, scores.shape[1]
    pulls, curvatures = np.empty(len(train)), np.empty(len(train))
    cell = np.empty(len(scores), np.uint8)
    questions = np.empty((DEPTH, 2), np.int64)
    for tree in range(len(buffer.roots)):
        output = tree % outputs
        _gradients(lesson, scores, output, pulls, curvatures)
        sample, noise = _draw_sample(lesson, pulls, curvatures, (tree * _GOLDEN) % 1)
        for row in range(len(cell)):
            cell[row] = 0
        for level in range(DEPTH):
            feature, edge = _best_question(bins, sample, level, luck[tree, level], noise)
            questions[level, 0], questions[level, 1] = feature, edge
            codes, limit, bit = bins.codes[feature], np.uint8(edge), np.uint8(1 << level)
            for row in range(len(cell)):
                cell[row] |= bit if codes[row] > limit else np.uint8(0)
            for place in range(len(sample.rows)):
                sample.cell[place] = cell[sample.rows[place]]
        totals = np.zeros((CELLS, 3))
        for place in range(len(train)):
            own = cell[train[place]]
            totals[own, 0] += pulls[place]
            totals[own, 1] += curvatures[place]
            totals[own, 2] += lesson.heads[train[place]]
        buffer.roots[tree] = buffer.used[NODES]
        steps = _plant(bins.edges, questions, totals, lesson.rate, buffer)
        for row in range(len(cell)):
            scores[row, output] += steps[cell[row]]


@vector_kernel
def _gradients(lesson: Lesson, scores: Matrix, output: int, pulls: Vector, curvatures: Vector) -> None:
    labels, weights, train, _, _, _ = lesson
    outputs = scores.shape[1]
    for place in range(len(train)):
        row = train[place]
        against = np.exp(-scores[row, 0]) if outputs == 1 else 0.0
        for other in range(outputs):
            if other != output:
                against += np.exp(scores[row, other] - scores[row, output])
        risk = 1 / (1 + against)
        pulls[place] = weights[row] * ((labels[row] == output + (outputs == 1)) - risk)
        curvatures[place] = weights[row] * max(risk * (1 - risk), 1e-6)


@vector_kernel
def _draw_sample(lesson: Lesson, pulls: Vector, curvatures: Vector, start: float) -> tuple[_Sample, float]:
    """A systematic sample, weighted to stand for all training rows, and the gain that noise would give."""
    _, weights, train, wanted, _, _ = lesson
    importance, all_importance, squares, all_weight = np.empty(len(train)), 1e-300, 0.0, 1e-300
    for place in range(len(train)):
        importance[place] = np.sqrt(pulls[place] ** 2 + weights[train[place]] * curvatures[place] / 4)
        all_importance += importance[place]
        squares += pulls[place] ** 2
        all_weight += weights[train[place]]
    room = int(wanted) + 3
    rows, pull, weight = np.empty(room, np.uint32), np.empty(room, np.float32), np.empty(room, np.float32)
    taken, owed = 0, start
    for place in range(len(train)):
        chance = min(1.0, wanted * importance[place] / all_importance)
        owed += chance
        if owed >= 1:
            rows[taken] = train[place]
            pull[taken], weight[taken] = pulls[place] / chance, weights[train[place]] / chance
            taken, owed = taken + 1, owed - 1
    sample = _Sample(rows[:taken], np.zeros(taken, np.uint8), pull[:taken], weight[:taken])
    return sample, squares / all_weight


@kernel
def _best_question(bins: Bins, sample: _Sample, level: int, luck: Singles, noise: float) -> tuple[int, int]:
    """The feature and edge that best divide all cells at once; with no candidate, an edge above all."""
    cells = 1 << level
    sums = np.empty((bins.edges.shape[1] + 1) * 2 * cells, np.float32)
    best, best_edge, top = 0, 255, -np.inf
    for feature in range(len(luck)):
        edges = bins.counts[feature]
        if edges and not np.isnan(luck[feature]):
            edge, gain = _best_edge(bins.codes[feature], edges, sample, cells, sums)
            if gain + noise * luck[feature] > top:
                best, best_edge, top = feature, edge, gain + noise * luck[feature]
    return best, best_edge


@vector_kernel
def _best_edge(codes: Bytes, edges: int, sample: _Sample, cells: int, sums: Singles) -> tuple[int, float]:
    """``sums`` is scratch. For each bin it holds the cells' pulls and then their weights, up to that bin."""
    rows, cell, pull, weight = sample
    # Unsigned indices spare the check for negative ones, which would stop vector instructions.
    count, stride, last = np.uint64(cells), np.uint64(2 * cells), np.uint64(2 * cells * edges)
    for at in range(last + stride):
        sums[at] = 0
    for place in range(len(rows)):
        slot = np.uint64(codes[rows[place]]) * stride + np.uint64(cell[place])
        sums[slot] += pull[place]
        sums[slot + count] += weight[place]
    for at in range(last):
        sums[at + stride] += sums[at]
    best, top, ridge = 0, np.float32(-1), np.float32(_PENALTY)
    for edge in range(edges):
        first, gain = np.uint64(edge) * stride, np.float32(0)
        for own in range(count):
            left, left_weight = sums[first + own], sums[first + count + own]
            right, right_weight = sums[last + own] - left, sums[last + count + own] - left_weight
            gain += left * left / (left_weight + ridge) + right * right / (right_weight + ridge)
        if gain > top:
            best, top = edge, gain
    return best, float(top)


@kernel
def _plant(edges: Singles, questions: Indices, totals: Matrix, rate: float, buffer: TreeBuffer) -> Singles:
    """Append the tree, and return each cell's step. ``totals`` has each cell's pull, curvature and heads.

    A node skips a question that would leave too few patients on one side.
    """
    _, feature, threshold, child, leaves, used = buffer
    root = used[NODES]
    node_of = np.zeros(CELLS, np.int64)
    feature[root] = LEAF
    used[NODES] += 1
    for level in range(DEPTH):
        sides = np.zeros((used[NODES] - root, 2))
        for own in range(CELLS):
            sides[node_of[own], own >> level & 1] += totals[own, 2]
        for node in range(len(sides)):
            if min(sides[node, 0], sides[node, 1]) > SMALLEST_LEAF - 1e-6:
                feature[root + node], child[root + node] = questions[level, 0], used[NODES]
                threshold[root + node] = edges[questions[level, 0], questions[level, 1]]
                feature[used[NODES]] = feature[used[NODES] + 1] = LEAF
                used[NODES] += 2
        for own in range(CELLS):
            if feature[root + node_of[own]] != LEAF:
                node_of[own] = child[root + node_of[own]] - root + (own >> level & 1)
    sums = np.zeros((used[NODES] - root, 2))
    for own in range(CELLS):
        sums[node_of[own], 0] += totals[own, 0]
        sums[node_of[own], 1] += totals[own, 1]
    for node in range(len(sums)):
        if feature[root + node] == LEAF:
            threshold[root + node], child[root + node] = 0, used[LEAVES]
            leaves[used[LEAVES], 0] = rate * sums[node, 0] / (sums[node, 1] + _PENALTY)
            used[LEAVES] += 1
    steps = np.empty(CELLS, np.float32)
    for own in range(CELLS):
        steps[own] = leaves[child[root + node_of[own]], 0]
    return steps
