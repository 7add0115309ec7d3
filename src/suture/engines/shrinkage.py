"""A logistic model of several imputed tables, with its slopes shrunk by one factor."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from suture.base.arrays import Indices, Matrix, Vector
from suture.engines.linear import Linear, fit_linear
from suture.engines.losses import LogLoss
from suture.tables.formula.design import redundant, standardise, whitening

LEAST_SHRINKAGE_FACTOR = 0.05  # A model that is no better than chance still ranks its patients.

_LOSS = LogLoss(2)


def fit_shrunk(
    matrices: Sequence[Matrix], labels: Indices, weights: Vector, *, shrink: bool
) -> tuple[Vector, float]:
    """The intercept and slopes, averaged over the tables, and the factor that the slopes were multiplied by.

    The factor is van Houwelingen and le Cessie's 1 - df / chi-square (Statistics in Medicine 1990;9:1303).
    Here df also counts the noise that imputing adds, and chi-square allows for unequal weights. The intercept
    is then refitted, so that the mean risk is the share of events. A redundant column's slope is 0.
    """
    standard, back = standardise(np.vstack(matrices))
    usable = np.flatnonzero(~redundant(standard))
    standard = standard[:, usable]
    whiten = whitening(standard)
    tables = np.split((standard @ whiten)[:, 1:], len(matrices))
    fits: list[Linear] = []
    for table in tables:
        rows = _firth_augmented(table, labels, weights) if shrink else (table, labels, weights)
        fits.append(fit_linear(*rows[:2], _LOSS, rows[2], 1e-9, fits[0] if fits else None, 1e-10))
    model, factor = Linear.mean(fits), 1.0
    intercept, slopes = model.intercepts[0], model.slopes[:, 0]
    if shrink and len(slopes) and np.ptp(labels):
        factor = _factor(tables, fits, labels, weights)
        slopes = factor * slopes
        scores = np.array([table @ slopes for table in tables])
        reach = 50 + np.abs(scores).max()
        intercept = brentq(
            lambda shift: (expit(shift + scores).mean(axis=0) - labels) @ weights, -reach, reach
        )
    return back[:, usable] @ whiten @ np.append(intercept, slopes), factor


def _firth_augmented(table: Matrix, labels: Indices, weights: Vector) -> tuple[Matrix, Indices, Vector]:
    """Add half of each row's leverage as an event and half as none, much as Firth's correction does.

    A level without events then has a finite coefficient, which no common factor could give it.
    """
    halves = (1 + (table**2).sum(axis=1)) / len(table) / 2
    return np.vstack([table, table]), np.append(labels, 1 - labels), np.append(weights + halves, halves)


def _factor(tables: Sequence[Matrix], fits: Sequence[Linear], labels: Indices, weights: Vector) -> float:
    def deviance(models: Sequence[Linear]) -> float:
        losses = [
            _LOSS.value(m.predict(table), labels, weights) for m, table in zip(models, tables, strict=True)
        ]
        return 2 * float(np.mean(losses) * weights.sum() / (weights @ weights))

    draws, width = len(tables), tables[0].shape[1]
    null = deviance([Linear(np.zeros((width, 1)), _LOSS.initial(labels, weights))] * draws)
    pooled = deviance([Linear.mean(fits)] * draws)
    # Meng and Rubin's measure of the variance between imputations (Biometrika 1992;79:103).
    noise = width + max(pooled - deviance(fits), 0) * (draws + 1) / max(draws - 1, 1)
    return max(1 - noise / max(null - pooled, 1e-9), LEAST_SHRINKAGE_FACTOR)
