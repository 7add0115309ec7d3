"""Chains fitted on one fold as `Classifier` fits them, sharing each stage and each fill."""

from dataclasses import dataclass, field
from functools import partial

import pandas as pd

from suture.base.arrays import Matrix
from suture.estimators.chain import Chain, Memo, final_risks
from suture.estimators.choice import calibrate, judging_splits
from suture.estimators.learning import Learning
from suture.methods.contracts import Method, Training
from suture.tables.matrix.encoding import encode
from suture.tables.patients import Grouping
from suture.tasks.compare.checkpoints import Cell, Failure, attempt, finite
from suture.validation.splits import Fold, Splits

Stages = tuple[Method, ...]


def stages_of(chain: Chain) -> Stages:
    return (*chain.preparation, chain.classifier)


@dataclass(frozen=True)
class FoldRows:
    """A fold's training rows and test rows, in the schema of the training rows."""

    training: Training
    test: Matrix

    @classmethod
    def of(cls, frame: pd.DataFrame, trial: Splits, fold: Fold, seed: int) -> "FoldRows":
        learning = Learning.of(
            frame.iloc[fold.train],
            Grouping(trial.groups[fold.train]),
            trial.outcome.take(fold.train),
            purpose="predict",
            seed=seed,
            trusted=frame.columns,
        )
        return cls(learning.training, encode(frame.iloc[fold.test], learning.inputs.schema, warn=False))


@dataclass(frozen=True)
class _Split:
    rows: FoldRows
    memo: Memo = field(default_factory=dict)
    transformed: dict[int, Matrix] = field(default_factory=dict)

    def risks(self, chain: Chain) -> Matrix:
        fitted, values = chain.fit(self.rows.training, self.memo), self.rows.test
        for step in fitted.steps:
            if id(step) not in self.transformed:  # The memo keeps each step alive, so its id stays its own.
                self.transformed[id(step)] = step.transform(values)
            values = self.transformed[id(step)]
        return finite(fitted.predictor.predict(values), "risks")

    def at_fault(self, chain: Chain) -> Stages:
        """The chain's stages up to the first that was never fitted."""
        stages = stages_of(chain)
        return next(stages[:end] for end in range(1, len(stages) + 1) if stages[:end] not in self.memo)


class Bench:
    """One fold and its inner folds. ``failed`` holds the starts of chains that no fold need retry."""

    def __init__(self, rows: FoldRows, time_limit: float, failed: dict[Stages, str]) -> None:
        self._training, self._time_limit, self._failed = rows.training, time_limit, failed
        self._outer = _Split(rows)
        self._folds = judging_splits(rows.training)
        self._inner = [
            _Split(FoldRows(rows.training.take(train), rows.training.values[test]))
            for train, test in self._folds
        ]

    def run(self, chain: Chain) -> Cell:
        """The chain's risks for the test rows, and its log loss on the inner folds."""
        held_out = [final_risks(self._risks(split, chain), None) for split in self._inner]
        risks = self._risks(self._outer, chain)
        calibration, loss = calibrate(held_out, self._training, self._folds)
        risks = final_risks(risks, calibration if chain.needs_calibration else None)
        return {"risks": risks, "inner_loss": loss}

    def _risks(self, split: _Split, chain: Chain) -> Matrix:
        if reason := failure_of(chain, self._failed):
            raise Failure(reason)
        try:
            return attempt(partial(split.risks, chain), self._time_limit)
        except Failure as failure:
            self._failed[split.at_fault(chain)] = str(failure)
            raise


def failure_of(chain: Chain, failed: dict[Stages, str]) -> str:
    stages = stages_of(chain)
    return next((failed[stages[:end]] for end in range(1, len(stages) + 1) if stages[:end] in failed), "")
