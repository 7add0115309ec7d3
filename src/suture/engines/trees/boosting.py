"""Boosted symmetric trees, grown on several folds in step and stopped on the held-out rows."""

from collections.abc import Sequence

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.engines.design_effect import evidence_weights
from suture.engines.kernels import dense
from suture.engines.losses import Loss, Target
from suture.engines.trees.buffer import TreeBuffer, if_unequal
from suture.engines.trees.flat import Trees
from suture.engines.trees.symmetric import CELLS, DEPTH, Bins, BoostingData, add_trees

_ROUNDS_A_STAGE = 20
_MOST_STAGES = 40
_PATIENCE = 2
_LEAST_GAIN = 2e-4
_LEARNING_RATE = 0.1
_FEATURE_SHARE = 0.3  # Tried at each level of a tree.
_SPLIT_NOISE = 4.0  # Lets a feature win that is nearly as good, so that trees differ.


def fit_boosted_trees(
    features: Matrix,
    target: Target,
    loss: Loss,
    weights: Vector,
    folds: Sequence[tuple[Indices, Indices]],
    rng: np.random.Generator,
    patient_shares: Vector | None = None,
) -> tuple[Trees, Matrix]:
    """The mean of the folds' trees, whose scores add to ``loss.initial``, and the held-out rows' scores."""
    (count, width), outputs = features.shape, loss.outputs
    bins = Bins.of(features.astype(np.float32, copy=False), int(np.clip(count // 6, 16, 128)))
    initial, weights = loss.initial(target, weights), dense(evidence_weights(weights, target, loss))
    shares = dense(np.ones(count) if patient_shares is None else patient_shares)
    best_scores = np.tile(initial, (count, 1))
    scores = dense(np.stack([best_scores.T] * len(folds), axis=1))  # Outputs by folds by rows.
    # One call of the loss serves every fold, since on a short table the call costs more than the sums.
    stacked = (
        scores.reshape(outputs, -1).T,
        np.concatenate([target] * len(folds)),
        np.tile(weights, len(folds)),
    )
    starts = np.cumsum([0, *(len(train) for train, _ in folds)])
    held = np.concatenate([test for _, test in folds])

    def grow_stage() -> Trees:
        trees, shuffled = _ROUNDS_A_STAGE * outputs, []
        noise = np.empty((trees, len(folds), DEPTH, width), np.float32)
        for fold, (train, _) in enumerate(folds):
            shuffled.append(rng.permutation(train))
            drawn = _SPLIT_NOISE * rng.standard_normal((trees, DEPTH, width), np.float32)
            noise[:, fold] = np.where(rng.random(drawn.shape, np.float32) > _FEATURE_SHARE, np.nan, drawn)
        data = BoostingData(
            np.concatenate(shuffled), starts, weights, shares, if_unequal(weights), _LEARNING_RATE
        )
        buffer = TreeBuffer.of(trees * len(folds), CELLS, 1)
        for tree in range(trees):
            output = tree % outputs
            gradients, hessians = (dense(each[:, output]) for each in loss.gradient_hessian(*stacked))
            add_trees(bins, data, gradients, hessians, noise[tree], tree, scores[output], buffer)
        return buffer.to_trees(width, outputs)

    stages: list[Trees] = []
    lowest, best_stage = np.inf, 0
    for stage in range(1, _MOST_STAGES + 1):
        stages.append(grow_stage())
        unseen = np.concatenate([scores[:, fold, test].T for fold, (_, test) in enumerate(folds)])
        mean_loss = loss.value(unseen, target[held], weights[held]) / len(held)
        if mean_loss < lowest - _LEAST_GAIN:
            lowest, best_stage, best_scores[held] = mean_loss, stage, unseen
        elif stage - best_stage >= _PATIENCE:
            break
    return Trees.join(stages[:best_stage], 1 / len(folds)), best_scores
