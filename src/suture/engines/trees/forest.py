"""Forests: extremely randomised trees for a number or for classes, and Breiman's for classes."""

from collections.abc import Callable

import numpy as np
from scipy.special import xlogy

from suture.base.arrays import Indices, Matrix, Vector
from suture.base.parallel import parallel_map
from suture.engines.kernels import Singles, dense
from suture.engines.trees.buffer import SMALLEST_LEAF, TreeBuffer, if_unequal
from suture.engines.trees.flat import Trees
from suture.engines.trees.growing import EntropySplits, RandomSplits, Rows, grow_forest, grow_tree


def fit_forest(
    features: Matrix | Singles,
    target: Vector | Indices,
    rng: np.random.Generator,
    *,
    classes: int = 0,
    weights: Vector | None = None,
    exposures: Vector | None = None,
    patient_shares: Vector | None = None,
    trees: int,
    sample: int,
    share: float,
    scored: int = 0,
) -> tuple[Trees, Matrix]:
    """A forest that predicts the mean of ``target`` or, for more than two ``classes``, each one's share.

    Each tree sees ``sample`` rows, and each split chooses among a ``share`` of the features. Also returned:
    for the first ``scored`` rows, the mean prediction of the trees that did not see the row, or NaN.
    ``weights`` are case weights. Where the target is a rate, its ``exposures`` weigh the rows too.
    """
    case_weights = np.ones(len(target)) if weights is None else weights
    weights = case_weights if exposures is None else case_weights * exposures
    slot, amount = (target, weights) if classes > 2 else (np.zeros(len(target)), target * weights)
    outputs, width = classes if classes > 2 else 1, features.shape[1]
    rows = Rows(
        dense(features, np.float32),
        dense(slot, np.uint32),
        dense(amount, np.float32),
        dense(weights, np.float32),
        dense(np.ones(len(target)) if patient_shares is None else patient_shares),
        if_unequal(case_weights),
    )
    sample, uniform = max(1, min(sample, len(target))), rng.random(4096 + 2 * width, dtype=np.float32)
    rule = RandomSplits(float(share), uniform, np.array([rng.integers(2**31)]))
    buffer, seen = TreeBuffer.of(trees, sample // SMALLEST_LEAF, outputs), np.zeros((scored, outputs + 1))
    grow_forest(rows, sample, rule, buffer, seen)
    forest = buffer.to_trees(width, outputs, 1 / trees)
    unseen, count = trees * forest.predict(rows.features[:scored]) - seen[:, :-1], trees - seen[:, -1:]
    return forest, unseen / np.where(count > 0, count, np.nan)


def fit_random_forest(
    features: Matrix | Singles,
    labels: Indices,
    weights: Vector,
    streams: Callable[[int], np.random.Generator],
    *,
    classes: int,
    trees: int,
    sample: int,
    tried: int,
    leaf: int,
) -> Trees:
    """Unpruned trees whose class shares add up. ``streams`` gives the generator of each tree.

    A tree draws ``sample`` rows by their weights, with replacement, and a leaf holds ``leaf`` distinct rows.
    """
    singles, slot, edges = dense(features, np.float32), dense(labels, np.uint32), weights.cumsum()
    ranks = dense([np.unique(cells, return_inverse=True)[1] for cells in singles.T], np.int32)
    n_log_n = xlogy(np.arange(sample + 1), np.arange(sample + 1))

    def grow(tree: int) -> Trees:
        rng, copies = streams(tree), np.zeros(len(labels), np.float32)
        drawn = edges[:-1].searchsorted(np.sort(rng.uniform(0, edges[-1], sample)), "right")
        members, counts = np.unique(drawn, return_counts=True)
        copies[members] = counts
        rows, buffer = (
            Rows(singles, slot, copies, copies, np.empty(0), np.empty(0)),
            TreeBuffer.of(1, len(members), classes),
        )
        rule = EntropySplits(ranks, n_log_n, np.arange(len(ranks)), tried, leaf)
        grow_tree(rows, dense(members, np.uint32), None, rule, rng, buffer, 0, np.empty((0, 0)))
        return buffer.to_trees(len(ranks), classes)

    return Trees.join(parallel_map(grow, range(trees)))
