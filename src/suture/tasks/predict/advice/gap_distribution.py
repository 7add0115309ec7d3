"""The joint distribution of a patient's missing values, given the rest of the row."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import ndtr, ndtri

from suture.base.arrays import Indices, Matrix
from suture.engines.normal import NormalModel
from suture.tables.matrix.schema import Schema
from suture.tasks.predict.advice.conditional_quantiles import QUANTILES, conditional_quantiles, midpoints

DRAWS = 64

_POWER = 1.3


@dataclass(frozen=True)
class GapDistribution:
    """A Gaussian copula for rows with equally many gaps. Every array's first two axes are row and gap.

    A gap lies in one of ``columns``. A normal score picks one of its ``quantiles``, and the scores of a row's
    gaps have the given ``correlation``.
    """

    columns: Indices
    quantiles: Matrix
    correlation: Matrix

    @classmethod
    def of(cls, values: Matrix, columns: Indices, model: NormalModel, schema: Schema) -> "GapDistribution":
        coding = model.coding
        conditioned = model.distribution.given(coding.expand(values))
        variances = np.zeros_like(conditioned.filled)
        covariances = np.empty((*columns.shape, columns.shape[1]))
        for row, first_features in enumerate(coding.starts[columns]):
            features, covariance = conditioned.gaps(row)
            variances[row, features] = covariance.diagonal()
            at = np.searchsorted(features, first_features)
            covariances[row] = covariance[at[:, None], at]
        # Where the first feature indicates code 0, a higher score means a lower code, so flip its sign.
        signs = np.where(coding.level[coding.starts[columns]] == 0, -1.0, 1.0)
        quantiles = conditional_quantiles(conditioned.filled, variances, columns, model, schema)
        return cls(columns, quantiles, _strengthened(covariances * signs[:, :, None] * signs[:, None, :]))

    def draw(self, slopes: Matrix) -> Matrix:
        """``DRAWS`` joint draws of each row's gaps, along a last axis.

        Few draws suffice, because they are stratified in the direction of ``slopes``, the effect of
        each gap's score on the risk. Wrong slopes make the draws noisier, but no less valid.
        """
        roots = np.linalg.cholesky(self.correlation)
        direction = np.einsum("rgk,rg->rk", roots, slopes)
        # A Householder reflection maps the first axis, on which the draws are stratified, to that direction.
        direction[:, 0] += np.copysign(np.linalg.norm(direction, axis=1) + 1e-9, direction[:, 0])
        normal = direction / np.linalg.norm(direction, axis=1, keepdims=True)
        noise = _noise(self.columns.shape[1])
        scores = roots @ (noise - 2 * normal[:, :, None] * (normal @ noise)[:, None, :])
        ranks = np.minimum(ndtr(scores) * QUANTILES, QUANTILES - 1).astype(np.int64)
        return np.take_along_axis(self.quantiles, ranks, axis=2)


def _correlations(covariances: Matrix) -> Matrix:
    deviations = np.sqrt(covariances.diagonal(axis1=1, axis2=2))
    return covariances / deviations[:, :, None] / deviations[:, None, :]


def _strengthened(covariances: Matrix) -> Matrix:
    """Correlations, raised to a matrix power: shrinkage and coarse scales both understate them."""
    sizes, axes = np.linalg.eigh(_correlations(covariances))
    return _correlations((axes * np.maximum(sizes, 1e-6)[:, None, :] ** _POWER) @ axes.transpose(0, 2, 1))


@lru_cache(maxsize=256)
def _noise(gaps: int) -> Matrix:
    """One fixed set of normal scores. Mirrored halves keep the first axis uncorrelated with the others."""
    halves = np.random.default_rng(0).permuted(np.tile(ndtri(midpoints(DRAWS // 2)), (gaps - 1, 1)), axis=1)
    return np.vstack([ndtri(midpoints(DRAWS)), np.hstack([halves, halves[:, ::-1]])])
