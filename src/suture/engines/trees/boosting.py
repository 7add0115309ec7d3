"""Boosted randomised trees, grown on every inner fold in step and stopped on the held-out rows."""

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.engines.kernels import dense
from suture.engines.trees.flat import Trees
from suture.engines.trees.growing import Nursery, boost_rounds

_ROUNDS_A_STAGE = 20


class Booster:
    """One fold's model. ``scores`` holds its current log odds for every row, held out or not."""

    def __init__(
        self, features: Matrix, labels: Indices, weights: Vector, train: Indices, start: Matrix, rng: np.random.Generator,
        *, rate: float, deepest: int, share: float, penalty: float, sample: int,
    ) -> None:  # fmt: skip
        self._rows = (
            dense(features, np.float32),
            dense(labels, np.int64),
            dense(weights),
            train.copy(),
            sample,
        )
        self._settings = rate, deepest, share, penalty
        self._rng = rng
        self.scores = np.array(start, order="C")
        self.stages: list[Trees] = []

    def advance(self, rounds: int = _ROUNDS_A_STAGE) -> None:
        width, outputs = self._rows[0].shape[1], self.scores.shape[1]
        nursery = Nursery(rounds * outputs, 2 ** self._settings[1], 1, width, self._rng)
        boost_rounds(*self._rows, self.scores, *self._settings, *nursery.arrays)
        self.stages.append(nursery.harvest(width, outputs))
