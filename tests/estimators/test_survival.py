import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.model_selection import cross_val_score

import suture
from suture import Classifier, Outcome, Survival, SutureError
from suture.tables.matrix.encoding import encode

CLINIC = suture.simulate_clinic(240, censored=0.3).table.drop(columns="patient_id")
X = CLINIC.drop(columns=["died", "years"])
STATUS = CLINIC["died"].mask((np.arange(240) % 3 == 0) & (CLINIC["died"] == "yes"), "transplant")
Y = Outcome.of(STATUS, event="yes", competing="transplant", time=CLINIC["years"])
TIMES = np.linspace(0, 5, 21)
each_method = pytest.mark.parametrize("method", ["default", "cox"])


@pytest.fixture(scope="module")
def model():
    return Survival(random_state=0).fit(X, Y)


@each_method
def test_the_curves_rise_and_leave_room_for_each_other(method):
    fitted = Survival(estimator=method, random_state=0).fit(X, Y)
    own, other = (fitted.predict_risk(X, TIMES, competing=which) for which in (False, True))
    assert (own[:, 0] == 0).all() and np.diff(own).min() >= 0 and np.diff(other).min() >= 0
    assert (own + other).max() <= 1
    assert own[:, -1].mean() == approx(np.average(Y.at(5).labels == 1, weights=Y.at(5).weights()), abs=0.03)


def test_a_rows_curve_depends_on_no_batch_column_order_cores_or_file(model, tmp_path):
    model.save(tmp_path / "m.suture")
    loaded, risks = suture.load(tmp_path / "m.suture"), model.predict_risk(X, TIMES)
    assert type(loaded) is Survival
    assert loaded.predict_risk(X.iloc[7:8, ::-1], TIMES) == approx(risks[7:8], rel=1e-9)
    assert Survival(random_state=0, n_jobs=1).fit(X, Y).predict_risk(X, TIMES) == approx(risks, rel=1e-9)


def test_the_horizon_is_only_a_question_put_to_the_model(model):
    at_two = Classifier(random_state=0).fit(X, Y.with_horizons(2))
    assert at_two.predict_proba(X)[:, 1] == approx(model.predict_risk(X, 2)[:, 0], abs=1e-6)


@pytest.mark.parametrize(
    ("times", "message"),
    [(50, "not within the follow-up"), (-1, "not within"), ([np.nan], "not within"), ("soon", "numbers")],
)
def test_a_time_outside_the_follow_up_is_refused(model, times, message):
    with pytest.raises(SutureError, match=message):
        model.predict_risk(X, times)


def test_scikit_survivals_y_is_cross_validated_by_concordance():
    y = np.array(
        list(zip(CLINIC["died"] == "yes", CLINIC["years"], strict=True)), [("event", "?"), ("time", "f8")]
    )
    assert 0.65 < cross_val_score(Survival(estimator="cox", random_state=0), X, y, cv=3).mean() < 0.9


def test_survival_needs_follow_up_and_cox_refuses_classes():
    with pytest.raises(SutureError, match="needs follow-up"):
        Survival().fit(X, CLINIC["died"])
    with pytest.raises(SutureError, match="does not take a binary outcome"):
        Classifier(estimator="cox").fit(X, CLINIC["died"])


def test_a_method_of_classes_learns_one_horizon():
    with pytest.raises(SutureError, match="only one horizon"):
        Survival(estimator="naive-bayes").fit(X, Y.with_horizons([1, 3]))
    fitted = Survival(estimator="logistic").fit(X, Y)
    assert fitted.predict_risk(X).shape == (len(X), 1)
    with pytest.raises(SutureError, match="knows only"):
        fitted.predict_risk(X, 0.5)


def test_a_curve_is_calibrated_again_after_a_stage_that_saw_the_outcome():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(480, 150))).add_prefix("x")
    fitted = Survival(selector="t-test:k=8", estimator="cox", random_state=0).fit(noise[:240], Y)
    assert fitted.model_.chain.curves.calibration_slopes[0] < 0.5
    assert fitted.predict(noise[240:]).std() < 0.06


def test_patients_who_entered_late_get_the_same_risk():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"drug": rng.choice(["new", "old"], 6_000), "age": rng.normal(60, 10, 6_000)})
    time = rng.exponential(5 / -np.log(0.7), 6_000)
    lost = np.where(table["drug"] == "new", rng.uniform(1, 6, 6_000), rng.uniform(6, 12, 6_000))
    outcome = Outcome.of(time <= lost, event=True, time=np.minimum(time, lost), horizon=5)
    risks = pd.Series(Survival(random_state=0).fit(table, outcome).predict(table))
    assert risks.groupby(table["drug"]).mean().tolist() == approx([0.3, 0.3], abs=0.02)


@pytest.mark.parametrize(
    ("status", "time"),
    [
        ([1] * 30, np.arange(1, 31)),
        ([1] + [0] * 29, np.arange(1, 31)),
        ([1, 0] * 15, [2, 3] * 15),
        ([1, 0, 2] + [1, 0, 0] * 9, [0, 0, 4] + [1, 5, 7] * 9),
        ([1, 0] * 15, np.arange(1, 31) * 1e-7),
    ],
    ids=["nobody censored", "one event", "two times", "events at the start", "tiny unit"],
)
def test_awkward_follow_up_gives_a_valid_curve(status, time):
    outcome = Outcome.of(status, event=1, time=time, competing=2 if 2 in status else None)
    risks = Survival(random_state=0).fit(X[:30], outcome).predict_risk(X, np.linspace(0, max(time), 9))
    assert np.diff(risks).min() >= 0 and risks[:, -1].min() > 0 and risks.max() <= 1


@pytest.mark.parametrize(
    ("name", "scale", "horizons"),
    [
        ("years", 1, (1, 3, 5)),
        ("days", 365, (365, 1095, 1825)),
        ("os_months", 12, (12, 36, 60)),
        ("t", 365, (500, 1000, 2000)),
    ],
)
def test_round_horizons_suit_the_unit(name, scale, horizons):
    time = pd.Series(np.linspace(0.01, 7, 700) * scale, name=name)
    assert Outcome.of(np.arange(700) % 5 > 0, event=True, time=time).kind.horizons == horizons


@pytest.mark.parametrize(
    ("given", "message"), [("1,000", "comma"), ("5y", "a number"), (range(1, 20), "limit")]
)
def test_unreadable_horizons_are_refused(given, message):
    with pytest.raises(SutureError, match=message):
        Outcome.of(STATUS, event="yes", competing="transplant", time=CLINIC["years"], horizon=given)


@pytest.mark.parametrize("method", ["default", "cox", suture.Equation("died ~ age + sex")], ids=str)
def test_a_lone_competing_event_leaves_no_trace_of_its_patient(method):
    status = CLINIC["died"].mask(CLINIC.index == CLINIC["years"].sub(2).abs().idxmin(), "transplant")
    outcome = Outcome.of(status, event="yes", competing="transplant", time=CLINIC["years"])
    model = Survival(estimator=method, random_state=0).fit(X, outcome).model_
    curves, hazards = model.chain.curves, model.chain.curves.baseline.cumulative_at(TIMES)[:, 1]
    assert hazards == approx(TIMES / 5 * hazards[-1])
    assert np.ptp(curves.log_ratios(model.normal.fill(encode(X, model.inputs.schema)))[:, 1]) < 1e-6


def test_a_lone_competing_event_sets_no_slope_in_a_recalibration(model):
    status = CLINIC["died"].mask(CLINIC.index == CLINIC["years"].sub(2).abs().idxmin(), "transplant")
    outcome = Outcome.of(status, event="yes", competing="transplant", time=CLINIC["years"])
    curves = model.model_.chain.curves
    log_ratios = curves.log_ratios(encode(X, model.model_.inputs.schema))
    assert curves.recalibrated(log_ratios, outcome.follow_up, np.ones(len(X))).calibration_slopes[1] == 1


def test_cox_on_wide_noise_gives_the_cohorts_risk():
    rng = np.random.default_rng(0)
    noise, time = rng.normal(size=(260, 500)), rng.exponential(4, 60)
    model = Survival(estimator="cox", random_state=0).fit(noise[:60], Outcome.of([1] * 60, time=time))
    assert model.predict_risk(noise[60:], 5).mean() == approx((time <= 5).mean(), abs=0.05)


def test_the_follow_up_time_cannot_predict():
    with pytest.raises(SutureError, match="'years' is the follow-up time"):
        Survival().fit(CLINIC, Y)
