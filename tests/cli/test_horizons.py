import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support import run

import suture


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("horizons")
    for name, seed in (("first", 0), ("second", 1)):
        table = suture.simulate_clinic(300, censored=0.3, seed=seed).table
        table[["age", "nt_probnp", "ejection_fraction", "died", "years"]].to_csv(
            folder / f"{name}.csv", index=False
        )
    flags = ["--target", "died", "--time", "years", "--horizon", "1,3", "--model", "cox", "--repeats", "1"]
    run("fit", folder / "first.csv", *flags, "-o", folder / "out")
    return folder


def predicted(study, *flags):
    run("predict", study / "out/model.suture", study / "second.csv", *flags, "-o", study / "risks.csv")
    return pd.read_csv(study / "risks.csv")


def test_each_horizon_has_its_columns_and_advice_is_for_the_last(study):
    held_out, risks = pd.read_csv(study / "out/predictions.csv"), predicted(study)
    assert {"event_1", "risk_1", "weight_1", "event_3", "risk_3", "weight_3"} < set(held_out)
    assert (held_out["risk_1"] < held_out["risk_3"]).all()
    assert list(risks)[:6] == ["risk_1", "risk_3", "gaps", "unusual", "range_low_3", "range_high_3"]
    assert (risks["decision"] == (risks["risk_3"] >= 0.5)).all()


def test_one_horizon_of_any_time_has_the_plain_columns(study):
    risks, model = predicted(study, "--horizon", "2.5", "--explain"), suture.load(study / "out/model.suture")
    assert {"risk", "range_low", "range_high", "reason_1"} < set(risks)
    expected = model.predict_risk(pd.read_csv(study / "second.csv"), 2.5)[:, 0]
    assert risks["risk"].to_numpy() == approx(expected, abs=1e-5)


def test_validation_shows_earlier_figures_only_for_a_horizon_that_had_them(study):
    model, table = study / "out/model.suture", study / "second.csv"
    developed = json.loads((study / "out/results.json").read_text())["figures"]["brier"]["value"]
    assert suture.validate(model, table).earlier.loc["brier", "value"] == approx(developed)
    assert suture.validate(model, table, horizon=1).earlier.loc["brier", "value"] < developed - 0.02
    assert suture.validate(model, table, horizon=2).earlier.isna().all(axis=None)


def test_a_shorter_cohort_is_validated_at_the_horizons_that_it_reaches(study):
    table = pd.read_csv(study / "second.csv")
    table = table.assign(
        died=table["died"].where(table["years"] <= 2, "no"), years=table["years"].clip(upper=2)
    )
    result = suture.validate(study / "out/model.suture", table)
    assert result.card.kind.horizons == (1,) and "Nobody here was followed to 3," in result.notices[0].text
    with pytest.raises(suture.SutureError, match="not within the follow-up"):
        suture.validate(study / "out/model.suture", table, horizon=3)


def test_recalibration_moves_the_whole_curve(study):
    faster = pd.read_csv(study / "second.csv").eval("years = years * 0.6")
    result = suture.validate(study / "out/model.suture", faster, horizon=[1, 2], recalibrate=True)
    for before, after in zip(
        result.scored.each_horizon, result.recalibration.scored.each_horizon, strict=True
    ):
        assert before.estimate("observed_expected").value > 1.15
        assert after.estimate("observed_expected").value == approx(1, abs=0.06)


def test_follow_up_in_another_unit_is_converted_or_asked_about(study):
    model, table = study / "out/model.suture", pd.read_csv(study / "second.csv")
    expected, months = suture.validate(model, table).figures, table.pop("years") * 12
    pd.testing.assert_frame_equal(
        suture.validate(model, table.assign(months=months), time="months").figures, expected
    )
    with pytest.raises(suture.OpenQuestions, match="times as long"):
        suture.validate(model, table.assign(fu=months), time="fu")


def test_a_cohort_without_the_competing_event_is_asked_about(study):
    table = pd.read_csv(study / "first.csv")
    table.loc[(table.index % 2 == 0) & (table["died"] == "yes"), "died"] = "transplant"
    outcome = suture.Outcome.of(
        table["died"], event="yes", competing="transplant", time=table["years"], horizon=3
    )
    model = suture.Survival(estimator="cox").fit(table[["age"]], outcome)
    with pytest.raises(suture.OpenQuestions, match="No row has the competing event"):
        suture.validate(model, table.replace({"transplant": "no"}))


def quickly(table, **settings):
    return suture.fit(table, "died", time="years", model="cox", folds=2, repeats=1, **settings)


def test_the_time_of_a_later_event_does_not_predict(study):
    table, rng = pd.read_csv(study / "first.csv"), np.random.default_rng(0)
    relapse = (table["years"] * rng.random(300)).round(2).mask(rng.random(300) < 0.4)
    result = quickly(table.assign(rl=relapse, dose=rng.permutation(relapse)))
    assert "rl" not in result.predictors and "dose" in result.predictors


def test_early_deaths_are_not_taken_for_another_unit():
    rng = np.random.default_rng(0)
    is_early = np.arange(400) < 80
    years = np.where(is_early, 0.02, 5) * rng.lognormal(0, 0.3, 400)
    table = pd.DataFrame({"age": rng.normal(60, 9, 400), "died": 1 * (rng.random(400) < 0.5), "years": years})
    with pytest.raises(suture.OpenQuestions, match="two units"):
        quickly(table)
    assert quickly(table.assign(died=table["died"] | is_early)).card.rows == 400


def test_round_horizons_are_those_that_a_holdout_reaches(study):
    table = pd.read_csv(study / "first.csv").assign(late=np.arange(300) % 2)
    cut = (table["late"] == 1) & (table["years"] > 2.5)
    table = table.assign(years=table["years"].mask(cut, 2.5), died=table["died"].mask(cut, "no"))
    assert quickly(table, holdout="late=1").card.kind.horizons[-1] == 2
