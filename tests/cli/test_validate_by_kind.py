"""`validate` and its recalibration for a number, a scale and weighted rows; and `compare` and `scorer`."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_absolute_error, r2_score, roc_auc_score
from support import run

import suture
from suture import Outcome, ReadOptions, SutureError
from suture.engines.cumulative import ProportionalOdds
from suture.estimators.chain import FittedChain
from suture.estimators.loading import estimator_of

PREDICTORS = ["age", "crp"]
GRADES = ["none", "mild", "bad", "worst"]


def cohort(rows, seed, shift=0.0, slope=1.0, noise=1.0):
    """Survivors were sampled a quarter as often as the dead."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"age": rng.normal(60, 10, rows).round(), "crp": rng.normal(20, 4, rows).round(1)})
    score = shift + slope * ((table["age"] - 60) / 10 + (table["crp"] - 20) / 4)
    died = score + rng.logistic(size=rows) > 1
    return table.assign(
        sex=rng.choice(["f", "m"], rows),
        sbp=(130 + 10 * score + 10 * noise * rng.normal(size=rows)).round(),
        pain=np.array(GRADES)[np.digitize(score + rng.logistic(size=rows), [-1, 0.5, 2])],
        died=died.astype(int),
        w=np.where(died, 1, 4) * rng.uniform(0.5, 1.5, rows).round(2),
    )


FIRST, OTHER = cohort(200, 0), cohort(400, 1, shift=0.7, slope=0.6, noise=1.6)


def fitted(target, model, **options):
    return suture.fit(FIRST, target, use=PREDICTORS, model=model, folds=2, repeats=1, **options).model


@pytest.fixture(scope="module")
def number():
    return fitted("sbp", "ridge")


@pytest.fixture(scope="module")
def scale():
    return fitted("pain", "logistic", reading=ReadOptions(ordered={"pain": GRADES}))


def test_an_update_of_a_number_is_a_line_and_new_intervals(number):
    result = suture.validate(number, OTHER, recalibrate=True)
    updated, fresh = result.recalibration, cohort(4000, 2, shift=0.7, slope=0.6, noise=1.6)
    line = np.polyfit(number.predict(OTHER), OTHER["sbp"], 1)
    assert updated.model.predict(fresh) == pytest.approx(np.polyval(line, number.predict(fresh)), abs=0.3)
    assert updated.model.predict(fresh) == pytest.approx(
        np.polyval([updated.update.slope, *updated.update.intercepts], number.predict(fresh))
    )
    assert result.figures.loc["coverage", "value"] < 0.75
    assert updated.figures.loc["coverage", "value"] == pytest.approx(0.9, abs=0.03)
    assert fresh["sbp"].between(*updated.model.predict_interval(fresh).T).mean() == pytest.approx(
        0.9, abs=0.03
    )
    fitted_error = (updated.model.predict(OTHER) - OTHER["sbp"]).std(ddof=0)
    assert fitted_error < updated.figures.loc["rmse", "value"] < result.figures.loc["rmse", "value"]


def test_the_report_on_a_number_speaks_of_no_risk(number, tmp_path):
    number.save(tmp_path / "model.suture")
    OTHER.to_csv(tmp_path / "other.csv", index=False)
    flags = "--recalibrate", "--subgroup", "sex", "--weights", "w", "-o", tmp_path / "out"
    said = run("validate", tmp_path / "model.suture", tmp_path / "other.csv", *flags)
    page = re.sub(r"(?s)<style.*?</style>|<[^>]*>", " ", (tmp_path / "out" / "report.html").read_text())
    assert "intervals hold only" in said and "weighted by 'w'" in said and "By sex" in page
    assert not re.search("[Rr]isk|AUC|Brier|odds", said + page)
    figures = json.loads((tmp_path / "out" / "results.json").read_text())["figures"]
    expected = r2_score(OTHER["sbp"], number.predict(OTHER), sample_weight=OTHER["w"])
    assert figures["r_squared"]["value"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (OTHER.assign(sbp=OTHER["sbp"] / 7.5), "of what the model expects"),
        (OTHER.assign(sbp=OTHER["sbp"].mask(OTHER.index == 3, 9999)), "'sbp' has 1 value far beyond"),
        (OTHER.head(20), "intervals need 30"),
    ],
)
def test_a_doubtful_number_stops_an_update(number, table, message):
    with pytest.raises(SutureError, match=message):
        suture.validate(number, table, recalibrate=True)


def test_an_update_of_a_scale_agrees_with_polr(scale, tmp_path):
    """R: MASS::polr(pain ~ I(0.1 * age + 0.25 * crp), weights = w), for the first two rows."""
    odds = ProportionalOdds(np.array([0.1, 0.25]), np.array([-10, -11.5, -13]))
    model = estimator_of(replace(scale.model_, chain=FittedChain((), odds)))
    suture.validate(model, OTHER, recalibrate=True, weights="w").recalibration.model.save(tmp_path / "new")
    steps = suture.load(tmp_path / "new").predict_at_least(OTHER.head(2)).to_numpy().ravel()
    assert steps == pytest.approx([0.7317, 0.3609, 0.1032, 0.8539, 0.5476, 0.1978], abs=0.001)


def test_a_cohort_may_lack_a_grade(scale):
    updated = suture.validate(scale, OTHER[OTHER["pain"] != "mild"], recalibrate=True).recalibration.model
    steps = updated.predict_at_least(cohort(500, 3, slope=3)).to_numpy()
    assert (np.diff(steps) < 0).all() and (steps[:, 0] - steps[:, 1]).max() < 0.01


def test_grades_in_other_words_are_matched_only_as_listed(scale):
    coded = OTHER.assign(pain=OTHER["pain"].map(dict(zip(GRADES, [4, 3, 2, 1], strict=True))))
    with pytest.raises(SutureError, match="--ordered pain=GRADES lists this table's names"):
        suture.validate(scale, coded)
    listed = suture.validate(scale, coded, reading=ReadOptions(ordered={"pain": [4, 3, 2, 1]}))
    pd.testing.assert_frame_equal(listed.figures, suture.validate(scale, OTHER).figures)


@pytest.mark.parametrize(("first", "other"), [(int, "{}.0"), (str, "0{}"), (str, None)])
def test_grades_may_be_numbers_in_one_table_and_text_in_the_other(first, other):
    codes = OTHER["pain"].map(GRADES.index)
    outcome = Outcome.of(codes.astype(first), ordered=True)
    model = suture.Classifier(estimator="logistic").fit(OTHER[PREDICTORS], outcome)
    spelled = OTHER.assign(pain=codes.map(other.format) if other else codes.astype(float))
    assert (suture.validate(model, spelled).scored.labels == codes).all()


def test_a_weighted_model_is_validated_with_its_weights_or_says_why_not():
    model = fitted("died", "logistic", weights="w")
    risks, table = model.predict_proba(OTHER)[:, 1], OTHER.assign(w=OTHER["w"].mask(OTHER.index < 9, 0))
    own = suture.validate(model, table, recalibrate=True)
    assert own.figures.loc["auc", "value"] == pytest.approx(
        roc_auc_score(table["died"], risks, sample_weight=table["w"])
    )
    assert (own.weightless, own.without_outcome, own.without_predictors) == (9, 0, 0)
    updated = own.recalibration.model.predict_proba(table)[:, 1]
    assert np.average(updated - table["died"], weights=table["w"]) == pytest.approx(0, abs=0.003)
    for plain in (
        suture.validate(model, OTHER, weights="none"),
        suture.validate(model, OTHER.drop(columns="w")),
    ):
        assert plain.figures.loc["auc", "value"] == pytest.approx(roc_auc_score(OTHER["died"], risks))
    assert any(one.doubtful and "which this table lacks" in one.text for one in plain.notices)
    with pytest.raises(SutureError, match="cannot also be the weights"):
        suture.validate(model, OTHER, weights="died")


def test_pipelines_for_a_number_are_scored_as_evaluate_does(tmp_path):
    options = {"imputer": "mean", "model": "ridge", "selector": "all", "folds": 2, "weights": "w"}
    result = suture.compare(FIRST, "sbp", tmp_path, use=PREDICTORS, **options)
    ranking = result.ranking.set_index("selector")
    outcome, model = Outcome.of(FIRST["sbp"], weights=FIRST["w"]), suture.Regressor(estimator="ridge")
    figures = suture.evaluate(model, FIRST[PREDICTORS], outcome, folds=2, repeats=1).figures
    assert ranking.loc["none", "rmse"] == pytest.approx(figures.loc["rmse", "value"], rel=0.005)
    assert ranking["rmse"].is_monotonic_increasing and (ranking["reason"] == "").all()
    assert "t-test" not in ranking.index
    assert not re.search("AUC|log loss|Precision", (tmp_path / "pipelines.html").read_text())


def test_pipelines_for_a_scale_are_ranked_by_their_probability_score():
    options = {"imputer": "mean", "selector": "none", "model": "naive-bayes,logistic", "folds": 2}
    result = suture.compare(
        FIRST, "pain", use=PREDICTORS, reading=ReadOptions(ordered={"pain": GRADES}), **options
    )
    assert list(result.comparison.nested.index[:2]) == ["rps", "c_index"]
    assert result.ranking["behind_best"].iloc[1] == pytest.approx(np.ptp(result.ranking["rps"]))


def test_a_scorer_takes_numbers_with_blanks_and_weights(number):
    X, y, w = OTHER[PREDICTORS], OTHER["sbp"], OTHER["w"]
    for model in (number, LinearRegression().fit(X, y)):
        assert suture.scorer()(model, X, y) == pytest.approx(r2_score(y, model.predict(X)))
        error = mean_absolute_error(y[9:], model.predict(X)[9:], sample_weight=w[9:])
        blanked, score = y.mask(y.index < 9), suture.scorer("mae")
        assert score(model, X, Outcome.of(blanked, weights=w)) == pytest.approx(-error)
        assert score(model, X, blanked, sample_weight=w) == pytest.approx(-error)
    with pytest.raises(SutureError, match="Choose from 'r_squared'"):
        suture.scorer("auc")(number, X, y)


def test_a_scorer_keeps_the_order_of_grades_that_sort_otherwise(scale):
    reached = OTHER["pain"].map(GRADES.index).to_numpy()[:, None] >= [1, 2, 3]
    expected = ((scale.predict_at_least(OTHER) - reached) ** 2).to_numpy().mean()
    assert suture.scorer("rps")(scale, OTHER[PREDICTORS], OTHER["pain"]) == pytest.approx(-expected)
