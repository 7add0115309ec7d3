"""A linear, logistic, ordinal or Cox model of several imputed tables, its slopes shrunk by one factor."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.engines.cumulative import (
    ABSENT_GRADE,
    CumulativeLikelihood,
    ProportionalOdds,
    at_least,
    fit_proportional_odds,
)
from suture.engines.hazards.regression import CoxFit, RiskSets
from suture.engines.linear import Linear, fit_linear
from suture.engines.losses import LogLoss

LEAST_SHRINKAGE_FACTOR = 0.05  # A model that is no better than chance still ranks its patients.

_LOSS = LogLoss(2)


def effective_weights(weights: Vector, residuals: Vector) -> Vector:
    """Case weights on the scale at which a likelihood claims only the information that the sample holds.

    This is Rao and Scott's first-order correction, from the ``residuals`` of a model without predictors. The
    weights then sum to about Kish's effective size, unless they depend on the outcome as in a case-control
    study, where his formula would count too few cases.
    """
    information = weights * residuals**2
    return weights * (information.sum() / (information @ weights) if information.any() else 1.0)


def fit_shrunk_linear(
    tables: Sequence[Matrix], numbers: Vector, weights: Vector, *, shrink: bool
) -> tuple[Vector, float]:
    """The intercept and slopes, averaged over whitened tables, and the factor that shrank the slopes.

    Without gaps or weights the factor is 1 - 1 / F, which is the adjusted R² over the apparent one.
    """
    mean = np.average(numbers, weights=weights)
    unit = np.abs(numbers - mean).max() or 1.0
    target = (numbers - mean) / unit
    weights, fits = effective_weights(weights, target), []

    def squares(table: Matrix, terms: Vector) -> float:
        return float(weights @ (target - terms[0] - table @ terms[1:]) ** 2)

    for table in tables:
        design = np.column_stack([np.ones(len(table)), table])
        fits.append(np.linalg.lstsq(design.T * weights @ design, weights * target @ design, rcond=1e-12)[0])
    slopes, factor = np.mean(fits, axis=0)[1:], 1.0
    if shrink and len(slopes):
        left = weights.sum() - len(slopes) - 1
        # A model with no rows to spare says nothing of its errors, which may be the whole variance.
        variance = np.mean([*map(squares, tables, fits)]) / left if left >= 1 else weights @ target**2
        factor = _factor(lambda *fit: squares(*fit) / max(2 * variance, 1e-20), tables, fits, 0 * fits[0])
    slopes = unit * factor * slopes
    intercept = mean - np.average(np.mean([table @ slopes for table in tables], axis=0), weights=weights)
    return np.append(intercept, slopes), factor


def fit_shrunk_logistic(
    tables: Sequence[Matrix], labels: Indices, weights: Vector, *, shrink: bool
) -> tuple[Vector, float]:
    """The intercept and slopes, averaged over whitened tables, and the factor that shrank the slopes.

    The intercept is refitted after shrinking, so that the mean risk is the share of events.
    """
    weights = effective_weights(weights, labels - np.average(labels, weights=weights))
    fits: list[Linear] = []
    for table in tables:
        rows = _firth_augmented(table, labels, 2, weights) if shrink else (table, labels, weights)
        fits.append(fit_linear(*rows[:2], _LOSS, rows[2], 1e-9, fits[0] if fits else None, 1e-10))
    model, factor = Linear.mean(fits), 1.0
    intercept, slopes = model.intercepts[0], model.slopes[:, 0]
    if shrink and len(slopes) and np.ptp(labels):
        factor = _factor(
            lambda table, terms: _LOSS.value(terms[0] + table @ terms[1:, None], labels, weights),
            tables,
            [np.append(fit.intercepts, fit.slopes) for fit in fits],
            np.append(_LOSS.initial(labels, weights), 0 * slopes),
        )
        slopes = factor * slopes
        [intercept] = _intercepts(tables, slopes, [np.average(labels, weights=weights)], weights)
    return np.append(intercept, slopes), factor


def fit_shrunk_ordinal(
    tables: Sequence[Matrix], grades: Indices, classes: int, weights: Vector, *, shrink: bool
) -> tuple[ProportionalOdds, float]:
    """The model, averaged over whitened tables, and the factor that shrank its slopes.

    The cuts are refitted after shrinking, so that each grade's mean risk is its share.
    """
    counts, width = np.bincount(grades, weights, classes), tables[0].shape[1]
    prior = 0.0 if counts.all() else ABSENT_GRADE
    shares = (counts + prior) / (counts + prior).sum()
    weights = effective_weights(weights, (2 * shares.cumsum() - shares - 1)[grades])
    models: list[ProportionalOdds] = []
    for table in tables:
        rows = _firth_augmented(table, grades, classes, weights) if shrink else (table, grades, weights)
        start = models[0] if models else None
        models.append(fit_proportional_odds(*rows[:2], classes, rows[2], 1e-9, prior=prior, start=start))
    fits = [np.append(model.slopes, model.cuts) for model in models]
    (slopes, cuts), factor = np.split(np.mean(fits, axis=0), [width]), 1.0
    if shrink and width:
        factor = _factor(
            lambda table, terms: CumulativeLikelihood(table, grades, classes, weights).value(terms),
            tables,
            fits,
            np.append(0 * slopes, logit(at_least(shares))),
        )
        slopes = factor * slopes
        cuts = _intercepts(tables, slopes, at_least(shares), weights)
    return ProportionalOdds(slopes, cuts), factor


def fit_shrunk_cox(
    tables: Sequence[Matrix], time: Vector, is_event: Mask, weights: Vector, *, shrink: bool
) -> tuple[Vector, float]:
    """The log hazard ratios, averaged over whitened tables, and the factor that shrank them."""
    martingales = is_event - RiskSets(time, is_event, weights).baseline(np.ones(len(time)))
    sets = RiskSets(time, is_event, effective_weights(weights, martingales))
    fits: list[Vector] = []
    for table in tables:
        fits.append(CoxFit.best(table, sets, fits[0] if fits else None, firth=shrink).slopes)
    slopes, factor = np.mean(fits, axis=0), 1.0
    if shrink and slopes.any():
        factor = _factor(
            lambda table, terms: -CoxFit(table, sets, terms).log_likelihood, tables, fits, 0 * slopes
        )
    return factor * slopes, factor


def _firth_augmented(
    table: Matrix, labels: Indices, classes: int, weights: Vector
) -> tuple[Matrix, Indices, Vector]:
    """Add half of each row's leverage to the lowest class and half to the highest, much as Firth does.

    A level without events then has a finite coefficient, which no common factor could give it. A scale's
    slopes are less biased, so the leverage is divided by its number of steps.
    """
    halves = (1 + (table**2).sum(axis=1)) / len(table) / 2 / (classes - 1)
    is_lowest, is_highest = labels == 0, labels == classes - 1
    rows = np.concatenate([np.arange(len(table)), *map(np.flatnonzero, (~is_lowest, ~is_highest))])
    return (
        table[rows],
        np.concatenate([labels, 0 * labels[~is_lowest], 0 * labels[~is_highest] + classes - 1]),
        np.concatenate([weights + halves * (is_lowest | is_highest), halves[rows[len(table) :]]]),
    )


def _intercepts(tables: Sequence[Matrix], slopes: Vector, shares: Iterable[float], weights: Vector) -> Vector:
    """The log odds to add to every score, for the mean risk to be each of the ``shares``."""
    scores, weights = np.array([table @ slopes for table in tables]), weights / weights.sum()
    reach = 50 + np.abs(scores).max()

    def excess(shift: float, share: float) -> float:
        return float(expit(shift + scores).mean(axis=0) @ weights - share)

    return np.array([brentq(excess, -reach, reach, (share,)) for share in shares])


def _factor(
    loss: Callable[[Matrix, Vector], float], tables: Sequence[Matrix], fits: Sequence[Vector], empty: Vector
) -> float:
    """Van Houwelingen and le Cessie's 1 - df / chi-square (Statistics in Medicine 1990;9:1303).

    Here df also counts the noise that imputing adds. ``empty`` is the model without predictors.
    """

    def deviance(models: Sequence[Vector]) -> float:
        return 2 * float(np.mean([*map(loss, tables, models)]))

    draws, width = len(tables), tables[0].shape[1]
    null, pooled = deviance([empty]), deviance([np.mean(fits, axis=0)] * draws)
    # Meng and Rubin's measure of the variance between imputations (Biometrika 1992;79:103).
    noise = width + max(pooled - deviance(fits), 0) * (draws + 1) / max(draws - 1, 1)
    return max(1 - noise / max(null - pooled, 1e-9), LEAST_SHRINKAGE_FACTOR)
