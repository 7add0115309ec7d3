"""Fills from a few directions that explain most of the table."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from suture.base.arrays import Matrix, Vector
from suture.base.states import require_array, state
from suture.engines.conditioning import Patterns
from suture.engines.normal import Normal, NormalModel
from suture.methods.catalogue import Between
from suture.methods.contracts import ImputerMethod, Training
from suture.methods.default.normal import NORMAL_ROWS, ExpectationMaximisation
from suture.methods.samples import sampled_values, standardised_sample

_MOST_ROWS = 5_000
_MOST_ROUNDS = 30
_LEAST_NOISE = 1e-4


@state("singular-fill")
class SingularFill:
    """``weights`` takes a row, as EM fills it, to each column's guess from the other columns."""

    start: NormalModel
    weights: Matrix

    def __post_init__(self) -> None:
        require_array(self.weights, np.float64, self.start.coding.width, self.start.coding.width)

    def fill(self, values: Matrix) -> Matrix:
        return self.start.coding.collapse(self.start.features(values) @ self.weights)


@dataclass(frozen=True)
class SingularVectors(ImputerMethod):
    """Fill by EM, then regress the rest of the row on the table's leading singular vectors.

    The rank is at most a third of the features: nearer to their number, the regression only interpolates.
    """

    source = "Purwar 2015"

    rank: Annotated[int, Between(1, 500)] = 10

    def fit(self, training: Training) -> SingularFill:
        start = ExpectationMaximisation().fit(training)
        coding, filled = start.coding, start.features(sampled_values(training, NORMAL_ROWS))
        axes = _leading_axes(filled, min(self.rank, max(1, coding.width // 3)))
        basis = np.column_stack([np.full(coding.width, coding.width**-0.5), axes])
        weights = np.zeros((coding.width, coding.width))
        for column in range(len(training.schema)):
            own = coding.source == column
            weights[np.ix_(~own, own)] = (basis[own] @ np.linalg.pinv(basis[~own], rtol=1e-6)).T
        return SingularFill(start, weights)


@dataclass(frozen=True)
class Factorisation(ImputerMethod):
    """Penalised matrix factorisation, by alternating least squares on at most 5,000 rows."""

    source = "Purwar 2015"

    rank: Annotated[int, Between(1, 50)] = 5
    penalty: Annotated[float, Between(1e-3, 1e6)] = 1.0

    def fit(self, training: Training) -> NormalModel:
        coding, features = standardised_sample(training, _MOST_ROWS)
        known, cells = (~np.isnan(features)).astype(float), np.nan_to_num(features)
        axes = _leading_axes(cells, min(self.rank, max(1, coding.width - 1)))
        loadings = axes * np.sqrt(np.linalg.norm(cells @ axes, axis=0))
        for _ in range(_MOST_ROUNDS):
            scores = _ridge_rows(cells, known, loadings, self.penalty)
            before, loadings = loadings, _ridge_rows(cells.T, known.T, scores, self.penalty)
            if np.abs(loadings - before).max() <= 1e-3 * np.abs(before).max():
                break
        # A row's ridge solution is its expectation under this covariance.
        covariance = loadings @ loadings.T + self.penalty * np.eye(coding.width)
        return NormalModel(coding, Normal.of(np.zeros(coding.width), covariance))


@dataclass(frozen=True)
class BayesianPca(ImputerMethod):
    """Probabilistic PCA whose prior switches off needless components, fitted on at most 5,000 rows."""

    source = "Purwar 2015 (future work)"

    def fit(self, training: Training) -> NormalModel:
        coding, features = standardised_sample(training, _MOST_ROWS)
        # A category's indicators sum to one: that direction has no variance, and says nothing of the noise.
        flat = int((np.diff(coding.starts) > 1).sum())
        normal, covariance = Normal(np.zeros(coding.width), np.eye(coding.width)), np.eye(coding.width)
        patterns = Patterns.of(features)
        for _ in range(_MOST_ROUNDS):
            filled, uncertainty = normal.expect(features, patterns)
            mean = filled.mean(axis=0)
            spectrum, axes = np.linalg.eigh(((filled - mean).T @ (filled - mean) + uncertainty) / len(filled))
            before, covariance = covariance, axes * _relevant(spectrum, len(features), flat) @ axes.T
            normal = Normal.of(mean, covariance)
            if np.abs(covariance - before).max() < 5e-3:
                break
        return NormalModel(coding, normal)


def _leading_axes(complete: Matrix, rank: int) -> Matrix:
    return np.linalg.eigh(complete.T @ complete)[1][:, -rank:]


def _ridge_rows(cells: Matrix, known: Matrix, basis: Matrix, penalty: float) -> Matrix:
    """Each row's ridge coefficients on ``basis``, over its known cells."""
    rank = basis.shape[1]
    grams = (known @ (basis[:, :, None] * basis[:, None]).reshape(-1, rank**2)).reshape(-1, rank, rank)
    return np.asarray(np.linalg.solve(grams + penalty * np.eye(rank), (cells @ basis)[:, :, None])[:, :, 0])


def _relevant(spectrum: Vector, rows: int, flat: int) -> Vector:
    """The variance along each eigenvector (smallest first) under automatic relevance determination.

    With the prior precision at width / v, a component's variance v solves
    rows * v * (eigenvalue - v - noise) = width * (v + noise)^2. It is switched off where no v does.
    """
    width, noise = len(spectrum), max(float(spectrum.mean()) / 2, _LEAST_NOISE)
    for _ in range(50):
        linear = rows * (spectrum - noise) - 2 * width * noise
        discriminant = linear**2 - 4 * (rows + width) * width * noise**2
        root = (linear + np.sqrt(np.abs(discriminant))) / (2 * (rows + width))
        signal = np.where((linear > 0) & (discriminant >= 0), root, 0.0)
        signal[0] = 0.0
        share = noise / (signal + noise)
        noise = max(float((spectrum * share**2 + signal * share)[flat:].mean()), _LEAST_NOISE)
    return signal + noise
