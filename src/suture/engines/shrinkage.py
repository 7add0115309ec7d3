"""A logistic or Cox model of several imputed tables, with its slopes shrunk by one factor."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from suture.base.arrays import Indices, Matrix, Vector
from suture.engines.hazards.regression import CoxFit, RiskSets
from suture.engines.linear import Linear, fit_linear
from suture.engines.losses import LogLoss

LEAST_SHRINKAGE_FACTOR = 0.05  # A model that is no better than chance still ranks its patients.

_LOSS = LogLoss(2)


def fit_shrunk_logistic(
    tables: Sequence[Matrix], labels: Indices, weights: Vector, *, shrink: bool
) -> tuple[Vector, float]:
    """The intercept and slopes, averaged over whitened tables, and the factor that shrank the slopes.

    The intercept is refitted after shrinking, so that the mean risk is the share of events.
    """
    fits: list[Linear] = []
    for table in tables:
        rows = _firth_augmented(table, labels, weights) if shrink else (table, labels, weights)
        fits.append(fit_linear(*rows[:2], _LOSS, rows[2], 1e-9, fits[0] if fits else None, 1e-10))
    model, factor = Linear.mean(fits), 1.0
    intercept, slopes = model.intercepts[0], model.slopes[:, 0]
    if shrink and len(slopes) and np.ptp(labels):
        factor = _factor(
            lambda table, terms: _LOSS.value(terms[0] + table @ terms[1:, None], labels, weights),
            tables,
            [np.append(fit.intercepts, fit.slopes) for fit in fits],
            np.append(_LOSS.initial(labels, weights), 0 * slopes),
            weights,
        )
        slopes = factor * slopes
        scores = np.array([table @ slopes for table in tables])
        reach = 50 + np.abs(scores).max()
        intercept = brentq(
            lambda shift: (expit(shift + scores).mean(axis=0) - labels) @ weights, -reach, reach
        )
    return np.append(intercept, slopes), factor


def fit_shrunk_cox(tables: Sequence[Matrix], sets: RiskSets, *, shrink: bool) -> tuple[Vector, float]:
    """The log hazard ratios, averaged over whitened tables, and the factor that shrank them."""
    fits: list[Vector] = []
    for table in tables:
        fits.append(CoxFit.best(table, sets, fits[0] if fits else None, firth=shrink).slopes)
    slopes, factor = np.mean(fits, axis=0), 1.0
    if shrink and slopes.any():
        factor = _factor(
            lambda table, terms: -CoxFit(table, sets, terms).log_likelihood,
            tables,
            fits,
            0 * slopes,
            sets.weights,
        )
    return factor * slopes, factor


def _firth_augmented(table: Matrix, labels: Indices, weights: Vector) -> tuple[Matrix, Indices, Vector]:
    """Add half of each row's leverage as an event and half as none, much as Firth's correction does.

    A level without events then has a finite coefficient, which no common factor could give it.
    """
    halves = (1 + (table**2).sum(axis=1)) / len(table) / 2
    return np.vstack([table, table]), np.append(labels, 1 - labels), np.append(weights + halves, halves)


def _factor(
    loss: Callable[[Matrix, Vector], float],
    tables: Sequence[Matrix],
    fits: Sequence[Vector],
    empty: Vector,
    weights: Vector,
) -> float:
    """Van Houwelingen and le Cessie's 1 - df / chi-square (Statistics in Medicine 1990;9:1303).

    Here df also counts the noise that imputing adds, and chi-square allows for unequal weights.
    ``empty`` is the model without predictors.
    """

    def deviance(models: Sequence[Vector]) -> float:
        return 2 * float(np.mean([*map(loss, tables, models)]) * weights.sum() / (weights @ weights))

    draws, width = len(tables), tables[0].shape[1]
    null, pooled = deviance([empty]), deviance([np.mean(fits, axis=0)] * draws)
    # Meng and Rubin's measure of the variance between imputations (Biometrika 1992;79:103).
    noise = width + max(pooled - deviance(fits), 0) * (draws + 1) / max(draws - 1, 1)
    return max(1 - noise / max(null - pooled, 1e-9), LEAST_SHRINKAGE_FACTOR)
