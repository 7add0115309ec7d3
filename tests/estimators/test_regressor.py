import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsRegressor

import suture
from suture import Classifier, OpenQuestions, Outcome, Regressor, SutureError, SutureWarning

RNG = np.random.default_rng(0)
FULL = pd.DataFrame(RNG.normal(size=(4500, 5)), columns=list("abcde"))
TRUTH = (FULL["a"] + 0.6 * FULL["b"] ** 2 + 0.5 * FULL["a"] * FULL["c"]).to_numpy()
Y = TRUTH + 0.5 * RNG.normal(size=len(FULL))
COST = 1000 * np.exp(0.6 * FULL["a"] + 0.7 * RNG.normal(size=len(FULL))).to_numpy()
X = FULL.mask(RNG.random(FULL.shape) < 0.15)
OLD, NEW = slice(500), slice(500, None)


@pytest.fixture(scope="module")
def model():
    return Regressor(random_state=0).fit(X[OLD], Y[OLD])


def covered(intervals, outcomes):
    return (intervals[:, 0] <= outcomes) & (outcomes <= intervals[:, 1])


def test_it_finds_curves_and_interactions_that_ridge_regression_misses(model):
    ridge = Regressor(estimator="ridge", random_state=0).fit(X[OLD], Y[OLD])
    errors = [np.std(one.predict(FULL[NEW]) - TRUTH[NEW]) for one in (model, ridge)]
    assert errors[0] < 0.5
    assert errors[1] > 0.9


@pytest.mark.parametrize("level", [0.5, 0.9, 0.99])
def test_an_interval_holds_its_share_of_new_outcomes(model, level):
    share = covered(model.predict_interval(X[NEW], level), Y[NEW]).mean()
    assert share == pytest.approx(level, abs=3 * (level * (1 - level) / 500) ** 0.5)


def test_a_gap_widens_the_interval_as_far_as_its_column_matters_though_training_had_none():
    complete = Regressor(random_state=0).fit(FULL[OLD], (Y - TRUTH + 2 * FULL["a"])[OLD])
    tables = [FULL[NEW], FULL[NEW].assign(e=np.nan), FULL[NEW].assign(a=np.nan)]
    whole, without_noise, without_cause = (np.diff(complete.predict_interval(one)).mean() for one in tables)

    assert whole < without_noise < 1.1 * whole
    assert without_cause == pytest.approx(2 * 1.645 * 4.25**0.5, rel=0.2)


def test_the_interval_of_a_cost_is_positive_lopsided_and_true_at_both_ends():
    costs = Regressor(random_state=0).fit(X[OLD], COST[OLD])
    expected, intervals = costs.predict(X[NEW]), costs.predict_interval(X[NEW])

    assert (intervals[:, 0] >= 0).all()
    assert np.median((intervals[:, 1] - expected) / (expected - intervals[:, 0])) > 1.5
    assert expected.mean() == pytest.approx(COST[NEW].mean(), rel=0.1)
    for fifth in (expected < np.quantile(expected, 0.2), expected > np.quantile(expected, 0.8)):
        assert 0.84 < covered(intervals, COST[NEW])[fifth].mean() < 0.96


def test_nothing_is_predicted_past_a_ceiling_at_which_outcomes_pile_up():
    barthel = Regressor(random_state=0).fit(X[OLD], np.minimum(80 + 15 * Y[OLD], 100))
    assert barthel.predict_interval(X[NEW]).max() == 100 >= barthel.predict(X[NEW]).max()


def test_a_row_is_predicted_alike_alone_reordered_saved_and_on_one_core(model, tmp_path):
    rows = X[NEW].head(30)
    model.save(tmp_path / "model.suture")
    again, serial = (
        suture.load(tmp_path / "model.suture"),
        Regressor(random_state=0, n_jobs=1).fit(X[OLD], Y[OLD]),
    )

    assert isinstance(again, Regressor)
    for other in (again, serial):
        assert other.predict_interval(rows.iloc[:, ::-1]) == pytest.approx(
            model.predict_interval(rows), rel=1e-9
        )
    assert model.predict_interval(rows[7:8]) == pytest.approx(model.predict_interval(rows)[7:8], rel=1e-6)


def test_the_outcomes_unit_changes_only_the_unit():
    small, large = (Regressor(random_state=0).fit(X[:150], unit * Y[:150]) for unit in (2.0**-20, 2.0**30))
    assert large.predict_interval(X[NEW]) / 2**50 == pytest.approx(small.predict_interval(X[NEW]), rel=1e-3)


def test_a_shuffled_outcome_is_predicted_by_about_its_mean():
    shuffled = np.random.default_rng(1).permutation(Y)
    assert -0.03 < Regressor(random_state=0).fit(X[OLD], shuffled[OLD]).score(X[NEW], shuffled[NEW]) < 0.005


def test_a_scikit_learn_regressor_is_calibrated_and_given_intervals():
    own = Regressor(estimator=KNeighborsRegressor(1), random_state=0).fit(X[OLD], Y[OLD])
    assert np.polyfit(own.predict(X[NEW]), Y[NEW], 1)[0] == pytest.approx(1, abs=0.2)
    assert covered(own.predict_interval(X[NEW]), Y[NEW]).mean() == pytest.approx(0.9, abs=0.04)


def test_inner_folds_choose_among_models_by_squared_error():
    chosen = Regressor(estimator="all", random_state=0).fit(X[:150], Y[:150])
    assert chosen.chosen_["model"] == "default"


def test_a_slip_in_the_outcome_is_not_learnt_from_and_stops_a_validation():
    slipped, blank = (pd.Series(np.r_[first, Y[1:200]], name="fev1") for first in (1e6, np.nan))
    with pytest.warns(SutureWarning, match="'fev1' has 1 value far beyond"):
        model = Regressor(estimator="ridge", random_state=0).fit(X[:200], slipped)
    with pytest.warns(SutureWarning, match="without an outcome"):
        clean = Regressor(estimator="ridge", random_state=0).fit(X[:200], blank)

    assert model.predict(X[NEW]) == pytest.approx(clean.predict(X[NEW]))
    assert Regressor(estimator="ridge", trust="fev1").fit(X[:200], slipped).predict(X[NEW]).mean() > 1000
    with pytest.raises(OpenQuestions, match="far beyond"):
        suture.evaluate("ridge", X[:200], slipped)


@pytest.mark.parametrize(
    ("estimator", "y", "message"),
    [
        (Classifier(), Y[:50], "Use suture.Regressor"),
        (Regressor(), Outcome.of(Y[:50] > 0), "Use suture.Classifier"),
        (Regressor(), ["high", *Y[1:50]], r"is text in 1 row \(first at position 0\)"),
        (Regressor(), np.ones(50), "the same in every row"),
        (Regressor(selector="t-test"), Y[:50], "'t-test' does not take a continuous outcome"),
        (Regressor(estimator="logistic"), Y[:50], "'logistic' does not take a continuous outcome"),
    ],
)
def test_refusals_say_what_to_do(estimator, y, message):
    with pytest.raises(SutureError, match=message):
        estimator.fit(X[:50], y)
