import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.metrics import brier_score_loss, roc_auc_score
from support import run

from suture import Classifier, ReadOptions, SutureError, SutureWarning, fit, load, simulate_clinic
from suture.reports import report
from suture.tasks.validate.run import validate


def fitted(table, target="died", model=None, **options):
    return fit(table, target, model=model or Classifier(estimator="logistic"), repeats=1, **options).model


@pytest.fixture(scope="module")
def first():
    return simulate_clinic(500).table


@pytest.fixture(scope="module")
def model(first):
    return fitted(first)


@pytest.fixture(scope="module")
def other():
    return simulate_clinic(400, seed=9).table


@pytest.fixture(scope="module")
def sicker():
    """A cohort whose odds of death are e times the first's."""
    clinic = simulate_clinic(3_000, seed=4)
    died = np.random.default_rng(0).random(3_000) < expit(logit(clinic.risk) + 1)
    return clinic.table.assign(died=np.where(died, "yes", "no"))


def test_figures_match_scikit_learn(model, other):
    figures, risk = validate(model, other).figures["value"], model.predict_proba(other)[:, 1]
    assert figures["auc"] == pytest.approx(roc_auc_score(other["died"] == "yes", risk))
    assert figures["brier"] == pytest.approx(brier_score_loss(other["died"] == "yes", risk))


def test_a_changed_unit_and_more_gaps_are_named(model, first, other):
    changed = other.assign(creatinine=other["creatinine"] * 8.84, sodium=None)
    result = validate(model, changed)
    old, new = first["creatinine"], changed["creatinine"]
    expected = (new.mean() - old.mean()) / np.sqrt((old.var() + new.var()) / 2)
    assert result.shifts.set_index("column").loc["creatinine", "difference"] == pytest.approx(expected)
    checks = " ".join(report(result).checks)
    assert "first cohort: 'creatinine'." in checks and "more often here: 'sodium'." in checks


def test_the_training_rows_are_recognised(model, first, other):
    assert "flatters" in report(validate(model, first[::-1])).verdict[0]
    assert not validate(model, other).repeats_training


def test_a_part_of_the_training_table_is_no_validation(model, first, other):
    older = ReadOptions(where="age > 65")
    with pytest.raises(SutureError, match=r"fitted on all of.*--holdout"):
        validate(model, first, reading=older)
    assert len(validate(model, other, reading=older).rows) == (other["age"] > 65).sum()
    pending = other.assign(died=other["died"].where(other["age"] > 65, "in hospital"))
    assert len(validate(model, pending, reading=older).rows) == (other["age"] > 65).sum()


def test_figures_that_are_too_good_raise_the_question_of_overlap(first, other):
    remembering = fitted(first, model=Classifier(estimator="random-forest"))
    assert "trained the model" in " ".join(report(validate(remembering, first[:300])).checks)
    assert "trained the model" not in " ".join(report(validate(remembering, other)).checks)


def test_columns_that_the_model_does_not_use_draw_no_notice(model, other):
    assert not validate(model, other.assign(ward="B")).notices


def test_an_outcome_in_other_words(model, other):
    expected = validate(model, other).figures
    shouted = other.assign(died=other["died"].str.upper())
    pd.testing.assert_frame_equal(validate(model, shouted).figures, expected)
    worded = other.assign(died=other["died"].map({"yes": "dead", "no": "home"}))
    with pytest.raises(SutureError, match=r"'dead'.*--event"):
        validate(model, worded)
    renamed = worded.rename(columns={"died": "status"})
    with pytest.raises(SutureError, match=r"no column 'died'.*--target"):
        validate(model, renamed)
    pd.testing.assert_frame_equal(validate(model, renamed, target="status", event="dead").figures, expected)


@pytest.mark.parametrize("level", ["yes", "no"])
def test_one_class_is_scored_but_not_recalibrated(model, other, level, tmp_path):
    rows = other[other["died"] == level]
    result = validate(model, rows, tmp_path / "a")
    assert np.isnan(result.figures.loc["auc", "value"]) and result.figures.loc["brier", "value"] > 0
    assert "cannot be judged" in (tmp_path / "a" / "report.html").read_text(encoding="utf-8")
    with pytest.raises(SutureError, match="too few patients to recalibrate"):
        validate(model, rows, tmp_path / "b", recalibrate=True)
    assert not (tmp_path / "b").exists()


@pytest.mark.parametrize("event", [(), "III,IV"])
def test_fewer_levels_keep_the_models_classes(event):
    model = fitted(simulate_clinic(300).complete, "nyha_class", event=event)
    rows = simulate_clinic(300, seed=1).complete.query("nyha_class in ['II', 'IV']")
    result = validate(model, rows)
    truth = rows["nyha_class"].map({"II": "I or II", "IV": "III or IV"}) if event else rows["nyha_class"]
    assert result.figures.loc["accuracy", "value"] == pytest.approx((model.predict(rows) == truth).mean())
    assert "<h2>Patients" in report(result).html


def test_blank_outcomes_and_new_levels_are_counted(model, other):
    rows = other.assign(died=other["died"].mask(other.index < 30), rhythm="flutter")
    with pytest.warns(SutureWarning, match="flutter"):
        result = validate(model, rows)
    assert (result.without_outcome, len(result.rows)) == (30, 370)
    assert "'rhythm' has 400 cells unlike any in training" in result.notices[0].text
    with pytest.raises(SutureError, match="blank in every row"):
        validate(model, other.assign(died=None))


def test_censored_follow_up_is_weighted():
    model = fitted(simulate_clinic(500, censored=0.2).table, time="years", horizon=3)
    clinic = simulate_clinic(4_000, seed=2, censored=0.5)
    result = validate(model, clinic.table, recalibrate=True)
    assert result.cohort.class_shares[1] == pytest.approx(clinic.risk.mean(), abs=0.02)
    updated = result.recalibration.model.predict_proba(clinic.table)[:, 1]
    assert updated.mean() == pytest.approx(clinic.risk.mean(), abs=0.02)
    with pytest.raises(SutureError, match="not within the follow-up"):
        validate(model, clinic.table[clinic.table["years"] < 2])


@pytest.mark.parametrize(("estimator", "event"), [("logistic", "yes"), ("naive-bayes", "no")])
def test_recalibration_moves_the_log_odds_as_stated(first, sicker, estimator, event):
    model = fitted(first, model=Classifier(estimator=estimator), event=event)
    result, at = validate(model, sicker, recalibrate=True), model.model_.event
    update = result.recalibration.update
    before, after = (one.predict_proba(sicker)[:, at] for one in (model, result.recalibration.model))
    assert after == pytest.approx(expit(update.slope * logit(before) + update.intercepts[0]), abs=2e-3)
    share = (sicker["died"] == event).mean()
    assert abs(after.mean() - share) < 0.003 < 0.1 < abs(before.mean() - share)
    assert not model.model_.card.updates


def test_command_saves_a_model_that_says_it_was_updated(model, sicker, other, tmp_path):
    model.save(saved := tmp_path / "model.suture")
    sicker.to_csv(source := tmp_path / "sicker.csv", index=False)
    assert "too low on average" in run("validate", saved, source, "--recalibrate", "-o", tmp_path / "new")
    updated = load(tmp_path / "new" / "model.suture")
    assert updated.predict_proba(other)[:, 1].mean() > model.predict_proba(other)[:, 1].mean() + 0.1
    results = json.loads((tmp_path / "new" / "results.json").read_text(encoding="utf-8"))
    assert results["recalibration"]["figures"]["brier"]["value"] < results["figures"]["brier"]["value"]
    risks = pd.read_csv(tmp_path / "new" / "predictions.csv")["risk"]
    assert risks.tolist() == pytest.approx(model.predict_proba(sicker)[:, 1])
    assert "was updated" in run(
        "validate", tmp_path / "new" / "model.suture", source, "-o", tmp_path / "next"
    )


def test_a_fits_folder_is_never_overwritten(model, other, tmp_path):
    model.save(saved := tmp_path / "model.suture")
    with pytest.raises(SutureError, match="is an input"):
        validate(saved, other, tmp_path)
    with pytest.raises(SutureError, match="would be lost"):
        validate(model, other, tmp_path, recalibrate=True)
    assert [path.name for path in tmp_path.iterdir()] == ["model.suture"]


def test_a_model_saved_from_python_needs_only_its_target(first, other, tmp_path):
    model = Classifier(estimator="logistic", random_state=0).fit(
        first.drop(columns="died"), first["died"].to_numpy()
    )
    with pytest.raises(SutureError, match="--target"):
        validate(model, other)
    result = validate(model, other, tmp_path, target="died", recalibrate=True)
    assert result.shifts is None and result.figures.loc["auc", "low"] > 0.6
    assert validate(tmp_path / "model.suture", other).card.updates


def test_the_models_own_word_names_the_event_in_a_column_of_ones_and_zeros(model, first):
    coded = first.assign(died=(first["died"] == "yes").astype(int))
    for event in ("yes", "1"):
        assert validate(model, coded, event=event).scored.outcome.counts["yes"] == coded["died"].sum()
    with pytest.raises(SutureError, match="but the model knows"):
        validate(model, first.assign(died=first["died"].map({"yes": "gone", "no": "here"})), event="yes")
