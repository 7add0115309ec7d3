import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score

from suture import Classifier, Outcome, Survival, SutureError, scorer
from suture.metrics.concordance import harrell_c
from suture.tables.matrix.schema import Schema
from suture.validation.held_out import HeldOut

# By competing events, ties and dependent censoring: each figure at 4.1, and then its standard error.
# AUC and Brier score: riskRegression 2026.3.11, Score(cens.model = "km", or "cox" on x). For the Cox model,
# tied losses were moved just after the events, where Kaplan-Meier has them.
# Harrell's C: survival 3.8.12, concordance(), with competing events moved to the end of time.
# Uno's C: concordance(timewt = "n/G2", ymax = 4.1) or, where that does not apply, a sum over all pairs in R,
# weighted by survfit(coxph()) of the losses.
FROM_R = {
    (0, 0, 0): [(0.7530, 0.1815, 0.7100, 0.7110), (0.0148, 0.0062, 0.0109, 0.0121)],
    (0, 0, 1): [(0.7441, 0.1844, 0.7088, 0.7098), (0.0155, 0.0065, 0.0110)],
    (0, 1, 0): [(0.7400, 0.1829, 0.7031, 0.7048), (0.0150, 0.0062, 0.0110, 0.0125)],
    (0, 1, 1): [(0.7334, 0.1847, 0.7026, 0.7040), (0.0159, 0.0068, 0.0111)],
    (1, 0, 0): [(0.7584, 0.1748, 0.7059, 0.7204), (0.0146, 0.0060, 0.0113)],
    (1, 0, 1): [(0.7482, 0.1785, 0.6946, 0.7150), (0.0154, 0.0063, 0.0115)],
    (1, 1, 0): [(0.7511, 0.1736, 0.7047, 0.7189), (0.0146, 0.0059, 0.0113)],
    (1, 1, 1): [(0.7390, 0.1778, 0.6919, 0.7107), (0.0157, 0.0066, 0.0115)],
}


def cohort(competing, ties, dependent, rows=1_500):
    rng = np.random.default_rng(7)
    x = rng.normal(size=rows)
    hazard = 0.08 * np.exp(0.8 * x + 0.5 * rng.normal(size=rows))
    end = rng.exponential(1 / (hazard + 0.06 * competing))
    cause = np.where(rng.random(rows) < hazard / (hazard + 0.06 * competing), 1, 2)
    loss = rng.exponential(1 / (0.1 * np.exp(0.5 * x * dependent)))
    risk = -np.expm1(-4 * hazard)
    if ties:
        end, loss, risk = np.ceil(4 * end) / 4, np.ceil(4 * loss) / 4, risk.round(1).clip(0.05, 0.95)
    return pd.DataFrame(
        {"x": x, "risk": risk, "time": np.minimum(end, loss), "status": cause * (end <= loss)}
    )


def scored(table):
    competing, x = 2 if table["status"].max() == 2 else None, table[["x"]].to_numpy()
    outcome = Outcome.of(table["status"], event=1, competing=competing, time=table["time"], horizon=4.1)
    risks = np.column_stack([1 - table["risk"], table["risk"]])
    return HeldOut.once(outcome.given(x, Schema.of_numbers(["x"], x)), risks)


@pytest.mark.parametrize("case", FROM_R)
def test_figures_and_their_errors_agree_with_r(case):
    ours = [*map(scored(cohort(*case)).estimate, ("auc", "brier", "harrell_c", "uno_c"))]
    values, errors = FROM_R[case]
    assert [one.value for one in ours] == pytest.approx(values, abs=0.001 if case[2] else 0.0001)
    assert [one.variance() ** 0.5 for one in ours[: len(errors)]] == pytest.approx(errors, abs=0.0003)


def test_the_observed_share_has_greenwoods_error():
    table = cohort(0, 1, 0)
    events = table["time"][(table["status"] == 1) & (table["time"] <= 4.1)].value_counts()
    at_risk = np.array([(table["time"] >= time).sum() for time in events.index])
    survival = (1 - events / at_risk).prod()
    error = survival * (events / at_risk / (at_risk - events)).sum() ** 0.5
    value, low, high = scored(table).observed(1)
    assert value == pytest.approx(1 - survival)
    assert (high - low) / 2 / 1.96 == pytest.approx(error, rel=0.003)
    assert scored(table).estimate("observed_expected").value == pytest.approx(value / table["risk"].mean())


def test_concordance_is_the_sum_over_the_pairs_of_each_fold():
    rng = np.random.default_rng(0)
    time, cause, folds = rng.integers(1, 9, 200).astype(float), *rng.integers(3, size=(2, 200))
    risk, weights = rng.integers(20, size=200) - time, rng.random(200)
    outlasts = (time > time[:, None]) | ((time == time[:, None]) & (cause == 0)) | (cause == 2)
    pairs = np.outer(weights * (cause == 1), weights) * outlasts * (folds == folds[:, None])
    wins = pairs * (np.sign(risk[:, None] - risk) + 1) / 2
    found = harrell_c(time, cause, risk, weights, folds)
    excess = (wins - found.value * pairs) / pairs.sum()
    assert found.value == pytest.approx(wins.sum() / pairs.sum())
    np.testing.assert_allclose(found.influence, excess.sum(axis=0) + excess.sum(axis=1), atol=1e-12)


def test_rows_without_a_time_change_no_figure():
    table = cohort(1, 0, 1, rows=400)
    padded = pd.concat([table, table.head(30).assign(time=np.nan)])
    pd.testing.assert_frame_equal(scored(padded).figures(), scored(table).figures(), rtol=1e-3)


def test_both_cs_score_a_structured_outcome_and_need_follow_up():
    table = cohort(0, 0, 0, rows=300)
    X, y = table[["x"]], np.rec.fromarrays([table["status"] == 1, table["time"]], names="died,time")
    model = Survival(estimator="cox").fit(X, y)
    assert scorer("harrell_c")(model, X, y) == pytest.approx(model.score(X, y))
    assert cross_val_score(model, X, y, scoring=scorer("uno_c"), cv=2, error_score="raise").min() > 0.6
    with pytest.raises(SutureError, match="needs follow-up"):
        scorer("uno_c")(Classifier(estimator="logistic").fit(X, table["status"]), X, table["status"])
