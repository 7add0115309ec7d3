"""Filling a row's gaps from the patient's earlier values, as far as the training rows show that they last."""

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.base.states import state
from suture.engines.normal import NormalModel, fit_normal_model
from suture.methods.contracts import Training
from suture.tables.matrix.schema import Column, Schema
from suture.tables.patients.constants import is_constant

_FEWEST_PATIENTS, _MOST_LASTING = 20, 50
_LEAST_CORRELATION, _LEAST_KAPPA = 0.5, 0.7
_LUCK = 0.01


@state("carrying")
class Carrying:
    """The ``constant`` columns are carried forward as they are.

    A gap in a ``lasting`` one gets its expected value, given the row and the earlier values, under
    ``normal``. A gap without an earlier value stays a gap.
    """

    schema: Schema
    constant: Indices
    lasting: Indices
    normal: NormalModel | None = None

    @classmethod
    def fit(cls, training: Training, earlier: Matrix, *, only_constants: bool = False) -> "Carrying | None":
        """None if no column is worth carrying."""
        schema, values = training.schema, training.values
        constant = [
            at for at, column in enumerate(schema) if _is_constant(column, values[:, at], earlier[:, at])
        ]
        others = [] if only_constants else [at for at in range(len(schema)) if at not in constant]
        lasting = [at for at in others if _lasts(training, at, earlier[:, at])]
        fillable = (np.isnan(values) & ~np.isnan(earlier)).sum(axis=0)
        lasting = sorted(sorted(lasting, key=lambda at: -fillable[at])[:_MOST_LASTING])
        found = cls(schema, np.array(constant, dtype=np.int64), np.array(lasting, dtype=np.int64))
        if not lasting:
            return found if constant else None
        joint = found.joint(values, earlier)
        normal = fit_normal_model(joint, found.joint_schema, training.rng(), training.patient_shares)
        return cls(schema, found.constant, found.lasting, normal)

    @property
    def joint_schema(self) -> Schema:
        return Schema((*self.schema, *self.schema.take(self.lasting)))

    def known(self, values: Matrix, earlier: Matrix) -> Matrix:
        """What is known to hold today: the row, with the patient's constants."""
        values, own = values.copy(), values[:, self.constant]
        values[:, self.constant] = np.where(np.isnan(own), earlier[:, self.constant], own)
        return values

    def joint(self, values: Matrix, earlier: Matrix) -> Matrix:
        return np.hstack([self.known(values, earlier), earlier[:, self.lasting]])

    def estimated(self, values: Matrix, earlier: Matrix) -> Mask:
        """The gaps whose fill is an estimate from an old value."""
        return np.isnan(values) & ~np.isnan(earlier) & np.isin(np.arange(len(self.schema)), self.lasting)

    def fill(self, values: Matrix, earlier: Matrix) -> Matrix:
        filled, cells = self.known(values, earlier), self.estimated(values, earlier)
        if self.normal and (rows := cells.any(axis=1)).any():
            guesses = self.normal.fill(self.joint(values[rows], earlier[rows]))[:, : len(self.schema)]
            filled[cells] = self.schema.complete(filled[rows], guesses)[cells[rows]]
        return filled


def _is_constant(column: Column, today: Vector, earlier: Vector) -> bool:
    pairs = pd.Series(np.column_stack([earlier, today]).ravel(), name=column.name)
    return not np.isnan(earlier).all() and is_constant(pairs, np.arange(len(pairs)) // 2)


def _lasts(training: Training, at: int, earlier: Vector) -> bool:
    """Whether the earlier value foretells today's, and a fill would hide nothing that the gap tells."""
    today, has_earlier = training.values[:, at], ~np.isnan(earlier)
    is_pair = has_earlier & ~np.isnan(today)
    now, then = today[is_pair], earlier[is_pair]
    if len(np.unique(training.groups[is_pair])) < _FEWEST_PATIENTS or not (np.ptp(now) and np.ptp(then)):
        return False
    if training.schema[at].is_category:
        shares = (
            np.bincount(one.astype(int), minlength=len(training.schema[at].levels)) for one in (now, then)
        )
        by_chance = np.dot(*shares) / len(now) ** 2
        is_foretold = np.mean(now == then) - by_chance >= _LEAST_KAPPA * (1 - by_chance)
    else:
        is_foretold = pd.Series(now).rank().corr(pd.Series(then).rank()) >= _LEAST_CORRELATION
    return bool(is_foretold) and not _goes_with_outcome(
        np.isnan(today[has_earlier]), training.labels[has_earlier]
    )


def _goes_with_outcome(is_gap: Mask, labels: Indices) -> bool:
    """As the gaps do of a test that is repeated when the patient seems ill. By Pearson's chi-square test."""
    from scipy.special import chdtrc

    sizes, gaps, share = np.bincount(labels), np.bincount(labels, is_gap), is_gap.mean()
    sizes, gaps = sizes[sizes > 0], gaps[sizes > 0]
    if not 0 < share < 1 or len(sizes) < 2:
        return False
    statistic = np.sum((gaps - share * sizes) ** 2 / (sizes * share * (1 - share)))
    return bool(chdtrc(len(sizes) - 1, statistic) < _LUCK)
