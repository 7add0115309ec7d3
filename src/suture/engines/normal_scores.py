"""Numbers as the normal scores of their ranks, so that none is skewed."""

import numpy as np
from scipy.special import ndtri

from suture.base.arrays import Indices, Matrix
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.states import require_array, state

_RANKS = np.linspace(0.01, 0.99, 33)
_FEW_VALUES = 12


@state("normal-scores")
class NormalScores:
    """Maps each ``ranked`` feature through its ``quantiles`` to ``scores``. Tails keep their scale."""

    ranked: Indices
    quantiles: Matrix
    scores: Matrix

    def __post_init__(self) -> None:
        require_array(self.quantiles, np.float64, len(self.ranked), None)
        require_array(self.scores, np.float64, *self.quantiles.shape)

    @classmethod
    def of(cls, features: Matrix, numbers: Indices, patients: float) -> "NormalScores":
        """Rank those of the ``numbers`` that have many values. The most extreme patients set no quantile."""
        ordered = np.sort(features[:, numbers].T)
        is_ranked = np.count_nonzero(np.diff(ordered), axis=1) >= _FEW_VALUES
        ordered, edge = ordered[is_ranked], min(0.5, FEWEST_PATIENTS / patients)
        quantiles = ordered[:, (_RANKS.clip(edge, 1 - edge) * (len(features) - 1)).astype(int)]
        twice_the_ranks = [
            own.searchsorted(at) + own.searchsorted(at, "right")
            for own, at in zip(ordered, quantiles, strict=True)
        ]
        scores = ndtri(np.reshape(twice_the_ranks, quantiles.shape) / (2 * len(features)))
        return cls(numbers[is_ranked], quantiles.astype(float), scores)

    def transform(self, features: Matrix) -> Matrix:
        scores = features.copy()
        for feature, quantiles, own in zip(self.ranked.tolist(), self.quantiles, self.scores, strict=True):
            scores[:, feature] += np.interp(features[:, feature], quantiles, own - quantiles)
        return scores
