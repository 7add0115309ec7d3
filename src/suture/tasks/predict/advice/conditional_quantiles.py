"""Each gap's conditional quantiles: equally likely values, ascending and valid for its column."""

import numpy as np
from scipy.special import ndtr, ndtri, owens_t, softmax

from suture.base.arrays import Indices, Matrix, Vector
from suture.engines.normal import NormalModel
from suture.tables.matrix.schema import Schema

QUANTILES = 200

_SD_INFLATION = 1.1  # Real errors have heavier tails than normal ones, and the parameters are estimated.
_NEAR_BOUND = 2.0  # Values pile up at a bound that lies within this many SDs of their mean.
_RAREST = 1e-4


def midpoints(count: int) -> Vector:
    """The middles of ``count`` equal slices of probability."""
    return (np.arange(count) + 0.5) / count


_SHARES = midpoints(QUANTILES)
_SCORES = ndtri(_SHARES)


def conditional_quantiles(
    means: Matrix, variances: Matrix, columns: Indices, model: NormalModel, schema: Schema
) -> Matrix:
    """The quantiles of each row's ``columns``, from the conditional means and variances of its features."""
    coding, quantiles = model.coding, np.empty((*columns.shape, QUANTILES))
    bounds = coding.expand(np.array([(column.low, column.high) for column in schema]).T)
    for column in np.unique(columns).tolist():
        (rows, gaps), block = np.nonzero(columns == column), coding.block(column)
        moments = means[rows, block], variances[rows, block]
        if schema[column].is_category:
            guesses = _codes(*moments, model, block)
        else:
            features = _features(*moments, model.distribution.mean[block.start], *bounds[:, block.start])
            guesses = coding.unscale(features, block)
        valid = schema.take([column]).complete(np.full((guesses.size, 1), np.nan), guesses.reshape(-1, 1))
        quantiles[rows, gaps] = valid.reshape(guesses.shape)
    return quantiles


def _features(means: Matrix, variances: Matrix, usual: float, low: float, high: float) -> Matrix:
    """Normal quantiles or, for a column such as a grade that is mostly 0, probit-normal ones.

    Clipping a normal at a nearby bound would push its mean away from the bound. The probit-normal keeps the
    mean. It has the normal's variance at the ``usual`` mean, and less towards a bound.
    """
    variances = variances * _SD_INFLATION**2
    if not 0 < min(usual - low, high - usual) < _NEAR_BOUND:
        return means + np.sqrt(variances) * _SCORES
    span, grid = high - low, np.linspace(0, 0.999, 100)
    middle = (usual - low) / span
    implied = middle * (1 - middle) - 2 * owens_t(ndtri(middle), np.sqrt((1 - grid) / (1 + grid)))
    spread = np.interp(variances / span**2, implied, grid)
    shares = np.clip((means - low) / span, middle / 20, 1 - (1 - middle) / 20)
    return low + span * ndtr((ndtri(shares) + np.sqrt(spread) * _SCORES) / np.sqrt(1 - spread))


def _codes(means: Matrix, variances: Matrix, model: NormalModel, block: slice) -> Matrix:
    """Codes in proportion to their chances, by the linear discriminant that the normal model implies.

    The expected value of a level's indicator would not do as its chance: it can be zero or less.
    """
    coding = model.coding
    prior = np.clip(coding.unscale(model.distribution.mean[block], block), _RAREST, 1 - _RAREST)
    unexplained = np.minimum(variances * coding.scale[block] ** 2 / (prior * (1 - prior)), 1)
    halfway = prior * unexplained + (1 - unexplained) / 2
    evidence = (coding.unscale(means, block) - halfway) / (unexplained * prior * (1 - prior))
    log_odds = np.log(prior / (1 - prior)) + evidence
    if log_odds.shape[1] == 1:
        log_odds = np.hstack([-log_odds, log_odds])
    chances = softmax(-np.logaddexp(0, -log_odds), axis=1)
    return (chances.cumsum(axis=1)[:, :-1, None] < _SHARES).sum(axis=1).astype(float)
