import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

from suture import Outcome
from suture.estimators.card import CohortSummary, ColumnSummary
from suture.reporting.sections.strata import strata_checks
from suture.tables.matrix.schema import Column, Schema
from suture.validation.diagnostics import curves
from suture.validation.diagnostics.cohort import by_outcome, characteristics, shifts, summarise
from suture.validation.diagnostics.disclosure import histogram, inner_range, moments, quantiles
from suture.validation.diagnostics.strata import by_stratum
from suture.validation.diagnostics.suppression import Counts, cross_counts
from suture.validation.held_out import HeldOut

SEX = Column("sex", "category", 0, 1, ("f", "m"))
NUMBER = Column("x", "number", 0, 1)


def rows_of(counts):
    """Each row's level and part, from a table of counts."""
    counts = np.array(counts)
    return np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), counts.shape[1])


def crossed(counts):
    codes, parts = rows_of(counts)
    return cross_counts(codes, parts, np.arange(len(codes)), np.shape(counts))


def texts(counts):
    found = crossed(counts)
    return [found[row].texts() for row in range(len(counts))]


def test_a_range_runs_from_the_fifth_patient_at_each_end():
    values = np.arange(20.0)
    assert inner_range(values, np.arange(20)) == (4, 15)
    assert inner_range(values, np.arange(20).clip(0, 14)) == (4, 10)  # The top six rows are one patient's.
    assert np.isnan(inner_range(values[:8], np.arange(8))).all()


@pytest.mark.parametrize(("patients", "shown"), [(8, 0), (9, 1), (16, 1), (17, 3)])
def test_a_quantile_needs_five_patients_on_each_side(patients, shown):
    found = quantiles(np.arange(patients, dtype=float), np.arange(patients), (0.25, 0.5, 0.75))
    assert np.isfinite(found).sum() == shown


def test_a_mean_is_withheld_where_a_few_patients_make_it():
    values, each = np.random.default_rng(0).lognormal(size=200), np.arange(200)
    assert moments(values, each) == pytest.approx((values.mean(), values.std(ddof=1)))
    assert np.isnan(moments(np.where(each < 1, 1e4, values), each)).all()
    dose = np.where(each < 6, 2.5, 0)
    assert moments(dose, each)[0] == pytest.approx(0.075)
    assert np.isnan(moments(dose, each.clip(5))).all()


def test_thin_bins_share_their_rows():
    bins = np.repeat(np.arange(6), [20, 0, 2, 4, 9, 1])
    assert histogram(bins, np.arange(36), 6).tolist() == [20, 0, 3, 3, 5, 5]


def test_a_small_count_takes_the_largest_with_it():
    codes = np.repeat([0, 1, 2], [30, 100, 2])
    assert Counts.of(codes, np.arange(132), 4).texts() == ["30", "98 to 101", "<5", "0"]


def test_one_patients_visits_are_a_small_count():
    codes = np.repeat([0, 1], [100, 6])
    assert Counts.of(codes, np.arange(106).clip(0, 100), 2).texts() == ["98 to 105", "<5"]


def test_a_table_without_small_cells_is_exact():
    assert texts([[50, 5], [0, 9]]) == [["50", "5"], ["0", "9"]]


def test_a_small_cell_hides_the_corners_of_one_rectangle():
    assert texts([[80, 40], [20, 10], [9, 2], [0, 0]]) == [
        ["79 to 82", "38 to 41"],
        ["20", "10"],
        ["7 to 10", "<5"],
        ["0", "0"],
    ]


def test_a_lone_patients_outcome_does_not_show():
    assert texts([[70, 29], [0, 1]]) == texts([[69, 30], [1, 0]])


@pytest.mark.parametrize("seed", range(40))
def test_no_small_cell_can_be_worked_out(seed):
    rng = np.random.default_rng(seed)
    counts = rng.choice([0, 1, 1, 2, 4, 4, 5, 6, 12, 40], (rng.integers(2, 6), rng.integers(2, 5)))
    counts[0] += 10
    found, (codes, _) = crossed(counts), rows_of(counts)
    totals, (down, across) = Counts.of(codes, np.arange(len(codes)), len(counts)), counts.shape
    assert ((found.low <= counts) & (counts <= found.high)).all()
    by_row, by_column = np.kron(np.eye(down), np.ones(across)), np.tile(np.eye(across), down)
    known = {
        "A_ub": np.vstack([by_row, -by_row]),
        "b_ub": np.append(totals.high, -totals.low),
        "A_eq": by_column,
        "b_eq": counts.sum(axis=0),
        "bounds": np.column_stack([found.low.ravel(), found.high.ravel()]),
    }
    for cell in np.eye(counts.size)[((counts > 0) & (counts < 5)).ravel()]:
        assert -linprog(-cell, **known).fun - linprog(cell, **known).fun > 0.99


def test_a_few_censored_patients_get_no_column_of_their_own():
    time = np.repeat([0.5, 0.7, 2], [30, 2, 68])
    outcome = Outcome.of(time == 0.5, time=time, horizon=1)
    table = by_outcome(np.arange(100.0)[:, None], Schema((NUMBER,)), outcome, np.arange(100))
    assert dict(zip(table["group"], table["rows"], strict=True)) == {
        "All": 100,
        "No event, or censored": 70,
        "Event": 30,
    }


def test_the_mean_of_a_few_does_not_follow_from_the_others():
    values = np.where(np.arange(100) < 52, np.arange(100.0), np.nan)[:, None]
    table = by_outcome(values, Schema((NUMBER,)), Outcome.of(np.arange(100) >= 50), np.arange(100))
    means = table.query("level == ''")["mean"]
    assert means.tolist() == pytest.approx([25.5, np.nan, np.nan], nan_ok=True)


def test_a_stored_summary_does_not_tell_one_patient_from_three():
    def stored(men):
        values = (np.arange(100.0) < men)[:, None] * 1.0
        return summarise(values, Schema((SEX,)), Outcome.of(np.arange(100) % 2)).columns[0].counts

    assert stored(1) == stored(3) == (100, -4)
    assert stored(5) == (95, 5)


def test_an_older_models_exact_counts_are_withheld_too():
    old = CohortSummary(
        100, 1.0, (0.5, 0.5), (ColumnSummary(100, 0, np.nan, np.nan, (np.nan,) * 3, (99, 1)),)
    )
    table = characteristics({"First": old}, Schema((SEX,)))
    assert table["level"].tolist() == ["f", "(other)", "(missing)"]
    assert table["withheld"].tolist()[:2] == ["96 to 99", "<5"]


def test_another_unit_shows_though_a_far_value_withholds_the_mean():
    values, outcome = np.random.default_rng(0).normal(10, 1, (100, 1)), Outcome.of(np.arange(100) % 2)
    values[0] = 1e6
    first, second = (summarise(each, Schema((NUMBER,)), outcome) for each in (values, values * 88))
    assert np.isnan(first.columns[0].mean)
    assert shifts(first, second, Schema((NUMBER,)))["difference"].item() > 5


def strata_of(counts, groups=None):
    codes, events = rows_of(counts)
    risks = np.random.default_rng(0).uniform(0.3, 0.4, len(codes))
    scored = HeldOut.once(Outcome.of(events), np.column_stack([1 - risks, risks]), groups)
    return by_stratum(scored, pd.Categorical.from_codes(codes, list("abc")))


def test_a_stratum_of_one_patient_joins_the_largest():
    found = strata_of([[20, 10], [60, 30], [0, 12]], np.arange(132).clip(0, 120))
    assert found[["stratum", "rows", "events"]].to_numpy().tolist() == [
        ["a", 30, 10],
        ["b + (other)", 102, 42],
    ]


def test_a_stratums_few_events_are_withheld_but_its_miscalibration_is_not():
    found = strata_of([[20, 10], [60, 30], [50, 2]])
    assert found["events_withheld"].tolist()[1:] == ["28 to 31", "<5"]
    shown = found[["events", "observed", "sensitivity_low", "auc", "predicted"]].notna().to_numpy()
    assert shown.tolist() == [[1, 1, 1, 1, 1], [0, 0, 0, 1, 1], [0, 0, 0, 0, 1]]
    assert "Risks are too high where 'ward' is 'c'." in strata_checks({"ward": found}, 0.5)


def test_no_curve_or_threshold_sets_one_patient_apart():
    risks = np.append(np.tile([0.12, 0.22], 50), [0.95] * 6)
    events = np.append(np.arange(100) % 5 == 0, [True] * 6)
    scored = HeldOut.once(
        Outcome.of(events), np.column_stack([1 - risks, risks]), np.arange(106).clip(0, 100), 0.2
    )
    assert curves.threshold_table(scored)["threshold"].tolist() == [0.15, 0.2]
    assert not curves.decision_curve(scored, 1)["threshold"].between(0.23, 0.95).any()
    assert np.flatnonzero(curves.risk_spread(scored, 1)).tolist() == [2, 4]
