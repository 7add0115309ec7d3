import json
import zlib
from dataclasses import replace

import numpy as np
import pytest
from sklearn.svm import SVC
from support import shared
from weka_tables import RECORD, TABLES, accuracy, load

from suture.methods.classifiers import CLASSIFIERS
from suture.methods.contracts import Training
from suture.methods.literature.classifiers.bayes import mdl_cuts
from suture.methods.literature.classifiers.kmeans_and_rbf import anomalous_starts
from suture.methods.samples import stratified_sample
from suture.tables.matrix.schema import Column, Schema
from suture.tasks.reproduce.studies.weka_folds import weka_splits

WEKA = json.loads(RECORD.read_text())
NAMES = [*WEKA["accuracy"], "kmeans"]


def numbers(values, labels):
    values = np.array(values, dtype=float)
    schema = Schema.of_numbers(map(str, range(values.shape[1])), values)
    return Training.of(values, schema, labels=np.array(labels, dtype=np.int64))


def clouds(rows, classes, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.integers(classes, size=rows)
    return numbers(5 * np.eye(4)[labels] + rng.normal(size=(rows, 4)), labels)


def fit(spec, training):
    return CLASSIFIERS.build(spec).fit(training)


@pytest.mark.parametrize("title", TABLES)
def test_the_folds_are_wekas(title):
    labels = load(shared("data"), title).labels
    fold_of = np.empty(len(labels), dtype=np.uint8)
    for fold, (_, test) in enumerate(weka_splits(labels)):
        fold_of[test] = fold
    assert zlib.crc32(fold_of.tobytes()) == WEKA["folds"][title]


@pytest.mark.parametrize("name", WEKA["accuracy"])
def test_accuracy_is_within_two_points_of_wekas(name):
    ours = [accuracy(name, load(shared("data"), title)) for title in TABLES]
    differences = np.subtract(ours, [WEKA["accuracy"][name][title] for title in TABLES])
    assert np.abs(differences).mean() < (0.05 if name in ("j48", "svm") else 2)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("classes", [2, 4])
def test_separate_clouds_are_told_apart(name, classes):
    new = clouds(100, classes, seed=1)
    assert (fit(name, clouds(150, classes)).predict(new.values).argmax(axis=1) == new.labels).mean() > 0.9


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("present", [[2], [0, 2]])
def test_an_absent_class_keeps_its_column_and_is_never_called(name, present):
    training = clouds(90, 3)
    risks = fit(name, training.take(np.isin(training.labels, present))).predict(training.values[:30])
    np.testing.assert_allclose(risks.sum(axis=1), 1)
    assert risks.shape == (30, 3)
    assert set(risks.argmax(axis=1)) == set(present)


@pytest.mark.parametrize("name", NAMES)
def test_weights_decide_between_identical_rows(name):
    training = numbers(np.ones((60, 2)), np.arange(60) % 2)
    for heavy in (0, 1):
        weighted = replace(training, weights=np.where(training.labels == heavy, 1.6, 0.4))
        assert fit(name, weighted).predict(training.values[:1]).argmax() == heavy


@pytest.mark.parametrize("name", NAMES)
def test_a_wild_value_gives_a_valid_risk(name):
    risks = fit(name, clouds(60, 2)).predict(np.array([[1e300, -1e300, 0, 0]]))
    assert (risks >= 0).all()
    assert risks.sum() == pytest.approx(1)


def test_a_gap_goes_down_every_branch_in_proportion():
    tree = fit("j48", numbers(np.arange(40)[:, None], np.arange(40) >= 30))
    np.testing.assert_allclose(tree.predict(np.array([[29], [30], [np.nan]]))[:, 1], [0, 1, 0.25])


def test_a_level_without_training_rows_gets_its_parents_shares():
    schema = Schema((Column("ward", "category", 0, 2, ("a", "b", "c")),))
    labels = np.repeat([0, 1], [30, 10])
    tree = fit("j48", Training.of(labels[:, None].astype(float), schema, labels=labels))
    np.testing.assert_allclose(tree.predict(np.array([[0.0], [1], [2]]))[:, 1], [0, 1, 0.25])


def test_the_model_tree_splits_only_where_one_line_will_not_do():
    values = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    straight = values.sum(axis=1) > 0
    bent = np.where(values[:, 0] > 0.3, values[:, 1] < 0.6, values[:, 1] > 0.6)
    assert len(fit("lmt", numbers(values, straight)).branches) == 1
    assert (fit("lmt", numbers(values, bent)).predict(values).argmax(axis=1) == bent).mean() > 0.97


def test_the_svm_follows_scikit_learns_margin():
    training = clouds(80, 2)
    scaled = (training.values - training.values.min(axis=0)) / np.ptp(training.values, axis=0)
    margins = SVC(kernel="linear").fit(scaled, training.labels).decision_function(scaled)
    risks = fit("svm", training).predict(training.values)
    np.testing.assert_allclose(np.log(risks[:, 1] / risks[:, 0]), 2 * margins, atol=1e-6)


def test_naive_bayes_adds_one_to_counts_and_skips_gaps():
    schema = Schema((Column("cough", "category", 0, 1, ("no", "yes")),))
    training = Training.of(np.array([[0.0], [0], [0], [1]]), schema, labels=np.array([0, 0, 0, 1]))
    risks = fit("naive-bayes", training).predict(np.array([[1.0], [np.nan]]))[:, 1]
    np.testing.assert_allclose(risks, [(2 / 6 * 2 / 3) / (2 / 6 * 2 / 3 + 4 / 6 * 1 / 5), 2 / 6])


def test_discretisation_cuts_at_changes_of_class_and_not_in_noise():
    cells, weights = np.arange(90.0), np.ones(90)
    assert mdl_cuts(cells, np.repeat([0, 1, 0], 30), weights) == [29.5, 59.5]
    assert mdl_cuts(cells, np.arange(90) % 2, weights) == []


def test_anomalous_patterns_pass_over_a_lone_outlier():
    rows = np.array([[-5.0, 0]] * 10 + [[5.0, 0]] * 8 + [[0, 30.0]])
    assert anomalous_starts(rows, np.zeros(2, dtype=np.int64), 2).points.tolist() == [[-5, 0], [5, 0]]


def test_a_bounded_sample_loses_no_class():
    sample = stratified_sample(numbers(np.arange(1000)[:, None], np.repeat([0, 1, 2], [799, 200, 1])), 50)
    assert np.bincount(sample.labels).tolist() == [40, 10, 1]
