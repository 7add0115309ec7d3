import inspect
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


def test_a_scorer_names_the_metrics_that_can_rank(followed):
    X, y, _ = followed
    with pytest.raises(SutureError, match="no score 'calibration_slope'"):
        suture.scorer("calibration_slope")(clone(LOGISTIC).fit(X, y), X, y)
