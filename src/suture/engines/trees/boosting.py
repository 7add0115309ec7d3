"""Boosted randomised trees, grown on several splits in step and stopped on the held-out rows."""

from collections.abc import Sequence

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.engines.kernels import dense
from suture.engines.logistic import total_loss
from suture.engines.trees.flat import Trees
from suture.engines.trees.growing import Nursery, Rows, Rules, boost

_ROUNDS_A_STAGE = 20
_MOST_STAGES = 40
_PATIENCE = 2
_LEAST_GAIN = 2e-4
_LARGEST_SAMPLE = 20_000


def fit_boosted_trees(
    features: Matrix,
    labels: Indices,
    weights: Vector,
    prior: Vector,
    splits: Sequence[tuple[Indices, Indices]],
    rng: np.random.Generator,
) -> tuple[Trees, Matrix]:
    """The mean of the splits' trees, whose scores add to ``prior``, and the held-out rows' scores."""
    (count, width), outputs = features.shape, len(prior)
    rows = Rows(
        dense(features, np.float32),
        np.zeros(count, np.int64),
        np.zeros(count, np.float32),
        np.zeros(count, np.float32),
    )
    labels, weights = dense(labels, np.int64), dense(weights)
    rate = 0.06 if count < _LARGEST_SAMPLE else 0.12
    scores = [np.tile(prior, (count, 1)) for _ in splits]
    held = np.concatenate([test for _, test in splits])

    def advance(train: Indices, own_scores: Matrix) -> Trees:
        rules = Rules(min(int(np.ceil(0.7 * len(train))), _LARGEST_SAMPLE), 6, 0.6, 1.0, sharp=True)
        nursery = Nursery.of(_ROUNDS_A_STAGE * outputs, rules, width, 1, rng)
        boost(rows, labels, weights, train.copy(), own_scores, rate, rules, nursery)
        return nursery.harvest(width, outputs)

    stages: list[Trees] = []
    lowest, best_stage, best_scores = np.inf, 0, np.tile(prior, (count, 1))
    for stage in range(1, _MOST_STAGES + 1):
        stages += [advance(train, own) for (train, _), own in zip(splits, scores, strict=True)]
        unseen = np.concatenate([own[test] for (_, test), own in zip(splits, scores, strict=True)])
        loss = total_loss(unseen, labels[held], weights[held]) / len(held)
        if loss < lowest - _LEAST_GAIN:
            lowest, best_stage, best_scores[held] = loss, stage, unseen
        elif stage - best_stage >= _PATIENCE:
            break
    return Trees.join(stages[: best_stage * len(splits)], 1 / len(splits)), best_scores
