from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from suture import Outcome, SutureError, evaluate
from suture.tables.matrix.schema import Schema
from suture.validation.diagnostics.strata import by_stratum, levels_of
from suture.validation.held_out import HeldOut


class Study:
    """The true model's risks by 5 years. ``losses`` turns the table and unit exponentials into times."""

    def __init__(self, losses, rows=4_000, seed=0, noise=2):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.normal(size=(rows, noise + 1))).add_prefix("x")
        self.table = table.assign(site=rng.integers(2, size=rows), year=rng.integers(2000, 2010, rows))
        self.table.loc[::7, "x1"] = np.nan
        self.hazard = 0.07 * np.exp(0.8 * table["x0"] + 0.5 * self.table["site"]).to_numpy()
        self.end = rng.exponential(1 / self.hazard)
        loss = np.asarray(losses(self.table, rng.exponential(size=rows)))
        time = pd.Series(np.minimum(self.end, loss), name="years")
        self.plain = Outcome.of(self.end <= loss, event=True, time=time, horizon=5)
        values = self.table.to_numpy(float)
        self.outcome = self.plain.given(values, Schema.of_numbers(self.table, values))
        curves = -np.expm1(-np.outer(self.hazard, self.outcome.kind.times))
        self.risks = np.column_stack([1 - curves[:, -1], curves[:, -1]])
        self.scored = HeldOut.once(self.outcome, self.risks, curves=curves)

    def errors(self, scored):
        """Against complete follow-up of the same rows."""
        rows = scored.outcome.kind.scorable(scored.outcome)
        complete = HeldOut.once(Outcome.of(self.end[rows] <= 5), self.risks[rows])
        slopes = [one.estimate("calibration_slope").value for one in (scored, complete)]
        return abs(scored.observed(1).value - complete.observed(1).value), abs(slopes[0] - slopes[1])


def closing_date(table, draws):
    return np.minimum(2012 - table["year"] - np.linspace(0.01, 0.99, len(table)), draws / 0.03)


@pytest.mark.parametrize(
    "losses",
    [
        lambda table, draws: draws / (0.1 * 2.7 ** table["x0"]),
        lambda table, draws: np.where(table["site"], 7 * draws**3, 5.5 * draws**0.25),
    ],
    ids=["steady", "crossing"],
)
def test_weights_that_see_the_predictors_give_the_figures_of_complete_follow_up(losses):
    study = Study(losses, rows=30_000)
    share, slope = study.errors(study.scored)
    assert share < 0.006 and slope < 0.05
    assert study.errors(replace(study.scored, outcome=study.plain))[0] > 0.012


def test_many_slight_effects_are_found_together():
    study = Study(lambda table, draws: draws / (0.1 * 1.05 ** table.filter(like="x").sum(axis=1)), noise=30)
    assert study.outcome.follow_up.censoring.dependence.columns > 30


def test_a_gap_can_tell_who_is_lost():
    study = Study(lambda table, draws: draws / np.where(table["x1"].isna(), 2, 0.05))
    assert [one.who for one in study.scored.unfollowed] == ["'x1' is missing"]


@pytest.mark.parametrize(("rows", "noise"), [(12, 2), (100, 2_000), (2_000, 10)])
def test_independent_censoring_gets_kaplan_meier_weights(rows, noise):
    study = Study(lambda table, draws: draws / 0.1, rows, noise=noise)
    np.testing.assert_array_equal(study.outcome.weights(), study.plain.weights())
    assert study.scored.unfollowed == []
    assert "Kaplan-Meier" in study.outcome.kind.describe_weights(study.outcome)


def test_mild_dependence_leaves_nobody_out():
    study = Study(lambda table, draws: draws / (0.15 * 1.5 ** table["x0"]))
    assert study.scored.unfollowed == []
    assert "Cox model of censoring on 'x0'." in study.outcome.kind.describe_weights(study.outcome)


def test_late_entrants_are_named_and_left_out_with_their_events():
    study = Study(closing_date)
    (found,), is_late = study.scored.unfollowed, (study.table["year"] >= 2007).to_numpy()
    assert (found.horizon, found.rows, found.who, found.earlier) == (
        5,
        is_late.sum(),
        "'year' is 2007 or more",
        2,
    )
    assert (
        f"At 2 (years) everybody can be scored: AUC {study.scored.at(2).estimate('auc').value:.3f}"
        in found.text
    )
    assert (study.outcome.labels[is_late] == 1).any() and not study.outcome.weights()[is_late].any()
    share, slope = study.errors(study.scored)
    assert share < 0.006 and slope < 0.05
    assert f"without the {found.rows:,} rows" in study.outcome.describe()
    by_year = by_stratum(study.scored, levels_of(study.table["year"]))
    assert by_year["auc"].isna().tolist() == by_year["observed"].isna().tolist() == [False] * 7 + [True] * 3


def test_a_few_patients_with_many_rows_are_not_described():
    study = Study(closing_date, rows=600)
    patients = np.where(study.table["year"] >= 2007, np.arange(600) % 3, np.arange(600) + 3)
    (found,) = replace(study.scored, groups=patients).unfollowed
    assert not found.who and "2007" not in found.text


def test_a_drug_that_came_later_does_not_look_harmful():
    rng, rows = np.random.default_rng(1), 12_000
    is_new = rng.random(rows) < 0.5
    end, loss = (
        rng.exponential(-5 / np.log(0.7), rows),
        np.where(is_new, *rng.uniform([[1], [6]], [[6], [12]], (2, rows))),
    )
    X = pd.DataFrame({"drug": np.where(is_new, "new", "old"), "age": rng.normal(60, 9, rows)})
    outcome = Outcome.of(end <= loss, event=True, time=np.minimum(end, loss), horizon=5)
    scored = evaluate("logistic", X, outcome, folds=2, repeats=1, baseline=False).scored
    by_drug = by_stratum(scored, levels_of(X["drug"]))
    np.testing.assert_allclose(by_drug[["observed", "predicted"]], 0.3, atol=0.02)
    risks = np.column_stack([0.6 - 0.1 * is_new, 0.4 + 0.1 * is_new])
    assert HeldOut.once(scored.outcome, risks).estimate("auc").value == pytest.approx(0.5, abs=0.02)
    later = replace(scored, outcome=scored.outcome.with_horizons(6.5))
    assert [one.who for one in later.unfollowed] == ["'drug' is 'new'"]


def test_a_horizon_is_refused_where_every_event_is_among_the_unfollowed():
    is_new = np.arange(200) % 2
    time = np.linspace(0.1, 2, 200) + 6 * (1 - is_new)
    outcome = Outcome.of(is_new * (np.arange(200) % 3 == 0), event=1, time=time, horizon=5)
    with pytest.raises(
        SutureError, match=r"Going by 'arm', 100 of 200 rows .* none of the rest had the event"
    ):
        outcome.given(1.0 * is_new[:, None], Schema.of_numbers(["arm"], is_new[:, None]))


def test_several_horizons_are_all_named_and_the_last_decides():
    outcome = Study(closing_date, rows=100).plain.with_horizons([1, 2, 5])
    assert outcome.kind.describe().endswith("by 1, 2 and 5 (years)")
    assert outcome.kind.describe_output(outcome.kind.rule()).endswith("applies to the risk by 5.")
    assert "had the event by 5," in outcome.describe()
