"""The features that the default ensemble's members learn from."""

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.base.states import state
from suture.engines.normal import NormalModel
from suture.engines.trees.buffer import SMALLEST_LEAF
from suture.methods.contracts import Training

_STEP_QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
_BELOW_ALL = -1e6


@state("ensemble-inputs")
class EnsembleInputs:
    """The normal model's filled features, and an indicator for each column in ``flagged`` being a gap.

    ``gappy`` are the numeric columns that often have gaps.
    """

    normal: NormalModel
    flagged: Indices
    gappy: Indices

    @classmethod
    def of(cls, training: Training) -> "EnsembleInputs":
        missing = np.isnan(training.values)
        often = np.flatnonzero(training.patient_shares @ missing > SMALLEST_LEAF - 1e-6)
        distinct = {missing[:, column].tobytes(): column for column in often}
        flagged = np.array(sorted(distinct.values()), dtype=np.int64)
        return cls(training.normal_model(), flagged, often[~training.schema.is_category[often]])

    def expand(self, values: Matrix) -> Matrix:
        # Undo the standardising of indicators, which would weaken the ridge penalty on a rare level.
        coding = self.normal.coding
        scaled = self.normal.features(values) * np.where(coding.level < 0, 1.0, 2 * coding.scale)
        return np.hstack([scaled, np.isnan(values[:, self.flagged])])

    def with_unfilled(self, features: Matrix, values: Matrix) -> Matrix:
        """Adds each gappy number with its gaps below all values, so that a fill cannot blur a cut-off."""
        filled = features[:, self.normal.coding.starts[self.gappy]]
        return np.hstack([features, np.where(np.isnan(values[:, self.gappy]), _BELOW_ALL, filled)])

    def uncompressed(self, features: Matrix) -> Matrix:
        """The normal model's features with their numbers' tails at full length."""
        coding = self.normal.coding
        return np.sinh(features[:, : coding.width] * coding.scale + coding.centre, dtype=features.dtype)

    @property
    def numbers(self) -> Indices:
        """The features that are numbers, and not indicators."""
        return np.flatnonzero(self.normal.coding.level < 0)


def steps_in(features: Matrix, numbers: Indices) -> tuple[Indices, Vector]:
    """Where an additive model may bend: each of the ``numbers`` several times, and a knot for each."""
    knots = np.quantile(features[:, numbers], _STEP_QUANTILES, axis=0).ravel().astype(float)
    return np.tile(numbers, len(_STEP_QUANTILES)), knots


def with_steps(features: Matrix, curved: Indices, knots: Vector) -> Matrix:
    return np.hstack([features, soft_steps(features, curved, knots)])


def soft_steps(features: Matrix, curved: Indices, knots: Vector) -> Matrix:
    return np.tanh(3 * (features[:, curved] - knots)) / 2
