"""What `sample_weight` promises of a fit."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import sklearn
from pytest import approx
from scipy.special import expit
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import make_pipeline

from suture import Classifier, Imputer, Outcome, Regressor, Selector, Survival, SutureError, evaluate
from suture.engines.design_effect import effective_rows, evidence_weights
from suture.engines.losses import LogLoss, SquaredLoss
from suture.engines.trees.boosting import fit_boosted_trees
from suture.engines.trees.forest import fit_forest
from suture.methods.contracts import Training
from suture.methods.literature.cleaners.misclustered import ClusterCleaner
from suture.methods.samples import in_light_parts
from suture.tables.matrix.schema import Schema

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(300, 3)), columns=["a", "b", "c"])
NUMBER = X["a"].to_numpy() + RNG.normal(size=300)
EVENT, WEIGHTS = NUMBER > 0, RNG.lognormal(size=300)
TIMED = Outcome.of(RNG.random(300) < 0.7, time=np.exp(-NUMBER), horizon=1)
KINDS = {
    "classes": (Classifier(estimator="logistic", random_state=0), EVENT),
    "number": (Regressor(estimator="ridge", random_state=0), NUMBER),
    "follow-up": (Survival(estimator="cox", random_state=0), TIMED),
}


def outputs(model, table, y, weights=None):
    fitted = sklearn.clone(model).fit(table, y, sample_weight=weights)
    return getattr(fitted, "predict_proba", fitted.predict)(X)


def numbers(values, labels, weights):
    schema = Schema.of_numbers([f"x{at}" for at in range(values.shape[1])], values)
    return replace(Training.of(values, schema, labels=labels), weights=weights / weights.mean())


@pytest.mark.parametrize(("model", "y"), KINDS.values(), ids=KINDS)
def test_only_the_ratios_matter_and_not_the_order_of_the_rows(model, y):
    plain, weighted = outputs(model, X, y), outputs(model, X, y, WEIGHTS)
    assert weighted != approx(plain, abs=0.01)
    assert (outputs(model, X, y, np.full(300, 7.3)) == plain).all()
    order = np.arange(300)[::-1]
    assert outputs(model, X.iloc[order], y[order], 1e9 * WEIGHTS[order]) == approx(weighted)


@pytest.mark.filterwarnings("ignore:Rows that agree")
@pytest.mark.parametrize(("model", "y"), [KINDS["classes"], KINDS["number"]])
def test_a_whole_weight_is_as_many_copies(model, y):
    counts = np.arange(300) % 4
    rows = np.arange(300).repeat(counts)
    assert outputs(model, X.iloc[rows], y[rows]) == approx(outputs(model, X, y, counts))


def test_the_cells_of_a_weightless_row_have_no_say():
    kept = np.arange(300) >= 20
    table = X.assign(b=X["b"].where(kept, 1e7), ward=np.where(kept, np.tile(["x", "y"], 150), "z"))
    model = KINDS["classes"][0]
    zeros = sklearn.clone(model).fit(table, EVENT, np.arange(300), kept * WEIGHTS)
    without = sklearn.clone(model).fit(table[kept], EVENT[kept], np.arange(280), WEIGHTS[kept])
    assert zeros.model_.inputs.schema == without.model_.inputs.schema
    assert zeros.predict_proba(table[kept]) == approx(without.predict_proba(table[kept]))


@pytest.mark.parametrize("estimator", ["default", "naive-bayes", "mlp", "cox", "hazards"])
def test_a_case_control_sample_gives_the_risks_of_the_population(estimator):
    rng = np.random.default_rng(1)
    table = rng.normal(size=(8_000, 2))
    time = rng.exponential(np.exp(3.5 - table[:, 0]))
    event, y = time < 1, time < 1
    drawn = event | (rng.random(8_000) < 0.05)
    if estimator in ("cox", "hazards"):
        y = Outcome.of(event, time=time.clip(max=1), horizon=1)
    model = Classifier(estimator=estimator.replace("hazards", "default"), random_state=0)
    risks = model.fit(table[drawn], y[drawn], sample_weight=np.where(event, 1, 20)[drawn]).predict_proba(
        table
    )
    assert risks[:, 1].mean() == approx(event.mean(), rel=0.2)
    assert np.corrcoef(risks[:, 1], expit(table[:, 0] - 3.5))[0, 1] > 0.75


def test_evidence_is_kishs_size_unless_the_weights_follow_the_outcome():
    labels, weights = np.tile([0, 1], 500), np.tile([1.0, 1, 9, 9], 250) / 5
    assert evidence_weights(weights, labels, LogLoss(2)).sum() == approx(effective_rows(weights))
    # 500 cases and 500 controls give a slope the information of 250, which is the events times 20 / 21.
    weights = np.where(labels, 1, 20) / 10.5
    assert evidence_weights(weights, labels, LogLoss(2)) @ labels == approx(250 * 21 / 20, rel=0.02)


def test_no_leaf_is_a_heavy_patients_value():
    features, rows = X.to_numpy(), np.arange(300)
    weights, target, rng = np.where(rows == 0, 30.0, 1), 1.0 * (rows == 0), np.random.default_rng(0)
    forest, _ = fit_forest(features, target, rng, weights=weights, trees=20, sample=300, share=1.0)
    # Among five effective patients, none has more than this share of the weight.
    assert 0.1 < forest.leaves.max() * 20 <= 5**-0.5
    trees, _ = fit_boosted_trees(features, target, SquaredLoss(), weights, [(rows, rows)], rng)
    assert 0.01 < trees.leaves.max() <= 0.1 * 5**-0.5


def test_weights_that_rest_on_a_few_patients_are_refused():
    heavy, model = np.where(np.arange(300) == 0, 10_000, 1), Classifier(estimator="logistic")
    with pytest.raises(SutureError, match="300 patients worth fewer than 5: the heaviest has 97%"):
        model.fit(X, EVENT, sample_weight=heavy)
    with pytest.raises(SutureError, match="300 patients worth fewer than 5"):
        evaluate(model, X, EVENT, sample_weight=heavy)
    with pytest.raises(SutureError, match="patients with 'True' worth fewer than 5"):
        model.fit(X, EVENT, sample_weight=np.where(EVENT & (EVENT.cumsum() > 1), 0.001, 1))
    visits = np.arange(300) // 6
    with pytest.raises(SutureError, match="50 patients worth fewer than 5"):
        model.fit(X, EVENT, visits, np.where(visits < 2, 100, 1))


def test_heavy_rows_are_parted_without_growing_with_the_weights():
    training = numbers(X.to_numpy(), EVENT.astype(int), WEIGHTS**4)
    parted = in_light_parts(training)
    assert len(parted) <= 450 and parted.weights.max() < 3
    assert parted.weights @ parted.values / len(parted) == approx(training.weights @ training.values / 300)


@pytest.mark.parametrize("method", ["t-test:k=1", "entropy:k=1", SelectKBest(k=1)], ids=str)
def test_a_selector_chooses_for_the_population(method):
    is_heavy = np.arange(300) < 80
    event, weights = np.where(is_heavy, X["b"], X["a"]) > 0, np.where(is_heavy, 30, 1)
    model = Classifier(selector=method, estimator="naive-bayes", random_state=0)
    for column, given in (("a", None), ("b", weights)):
        assert np.corrcoef(outputs(model, X, event, given)[:, 1], X[column])[0, 1] > 0.8


def test_selectors_without_an_outcome_weigh_the_rows():
    scores = Selector("pca:k=3").fit(X, sample_weight=WEIGHTS).transform(X)
    correlations = np.cov(X.T, aweights=WEIGHTS, bias=True)
    correlations /= np.sqrt(np.outer(*[correlations.diagonal()] * 2))
    expected = np.diag(np.linalg.eigvalsh(correlations)[::-1])
    assert np.cov(scores.T, aweights=WEIGHTS, bias=True) == approx(expected)
    gappy, weights = X.assign(a=X["a"].mask(X.index < 30)), np.where(X.index < 30, 5, 1)
    assert "a" in Selector("missing-share").fit_transform(gappy)
    assert "a" not in Selector("missing-share").fit_transform(gappy, sample_weight=weights)


def test_the_cleaner_maps_clusters_to_classes_by_weight():
    side, is_heavy = np.arange(300) % 2, np.arange(300) < 60
    values, labels = side[:, None] + X.to_numpy() / 100, np.where(is_heavy, side, 1 - side)
    assert (ClusterCleaner().keep(numbers(values, labels, np.where(is_heavy, 20.0, 1))) == is_heavy).all()


@pytest.mark.parametrize("routed", [False, True])
def test_scikit_learn_hands_on_the_weights(routed):
    model, folds = sklearn.clone(KINDS["number"][0]), KFold(2)
    by_hand = {"fit": [], "fit and score": []}
    for train, test in folds.split(X):
        model.fit(X.iloc[train], NUMBER[train], sample_weight=WEIGHTS[train])
        by_hand["fit"].append(model.score(X.iloc[test], NUMBER[test]))
        by_hand["fit and score"].append(model.score(X.iloc[test], NUMBER[test], WEIGHTS[test]))
    with sklearn.config_context(enable_metadata_routing=routed):
        if routed:
            model.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        params = {"sample_weight" if routed else "regressor__sample_weight": WEIGHTS}
        scores = cross_validate(make_pipeline(Imputer("mean"), model), X, NUMBER, cv=folds, params=params)
        search = GridSearchCV(model, {"trust": [None]}, cv=folds).fit(X, NUMBER, sample_weight=WEIGHTS)
    assert scores["test_score"] == approx(by_hand["fit and score" if routed else "fit"])
    assert search.best_score_ == approx(np.mean(by_hand["fit and score"]))


@pytest.mark.filterwarnings("error::suture.base.questions.NoticeWarning")
def test_weightless_rows_have_no_say_in_who_is_a_patient():
    kept = np.arange(300) >= 150
    table = X.assign(patient_id=np.where(kept, np.arange(300), np.arange(300) // 3))
    zeros = evaluate("logistic", table, EVENT, sample_weight=kept * WEIGHTS, repeats=1, baseline=False)
    without = evaluate(
        "logistic", table[kept], EVENT[kept], sample_weight=WEIGHTS[kept], repeats=1, baseline=False
    )
    assert zeros.figures.to_numpy(float) == approx(without.figures.to_numpy(float), nan_ok=True)
