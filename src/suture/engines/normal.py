"""A multivariate normal model of a table with gaps, fitted by EM."""

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.states import require, require_array, state
from suture.engines.coding import Coding, fit_coding
from suture.engines.conditioning import Conditioned, Patterns, fill_gaps
from suture.engines.kernels import dense
from suture.tables.matrix.schema import Schema

_MOST_ROWS = 10_000
_MOST_ROUNDS = 60
_TOLERANCE = 2e-3


@state("normal")
class Normal:
    """A normal distribution over features, held as its mean and inverse covariance."""

    mean: Vector
    precision: Matrix

    def __post_init__(self) -> None:
        require_array(self.mean, np.float64, None)
        require_array(self.precision, np.float64, len(self.mean), len(self.mean))

    @classmethod
    def of(cls, mean: Vector, covariance: Matrix) -> "Normal":
        precision = np.linalg.inv(covariance)
        return cls(mean, (precision + precision.T) / 2)

    @property
    def covariance(self) -> Matrix:
        return dense(np.linalg.inv(self.precision))

    def fill(self, features: Matrix) -> Matrix:
        """Each gap's expected value, given the rest of its row."""
        return fill_gaps(features, self.mean, self.precision, Patterns.of(features))

    def given(self, features: Matrix) -> Conditioned:
        """Each row's expected gaps, with their covariance."""
        return Conditioned.of(features, self.mean, self.precision)

    def expect(self, features: Matrix, patterns: Patterns) -> tuple[Matrix, Matrix]:
        """EM's expectation step: the filled rows, and the covariance of their gaps summed over the rows."""
        total = np.zeros(self.precision.shape)
        return fill_gaps(features, self.mean, self.precision, patterns, total=total), total


@state("normal-model")
class NormalModel:
    """A table's coding, and the normal distribution of its features."""

    coding: Coding
    distribution: Normal
    leverage: float = 0.0
    """How far one training row moved the covariance, per unit of its squared distance from the mean."""

    def __post_init__(self) -> None:
        require(self.coding.width == len(self.distribution.mean), "the coding has another width")

    def features(self, values: Matrix) -> Matrix:
        """Complete features: the coded values, with expectations at the gaps."""
        return self.distribution.fill(self.coding.expand(values))

    def fill(self, values: Matrix) -> Matrix:
        return self.coding.collapse(self.features(values))

    def refill_unseen(self, given: Conditioned, block: slice, rows: Indices, share_known: float) -> Matrix:
        """Training ``rows`` refilled as if ``block`` were missing, with the error that a new row would have.

        Each row helped to fit the covariance, so its residual is too small, above all on a wide table.
        Dividing it by one minus the row's leverage corrects that, as in leave-one-out regression.
        """
        refilled, known = given.without(block, rows), given.filled[rows, block]
        residual = known - refilled[:, block]
        distance = given.distance_without(block, rows, residual)
        leverage = np.minimum(self.leverage / share_known * (1 + distance), 0.8)
        refilled[:, block] = known - residual / (1 - leverage[:, None])
        return refilled


def fit_normal_model(
    values: Matrix,
    schema: Schema,
    rng: np.random.Generator,
    patient_shares: Vector | None = None,
    least_shrinkage: float = 0.02,
) -> NormalModel:
    """The default model of a table: compressed tails, a shrunk covariance, and a bounded sample of rows."""
    coding = fit_coding(values, schema, "compressed")
    rows = slice(None) if len(values) <= _MOST_ROWS else rng.choice(len(values), _MOST_ROWS, replace=False)
    sample = coding.expand(values[rows])
    _reconcile_near_copies(
        sample, coding, np.ones(len(sample)) if patient_shares is None else patient_shares[rows]
    )
    shrinkage = min(0.9, least_shrinkage + 0.8 * coding.width / len(sample))
    return NormalModel(
        coding,
        fit_normal(sample, shrinkage, hides_lone_rows=True),
        (1 - shrinkage) / len(values),
    )


def fit_normal(
    features: Matrix,
    shrinkage: float,
    tolerance: float = _TOLERANCE,
    most_rounds: int = _MOST_ROUNDS,
    *,
    hides_lone_rows: bool = False,
) -> Normal:
    """EM on standardised features, with the covariance shrunk towards the identity by ``shrinkage``.

    It stops once the fills move by less than ``tolerance`` on average. The largest move would wait for
    columns that are hardly ever seen, which more rounds only overfit. A shrinkage near zero gives the
    maximum-likelihood estimate.
    """
    rows, width = features.shape
    patterns, gaps = Patterns.of(features), np.isnan(features)
    filled, uncertainty = np.where(gaps, 0.0, features), np.diag(gaps.sum(axis=0))

    def maximised(centred: Matrix, digits: int | None = None) -> Normal:
        covariance = (1 - shrinkage) * (centred.T @ centred + uncertainty) / rows + shrinkage * np.eye(width)
        return Normal.of(mean, covariance if digits is None else covariance.round(digits))

    for _ in range(most_rounds):
        mean = filled.mean(axis=0)
        normal, before = maximised(filled - mean), filled
        filled, uncertainty = normal.expect(features, patterns)
        if not gaps.any() or np.abs(filled - before).sum() < tolerance * gaps.sum():
            break
    hidden = _with_lone_rows_hidden(before - mean) if hides_lone_rows and rows > 2 * width else None
    # Rounded, since the hidden row could be recovered from the last digits.
    return normal if hidden is None else maximised(hidden, 9)


def _reconcile_near_copies(features: Matrix, coding: Coding, patient_shares: Vector) -> None:
    """Where two yes/no features differ in under five patients, make the second agree with the first there.

    The difference of their covariances would be those patients' mean record.
    """
    flags = np.flatnonzero(coding.level >= 0)
    signs = np.nan_to_num(np.sign(features[:, flags] + (coding.centre[flags] - 0.5) / coding.scale[flags]))
    both, agreement = (np.abs(signs).T * patient_shares) @ np.abs(signs), (signs.T * patient_shares) @ signs
    differing, yeses = (both - np.abs(agreement)) / 2, patient_shares @ (signs > 0)
    is_near = (differing > 1e-6) & (differing < FEWEST_PATIENTS - 1e-6) & (both >= 10 * FEWEST_PATIENTS)
    is_near &= differing < np.minimum.outer(*[np.minimum(yeses, np.diag(both) - yeses)] * 2)
    for first, second in zip(*np.nonzero(np.triu(is_near, 1)), strict=True):
        wanted, feature = signs[:, first] * np.sign(agreement[first, second]), flags[second]
        rows = wanted * signs[:, second] < 0
        features[rows, feature] = ((wanted[rows] > 0) - coding.centre[feature]) / coding.scale[feature]
        signs[rows, second] = wanted[rows]


def _with_lone_rows_hidden(centred: Matrix) -> Matrix | None:
    """Centred rows in which no sum of features singles out one row, or None if that holds already.

    Where two columns agree in all patients but one, the difference of their covariances is that patient's
    record. Such a row has a leverage of 1, and is moved the least that makes it agree.
    """
    directions = centred @ np.linalg.pinv(centred.T @ centred, 1e-10, hermitian=True)
    lone = np.einsum("rf,rf->r", directions, centred) + 1 / len(centred) > 0.999
    if not lone.any():
        return None
    moved = centred.copy()
    moved[lone] -= np.linalg.pinv(directions[lone]).T
    return moved - moved.mean(axis=0)
