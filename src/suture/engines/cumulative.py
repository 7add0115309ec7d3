"""The proportional odds model: ``logit P(grade >= k) = cuts[k - 1] + features @ slopes``.

McCullagh, J R Stat Soc B 1980;42:109. Grades run from 0, and a positive slope favours the higher ones.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from suture.base.arrays import Indices, Matrix, Vector
from suture.base.states import require, require_array, state
from suture.engines.newton import minimise

ABSENT_GRADE = 0.25
"""The ``prior`` that leaves a small chance for a grade which the rows lack."""


@state("proportional-odds")
class ProportionalOdds:
    slopes: Vector
    cuts: Vector

    def __post_init__(self) -> None:
        require_array(self.slopes, np.float64, None)
        require_array(self.cuts, np.float64, None)
        require((np.diff(self.cuts) <= 0).all(), "its cuts are out of order")

    def predict(self, features: Matrix) -> Matrix:
        """Each row's probability of each grade."""
        return by_grade(expit((features @ self.slopes)[:, None] + self.cuts))


@dataclass(frozen=True)
class CumulativeLikelihood:
    """The negative log likelihood of the *terms*: a slope for each feature, and then ``classes - 1`` cuts."""

    features: Matrix
    grades: Indices
    classes: int
    weights: Vector

    def value(self, terms: Vector) -> float:
        """Infinite where the cuts are out of order."""
        chances = _between(*self._bounds(terms))
        return float(-self.weights @ np.log(chances)) if (chances > 0).all() else np.inf

    def row_gradients(self, terms: Vector) -> Matrix:
        """Each row's weighted share of the gradient, for a sandwich variance."""
        lower, upper = self._pulls(*self._bounds(terms))
        by_cut = self._at_cuts(lower, upper)
        return np.hstack([self.features * by_cut.sum(axis=1, keepdims=True), by_cut]) * self.weights[:, None]

    def derivatives(self, terms: Vector) -> tuple[Vector, Matrix]:
        """The gradient, and the observed information."""
        own, next_up = self._bounds(terms)
        lower, upper = self._pulls(own, next_up)
        cross = self.weights * lower * upper
        lower_twice = self.weights * lower * (lower + 1 - 2 * expit(own))
        upper_twice = self.weights * upper * (upper + 1 - 2 * expit(next_up))
        by_cut, mixed = self._at_cuts(lower, upper), self._at_cuts(lower_twice + cross, upper_twice + cross)
        rooted = self.features * np.sqrt(mixed.sum(axis=1, keepdims=True).clip(0))
        beside = np.diag(np.bincount(self.grades, cross, self.classes)[1:-1], 1)
        cuts = np.diag(self._at_cuts(lower_twice, upper_twice).sum(axis=0)) + beside + beside.T
        corner = self.features.T @ mixed
        gradient = np.concatenate([self.weights * by_cut.sum(axis=1) @ self.features, self.weights @ by_cut])
        return gradient, np.block([[rooted.T @ rooted, corner], [corner.T, cuts]])

    def _bounds(self, terms: Vector) -> tuple[Vector, Vector]:
        """The log odds of reaching each row's own grade, and the next."""
        width = self.features.shape[1]
        scores, cuts = self.features @ terms[:width], np.concatenate([[np.inf], terms[width:], [-np.inf]])
        return scores + cuts[self.grades], scores + cuts[self.grades + 1]

    def _pulls(self, own: Vector, next_up: Vector) -> tuple[Vector, Vector]:
        """The derivatives of a row's loss in those two log odds."""
        chances = _between(own, next_up)
        return -expit(own) * expit(-own) / chances, expit(next_up) * expit(-next_up) / chances

    def _at_cuts(self, lower: Vector, upper: Vector) -> Matrix:
        """Rows by cuts, with each row's two values at the cuts that bound its grade."""
        cells, rows = np.zeros((len(lower), self.classes + 1)), np.arange(len(lower))
        cells[rows, self.grades], cells[rows, self.grades + 1] = lower, upper
        return cells[:, 1:-1]


def fit_proportional_odds(
    features: Matrix,
    grades: Indices,
    classes: int,
    weights: Vector,
    penalty: float | Vector = 0.0,
    *,
    prior: float = 0.0,
    start: ProportionalOdds | None = None,
    tolerance: float = 1e-10,
) -> ProportionalOdds:
    """Minimise the loss plus half of ``penalty`` times each squared slope.

    ``prior`` is the weight of a made-up row at the mean features for each grade. Without it, all must occur.
    """
    width = features.shape[1]
    if prior:
        mean = np.average(features, axis=0, weights=weights)
        features, grades = np.vstack([features, np.tile(mean, (classes, 1))]), np.r_[grades, :classes]
        weights = np.r_[weights, np.full(classes, prior)]
    likelihood = CumulativeLikelihood(features, grades, classes, weights)
    ridge = np.concatenate([np.broadcast_to(penalty, width), np.zeros(classes - 1)])
    if start is None:
        shares = np.bincount(grades, weights, classes) / weights.sum()
        start = ProportionalOdds(np.zeros(width), logit(at_least(shares[None])[0]))

    def derivatives(terms: Vector) -> tuple[Vector, Vector]:
        gradient, information = likelihood.derivatives(terms)
        gradient = gradient + ridge * terms
        return gradient, np.linalg.solve(information + np.diag(ridge + 1e-10), gradient)

    def objective(terms: Vector) -> tuple[float, Callable[[], tuple[Vector, Vector]]]:
        return likelihood.value(terms) + float(ridge @ terms**2) / 2, lambda: derivatives(terms)

    terms = minimise(
        objective, np.r_[start.slopes, start.cuts], has_converged=lambda predicted, _: predicted < tolerance
    )
    return ProportionalOdds(terms[:width], terms[width:])


def at_least(risks: Matrix) -> Matrix:
    """From each grade's probability, that of it or a higher one, for every grade but the lowest."""
    return risks[..., :0:-1].cumsum(axis=-1)[..., ::-1]


def by_grade(chances: Matrix) -> Matrix:
    """The inverse of `at_least`."""
    return -np.diff(chances, prepend=1, append=0)


def _between(own: Vector, next_up: Vector) -> Vector:
    """``expit(own) - expit(next_up)``, without the loss of digits where both are near 1."""
    return expit(own) * expit(-next_up) * -np.expm1(np.minimum(next_up - own, 1))
