"""How far outcomes fall from their predictions: the source of every prediction interval.

A held-out residual is divided by a scale, which grows or shrinks with the prediction and grows with the row's
gaps. Each side has its own scale and quantiles, so that intervals follow a skewed outcome. This is split
conformal prediction with normalised residuals (Lei et al., J Am Stat Assoc 2018;113:1094).
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import expit, logit

from suture.base.arrays import Mask, Matrix, Vector
from suture.base.parallel import in_chunks
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.states import require_array, state
from suture.engines.normal import NormalModel

_KNOTS = np.array([0.02, 0.3, 0.7, 0.98])
_STEPS = 41
_PILE = 0.02  # A lowest or highest value that this share of the rows has is the end of a scale.
_SURROGATE_PENALTY = 0.05
# For the log scale's terms: a level, four knots, the gaps' variance, and their share of the columns.
_GUESSES = np.array([0, 0, 0, 0, 0, 1, 0.1])
_PENALTIES = np.array([0.1, 4, 4, 4, 4, 20, 3])
_SIDE_PENALTIES = np.array([1, 10, 10, 10, 10, 100, 30])  # Draw each side's terms towards those of both.
_TAIL, _SMOOTHING = 0.05, 0.08
_TAIL_WORTH, _TAIL_CURVATURE = 4.0, 0.8  # Make the pinball loss about a log likelihood.
_FLOORS = (-10, -10, -10, -10, -10, 0.5, 0.02)


_Derivatives = tuple[Vector, Vector, Vector]
"""Each row's loss at its log scale, its derivative, and its expected second derivative."""


@state("gap-variance")
class GapVariance:
    """What a row's gaps leave unknown of its prediction, which ``slopes`` on the features mimic.

    ``covariances`` are those of the features with that line.
    """

    normal: NormalModel
    slopes: Vector
    covariances: Vector

    def __post_init__(self) -> None:
        for array in (self.slopes, self.covariances):
            require_array(array, np.float64, self.normal.coding.width)

    @classmethod
    def fit(cls, normal: NormalModel, values: Matrix, predicted: Vector) -> "GapVariance":
        features = normal.features(values) - normal.distribution.mean
        gram = features.T @ features + _SURROGATE_PENALTY * len(values) * np.eye(features.shape[1])
        slopes = np.linalg.solve(gram, features.T @ (predicted - predicted.mean()))
        return cls(normal, slopes, np.linalg.solve(normal.distribution.precision, slopes).astype(float))

    def of(self, values: Matrix) -> Vector:
        # Refilling the gaps of this point loses just their conditional covariances with the line.
        distribution, gaps = self.normal.distribution, np.isnan(values)[:, self.normal.coding.source]
        if not gaps.any():
            return np.zeros(len(values))
        point = distribution.mean + self.covariances
        lost = in_chunks(lambda rows: point - distribution.fill(np.where(rows, np.nan, point)), gaps)
        return (lost @ self.slopes).clip(0)


@state("spread")
class Spread:
    """A row's outcome is its prediction plus ``unit``, times its scale, times one of the ``residuals``.

    Those are quantiles, at the shares whose log odds are ``steps``. No outcome lies beyond ``bounds``.
    """

    gaps: GapVariance
    unit: float
    knots: Vector
    terms: Matrix
    steps: Vector
    residuals: Vector
    bounds: tuple[float, float]

    def __post_init__(self) -> None:
        require_array(self.knots, np.float64, len(_KNOTS))
        require_array(self.terms, np.float64, len(_GUESSES), 2)
        require_array(self.residuals, np.float64, len(self.steps))

    @classmethod
    def fit(
        cls,
        normal: NormalModel,
        values: Matrix,
        predicted: Vector,
        observed: Vector,
        weights: Vector,
        patient_shares: Vector,
    ) -> "Spread":
        """From rows that the ``predicted`` values were not fitted on."""
        errors, patients = observed - predicted, patient_shares.sum()
        unit = float(np.average(np.abs(errors), weights=weights)) or 1.0
        edge = min(FEWEST_PATIENTS / patients, 0.25)
        gaps, knots = (
            GapVariance.fit(normal, values, predicted / unit),
            np.quantile(predicted, _KNOTS.clip(edge, 1 - edge)),
        )
        design = _design(gaps, knots, predicted, values)
        terms, unseen = _fit_log_scales(design, errors / unit, weights * patients / weights.sum())
        scaled = errors / unit / np.exp(unseen)
        # However heavy they are, the most extreme patients lie beyond the last step.
        shares = weights[np.argsort(scaled)] / weights.sum()
        edge = min(max(edge, shares[:FEWEST_PATIENTS].sum(), shares[-FEWEST_PATIENTS:].sum()), 0.25)
        steps = np.linspace(-1, 1, _STEPS) * logit(1 - edge)
        residuals = _conformal_quantiles(scaled, weights, steps)
        return cls(gaps, unit, knots, terms, steps, residuals, outcome_bounds(observed, patient_shares))

    def scales(self, predicted: Vector, values: Matrix) -> Matrix:
        """For each row, that of the outcomes below its prediction, and that of those above."""
        return self.unit * np.exp(_design(self.gaps, self.knots, predicted, values) @ self.terms)

    def quantiles(self, predicted: Vector, values: Matrix, shares: Vector) -> Matrix:
        """Rows by ``shares``. Beyond the last step, each tail goes on at the pace of its outer half."""
        at, quarter = logit(shares), len(self.steps) // 4
        paces = [
            (self.residuals[end] - self.residuals[inner]) / (self.steps[end] - self.steps[inner])
            for end, inner in ((0, quarter), (-1, -1 - quarter))
        ]
        beyond = at - at.clip(self.steps[0], self.steps[-1])
        residuals = np.interp(at, self.steps, self.residuals) + beyond * np.where(beyond < 0, *paces)
        scales = self.scales(predicted, values)[:, (residuals >= 0).astype(int)]
        return (predicted[:, None] + scales * residuals).clip(*self.bounds)


def outcome_bounds(observed: Vector, patient_shares: Vector) -> tuple[float, float]:
    """The floor and the ceiling at which outcomes pile up. A positive outcome's floor is 0 at least."""
    low, high, enough = observed.min(), observed.max(), max(FEWEST_PATIENTS, _PILE * patient_shares.sum())
    return (
        float(low if patient_shares @ (observed == low) >= enough else 0 if low >= 0 else -np.inf),
        float(high if patient_shares @ (observed == high) >= enough else np.inf),
    )


def _design(gaps: GapVariance, knots: Vector, predicted: Vector, values: Matrix) -> Matrix:
    hats = [np.interp(predicted, knots, own) for own in np.eye(len(knots))]
    # A mean absolute error of 1 is a variance of about 1.6.
    return np.column_stack(
        [np.ones(len(values)), *hats, np.log1p(gaps.of(values) / 1.6) / 2, np.isnan(values).mean(axis=1)]
    )


def _fit_log_scales(design: Matrix, errors: Vector, weights: Vector) -> tuple[Matrix, Vector]:
    """The terms for each side, and each row's log scale on its own side as if it had been left out.

    They are fitted to every error's size, and then moved as far as each side's own tail calls for.
    """
    log_sizes = np.log(np.abs(errors) + 1e-12)

    def laplace(logs: Vector) -> _Derivatives:
        ratios = np.exp(log_sizes - logs)
        return logs + ratios, 1 - ratios, np.ones(len(logs))

    def pinball(side: Mask, logs: Vector) -> _Derivatives:
        beyond = (log_sizes - logs) / _SMOOTHING
        value = _TAIL * logs + side * _SMOOTHING * np.logaddexp(0, beyond)
        return (
            _TAIL_WORTH * value,
            _TAIL_WORTH * (_TAIL - side * expit(beyond)),
            np.full(len(logs), _TAIL_CURVATURE),
        )

    shared, drift = _minimised(laplace, design, weights, _GUESSES, _PENALTIES)
    shared[0] += 1  # The tail starts about e mean errors out.
    (below, low_drift), (above, high_drift) = (
        _minimised(partial(pinball, side), design, weights, shared, _SIDE_PENALTIES)
        for side in (errors < 0, errors >= 0)
    )
    unseen = np.where(errors < 0, design @ below + low_drift, design @ above + high_drift) + drift / 2
    return np.column_stack([below, above]), unseen


def _minimised(
    loss: Callable[[Vector], _Derivatives], design: Matrix, weights: Vector, guess: Vector, penalties: Vector
) -> tuple[Vector, Vector]:
    """The terms, and how far one Newton step without each row would move its log scale."""
    from scipy.optimize import minimize

    def objective(terms: Vector) -> tuple[float, Vector]:
        (values, slopes, _), pull = loss(design @ terms), penalties * (terms - guess)
        value, gradient = weights @ values + pull @ (terms - guess) / 2, weights * slopes @ design + pull
        return value / weights.sum(), gradient / weights.sum()

    bounds = [(low, 10) for low in _FLOORS]
    terms = minimize(objective, guess, jac=True, method="L-BFGS-B", bounds=bounds, options={"gtol": 1e-4}).x
    _, slopes, curvatures = loss(design @ terms)
    information = design.T @ (design * (weights * curvatures)[:, None]) + np.diag(penalties)
    # The level is left as it is, since the residuals' quantiles set it again.
    centred = design - np.average(design, axis=0, weights=weights)
    leverages = (centred @ np.linalg.inv(information) * centred).sum(axis=1)
    return terms, (leverages * weights * slopes).clip(-1, 1)


def _conformal_quantiles(residuals: Vector, weights: Vector, steps: Vector) -> Vector:
    """A new row falls below the k-th of n with a chance of k / (n + 1)."""
    order = np.argsort(residuals)
    own, typical = weights[order], weights @ weights / weights.sum()
    shares = (own.cumsum() + (typical - own) / 2) / (weights.sum() + typical)
    return np.interp(steps, logit(shares), residuals[order])
