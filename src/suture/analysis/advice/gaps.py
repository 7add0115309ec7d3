"""What a patient's gaps could hold, given the rest of the row."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import ndtr, ndtri, softmax

from suture.base.arrays import Indices, Matrix
from suture.engines.normal import NormalModel
from suture.tables.schema import Schema

RUNGS = 200
DRAWS = 64

_RAREST = 1e-4


@dataclass(frozen=True)
class Gaps:
    """The gaps of rows that each have equally many. Every array's first two axes are row and gap.

    A gap lies in one of ``columns``. Its ladder is ``RUNGS`` equally likely values, ascending and valid for
    the column. A normal score picks a rung, and the scores of a row's gaps have the given ``correlation``.
    """

    columns: Indices
    ladders: Matrix
    correlation: Matrix

    @classmethod
    def of(cls, values: Matrix, columns: Indices, model: NormalModel, schema: Schema) -> "Gaps":
        coding = model.coding
        conditioned = model.normal.given(coding.expand(values))
        variances = np.zeros_like(conditioned.filled)
        correlation = np.empty((*columns.shape, columns.shape[1]))
        for row, first_features in enumerate(coding.starts[columns]):
            features, covariance = conditioned.gaps(row)
            variances[row, features] = covariance.diagonal()
            at = np.searchsorted(features, first_features)
            correlation[row] = covariance[at[:, None], at]
        # The first feature of a category with several stands for its lowest code, so it points down the ladder.
        direction = np.where(coding.level[coding.starts[columns]] == 0, -1.0, 1.0)
        unit = direction / np.sqrt(correlation.diagonal(axis1=1, axis2=2))
        ladders = np.empty((*columns.shape, RUNGS))
        for column in np.unique(columns).tolist():
            (rows, gaps), block = np.nonzero(columns == column), coding.block(column)
            ladder = _level_ladder if schema[column].is_category else _number_ladder
            guesses = ladder(conditioned.filled[rows, block], variances[rows, block], model, block)
            valid = schema.take([column]).complete(np.full((guesses.size, 1), np.nan), guesses.reshape(-1, 1))
            ladders[rows, gaps] = valid.reshape(guesses.shape)
        return cls(columns, ladders, correlation * unit[:, :, None] * unit[:, None, :])

    def draw(self, slopes: Matrix) -> Matrix:
        """``DRAWS`` joint draws of each row's gaps, along a last axis.

        Few draws suffice, because they are evenly spread in the direction of ``slopes``, the effect of
        each gap's score on the risk. Wrong slopes make the draws noisier, but no less valid.
        """
        roots = np.linalg.cholesky(self.correlation)
        direction = np.einsum("rgk,rg->rk", roots, slopes)
        # Householder's reflection turns the first axis, on which the draws are evenly spread, that way.
        direction[:, 0] += np.copysign(np.linalg.norm(direction, axis=1) + 1e-9, direction[:, 0])
        mirror = direction / np.linalg.norm(direction, axis=1, keepdims=True)
        noise = _noise(self.columns.shape[1])
        scores = roots @ (noise - 2 * mirror[:, :, None] * (mirror @ noise)[:, None, :])
        rungs = np.minimum(ndtr(scores) * RUNGS, RUNGS - 1).astype(np.int64)
        return np.take_along_axis(self.ladders, rungs, axis=2)


def _midpoints(count: int) -> Matrix:
    return (np.arange(count) + 0.5) / count


@lru_cache(maxsize=256)
def _noise(gaps: int) -> Matrix:
    """One fixed set of normal scores. Mirrored halves keep the first axis uncorrelated with the others."""
    halves = np.random.default_rng(0).permuted(np.tile(ndtri(_midpoints(DRAWS // 2)), (gaps - 1, 1)), axis=1)
    return np.vstack([ndtri(_midpoints(DRAWS)), np.hstack([halves, halves[:, ::-1]])])


def _number_ladder(means: Matrix, variances: Matrix, model: NormalModel, block: slice) -> Matrix:
    return model.coding.unscale(means + np.sqrt(variances) * ndtri(_midpoints(RUNGS)), block)


def _level_ladder(means: Matrix, variances: Matrix, model: NormalModel, block: slice) -> Matrix:
    """Codes in proportion to their chances, by the linear discriminant that the normal model implies.

    The expected value of a level's indicator would not do as its chance: it can be zero or less.
    """
    coding = model.coding
    prior = np.clip(coding.unscale(model.normal.mean[block], block), _RAREST, 1 - _RAREST)
    unexplained = np.minimum(variances * coding.scale[block] ** 2 / (prior * (1 - prior)), 1)
    halfway = prior * unexplained + (1 - unexplained) / 2
    evidence = (coding.unscale(means, block) - halfway) / (unexplained * prior * (1 - prior))
    log_odds = np.log(prior / (1 - prior)) + evidence
    if log_odds.shape[1] == 1:
        log_odds = np.hstack([-log_odds, log_odds])
    chances = softmax(-np.logaddexp(0, -log_odds), axis=1)
    return (chances.cumsum(axis=1)[:, :-1, None] < _midpoints(RUNGS)).sum(axis=1).astype(float)
