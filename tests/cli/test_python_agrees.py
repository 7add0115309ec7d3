"""Python and the command line give one answer."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import suture
from suture import Classifier, Outcome

pytestmark = pytest.mark.filterwarnings("ignore::suture.SutureWarning")
QUICK = {"estimator": "logistic", "random_state": 0}


@pytest.fixture(scope="module")
def table():
    return suture.simulate_clinic(400).complete[["age", "urea", "creatinine", "died"]]


def test_a_horizon_is_saved_with_a_model_from_python(tmp_path):
    first, other = (suture.simulate_clinic(400, seed=seed, censored=0.3).table for seed in (0, 1))
    outcome = Outcome.of(first["died"], time=first["years"], horizon=3)
    Classifier(**QUICK).fit(first[["age", "urea"]], outcome).save(tmp_path / "model.suture")
    command = suture.fit(
        first, "died", time="years", horizon=3, use="age,urea", model=Classifier(**QUICK)
    ).model
    ours, theirs = (suture.validate(model, other) for model in (tmp_path / "model.suture", command))
    assert ours.card.kind.horizon == 3
    assert np.array_equal(ours.scored.outcome.labels, theirs.scored.outcome.labels)
    assert ours.figures.loc["auc", "value"] == pytest.approx(theirs.figures.loc["auc", "value"], abs=0.005)


def test_merged_levels_are_saved_too():
    table = suture.simulate_clinic(400).complete
    model = Classifier(**QUICK).fit(
        table[["age", "urea"]], Outcome.of(table["nyha_class"], event=["III", "IV"])
    )
    outcome = suture.validate(model, table).scored.outcome
    assert np.array_equal(outcome.labels == outcome.event, table["nyha_class"].isin(["III", "IV"]))


def test_a_users_estimator_sees_the_users_classes(table):
    X, y = table.drop(columns="died").astype(float), np.where(table["died"] == "yes", 1, 2)
    weighted = LogisticRegression(class_weight={1: 10})
    found = suture.evaluate(weighted, X, y, repeats=1, baseline=False)
    for fold in found.trial.folds:
        risks = weighted.fit(X.iloc[fold.train], y[fold.train]).predict_proba(X.iloc[fold.test])
        assert found.scored.risks[0, fold.test] == pytest.approx(risks)
    inner = Classifier(estimator=weighted).fit(X, y).model_.chain.predictor.estimator
    assert inner.class_weight == {0: 10}


@pytest.mark.parametrize("state", [None, np.random.RandomState(0)])
def test_any_random_state_will_do(table, state):
    found = suture.evaluate(
        Classifier(estimator="logistic"), table[["age", "urea"]], table["died"], random_state=state
    )
    assert found.figures.loc["auc", "value"] > 0.6


@pytest.mark.parametrize("event", ["yes", "no"])
def test_a_saved_threshold_decides_everywhere(table, event, tmp_path):
    suture.fit(table, "died", tmp_path, event=event, threshold=0.3, model=Classifier(**QUICK), repeats=1)
    model = suture.load(tmp_path / "model.suture")
    decisions = model.predict(table)
    assert list(decisions) == list(suture.predict(model, table).risks["decision"])
    assert (decisions != model.classes_[model.predict_proba(table).argmax(axis=1)]).any()


def test_zero_is_an_event_like_any_other(table):
    stages = table.assign(stage=np.arange(400) % 3)
    found = suture.pool_formula(stages, "stage ~ age", event=0)
    assert found.family == "logistic" and found.events == 134


def test_a_long_table_is_pooled_with_its_imputed_outcomes(table, tmp_path):
    holed = table.assign(urea=table["urea"].mask(table.index % 4 == 0))
    tables = suture.impute_draws(holed, tmp_path / "long.csv", draws=5).imputations
    found = suture.pool_table(tmp_path / "long.csv", "urea ~ creatinine").estimates
    slopes = [np.polyfit(one["creatinine"], one["urea"], 1)[0] for one in tables]
    assert found.rows == 400
    assert found.table().loc["creatinine", "estimate"] == pytest.approx(np.mean(slopes), rel=1e-3)
