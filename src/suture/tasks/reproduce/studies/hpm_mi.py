"""The hybrid prediction model with missing value imputation (HPM-MI), exactly as its paper runs it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from suture.base.arrays import Mask, Matrix
from suture.base.parallel import parallel_map
from suture.estimators.chain import Filling, FittedChain
from suture.estimators.recipes import HPM_MI_IMPUTERS
from suture.methods.contracts import Training
from suture.methods.imputers import IMPUTERS
from suture.methods.literature.classifiers.perceptron import Perceptron
from suture.methods.literature.cleaners.keep_every_class import keeping_every_class
from suture.methods.literature.cleaners.misclustered import misclustered_rows
from suture.sampling.folds import Split
from suture.tables.matrix.schema import Column, Schema
from suture.tasks.reproduce.studies.protocols import risks_of
from suture.tasks.reproduce.studies.weka_folds import weka_splits

CASE_DELETION = "case-deletion"
METHODS = tuple(CASE_DELETION if name == "complete-cases" else name for name in HPM_MI_IMPUTERS)


@dataclass(frozen=True)
class Completion:
    """A table ``filled`` by one method, the rows that it ``used``, and those ``misclustered``."""

    method: str
    filling: Filling
    filled: Training
    used: Mask
    misclustered: Mask

    @classmethod
    def by(cls, method: str, training: Training) -> "Completion":
        """After case deletion, a new patient's gaps get means and modes."""
        imputer = IMPUTERS.build("mean" if method == CASE_DELETION else method)
        filler, schema = imputer.fit(training), training.schema
        used = (np.isnan(training.values).sum(axis=1) == 0) | (method != CASE_DELETION)
        filled, wrong = imputer.completed(filler, training), np.zeros(len(training), dtype=bool)
        if np.isin(training.labels, training.labels[used]).all():
            wrong[used] = misclustered_rows(replace(filled, schema=_yes_no_as_numbers(schema)).take(used))
        else:
            used[:] = False
        return cls(method, Filling(schema, filler), filled, used, wrong)

    @property
    def error(self) -> float:
        """In per cent; NaN where case deletion would empty a class."""
        return 100 * float(self.misclustered[self.used].mean()) if self.used.any() else np.nan

    @property
    def survivors(self) -> Mask:
        return keeping_every_class(self.used & ~self.misclustered, self.filled.labels)

    def model(self) -> FittedChain:
        return FittedChain((self.filling,), Perceptron().fit(self.filled.take(self.survivors)))

    def risks_of_survivors(self, folds: int, share: float | None = None) -> Matrix:
        """The paper's score: Weka's folds of the survivors, or one split that trains on a ``share``."""
        rows = self.filled.take(self.survivors)
        splits = weka_splits(rows.labels, folds) if share is None else [split_at(rows, share)]
        risks = np.full((len(self.filled), rows.classes), np.nan)
        risks[self.survivors] = risks_of(Perceptron().fit, rows, splits)
        return risks


def completions(training: Training) -> dict[str, Completion]:
    """All eleven. On a table without gaps they are one and the same."""
    if not np.isnan(training.values).any():
        only = Completion.by("mean", training)
        return {method: replace(only, method=method) for method in METHODS}
    return dict(zip(METHODS, parallel_map(lambda name: Completion.by(name, training), METHODS), strict=True))


def best(candidates: Mapping[str, Completion]) -> Completion:
    """The lowest cluster error; the first wins a tie."""
    return list(candidates.values())[int(np.nanargmin([each.error for each in candidates.values()]))]


def risks_of_unseen(training: Training, splits: list[Split]) -> Matrix:
    """The whole pipeline, the choice of imputer included, fitted without the rows that it scores."""
    return risks_of(lambda rows: best(completions(rows)).model(), training, splits)


def split_at(training: Training, share: float) -> Split:
    """About a ``share`` of the rows to train on, and the rest: so many of ten stratified, grouped folds."""
    tenths = [test for _, test in training.inner_splits(10)]
    edge = int(np.clip(round(share * len(tenths)), 1, max(1, len(tenths) - 1)))
    return np.concatenate(tenths[:edge]), np.concatenate(tenths[edge:] or tenths)


def _yes_no_as_numbers(schema: Schema) -> Schema:
    """The paper clusters two-valued columns as numbers, so that a centre is a share and not a mode."""
    return Schema(tuple(Column(c.name, "number", 0, 1) if len(c.levels) == 2 else c for c in schema))
