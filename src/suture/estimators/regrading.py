"""Moving a model of grades to another cohort, on the log odds of "this grade or higher"."""

import numpy as np
from scipy.special import expit, logit

from suture.base.arrays import Indices, Matrix, Vector
from suture.base.states import require, require_array, state
from suture.engines.cumulative import (
    ABSENT_GRADE,
    ProportionalOdds,
    at_least,
    by_grade,
    fit_proportional_odds,
)
from suture.estimators.chain import FittedChain

_LEAST_SLOPE = 1e-3  # Above 0, so that the update keeps the ranking even without any signal.
_PENALTY = 0.01  # Keeps the slope finite where the grades are perfectly separated.


@state("regraded")
class Regraded:
    """An ``earlier`` model, whose mean log odds over the steps is the one feature of ``odds``.

    A row whose steps were unusually near or far apart keeps that, as a ratio to the ``usual_distances``.
    So odds that were not proportional stay so, and since no distance is negative, no two steps cross.
    """

    earlier: FittedChain
    odds: ProportionalOdds
    usual_distances: Vector

    def __post_init__(self) -> None:
        require_array(self.usual_distances, np.float64, len(self.odds.cuts) - 1)
        require((self.usual_distances > 0).all(), "its steps are out of order")

    @classmethod
    def fit(cls, earlier: FittedChain, risks: Matrix, grades: Indices, weights: Vector) -> "Regraded":
        """From the ``risks`` that the earlier model gave to rows that it had not seen."""
        (scores, distances), classes = _parts(risks), risks.shape[1]
        odds = fit_proportional_odds(scores, grades, classes, weights, _PENALTY, prior=ABSENT_GRADE)
        if odds.slopes[0] < _LEAST_SLOPE:
            cuts = fit_proportional_odds(scores[:, :0], grades, classes, weights, prior=ABSENT_GRADE).cuts
            odds = ProportionalOdds(np.array([_LEAST_SLOPE]), cuts)
        return cls(earlier, odds, np.average(distances, axis=0, weights=weights))

    def predict(self, values: Matrix) -> Matrix:
        scores, distances = _parts(self.earlier.predict(values))
        steps = np.pad(distances / self.usual_distances * np.diff(self.odds.cuts), [(0, 0), (1, 0)]).cumsum(1)
        middles = scores * self.odds.slopes + self.odds.cuts.mean()
        return by_grade(expit(middles + steps - steps.mean(axis=1, keepdims=True)))


def _parts(risks: Matrix) -> tuple[Matrix, Matrix]:
    """Each row's mean log odds over the steps, and the distances between its steps."""
    steps = logit(at_least(risks))
    return steps.mean(axis=1, keepdims=True), -np.diff(steps)
