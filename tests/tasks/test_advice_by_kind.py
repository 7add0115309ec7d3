"""Advice for a number and for a scale, against a linear truth whose answers have a closed form."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, ndtr

import suture

GAP = np.nan
COLUMNS = ["known", "strong", "weak", "idle"]
GRADES = ["none", "mild", "severe", "dead"]


@pytest.fixture(scope="module")
def rows():
    """Independent standard normal columns, and a score of known + 2 strong + weak."""
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 4)), columns=COLUMNS)
    return table, table.to_numpy() @ [1, 2, 1, 0]


@pytest.fixture(scope="module")
def number(rows):
    (table, score), rng = rows, np.random.default_rng(1)
    y = 120 + 10 * (score + rng.normal(size=len(score)))
    return suture.Regressor(estimator="ridge", random_state=0).fit(
        table.mask(rng.random(table.shape) < 0.1), y
    )


@pytest.fixture(scope="module")
def scale(rows):
    table, score = rows
    grades = np.digitize(score + np.random.default_rng(1).logistic(size=len(score)), [-2, 0, 2])
    outcome = suture.Outcome.of(np.array(GRADES)[grades], ordered=GRADES)
    return suture.Classifier(estimator="logistic", random_state=0).fit(table, outcome)


def advice_for(model, *row, **options):
    return suture.predict(model, pd.DataFrame([row], columns=COLUMNS), **options).predictions.iloc[0]


def test_a_number_has_its_interval_and_the_test_that_narrows_it_most(number):
    advice = advice_for(number, 1, GAP, GAP, GAP)
    assert list(advice.index[:8]) == [
        "prediction", "prediction_low", "prediction_high", "gaps", "unusual",
        "narrowing", "next_test", "next_test_narrowing",
    ]  # fmt: skip
    assert advice["prediction"] == pytest.approx(130, abs=2)
    assert advice["prediction_high"] - advice["prediction_low"] == pytest.approx(32.9 * 6**0.5, rel=0.15)
    assert advice["next_test"] == "strong"
    assert advice["next_test_narrowing"] == pytest.approx(1 - (2 / 6) ** 0.5, abs=0.05)
    assert advice["narrowing"] == pytest.approx(1 - (1 / 6) ** 0.5, abs=0.05)


def test_a_cheap_test_comes_first_only_if_it_narrows_enough(number):
    row, costs = (1, GAP, GAP, GAP), {"strong": 20, "idle": 0}
    assert advice_for(number, *row, costs=costs)["next_test"] == "weak"
    assert advice_for(number, *row, costs=costs, tolerance=0.2)["next_test"] == "strong"
    for advice in (advice_for(number, *row, tolerance=0.5), advice_for(number, 1, 0, 0, GAP)):
        assert advice["next_test"] == "none needed" and np.isnan(advice["next_test_narrowing"])


def test_a_test_that_cannot_be_used_is_not_advised(number):
    with pytest.warns(suture.SutureWarning, match="far outside"):
        advice = advice_for(number, 1, 1e6, 0, GAP)
    assert advice["narrowing"] > 0.4 and advice["next_test"] == "none needed"


def test_reasons_are_in_the_unit_of_the_outcome(number):
    advice = advice_for(number, 0, -1.5, 1, 2, explain=True)
    assert (advice["reason_1"], advice["reason_2"]) == ("strong", "weak")
    assert [advice["effect_1"], advice["effect_2"]] == pytest.approx([-30, 10], abs=1.5)
    with pytest.raises(suture.SutureError, match="predicts a number"):
        advice_for(number, 0, 0, 0, 0, threshold=0.2)


def test_each_step_of_a_scale_has_a_range_of_its_own(scale):
    advice = advice_for(scale, 1, 0, GAP, GAP)
    end = 1.645 * 1.1  # A gap's draws are a tenth wider than a normal's.
    for prefix, weak in {"range_low": -end, "risk": 0, "range_high": end}.items():
        found = advice[[f"{prefix}_{grade}_or_higher" for grade in GRADES[1:]]].to_numpy(float)
        assert found == pytest.approx(expit(1 + weak - np.array([-2, 0, 2])), abs=0.07)
    assert (advice["decision"], advice["next_test"]) == ("severe", "weak")
    assert advice["next_test_chance"] == pytest.approx(2 * ndtr(-1), abs=0.07)


def test_steps_never_cross_and_the_decision_is_the_median(scale, rows):
    table = rows[0].head(200).mask(np.random.default_rng(2).random((200, 4)) < 0.4).dropna(how="all")
    found = suture.predict(scale, table).risks
    for prefix in ("range_low", "risk", "range_high"):
        steps = found[[f"{prefix}_{grade}_or_higher" for grade in GRADES[1:]]].to_numpy()
        assert (np.diff(steps, prepend=1, append=0) <= 0).all()
    medians = (found.filter(regex="^risk_.*_or_higher") >= 0.5).sum(axis=1)
    assert found["decision"].tolist() == [GRADES[at] for at in medians]


def test_a_reason_for_a_middle_grade_says_which_way_it_pushes(scale):
    advice = advice_for(scale, -2, 1.5, 0, 0, explain=True)
    assert (advice["decision"], advice["reason_1"], advice["reason_2"]) == ("severe", "strong", "known")
    assert [advice["effect_1"], advice["effect_2"]] == pytest.approx([1.28, -0.77], abs=0.12)
