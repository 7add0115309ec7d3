"""Ridge regression whose penalties are learnt from the rows, by MacKay's evidence updates.

Neural Computation 1992;4:415. A term's prior variance is its *block's*, such as that of all the bends, times
its *owner's*, the feature that it comes from. A block or a feature that says nothing shrinks away.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from suture.base.arrays import Indices, Matrix, Vector

NOBODY = -1
"""The owner of a term that comes from many features."""

_UPDATES = 3
_PRIOR_TERMS = 3.0  # A block's first guess counts as this many well-measured terms.
_PRIOR_OWN_TERMS = 2.0
_FIRST_NOISE, _LEAST_NOISE = 0.6, 1e-5
_ROUNDING = 1e-5  # Sums in single precision may be out by this share.


class Priors(NamedTuple):
    """Each term's block and owner, and a first guess at each block's variance."""

    blocks: Indices
    owners: Indices
    guesses: Vector


def fit_by_evidence(sums: Matrix, priors: Priors) -> tuple[Vector, float]:
    """The slopes and the intercept, for a target whose variance is about 1.

    ``sums`` holds the weighted sums of products of the terms, the target and a constant, in that order.
    """
    rows, means = sums[-1, -1], sums[-1, :-1] / sums[-1, -1]
    centred = sums[:-1, :-1] - rows * np.outer(means, means)
    gram, pull, total = centred[:-1, :-1], centred[-1, :-1], centred[-1, -1]
    blocks, owners, guesses = priors.blocks, priors.owners - NOBODY, priors.guesses
    variances, by_owner, noise = guesses[blocks], np.ones(owners.max() + 1), _FIRST_NOISE
    sizes = sums.diagonal()[:-2]
    for _ in range(_UPDATES):
        slopes, determined = posterior(gram / noise, pull / noise, variances, sizes / noise)
        left = total - 2 * slopes @ pull + slopes @ gram @ slopes
        noise = max((left + 1) / (max(rows - determined.sum(), rows / 10) + 1), _LEAST_NOISE)
        by_block = updated(blocks, slopes**2 / by_owner[owners], determined, guesses)
        by_owner = updated(
            owners, slopes**2 / by_block[blocks], determined, np.ones(len(by_owner)), _PRIOR_OWN_TERMS
        )
        by_owner[0] = 1
        variances = by_block[blocks] * by_owner[owners]
    slopes = posterior(gram / noise, pull / noise, variances, sizes / noise)[0]
    return slopes, float(means[-1] - means[:-1] @ slopes)


def updated(
    groups: Indices, squares: Vector, determined: Vector, guesses: Vector, trust: float = _PRIOR_TERMS
) -> Vector:
    """Each group's variance: its squared slopes over the number of them that the rows settle."""
    sums = [np.bincount(groups, each, len(guesses)) for each in (squares, determined)]
    return (sums[0] + trust * guesses) / (sums[1] + trust)


def posterior(
    information: Matrix, pull: Vector, variances: Vector, sizes: Vector | None = None
) -> tuple[Vector, Vector]:
    """The slopes under a quadratic likelihood, and how far the rows, not the prior, settle each."""
    inverse = lapack.dtrtri(cholesky(information, variances, sizes), lower=True, overwrite_c=True)[0]
    return inverse.T @ (inverse @ pull), (1 - np.einsum("ij,ij->j", inverse, inverse) / variances).clip(0)


def cholesky(information: Matrix, variances: Vector, sizes: Vector | None = None) -> Matrix:
    """Of the posterior precision. ``sizes`` are those of the sums that gave the information's diagonal."""
    precision = information.copy()
    sizes = information.diagonal() if sizes is None else sizes
    precision.flat[:: len(precision) + 1] += 1 / variances + _ROUNDING * sizes
    factor, fault = lapack.dpotrf(precision.T, lower=True, overwrite_a=True)
    if fault:
        raise np.linalg.LinAlgError("The information is not positive definite.")
    return factor
