"""Tests whether some columns obey an identity to within their rounding, and finds its simplest numbers."""

import re
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.relations.identities import Identity
from suture.relations.sample import FEW_VALUES, Sample, first_rows, roundest, yes_code
from suture.tables.matrix.schema import Column

_SLIPS = 0.025
_FEWEST_ROWS = 15
_DIGITS = 1e-6  # The relative error of a number that was never rounded.
_LEAST_SIGNAL = 5.0  # Each term's own variation, in deviations of the rounding error.
_DERIVED = re.compile(r"bmi|bsa|index|ratio|total|sum|score|mean|range|diff|gap|corrected|(^|_)per_", re.I)


class Fit(NamedTuple):
    """``misfit`` is the residual as a multiple of what rounding explains."""

    identity: Identity
    is_simple: bool
    misfit: float


@dataclass(frozen=True)
class _Terms:
    """Some columns on the scale on which they may add up, the derived one first, in the rows that have all.

    ``errors`` are the most that rounding can have moved each cell.
    """

    sample: Sample
    columns: Indices
    is_product: bool
    rows: Indices
    cells: Matrix
    errors: Matrix

    @classmethod
    def of(cls, sample: Sample, columns: Indices, is_product: bool) -> "_Terms":
        rows = sample.distinct_rows(columns)
        zero, one = np.array([_readings(sample.schema[column]) for column in columns]).T[..., None]
        cells = zero + (one - zero) * sample.cells[np.ix_(columns, rows)]
        steps = np.where(sample.counts[columns] > FEW_VALUES, sample.steps[columns], 0.0)[:, None]
        usable = (cells > 0 if is_product else np.abs(cells) < 1e100).all(axis=0)
        rows, cells = rows[usable], cells[:, usable]
        errors = steps / 2 + _DIGITS * np.abs(cells) + (0 if is_product else 1e-100)
        if is_product:
            cells, errors = np.log(cells), errors / cells
        return cls(sample, columns, is_product, rows, cells, errors)

    @cached_property
    def fitted(self) -> tuple[Vector, Mask, Vector]:
        """Least trimmed squares: the weights, the rows that they rest on, and each term's own deviation."""
        sources = self.cells[1:]
        is_kept = np.ones(len(self.rows), dtype=bool)
        low, high = np.quantile(self.cells, [0.03, 0.97], axis=1)[..., None]
        is_usual = ((np.abs(self.cells - (low + high) / 2) <= 3 * (high - low)) | (low == high)).all(axis=0)
        for _ in range(5):
            is_kept &= is_usual | (is_usual.mean() < 0.8)
            centred = self.cells[:, is_kept] - self.cells[:, is_kept].mean(axis=1, keepdims=True)
            spread = np.maximum(centred[1:].std(axis=1), 1e-100)
            scores = centred[1:] / spread[:, None]
            inverse = np.linalg.inv(scores @ scores.T + 1e-10 * np.eye(len(scores)))
            weights = inverse @ (scores @ centred[0]) / spread
            residuals = self.cells[0] - weights @ sources
            residuals = np.abs(residuals - np.median(residuals))
            limit = np.maximum(2.5 * np.quantile(residuals, 0.85), self.tolerance(weights))
            if np.array_equal(
                is_kept, is_near := (residuals <= limit) & (is_usual | (is_usual.mean() < 0.8))
            ):
                break
            is_kept = is_near
        return weights, is_kept, spread / np.sqrt(np.abs(np.diag(inverse)) * is_kept.sum())

    def deviation(self, weights: Vector) -> Vector:
        """Each row's standard deviation of the residual, if rounding is all that there is."""
        return np.sqrt(np.r_[1, weights**2] @ self.errors**2 / 3)

    def tolerance(self, weights: Vector) -> Vector:
        return np.minimum(1.02 * np.r_[1, np.abs(weights)] @ self.errors, 4 * self.deviation(weights))

    def misfit(self, weights: Vector, constant: float) -> float:
        """The root mean square residual of the kept rows, in deviations of the rounding error."""
        scores = (self.cells[0] - weights @ self.cells[1:] - constant) / self.deviation(weights)
        return float(np.sqrt(np.mean(scores[self.fitted[1]] ** 2)))

    def constant(self, weights: Vector) -> float:
        kept, residuals = self.fitted[1], self.cells[0] - weights @ self.cells[1:]
        return float(np.average(residuals[kept], weights=self.deviation(weights)[kept] ** -2))


def fit_identity(sample: Sample, target: int, columns: Indices, is_product: bool) -> Fit | None:
    """The identity between ``target`` and those of the ``columns`` that it needs, if there is one."""
    terms = _needed(_Terms.of(sample, np.r_[target, columns[columns != target]], is_product))
    if terms is None:
        return None
    derived = _derived(terms)
    terms = _Terms.of(sample, np.r_[derived, np.sort(terms.columns[terms.columns != derived])], is_product)
    weights, constant, is_simple = _simplest(terms)
    if not _holds(terms, weights, constant):
        return None
    readings = tuple(_readings(sample.schema[column]) for column in terms.columns)
    identity = Identity(
        tuple(terms.columns.tolist()), tuple(weights.tolist()), constant, is_product, readings
    )
    if is_product and identity.weights == (1.0,) and abs(constant) < 200:  # As a sum, it holds at zero too.
        identity = replace(
            identity, weights=(_rounded(np.exp(constant), 12),), constant=0.0, is_product=False
        )
    return (
        Fit(identity, is_simple, terms.misfit(weights, constant)) if _reaches_gaps(identity, terms) else None
    )


def _reaches_gaps(identity: Identity, terms: _Terms) -> bool:
    """False if counts that came out whole where they were recorded would not where they are blank.

    A column that copies another, and holds somebody's estimates in its gaps, is no relation.
    """
    cells, sample = terms.sample.cells[terms.columns], terms.sample
    is_alone = np.isnan(cells) & (np.isnan(cells).sum(axis=0) == 1)

    def share_whole(at: int, rows: Indices | Mask) -> float:
        solved = identity.solve(identity.columns[at], list(np.delete(cells[:, rows], at, axis=0)))
        return float(np.mean(np.abs(solved - solved.round()) < 1e-3))

    return not any(
        share_whole(at, terms.rows) > 0.9 and share_whole(at, is_alone[at]) < 0.7
        for at, column in enumerate(terms.columns)
        if sample.steps[column] == 1 and is_alone[at].sum() >= _FEWEST_ROWS
    )


def _readings(column: Column) -> tuple[float, float]:
    if not column.is_category:
        return 0.0, 1.0
    first, second = column.levels
    if isinstance(first, str) or isinstance(second, str):
        return (1.0, 0.0) if yes_code(column) == 0 else (0.0, 1.0)
    return float(first), float(second)


def _needed(terms: _Terms) -> _Terms | None:
    """Without the terms that add no more than rounding does. None, if rounding cannot explain the rest."""
    while len(terms.columns) > 1 and len(terms.rows) >= _FEWEST_ROWS:
        weights, _, own = terms.fitted
        if terms.misfit(weights, terms.constant(weights)) > 3:
            return None
        signal = np.abs(weights) * own / np.median(terms.deviation(weights))
        if signal.min() > 0.5:
            return terms
        is_idle = (signal < 0.1) & (own > 1e-4 * terms.cells[1:].std(axis=1))
        is_idle[signal.argmin()] = True
        terms = _Terms.of(terms.sample, terms.columns[np.r_[True, ~is_idle]], terms.is_product)
    return None


def _derived(terms: _Terms) -> int:
    """The column that was most likely calculated: a total, one that is named so, or else the last."""
    slopes, schema = np.r_[-1, terms.fitted[0]], terms.sample.schema

    def likelihood(at: int) -> tuple[Any, ...]:
        column, others = schema[terms.columns[at]], np.delete(-slopes / slopes[at], at)
        is_total = not terms.is_product and len(others) > 2 and np.allclose(others, 1, atol=0.05)
        is_plain = not terms.is_product or np.abs(np.abs(others) - 1).min() < 0.05 or (others > 0).all()
        is_named = bool(_DERIVED.search(column.name))
        return not column.is_category, is_total, is_named, is_plain, terms.columns[at]

    return int(terms.columns[max(range(len(slopes)), key=likelihood)])


def _simplest(terms: _Terms) -> tuple[Vector, float, bool]:
    """The roundest weights and constant that fit about as well as the best, and whether those are simple."""
    best = terms.fitted[0]
    slack = np.sqrt(1.05 + (10 + len(best)) / len(terms.rows))
    allowed = max(slack * terms.misfit(best, terms.constant(best)), 0.01)
    rounded = [np.array([_rounded(weight, digits) for weight in best]) for digits in (2, 3, 4, 5, 6)]
    simple = [np.array([_fraction(weight, most) for weight in best]) for most in (1, 3, 12)]
    options = [*simple[: 2 if terms.is_product else 3], *rounded, best]
    at, weights = next(
        (at, one)
        for at, one in enumerate(options)
        if one is best or (one.all() and terms.misfit(one, terms.constant(one)) <= allowed)
    )
    centre = terms.constant(weights)
    precision = np.mean(terms.deviation(weights)[terms.fitted[1]] ** -2)
    reach = np.sqrt(max(allowed**2 - terms.misfit(weights, centre) ** 2, 0) / precision)
    ends = np.array([centre - reach, centre + reach])
    decades = np.log(10) * round(centre / np.log(10))
    constant = roundest(*(np.exp(ends - decades) if terms.is_product else ends).tolist())
    constant = float(np.log(constant) + decades) if terms.is_product else constant
    return weights, constant, at < len(options) - len(rounded) - 1


def _rounded(weight: float, digits: int) -> float:
    return float(f"{weight:.{digits - 1}e}")


def _fraction(weight: float, most: int) -> float:
    """The nearest fraction with a denominator up to ``most``; for a small weight, the nearest reciprocal."""
    if most > 3 and 0 < abs(weight) < 0.1:
        return 1 / round(1 / weight)
    return float(Fraction(weight).limit_denominator(most))


def _holds(terms: _Terms, weights: Vector, constant: float) -> bool:
    """Whether nearly all rows obey it, and far fewer would if any one column were another patient's."""
    sample, slopes, tolerance = terms.sample, np.r_[-1, weights][:, None], terms.tolerance(weights)
    residuals = (slopes * terms.cells).sum(axis=0) + constant
    obeys = np.abs(residuals) <= tolerance
    if terms.misfit(weights, constant) > 1.3 or not obeys.any():
        return False
    # Whole numbers that add up with nothing over were not rounded, however coarse they are.
    is_exact = np.abs(residuals) <= _DIGITS * np.abs(slopes * terms.cells).sum(axis=0)
    if is_unrounded := (~is_exact).sum() <= 1 + _SLIPS * len(obeys):
        obeys, tolerance = is_exact, _DIGITS * np.abs(slopes * terms.cells).sum(axis=0)
    signal = np.abs(weights) * terms.fitted[2] / np.median(terms.deviation(weights))
    swapped = residuals + slopes * (np.roll(terms.cells, 1, axis=1) - terms.cells)
    is_broken = (np.abs(swapped) > tolerance) & obeys
    broken, slips, rows = is_broken.sum(axis=1), (~obeys).sum(), len(obeys)
    evidence = -(rows - len(slopes)) * np.log1p(-broken / (rows + 1))
    distinct = len(first_rows(terms.cells[:, obeys]))
    return bool(
        (is_unrounded or signal.min() >= _LEAST_SIGNAL / np.sqrt(len(weights)))
        and slips <= min(1 + _SLIPS * broken.max(), broken.min() / 2)
        and np.sort(evidence)[-2] >= sample.evidence_needed(2) + 3 * min(slips, 3)
        and evidence.min() >= sample.evidence_needed(0)
        and distinct >= (len(slopes) + 1 if is_unrounded and not (weights % 1).any() else 3 * len(slopes) + 4)
        and all(sample.count_patients(terms.rows[own]) >= 10 for own in is_broken)
    )
