import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import IsolationForest
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

from suture import Classifier, Outcome, SutureError, SutureWarning, simulate_clinic

TRAIN, NEW = simulate_clinic(1500, seed=1), simulate_clinic(3000, seed=2)
X, Y = TRAIN.table.drop(columns="died"), TRAIN.table["died"]


@pytest.fixture(scope="module")
def model():
    return Classifier(random_state=0).fit(X, Y)


def test_risks_are_close_to_the_true_ones(model):
    risk = model.predict_proba(NEW.table)[:, 1]
    assert model.classes_.tolist() == ["no", "yes"]
    assert abs(risk.mean() - NEW.risk.mean()) < 0.02
    assert np.abs(risk - NEW.risk).mean() < 0.07


def test_an_interaction_that_no_line_fits_is_found():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(1200, 5))
    y = values[:, 0] * values[:, 1] > 0
    assert Classifier(random_state=0).fit(values[:600], y[:600]).score(values[600:], y[600:]) > 0.9


def test_one_sex_alone_is_coded_as_in_training(model):
    women = NEW.table["sex"] == "female"
    alone = NEW.table[women].astype({"sex": "category"})
    np.testing.assert_allclose(model.predict_proba(alone), model.predict_proba(NEW.table)[women], atol=1e-9)


def test_an_unseen_level_is_a_gap_with_a_warning(model):
    row = NEW.table.head(1)
    with pytest.warns(SutureWarning, match="'rhythm' holds 'flutter'"):
        unseen = model.predict_proba(row.assign(rhythm="flutter"))
    np.testing.assert_array_equal(unseen, model.predict_proba(row.assign(rhythm=None)))


def test_identifiers_are_not_needed_but_a_missing_predictor_is_named(model):
    assert model.carried_ == {"patient_id": "identifier or free text"}
    assert model.predict_proba(NEW.table.drop(columns="patient_id")).shape == (3000, 2)
    with pytest.raises(SutureError, match="lacks columns that the model uses: 'urea'"):
        model.predict_proba(NEW.table.drop(columns="urea"))


def test_blank_outcomes_are_left_out_and_counted():
    blanked = Y[:200].mask(Y.index[:200] < 20)
    with pytest.warns(SutureWarning, match="20 rows without an outcome"):
        with_blanks = Classifier(random_state=0).fit(X[:200], blanked)
    without = Classifier(random_state=0).fit(X[20:200], Y[20:200])
    np.testing.assert_array_equal(with_blanks.predict_proba(X[-9:]), without.predict_proba(X[-9:]))


@pytest.mark.parametrize("declared", [True, False], ids=["declared patients", "copied records"])
def test_a_patient_seen_often_does_not_make_the_model_sure_of_noise(declared):
    rng = np.random.default_rng(0)
    patients = np.repeat(np.arange(60), 8)
    values = rng.normal(size=(60, 10))[patients] + declared * rng.normal(scale=0.01, size=(480, 10))
    model = Classifier(random_state=0).fit(values, patients % 2, patients if declared else None)
    assert model.predict_proba(rng.normal(size=(200, 10)))[:, 1].std() < 0.15


def test_a_model_that_memorises_its_rows_is_calibrated_on_others():
    values = np.random.default_rng(0).normal(size=(400, 5))
    model = Classifier(estimator="random-forest:trees=20", random_state=0).fit(
        values[:200], np.arange(200) % 2
    )
    assert model.predict_proba(values[200:])[:, 1].std() < 0.1


def test_every_stage_takes_a_scikit_learn_estimator():
    own = Classifier(
        imputer=SimpleImputer(),
        selector=SelectKBest(k=6),
        cleaner=IsolationForest(n_estimators=10, contamination=0.02),
        estimator=LinearSVC(),
        random_state=0,
    )
    risk = own.fit(X[:500], Y[:500]).predict_proba(NEW.table)[:, 1]
    assert roc_auc_score(NEW.table["died"], risk) > 0.75
    assert abs(risk.mean() - NEW.risk.mean()) < 0.04


def test_a_list_chooses_by_inner_log_loss():
    values = np.random.default_rng(0).normal(size=(200, 2))
    chooser = Classifier(estimator=["logistic", "default"], random_state=0)
    assert chooser.fit(values, values[:, 0] * values[:, 1] > 0).chosen_["model"] == "default"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"estimator": "logistc"}, "Did you mean 'logistic'"),
        ({"imputer": "knn:k=0"}, "k of knn must be a whole number"),
        ({"imputer": "mean:k=1"}, "takes no parameters"),
        ({"estimator": []}, "is empty"),
        ({"estimator": 3}, "cannot be the model"),
    ],
)
def test_a_wrong_stage_is_named(settings, message):
    with pytest.raises(SutureError, match=message):
        Classifier(**settings).fit(X, Y)


@pytest.mark.parametrize("estimator", ["default", GaussianNB()], ids=["weighted", "resampled"])
def test_censoring_does_not_bias_the_mean_risk(estimator):
    clinic = simulate_clinic(6000, seed=4, censored=0.4)
    predictors = clinic.table.drop(columns=["died", "years"])
    outcome = Outcome.of(clinic.table["died"], time=clinic.table["years"], horizon=3)
    risk = (
        Classifier(estimator=estimator, random_state=0)
        .fit(predictors, outcome)
        .predict_proba(predictors)[:, 1]
    )
    assert abs(risk.mean() - clinic.risk.mean()) < 0.015
    assert outcome.labels[outcome.known].mean() - clinic.risk.mean() > 0.05


def test_without_censoring_a_method_of_classes_gives_the_plain_risks():
    time = pd.Series(np.where(Y == "yes", 1.0, 4.0))
    timed = Classifier(estimator="logistic", random_state=0).fit(
        X[:200], Outcome.of(Y[:200], time=time[:200], horizon=3)
    )
    plain = Classifier(estimator="logistic", random_state=0).fit(X[:200], Y[:200])
    np.testing.assert_array_equal(timed.predict_proba(X[-9:]), plain.predict_proba(X[-9:]))
