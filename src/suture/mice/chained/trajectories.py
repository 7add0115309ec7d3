"""A linear mixed model of one column over a patient's visits, drawn by Gibbs sampling.

A patient's random effects are the heights of a broken line at a few times (Schafer and Yucel, Journal of
Computational and Graphical Statistics 2002;11:437). With a knot at each scheduled visit, that is the
unstructured covariance of the wide form; with one knot it is a random intercept. A Kalman filter takes each
row given those before it, so the time is linear in the rows, however many a patient has.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.engines.kernels import dense, kernel
from suture.mice.chained.centres import CentreVariance
from suture.mice.chained.nesting import Nesting

MOST_SCHEDULED, MOST_KNOTS = 12, 5

_PATIENTS_A_KNOT, _FIRST_STEPS = 5, 5
_RIDGE, _PRIOR_SHARE, _NO_NOISE = 0.1, 0.05, 1e-4


class Forecast(NamedTuple):
    """What the other visits say of some ``rows``: a mean for each target (columns), and its variance."""

    rows: Indices
    means: Matrix
    variances: Vector
    is_first: Mask


def broken_line(nesting: Nesting, observed: Indices, most_knots: int = MOST_SCHEDULED) -> Matrix:
    """Each row's weights on the knots: the scheduled visits if they are few, or else quantiles of time."""
    assert nesting.patients is not None
    if nesting.times is None:
        return np.ones((len(nesting.order), 1))
    times, patients = nesting.times[observed], len(nesting.patients.one_of_each(observed))
    room = max(min(most_knots, patients // _PATIENTS_A_KNOT), 1)
    knots, counts = np.unique(times, return_counts=True)
    knots = knots[counts >= _PATIENTS_A_KNOT]
    if len(knots) > room or np.isin(times, knots).mean() < 0.9:
        count = min(max(round(len(times) / patients), 2), MOST_KNOTS, room)
        knots = np.unique(np.quantile(times, np.linspace(0, 1, count)))
    return np.column_stack([np.interp(nesting.times, knots, unit) for unit in np.eye(len(knots))])


class Trajectories:
    """The model learns from the ``known`` rows, and draws the ``gaps``. Its targets have a variance of 1."""

    def __init__(self, nesting: Nesting, basis: Matrix, known: Indices, gaps: Indices, centres: int) -> None:
        assert nesting.patients is not None
        self.basis, self._centres, codes = basis, CentreVariance(centres), nesting.patients.codes
        known, gaps = (nesting.order[np.isin(nesting.order, rows)] for rows in (known, gaps))
        self._known, self._patients, self._count = known, codes, len(nesting.patients)
        self._basis, self._is_first = dense(basis[known]), np.diff(codes[known], prepend=-1) != 0
        # A patient's gaps come after all of the known rows, and each is drawn given those before it.
        rows = np.concatenate([known, gaps])
        order = codes[rows].argsort(kind="stable")
        self._rows, self._starts = rows[order], np.diff(codes[rows[order]], prepend=-1) != 0
        self._are_known, self._all_basis = order < len(known), dense(basis[self._rows])
        turns = np.arange(len(gaps)) - codes[gaps].searchsorted(codes[gaps])
        places = np.flatnonzero(order >= len(known))[turns.argsort(kind="stable")]
        self._turns = np.split(places, np.bincount(turns).cumsum()[:-1])
        # With a knot for each row of a patient, noise could not be told from the random effects.
        slots = codes[rows] * basis.shape[1] + basis[rows].argmax(axis=1)
        self._is_saturated = (basis[rows].max(axis=1) == 1).all() and np.bincount(slots).max() == 1
        self._covariance, self._noise, self._unit = np.empty((0, 0)), 0.0, 0.0

    def redraw(self, features: Matrix, targets: Matrix, rng: np.random.Generator) -> Matrix:
        """Draw the parameters, and return each row's random part. Features and targets have a row a row."""
        width, steps = features.shape[1], 1 if self._is_saturated else 2  # Noise makes the sampler slower.
        values = np.hstack([features[self._known], targets[self._known]])
        if not self._unit:
            self._start(values, width)
            steps *= _FIRST_STEPS
        for _ in range(steps):
            gains, variances = _gains(self._basis, self._is_first, self._covariance, self._noise)
            errors = _innovations(values, self._basis, gains, self._is_first)
            best, drawn = self._coefficients(errors / np.sqrt(variances)[:, None], width, rng)
            residuals = values[:, width:] - values[:, :width] @ drawn
            levels = self._draw_effects(residuals, gains, rng)
        self._means, self._residuals = features @ drawn, residuals
        forecasts = values[:, width:] - errors[:, width:] + errors[:, :width] @ best
        self.donors = Forecast(self._known, forecasts, variances, self._is_first)
        everywhere = np.zeros(targets.shape)
        everywhere[self._known] = levels
        return everywhere

    def fill(self, draw: Callable[[Forecast], Matrix]) -> None:
        """Have the gaps drawn, one of each patient at a time. ``draw`` returns their targets."""
        gains, variances = _gains(self._all_basis, self._starts, self._covariance, self._noise)
        effects = np.zeros((self._count, self.basis.shape[1], self._residuals.shape[1]))
        best = _best_effects(self._residuals, self._basis, gains[self._are_known], self._is_first)
        effects[self._patients[self._known[self._is_first]]] = best
        for turn in self._turns:
            rows, patients = self._rows[turn], self._patients[self._rows[turn]]
            means = self._means[rows] + np.einsum("rk,rkt->rt", self.basis[rows], effects[patients])
            drawn = draw(Forecast(rows, means, variances[turn], self._starts[turn]))
            effects[patients] += gains[turn, :, None] * (drawn - means)[:, None]

    def _start(self, values: Matrix, width: int) -> None:
        """Share out the variance that the features leave."""
        features, targets, knots = values[:, :width], values[:, width:], self.basis.shape[1]
        slopes = np.linalg.solve(features.T @ features + _RIDGE * np.eye(width), features.T @ targets)
        self._unit = max(float(((targets - features @ slopes) ** 2).mean()), 1e-6)
        noise = _NO_NOISE if self._is_saturated else 0.3
        self._noise, self._covariance = noise * self._unit, self._unit * (0.5 + (0.5 - noise) * np.eye(knots))

    def _coefficients(self, whitened: Matrix, width: int, rng: np.random.Generator) -> tuple[Matrix, Matrix]:
        """The best coefficients by generalised least squares, and a draw of them."""
        products, deviation = whitened.T @ whitened, self._unit**0.5
        prior = self._centres.within(_RIDGE * self._unit * np.eye(width)) / self._unit
        root = np.linalg.cholesky(products[:width, :width] + prior)
        middle = np.linalg.solve(root, products[:width, width:])
        both = np.linalg.solve(root.T, np.hstack([middle, middle + rng.standard_normal(middle.shape)]))
        best, drawn = both[:, : middle.shape[1]], both[:, middle.shape[1] :]
        self._centres.redraw(drawn.T, deviation, rng)
        return best, drawn

    def _draw_effects(self, residuals: Matrix, gains: Matrix, rng: np.random.Generator) -> Matrix:
        """Draw the effects by correcting a draw from their prior, and then the variances from them."""
        knots, prior = self.basis.shape[1], _PRIOR_SHARE * self._unit
        effects = rng.standard_normal((self._is_first.sum() * residuals.shape[1], knots))
        effects = effects @ np.linalg.cholesky(self._covariance).T
        effects = dense(effects.reshape(-1, residuals.shape[1], knots).transpose(0, 2, 1))
        simulated = _levels(effects, self._basis, self._is_first)
        simulated += self._noise**0.5 * rng.standard_normal(residuals.shape)
        effects += _best_effects(residuals - simulated, self._basis, gains, self._is_first)
        levels = _levels(effects, self._basis, self._is_first)
        flat = effects.transpose(1, 0, 2).reshape(knots, -1)
        self._covariance = _inverse_wishart(flat @ flat.T + prior * np.eye(knots), flat.shape[1] + knots, rng)
        if not self._is_saturated:
            self._noise = (((residuals - levels) ** 2).sum() + prior) / rng.chisquare(residuals.size + 1)
        return levels


def _inverse_wishart(squares: Matrix, df: int, rng: np.random.Generator) -> Matrix:
    """By Bartlett's decomposition. SciPy's checks cost more than the rest of a step."""
    size = len(squares)
    root = np.tril(rng.standard_normal((size, size)), -1) + np.diag(
        rng.chisquare(df - np.arange(size)) ** 0.5
    )
    half = np.linalg.solve(root, np.linalg.cholesky(squares).T)
    return half.T @ half


@kernel
def _gains(basis: Matrix, is_first: Mask, covariance: Matrix, noise: float) -> tuple[Matrix, Vector]:
    """How far each row's innovation moves the patient's effects, and its variance."""
    rows, knots = basis.shape
    gains, variances, left = np.zeros((rows, knots)), np.full(rows, noise), covariance.copy()
    for row in range(rows):
        for one in range(knots):
            for other in range(knots):
                if is_first[row]:
                    left[one, other] = covariance[one, other]
                gains[row, one] += left[one, other] * basis[row, other]
            variances[row] += basis[row, one] * gains[row, one]
        for one in range(knots):
            share = gains[row, one] / variances[row]
            for other in range(knots):
                left[one, other] -= share * gains[row, other]
        for one in range(knots):
            gains[row, one] /= variances[row]
    return gains, variances


@kernel
def _innovations(values: Matrix, basis: Matrix, gains: Matrix, is_first: Mask) -> Matrix:
    """Each column, less what the patient's rows before predict of it."""
    errors, effects = values.copy(), np.zeros((basis.shape[1], values.shape[1]))
    for row in range(len(values)):
        if is_first[row]:
            effects[:] = 0.0
        for knot in range(len(effects)):
            for column in range(values.shape[1]):
                errors[row, column] -= basis[row, knot] * effects[knot, column]
        for knot in range(len(effects)):
            for column in range(values.shape[1]):
                effects[knot, column] += gains[row, knot] * errors[row, column]
    return errors


@kernel
def _best_effects(residuals: Matrix, basis: Matrix, gains: Matrix, is_first: Mask) -> np.ndarray:
    """The mean of the effects given all of a patient's rows, by patient, knot and target."""
    effects, patient = np.zeros((is_first.sum(), basis.shape[1], residuals.shape[1])), -1
    for row in range(len(basis)):
        patient += is_first[row]
        for target in range(residuals.shape[1]):
            error = residuals[row, target]
            for knot in range(basis.shape[1]):
                error -= basis[row, knot] * effects[patient, knot, target]
            for knot in range(basis.shape[1]):
                effects[patient, knot, target] += gains[row, knot] * error
    return effects


@kernel
def _levels(effects: np.ndarray, basis: Matrix, is_first: Mask) -> Matrix:
    """The height of the patient's broken line at each row."""
    levels, patient = np.zeros((len(basis), effects.shape[2])), -1
    for row in range(len(basis)):
        patient += is_first[row]
        for target in range(effects.shape[2]):
            for knot in range(basis.shape[1]):
                levels[row, target] += basis[row, knot] * effects[patient, knot, target]
    return levels
