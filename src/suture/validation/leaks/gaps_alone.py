"""A model of the gaps alone. Where it separates the classes, what was measured followed from the outcome."""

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

SEPARATES, _SURELY_ABOVE, _EASED = 0.92, 0.8, 0.85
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
    splits = _Trial(classes, assign_folds(classes, groups[rows], _FOLDS, rng))
    found = splits.best_auc(marks)
    if not (found.value >= SEPARATES and found.low >= _SURELY_ABOVE):
        return GapsAlone(found)
    return GapsAlone(found, tuple(names[_culprits(marks, splits)]))


@dataclass(frozen=True)
class _Trial:
    labels: Indices
    fold_of: Indices

    def best_auc(self, marks: Matrix) -> Interval:
        """The held-out AUC of the class that is most surely told from the rest."""
        classes, weights = int(self.labels.max()) + 1, np.ones(len(marks))
        risks = np.zeros((len(marks), classes))
        for train, test in splits(self.fold_of):
            used = np.argsort(-_ties(marks[train], self.labels[train]), kind="stable")[:_MOST_COLUMNS]
            model = fit_linear(
                marks[train][:, used], self.labels[train], LogLoss(classes), weights[train], 1.0, None, 0.1
            )
            risks[test] = probabilities(model.predict(marks[test][:, used]))
        found = (auc(self.labels == at, risks[:, at], weights, self.fold_of) for at in range(classes))
        return max((estimate.interval() for estimate in found), key=lambda interval: interval.low)


def _sample(labels: Indices, rng: np.random.Generator) -> Indices:
    """A bounded number of rows of each class that has enough. An AUC does not depend on their shares."""
    members = [np.flatnonzero(labels == at) for at in range(labels.max() + 1)]
    members = [rows for rows in members if len(rows) >= _FEWEST_CASES]
    drawn = [rows[sample_rows(len(rows), _MOST_ROWS // len(members), rng)] for rows in members]
    return np.sort(np.concatenate([np.zeros(0, dtype=np.int64), *drawn]))


def _ties(marks: Matrix, labels: Indices) -> Matrix:
    """For each column, the most that its share of blanks differs between a class and the rest."""
    members = (labels == np.unique(labels)[:, None]).astype(float)
    inside, sizes = members @ marks, members.sum(axis=1, keepdims=True)
    rest = (marks.sum(axis=0) - inside) / np.maximum(len(labels) - sizes, 1)
    return np.abs(inside / sizes - rest).max(axis=0)


def _culprits(marks: Matrix, splits: _Trial) -> Indices:
    """The most telling columns, as many as must go for the rest to fall well short of separating."""
    order = np.argsort(-_ties(marks, splits.labels), kind="stable")

    def suffices(dropped: int) -> bool:
        return splits.best_auc(marks[:, order[dropped:]]).value < _EASED

    return order[: bisect_left(range(len(order)), True, lo=1, key=suffices)]
