"""How far outcomes fall from their predictions: the source of every prediction interval.

A held-out residual is divided by a scale, which grows or shrinks with the prediction and grows with the row's
gaps. The quantiles of what is left need not be symmetric, so they follow a skewed outcome. This is split
conformal prediction with normalised residuals (Lei et al., J Am Stat Assoc 2018;113:1094).
"""

import numpy as np
from scipy.special import logit

from suture.base.arrays import Matrix, Vector
from suture.base.parallel import in_chunks
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.states import require_array, state
from suture.engines.normal import NormalModel

_KNOTS = np.array([0.05, 0.5, 0.95])
_STEPS = 41
_PILE = 0.02  # A lowest or highest value that this share of the rows has is the end of a scale.
_SURROGATE_PENALTY = 0.05
# For the log scale's terms: a level, three knots, the gaps' variance, and their share of the columns.
_GUESSES = np.array([0, 0, 0, 0, 1, 0.1])
_PENALTIES = np.array([0, 6, 6, 6, 20, 3])
_FLOORS = (None, None, None, None, 0.5, 0.02)


@state("gap-variance")
class GapVariance:
    """What a row's gaps leave unknown of its prediction, which ``slopes`` on the features mimic."""

    normal: NormalModel
    slopes: Vector

    def __post_init__(self) -> None:
        require_array(self.slopes, np.float64, self.normal.coding.width)

    @classmethod
    def fit(cls, normal: NormalModel, values: Matrix, predicted: Vector) -> "GapVariance":
        features = normal.features(values) - normal.distribution.mean
        gram = features.T @ features + _SURROGATE_PENALTY * len(values) * np.eye(features.shape[1])
        return cls(normal, np.linalg.solve(gram, features.T @ (predicted - predicted.mean())))

    def of(self, values: Matrix) -> Vector:
        # Filling the gaps of a row at covariance @ slopes loses just their conditional covariance @ slopes.
        distribution, gaps = self.normal.distribution, np.isnan(values)[:, self.normal.coding.source]
        if not gaps.any():
            return np.zeros(len(values))
        point = distribution.mean + np.linalg.solve(distribution.precision, self.slopes)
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
    terms: Vector
    steps: Vector
    residuals: Vector
    bounds: tuple[float, float]

    def __post_init__(self) -> None:
        require_array(self.knots, np.float64, len(_KNOTS))
        require_array(self.terms, np.float64, len(_GUESSES))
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
        terms = _fit_log_scale(design, np.abs(errors) / unit, weights * patients / weights.sum())
        steps = np.linspace(-1, 1, _STEPS) * logit(1 - edge)
        residuals = _conformal_quantiles(errors / unit / np.exp(design @ terms), weights, steps)
        return cls(gaps, unit, knots, terms, steps, residuals, outcome_bounds(observed, patient_shares))

    def scales(self, predicted: Vector, values: Matrix) -> Vector:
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
        return (predicted[:, None] + self.scales(predicted, values)[:, None] * residuals).clip(*self.bounds)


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


def _fit_log_scale(design: Matrix, sizes: Vector, weights: Vector) -> Vector:
    """By the likelihood of Laplace errors, which a few large ones sway less than they would a normal's."""
    from scipy.optimize import minimize

    def objective(terms: Vector) -> tuple[float, Vector]:
        logs, pull = design @ terms, _PENALTIES * (terms - _GUESSES)
        ratios = sizes * np.exp(-logs)
        value = weights @ (logs + ratios) + pull @ (terms - _GUESSES) / 2
        return value / weights.sum(), (weights * (1 - ratios) @ design + pull) / weights.sum()

    return minimize(
        objective,
        _GUESSES,
        jac=True,
        method="L-BFGS-B",
        bounds=[(-10 if low is None else low, 10) for low in _FLOORS],
    ).x


def _conformal_quantiles(residuals: Vector, weights: Vector, steps: Vector) -> Vector:
    """A new row falls below the k-th of n with a chance of k / (n + 1)."""
    order = np.argsort(residuals)
    own, typical = weights[order], weights @ weights / weights.sum()
    shares = (own.cumsum() + (typical - own) / 2) / (weights.sum() + typical)
    return np.interp(steps, logit(shares), residuals[order])
