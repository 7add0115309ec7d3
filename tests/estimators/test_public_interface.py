import inspect
import pickle
import re

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score

import suture
from suture import Classifier, Outcome, SutureError

PUBLIC = {name: getattr(suture, name) for name in suture.__all__}
CALLED = [name for name, one in PUBLIC.items() if not (inspect.isclass(one) and issubclass(one, Exception))]
LOGISTIC = Classifier(estimator="logistic", random_state=0)


@pytest.fixture(scope="module")
def followed():
    table = suture.simulate_clinic(400, censored=0.3).table
    outcome = Outcome.of(table["died"], time=table["years"], horizon=3)
    return table[["age", "nt_probnp", "sex"]], table["died"], outcome


@pytest.mark.parametrize("name", CALLED)
def test_a_public_name_documents_each_of_its_keywords_with_a_type_or_a_reference(name):
    public = Outcome.of if name == "Outcome" else PUBLIC[name]
    parameters = inspect.signature(public).parameters
    assert all(one.kind is not one.VAR_KEYWORD for one in parameters.values())
    typed = re.findall(r"^\*?([\w, ]+)(?: : |\n +As in `)", inspect.getdoc(public), re.MULTILINE)
    assert set(parameters) <= {word for line in typed for word in line.split(", ")}


@pytest.mark.parametrize("name", ["Classifier", "Imputer", "Selector", "MultipleImputer"])
def test_an_estimator_is_cloned_with_its_parameters(name):
    assert clone(PUBLIC[name](random_state=7)).random_state == 7


def test_a_name_stands_for_a_model(followed):
    X, y, _ = followed
    named = suture.evaluate("naive-bayes", X, y, repeats=1, rivals={"again": "naive-bayes"}, baseline=False)
    built = suture.evaluate(Classifier(estimator="naive-bayes"), X, y, repeats=1, baseline=False)
    assert named.figures.equals(built.figures)
    assert (named.differences["again"]["value"] == 0).all()
    assert (
        suture.fit(X.assign(died=y), "died", model="logistic", repeats=1).model.chosen_["model"] == "logistic"
    )


def test_an_outcome_of_classes_is_cross_validated_as_its_column_is(followed):
    X, y, _ = followed
    for scoring in (None, "roc_auc"):
        ours, plain = (cross_val_score(LOGISTIC, X, each, scoring=scoring) for each in (Outcome.of(y), y))
        assert ours == pytest.approx(plain)
    assert cross_val_score(LOGISTIC, X, Outcome.of(y), scoring=suture.scorer()) == pytest.approx(plain)
    assert cross_val_predict(LOGISTIC, X, Outcome.of(y), method="predict_proba").shape == (400, 2)


def test_a_censored_outcome_is_scored_with_weights(followed):
    X, _, outcome = followed
    train, test = next(KFold(3).split(X))
    risk = clone(LOGISTIC).fit(X.iloc[train], outcome.take(train)).predict_proba(X.iloc[test])[:, 1]
    held = outcome.take(test)
    brier, accuracy = (
        cross_val_score(LOGISTIC, X, outcome, scoring=scoring, cv=3)[0]
        for scoring in (suture.scorer("brier"), None)
    )
    assert brier == pytest.approx(-np.average((risk - held.labels) ** 2, weights=held.weights()))
    assert accuracy == pytest.approx(np.average((risk > 0.5) == held.labels, weights=held.weights()))
    search = GridSearchCV(LOGISTIC, {"imputer": [None, "mean"]}, scoring=suture.scorer(), cv=2).fit(
        X, outcome
    )
    assert search.best_estimator_.model_.kind.horizon == 3


@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc", "neg_brier_score", "neg_log_loss"])
def test_a_plain_scorer_refuses_censored_rows(followed, scoring):
    X, _, outcome = followed
    with pytest.raises((ValueError, TypeError)):
        cross_val_score(LOGISTIC, X, outcome, scoring=scoring, cv=2, error_score="raise")


def test_a_scorer_refuses_a_metric_that_cannot_rank():
    with pytest.raises(SutureError, match="no score 'calibration_slope'"):
        suture.scorer("calibration_slope")


def test_a_score_is_of_the_models_own_event_and_threshold(followed):
    X, y, _ = followed
    model = suture.fit(X.assign(died=y), "died", model="logistic", threshold=0.2, repeats=1).model
    called = model.predict(X) == "yes"
    assert suture.scorer("sensitivity")(model, X, Outcome.of(y)) == pytest.approx(called[y == "yes"].mean())
    assert suture.scorer("accuracy")(model, X, y) == pytest.approx(model.score(X, y))
    for unclear in (y, Outcome.of(y, event="no")):
        with pytest.raises(SutureError, match="Outcome"):
            suture.scorer("sensitivity")(model, X, unclear)


def test_merged_levels_are_scored_as_they_were_merged(followed):
    X = followed[0]
    grade = np.array(["a", "b", "c"])[np.digitize(X["age"].to_numpy(float), [60, 70])]
    model = clone(LOGISTIC).fit(X, Outcome.of(grade, event=["b", "c"]))
    assert model.score(X, grade) == pytest.approx(((model.predict(X) == "a") == (grade == "a")).mean())
    with pytest.raises(SutureError, match="Outcome of just that"):
        model.score(X, Outcome.of(grade))


def test_rows_that_never_reach_the_horizon_are_not_scored(followed):
    X, y, outcome = followed
    model, early = clone(LOGISTIC).fit(X, outcome), outcome.follow_up.time < 2
    early &= outcome.follow_up.time <= outcome.follow_up.time[early & outcome.follow_up.lost].max()
    with pytest.raises(SutureError, match="cannot show"):
        suture.scorer()(model, X[early], outcome.take(early))
    with pytest.raises(SutureError, match="Outcome of just that"):
        model.score(X, y)


def test_pooled_estimates_can_be_pickled():
    table = suture.simulate_clinic(120).table[["died", "age", "sodium"]]
    estimates = suture.pool_formula(table, "died ~ age + sodium", draws=2, random_state=0)
    assert pickle.loads(pickle.dumps(estimates)).table().equals(estimates.table())
