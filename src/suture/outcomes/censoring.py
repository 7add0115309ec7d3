"""The chance of still being followed, whose inverse makes up for the patients who were lost."""

from dataclasses import dataclass

import numpy as np

from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.tables.matrix.schema import Schema


@dataclass(frozen=True)
class CensoringModel:
    """Kaplan and Meier's estimate for these rows."""

    time: Vector
    lost: Mask

    @classmethod
    def fit(
        cls, time: Vector, lost: Mask, horizon: float, values: Matrix, schema: Schema
    ) -> "CensoringModel":
        return cls(time, lost)

    def take(self, rows: Indices | Mask) -> "CensoringModel":
        return CensoringModel(self.time[rows], self.lost[rows])

    def survival(self, until: Vector) -> Vector:
        """Each row's chance of not being lost before its time in ``until``. At a tie, events come first."""
        times, losses = np.unique(self.time[self.lost], return_counts=True)
        known = np.sort(self.time[~np.isnan(self.time)])
        at_risk = len(known) - np.searchsorted(known, times, side="right") + losses
        return np.concatenate([[1.0], np.cumprod(1 - losses / at_risk)])[np.searchsorted(times, until)]
