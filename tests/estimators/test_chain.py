from dataclasses import replace

import numpy as np
import pytest

from suture.estimators.chain import Chain
from suture.estimators.choice import Plan, judging_splits
from suture.methods.classifiers import CLASSIFIERS
from suture.methods.cleaners import CLEANERS
from suture.methods.contracts import ClassifierMethod, Training
from suture.methods.imputers import IMPUTERS
from suture.methods.selectors import SELECTORS
from suture.tables.matrix.schema import Schema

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
    weights = np.r_[0.01, np.repeat([0.5, 1.5], [499, 500])]
    rows = Training.of(np.arange(1000.0)[:, None], TRAINING.schema.take([0]), labels=np.arange(1000) % 2)
    given = Chain(Witness()).fit(replace(rows, weights=weights / weights.mean())).predictor
    copies = np.bincount(given.groups, minlength=1000)
    assert len(given) == 1000
    assert (abs(copies - weights / weights.mean()) < 1.01).all()
    assert abs(copies[500:].sum() - 750) < 20
    assert (given.weights == 1).all()


def test_joined_selectors_run_in_turn_around_the_imputer():
    name, rng = "missing-share:most=1e+0+t-test:k=1", np.random.default_rng(0)
    assert len(Plan.of(None, name, None, "j48", "hidden-cells").selectors[name]) == 2
    labels = np.arange(100) % 2
    values = rng.normal(size=(100, 3)) + np.outer(labels, [9, 0, 2])
    values[:30, 0] = np.nan
    [selectors] = Plan.of(None, "missing-share+t-test:k=1", None, "j48", "hidden-cells").selectors.values()
    training = Training.of(values, Schema.of_numbers("abc", values), labels=labels)
    assert Chain(Witness(), selector=selectors).prepare(training)[1].schema.names == ["c"]


@pytest.mark.parametrize(("rows", "incomplete", "left"), [(200, 40, 160), (200, 170, 200), (40, 22, 40)])
def test_complete_cases_are_taken_only_where_enough_are_left(rows, incomplete, left):
    values = np.where(np.arange(rows) < incomplete, np.nan, np.arange(rows))[:, None]
    training = Training.of(values, Schema.of_numbers("a", values), labels=np.arange(rows) % 2)
    assert len(Chain(Witness(), IMPUTERS.build("complete-cases")).prepare(training)[1]) == left


@pytest.mark.parametrize(
    ("rows", "events", "folds"), [(12_000, 6_000, 5), (50_000, 9_000, 1), (50_000, 900, 5)]
)
def test_a_long_table_is_judged_on_fewer_folds_unless_a_class_is_rare(rows, events, folds):
    training = Training.of(np.zeros((rows, 1)), TRAINING.schema, labels=1 * (np.arange(rows) < events))
    assert len(judging_splits(training)) == folds


@pytest.mark.parametrize("model", ["default", "logistic", "naive-bayes"])
def test_a_long_table_from_a_few_hospitals_is_calibrated_to_them_all(model):
    rng, hospital = np.random.default_rng(0), np.arange(50_000) % 5
    values = rng.normal(size=(50_000, 1))
    labels = 1 * (values[:, 0] - 2 + np.linspace(-1.5, 1.5, 5)[hospital] > rng.logistic(size=50_000))
    training = Training.of(values, TRAINING.schema, labels=labels, groups=hospital)
    chain = Plan.of(None, None, None, model, "hidden-cells").fit(training)[0]
    assert chain.predict(values)[:, 1].mean() == pytest.approx(labels.mean(), abs=0.01)


def test_only_training_rows_are_filled_from_their_class():
    fitted = Chain(Witness(), IMPUTERS.build("concept-mean")).fit(TRAINING)
    assert fitted.predictor.values[[2, 5], 0].tolist() == [1, 11]
    assert fitted.steps[0].transform(VALUES)[[2, 5], 0].tolist() == [6, 6]
