from dataclasses import replace

import numpy as np
import pytest

from suture.estimators.chain import Chain
from suture.methods.classifiers import CLASSIFIERS
from suture.methods.cleaners import CLEANERS
from suture.methods.contracts import ClassifierMethod, Training
from suture.methods.imputers import IMPUTERS
from suture.methods.selectors import SELECTORS
from suture.tables.schema import Schema

VALUES = np.array([[0], [2], [np.nan], [10], [12], [np.nan]])
TRAINING = Training.of(VALUES, Schema.of_numbers(["marker"], VALUES), labels=np.repeat([0, 1], 3))


class Witness(ClassifierMethod):
    """Takes no weights, and returns the rows that it is given in place of a model."""

    def fit(self, training):
        return training


@pytest.mark.parametrize(
    ("stages", "needed"),
    [
        ({"imputer": IMPUTERS.build("mean"), "selector": SELECTORS.build("pca")}, False),
        ({"imputer": IMPUTERS.build("concept-mean")}, True),
        ({"selector": SELECTORS.build("t-test")}, True),
        ({"cleaner": CLEANERS.build("case-deletion")}, True),
    ],
)
def test_a_stage_that_sees_the_outcome_or_cuts_rows_calls_for_calibration(stages, needed):
    assert Chain(CLASSIFIERS.build("logistic"), **stages).needs_calibration is needed


def test_weights_reach_a_classifier_that_takes_none_as_copies_of_rows():
    weighted = replace(TRAINING, weights=np.repeat([0.5, 1.5], 3))
    given = Chain(Witness()).fit(weighted).predictor
    assert given.groups.tolist() == [0, 1, 2, 3, 3, 3, 4, 4, 4, 5, 5, 5]
    assert (given.weights == 1).all()


def test_only_training_rows_are_filled_from_their_class():
    fitted = Chain(Witness(), IMPUTERS.build("concept-mean")).fit(TRAINING)
    assert fitted.predictor.values[[2, 5], 0].tolist() == [1, 11]
    assert fitted.steps[0].transform(VALUES)[[2, 5], 0].tolist() == [6, 6]
