"""Boosted symmetric trees, grown on several splits in step and stopped on the held-out rows."""

from collections.abc import Sequence

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.engines.kernels import dense
from suture.engines.logistic import total_loss
from suture.engines.trees.buffer import TreeBuffer
from suture.engines.trees.flat import Trees
from suture.engines.trees.symmetric import CELLS, DEPTH, Bins, Lesson, boost

_ROUNDS_A_STAGE = 20
_MOST_STAGES = 40
_PATIENCE = 2
_LEAST_GAIN = 2e-4
_RATE = 0.1
_SHARE = 0.3  # Of the features, tried for each question.
_LUCK = 4.0  # Lets a feature win that is nearly as good, so that trees differ.


def fit_boosted_trees(
    features: Matrix,
    labels: Indices,
    weights: Vector,
    prior: Vector,
    splits: Sequence[tuple[Indices, Indices]],
    rng: np.random.Generator,
    heads: Vector | None = None,
) -> tuple[Trees, Matrix]:
    """The mean of the splits' trees, whose scores add to ``prior``, and the held-out rows' scores."""
    (count, width), outputs = features.shape, len(prior)
    bins = Bins.of(features.astype(np.float32, copy=False), int(np.clip(count // 6, 16, 128)))
    labels, weights = dense(labels, np.int64), dense(weights)
    shares = dense(np.ones(count) if heads is None else heads)
    scores = [np.tile(prior, (count, 1)) for _ in splits]
    held = np.concatenate([test for _, test in splits])

    def advance(train: Indices, own_scores: Matrix) -> Trees:
        # A question needs a share of a short table's rows, and ever less of a long one's.
        sample = min(0.4 * len(train), 25 * len(train) ** 0.5)
        lesson = Lesson(labels, weights, rng.permutation(train), sample, _RATE, shares)
        shape = _ROUNDS_A_STAGE * outputs, DEPTH, width
        luck = _LUCK * rng.standard_normal(shape, np.float32)
        luck[rng.random(shape, np.float32) > _SHARE] = np.nan
        buffer = TreeBuffer.of(len(luck), CELLS, 1)
        boost(bins, lesson, luck, own_scores, buffer)
        return buffer.harvest(width, outputs)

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
