"""Fills from a multivariate normal model."""

from dataclasses import dataclass

import numpy as np

from suture.base.arrays import Matrix
from suture.base.states import state
from suture.engines.normal import Normal, NormalModel, fit_normal
from suture.engines.row_noise import row_normals
from suture.methods.contracts import ImputerMethod, Training
from suture.methods.samples import standardised_sample

NORMAL_ROWS = 10_000
_RIDGES = np.geomspace(1e-4, 10, 26)
_AUGMENTATIONS = 10


@dataclass(frozen=True)
class NormalFill(ImputerMethod):
    """Expected values under a normal model with compressed tails and a shrunk covariance."""

    def fit(self, training: Training) -> NormalModel:
        return training.normal_model()


@dataclass(frozen=True)
class ExpectationMaximisation(ImputerMethod):
    """Expected values under a normal model, fitted by EM with a ridge on at most 10,000 rows.

    One ridge for the table is chosen by generalised cross-validation. Without it, this is EMImpute_Columns.
    """

    source = "Purwar 2015, Paramasivam 2009, Poolsawad 2014"

    ridge: bool = True

    def fit(self, training: Training) -> NormalModel:
        coding, features = standardised_sample(training, NORMAL_ROWS)
        ridge = _best_ridge(features) if self.ridge else 1e-6
        return NormalModel(coding, fit_normal(features, ridge / (1 + ridge), tolerance=1e-4, most_rounds=30))


@state("normal-draw")
class NormalDraw:
    model: NormalModel
    seed: int

    def fill(self, values: Matrix) -> Matrix:
        coding = self.model.coding
        noise = row_normals(values, self.seed, coding.width)
        return coding.collapse(_draw_gaps(self.model.distribution, coding.expand(values), noise))


@dataclass(frozen=True)
class Norm(ImputerMethod):
    """NORM: one random draw from a normal model, which keeps a column's spread at the cost of error.

    The model is itself drawn from its posterior, by data augmentation from the EM estimate.
    """

    source = "Paramasivam 2009"

    def fit(self, training: Training) -> NormalDraw:
        coding, features = standardised_sample(training, NORMAL_ROWS)
        normal, rng = fit_normal(features, _pilot_shrinkage(features)), training.rng(1)
        for _ in range(_AUGMENTATIONS):
            normal = _draw_normal(_draw_gaps(normal, features, rng.standard_normal(features.shape)), rng)
        return NormalDraw(NormalModel(coding, normal), training.seed)


def _pilot_shrinkage(features: Matrix) -> float:
    rows, width = features.shape
    return width / (rows + width)


def _best_ridge(features: Matrix) -> float:
    """The ridge that generalised cross-validation picks for regressing each feature on the rest."""
    shrinkage, width = _pilot_shrinkage(features), features.shape[1]
    spectrum, axes = np.linalg.eigh(fit_normal(features, shrinkage).covariance)
    spectrum, loads = np.maximum(spectrum - shrinkage, 0) / (1 - shrinkage), axes**2
    seen = (~np.isnan(features)).sum(axis=0)

    def error(ridge: float) -> float:
        inverse = 1 / (spectrum + ridge)
        precision = loads @ inverse
        residual = loads @ (spectrum * inverse**2) / precision**2
        parameters = width - 1 - ridge * (inverse.sum() - loads @ inverse**2 / precision)
        freedom = np.maximum(1 - (parameters + 1) / np.maximum(seen, 1), 1e-3)
        return float(seen @ (residual / freedom**2))

    return float(min(_RIDGES, key=error))


def _draw_gaps(normal: Normal, features: Matrix, noise: Matrix) -> Matrix:
    """A draw of the gaps given the rest: a free draw, corrected by what it gets wrong in the known cells."""
    free = noise @ np.linalg.cholesky(normal.covariance).T
    return normal.fill(features - free) + free


def _draw_normal(complete: Matrix, rng: np.random.Generator) -> Normal:
    """A draw from the normal-inverse-Wishart posterior, with a prior worth one row a feature."""
    rows, width = complete.shape
    centred = complete - complete.mean(axis=0)
    root = np.linalg.cholesky(centred.T @ centred + width * np.eye(width))
    bartlett = np.tril(rng.standard_normal((width, width)), -1)
    np.fill_diagonal(bartlett, np.sqrt(rng.chisquare(rows + 2 * width + 1 - np.arange(width))))
    factor = np.linalg.solve(root.T, bartlett)
    error = np.linalg.solve(factor.T, rng.standard_normal(width)) / np.sqrt(rows)
    return Normal(complete.mean(axis=0) + error, factor @ factor.T)
