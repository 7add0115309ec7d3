"""Leakage through missingness: if the gaps alone separate the classes, the outcome probably caused them."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Matrix
from suture.engines.linear import fit_linear
from suture.engines.losses import LogLoss, probabilities
from suture.metrics.estimates import Interval
from suture.metrics.risks import auc
from suture.sampling.folds import assign_folds, sample_rows, splits
from suture.validation.leaks.signs import GapsAlone

_LEAKING_AUC, _LEAKING_LOWER_BOUND, _ACCEPTABLE_AUC = 0.92, 0.8, 0.85
_FOLDS, _MOST_ROWS, _MOST_COLUMNS, _FEWEST_CASES = 5, 6_000, 200, 10


def gaps_alone(frame: pd.DataFrame, labels: Indices, groups: Indices) -> GapsAlone | None:
    """Cross-validate a logistic model of which cells are blank. None without gaps, or with too few cases."""
    blank = frame.isna().to_numpy(dtype=bool)
    rng = np.random.default_rng(0)  # Whether a table is refused must not depend on the user's seed.
    rows = _sample(np.where(blank.all(axis=1), -1, labels), rng)
    classes = np.unique(labels[rows], return_inverse=True)[1]
    varies = blank[rows].any(axis=0) & ~blank[rows].all(axis=0)
    if not varies.any() or not classes.any() or len(np.unique(groups[rows])) < 2:
        return None
    marks, names = blank[np.ix_(rows, varies)].astype(float), frame.columns[varies]
    validation = _CrossValidation(classes, assign_folds(classes, groups[rows], _FOLDS, rng))
    found = validation.best_auc(marks)
    if not (found.value >= _LEAKING_AUC and found.low >= _LEAKING_LOWER_BOUND):
        return GapsAlone(found)
    return GapsAlone(found, tuple(names[_columns_to_drop(marks, validation)]))


@dataclass(frozen=True)
class _CrossValidation:
    labels: Indices
    fold_of: Indices

    def best_auc(self, marks: Matrix) -> Interval:
        """The held-out one-against-rest AUC of the class whose interval has the highest lower bound."""
        classes, weights = int(self.labels.max()) + 1, np.ones(len(marks))
        risks = np.zeros((len(marks), classes))
        for train, criterion in splits(self.fold_of):
            used = np.argsort(-_associations(marks[train], self.labels[train]), kind="stable")[:_MOST_COLUMNS]
            model = fit_linear(
                marks[train][:, used], self.labels[train], LogLoss(classes), weights[train], 1.0, None, 0.1
            )
            risks[criterion] = probabilities(model.predict(marks[criterion][:, used]))
        found = (auc(self.labels == at, risks[:, at], weights, self.fold_of) for at in range(classes))
        return max((estimate.interval() for estimate in found), key=lambda interval: interval.low)


def _sample(labels: Indices, rng: np.random.Generator) -> Indices:
    """A bounded number of rows of each class that has enough. An AUC does not depend on their shares."""
    members = [np.flatnonzero(labels == at) for at in range(labels.max() + 1)]
    members = [rows for rows in members if len(rows) >= _FEWEST_CASES]
    drawn = [rows[sample_rows(len(rows), _MOST_ROWS // len(members), rng)] for rows in members]
    return np.sort(np.concatenate([np.zeros(0, dtype=np.int64), *drawn]))


def _associations(marks: Matrix, labels: Indices) -> Matrix:
    """For each column, the most that its share of blanks differs between a class and the rest."""
    members = (labels == np.unique(labels)[:, None]).astype(float)
    inside, sizes = members @ marks, members.sum(axis=1, keepdims=True)
    rest = (marks.sum(axis=0) - inside) / np.maximum(len(labels) - sizes, 1)
    return np.abs(inside / sizes - rest).max(axis=0)


def _columns_to_drop(marks: Matrix, validation: _CrossValidation) -> Indices:
    """The columns most associated with the class, as many as must go for the AUC to be acceptable."""
    order = np.argsort(-_associations(marks, validation.labels), kind="stable")

    def suffices(dropped: int) -> bool:
        return validation.best_auc(marks[:, order[dropped:]]).value < _ACCEPTABLE_AUC

    return order[: bisect_left(range(len(order)), True, lo=1, key=suffices)]
