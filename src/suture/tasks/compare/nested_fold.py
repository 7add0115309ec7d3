"""One fold of nested cross-validation, on which chains are fitted and calibrated as a `Learner` does it."""

import numpy as np
import pandas as pd

from suture.base.arrays import Matrix
from suture.estimators.chain import Chain, final_risks
from suture.estimators.choice import calibrate, judging_splits
from suture.estimators.fold_fits import FoldFits
from suture.estimators.learning import TrainingData
from suture.estimators.number_chains import calibrate_numbers
from suture.methods.contracts import Method
from suture.metrics.grades import ranked_probability_score
from suture.tables.matrix.encoding import encode
from suture.tables.patients import Patients
from suture.tasks.compare.failures import Arrays, Failure, attempt, finite
from suture.validation.scorers import without_interval
from suture.validation.splits import Fold, Splits

Stages = tuple[Method, ...]


def stages_of(chain: Chain) -> Stages:
    return (*chain.preparation, chain.classifier)


def encoded_fold(frame: pd.DataFrame, splits: Splits, fold: Fold, seed: int) -> FoldFits:
    """A fold's training rows and test rows, in the schema of the training rows."""
    learning = TrainingData.of(
        frame.iloc[fold.train],
        Patients(splits.groups[fold.train]),
        splits.outcome.take(fold.train),
        purpose="predict",
        seed=seed,
        trusted=frame.columns,
    )
    return FoldFits(
        learning.training.weighed(), encode(frame.iloc[fold.test], learning.inputs.schema, warn=False)
    )


class NestedFold:
    """An ``outer`` fold and its inner folds.

    All folds share ``failed``, which has the reason for each sequence of first stages that failed. No chain
    that starts with such a sequence is tried again.
    """

    def __init__(self, outer: FoldFits, time_limit: float, failed: dict[Stages, str]) -> None:
        self._outer, self._time_limit, self._failed = outer, time_limit, failed
        self._splits = judging_splits(outer.training)
        self._inner = [FoldFits.of(outer.training, split) for split in self._splits]

    def run(self, chain: Chain) -> Arrays:
        """The chain's outputs for the test rows, and on the inner folds the error that ranks it."""
        inner, outer = [self._risks(fold, chain) for fold in self._inner], self._risks(self._outer, chain)
        training, rows = self._outer.training, np.concatenate([test for _, test in self._splits])
        if training.numbers is not None:
            line, loss = calibrate_numbers(np.vstack(inner), training.numbers[rows], training.weights[rows])
            expected = line.combine([outer]) if chain.needs_calibration else outer
            return {"risks": without_interval(expected), "inner_loss": loss}
        held_out = [final_risks(risks, None) for risks in inner]
        calibration, loss = calibrate(held_out, training, self._splits)
        if training.is_ordered:
            risks = final_risks(np.vstack(held_out), calibration)
            loss = ranked_probability_score(training.labels[rows], risks, training.weights[rows]).value
        return {
            "risks": final_risks(outer, calibration if chain.needs_calibration else None),
            "inner_loss": loss,
        }

    def _risks(self, fold: FoldFits, chain: Chain) -> Matrix:
        stages = stages_of(chain)
        prefixes = [stages[:end] for end in range(1, len(stages) + 1)]
        for prefix in prefixes:
            if prefix in self._failed:
                raise Failure(self._failed[prefix])
        try:
            return attempt(lambda: finite(fold.classifier_risks(chain), "predictions"), self._time_limit)
        except Failure as failure:  # The first stage that is not yet fitted is at fault.
            self._failed[next(prefix for prefix in prefixes if prefix not in fold.memo)] = str(failure)
            raise
