"""Forests of extremely randomised trees, for a number or for classes."""

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.engines.kernels import Singles, dense
from suture.engines.trees.buffer import SMALLEST_LEAF, TreeBuffer
from suture.engines.trees.flat import Trees
from suture.engines.trees.growing import Rows, Rules, grow_forest


def fit_forest(
    features: Matrix | Singles,
    target: Vector | Indices,
    rng: np.random.Generator,
    *,
    classes: int = 0,
    weights: Vector | None = None,
    patient_shares: Vector | None = None,
    trees: int,
    sample: int,
    share: float,
    scored: int = 0,
) -> tuple[Trees, Matrix]:
    """A forest that predicts the mean of ``target`` or, for more than two ``classes``, each one's share.

    Each tree sees ``sample`` rows, and each split chooses among a ``share`` of the features. Also returned:
    for the first ``scored`` rows, the mean prediction of the trees that did not see the row, or NaN.
    """
    weights = np.ones(len(target)) if weights is None else weights
    slot, amount = (target, weights) if classes > 2 else (np.zeros(len(target)), target * weights)
    outputs, width = classes if classes > 2 else 1, features.shape[1]
    rows = Rows(
        dense(features, np.float32),
        dense(slot, np.uint32),
        dense(amount, np.float32),
        dense(weights, np.float32),
        dense(np.ones(len(target)) if patient_shares is None else patient_shares),
    )
    sample, uniform = max(1, min(sample, len(target))), rng.random(4096 + 2 * width, dtype=np.float32)
    rules = Rules(sample, float(share), uniform, int(rng.integers(2**31)))
    buffer, seen = TreeBuffer.of(trees, sample // SMALLEST_LEAF, outputs), np.zeros((scored, outputs + 1))
    grow_forest(rows, rules, buffer, np.arange(len(target), dtype=np.uint32), seen)
    forest = buffer.to_trees(width, outputs, 1 / trees)
    unseen, count = trees * forest.predict(rows.features[:scored]) - seen[:, :-1], trees - seen[:, -1:]
    return forest, unseen / np.where(count > 0, count, np.nan)
