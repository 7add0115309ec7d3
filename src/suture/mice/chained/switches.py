"""A category that seldom changes between visits, such as a treatment, as a hidden Markov chain.

A few switches cannot fit a regression on many predictors, and each false switch that it drew would dilute the
effect within patients. So the chain says how rare a switch is, and the shift that it brings in the patient's
other columns says where one took place.
"""

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.mice.chained.nesting import Groups, Nesting
from suture.mice.chained.plan import PRIOR_DEVIATION
from suture.mice.chained.regressions import draw_multinomial

_MOST_SWITCHES, _FEWEST_BY_CHANCE = 0.15, 5  # The first is a share of the changes that chance would bring.
_RIDGE, _NO_NOISE = 0.05, 1e-4


class Switches:
    """The visits of one column, whose ``codes`` are known in the ``observed`` rows."""

    def __init__(self, nesting: Nesting, codes: Vector, observed: Indices, levels: int) -> None:
        assert nesting.patients is not None
        self._patients, self._observed, self._levels = nesting.patients, observed, levels
        self._before, order = nesting.neighbours[0], nesting.order
        self.recorded = np.full(len(codes), np.nan)
        self.recorded[observed] = codes[observed]
        follows = observed[self._before[observed] != observed]
        self._pairs = follows[~np.isnan(self.recorded[self._before[follows]])]
        owners = self._patients.codes[order]
        places = np.arange(len(order)) - owners.searchsorted(owners)
        self._turns = np.split(order[places.argsort(kind="stable")], np.bincount(places).cumsum()[:-1])

    @property
    def are_rare(self) -> bool:
        now, then = self.recorded[self._pairs], self.recorded[self._before[self._pairs]]
        shares = np.bincount(now.astype(int)) / max(len(now), 1)
        by_chance = len(now) * (1 - shares @ shares)
        return bool(by_chance >= _FEWEST_BY_CHANCE and np.sum(now != then) <= _MOST_SWITCHES * by_chance)

    def transitions(self, features: Matrix, rng: np.random.Generator) -> np.ndarray:
        """Drawn log chances, by the level before, the level now and the row. Feature 0 is all ones."""
        levels, count = self._levels, len(features) - 1
        # The slopes share one prior variance, or many of them would add up to false switches.
        prior = np.diag(np.r_[0.1, np.full(count, count / PRIOR_DEVIATION**2)])
        odds = np.zeros((levels, levels, features.shape[1]))
        for level in np.unique(self.recorded[self._before[self._pairs]]).astype(int):
            rows = self._pairs[self.recorded[self._before[self._pairs]] == level]
            moves, start = (self.recorded[rows] - level) % levels, np.zeros((levels - 1, len(features)))
            slopes = draw_multinomial(features[:, rows], moves, prior, start, rng)[1]
            odds[level, (level + np.arange(1, levels)) % levels] = slopes @ features
        return np.asarray(odds - np.logaddexp.reduce(odds, axis=1, keepdims=True))

    def residuals(self, others: Matrix, designs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The ``others`` less a drawn regression within patients, whitened: by level, column and row.

        ``designs`` has the regression's features as they would be at each level.
        """
        rows, width = self._observed, designs.shape[1]
        patients = Groups(self._patients.codes[rows])
        both = np.vstack([designs[self.recorded[rows].astype(int), :, rows].T, others[:, rows]])
        design, targets = np.split(both - patients.means(both)[:, patients.codes], [width])
        precision = design @ design.T + _RIDGE * np.eye(width)
        slopes = np.linalg.solve(precision, design @ targets.T).T
        errors = targets - slopes @ design
        covariance = errors @ errors.T / max(len(rows) - len(patients) - width, 1)
        whitening = np.linalg.inv(np.linalg.cholesky(covariance + _NO_NOISE * np.eye(len(others))))
        noise = np.linalg.solve(np.linalg.cholesky(precision).T, rng.standard_normal(slopes.T.shape)).T
        return np.asarray(whitening @ others - (whitening @ slopes + noise) @ designs)

    def evidence(self, residuals: np.ndarray, path: Indices, rng: np.random.Generator) -> Matrix:
        """Each level's log likelihood in each row, about the patient's mean as drawn given a ``path``."""
        means = self._patients.means(residuals[path, :, np.arange(len(path))].T)
        means += rng.standard_normal(means.shape) / np.sqrt(self._patients.sizes)
        return np.asarray(-0.5 * ((residuals - means[:, self._patients.codes]) ** 2).sum(axis=1))

    def utilities(
        self, first: Matrix, transitions: np.ndarray, evidence: Matrix, rng: np.random.Generator
    ) -> Matrix:
        """Filter backwards and draw forwards. The greatest in each row (columns) is its level in the path."""
        is_ruled_out = ~np.isnan(self.recorded) & (self.recorded != np.c_[: self._levels])
        ahead = np.where(is_ruled_out, -np.inf, evidence)
        for rows in self._turns[:0:-1]:
            ahead[:, self._before[rows]] += np.logaddexp.reduce(
                transitions[..., rows] + ahead[:, rows], axis=1
            )
        utilities = ahead + rng.gumbel(size=ahead.shape)
        utilities[:, self._turns[0]] += first[:, self._patients.codes[self._turns[0]]]
        for rows in self._turns[1:]:
            utilities[:, rows] += transitions[utilities[:, self._before[rows]].argmax(axis=0), :, rows].T
        return utilities
