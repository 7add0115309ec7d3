import numpy as np
import pandas as pd
import pytest
from clustered_studies import dropout
from pytest import approx
from support import run

from suture import Delta, MultipleImputer, SutureError, SutureWarning, pool_formula

TABLE, FORMULA, ACTIVE = dropout(), "y ~ C(arm, ref='control') + baseline", "arm = active"


def pooled(delta, table=TABLE, draws=3, **options):
    return pool_formula(table, FORMULA, delta=delta, draws=draws, sweeps=1, random_state=0, **options)


def test_a_delta_shifts_only_the_imputed_values_in_its_rows():
    deltas = [Delta(2, ACTIVE), Delta(-1, "arm = control and baseline > 0")]
    plain, shifted = (
        MultipleImputer(1, delta=d, random_state=0).impute(TABLE)[0] for d in (None, {"y": deltas})
    )
    expected = np.where(TABLE["arm"] == "active", 2, -1 * (TABLE["baseline"] > 0)) * TABLE["y"].isna()
    assert (shifted["y"] - plain["y"]).tolist() == approx(expected.tolist())


def test_a_range_agrees_with_mice():
    """mice with 200 imputations, and the delta added by its ``post``."""
    steps = pooled({"y": Delta([0.5, 1], ACTIVE)}, draws=50).tipping.table().loc["arm[active]"]
    assert steps["estimate"].tolist() == approx([-0.49789, -0.342212, -0.186534], abs=0.03)
    assert steps["estimate"].diff().tolist()[1:] == approx([0.155678] * 2, abs=1e-6)
    assert steps["std_error"].tolist() == approx([0.119157, 0.120116, 0.123282], rel=0.06)


@pytest.mark.parametrize("is_category", [False, True])
def test_each_step_is_the_analysis_with_that_one_delta(is_category):
    table = TABLE.assign(y=(TABLE["y"] > 0).map({True: "yes", False: "no"}).mask(TABLE["y"].isna()))
    ranged, single = (
        pooled({"y": Delta({"yes": size} if is_category else size, ACTIVE)}, table if is_category else TABLE)
        for size in ([-1, 2], 2)
    )
    step = ranged.tipping.table().xs(2.0, level="delta")
    pd.testing.assert_frame_equal(step, single.table()[step.columns])
    assert step["estimate"]["arm[active]"] > ranged.table()["estimate"]["arm[active]"] + 0.2


def test_the_interval_ends_at_no_effect_at_the_tipping_point():
    points = pooled({"y": Delta(np.arange(-2, 2, 0.5), ACTIVE)}).tipping.points().set_index("term")
    found = pooled({"y": Delta(points["delta"]["arm[active]"], ACTIVE)}).table()
    assert found["high"]["arm[active]"] == approx(0, abs=0.005) and "baseline" not in points.index


def test_the_command_says_where_the_conclusion_changes(tmp_path):
    TABLE.to_csv(table := tmp_path / "trial.csv", index=False)
    command = ["pool", table, "--formula", FORMULA, "--draws", 3, "--delta"]
    page, steps = tmp_path / "tipping.html", tmp_path / "steps.csv"
    printed = run(*command, f"y=0..1.2 by 0.5 where {ACTIVE}", "--tipping", page, "-o", steps)
    assert "The conclusion on arm[active] changes at a delta of about" in printed
    assert "changes at a delta" in page.read_text() and "<img" in page.read_text()
    assert pd.read_csv(steps)["delta"].unique().tolist() == [0, 0.5, 1, 1.2]
    assert "does not change for any delta from -2 to 0" in run(*command, f"y=-2..-1 where {ACTIVE}")
    printed = run(*command, "y=1")
    assert "outcome is imputed" in printed and "shifts the imputed 'y' by 1" in printed
    assert "missing at random" not in printed
    for unreadable in ("y=0..", "y=1..1", "y=0..1 by 0", "y=0..inf", "y=1 where"):
        assert "--delta" in run(*command, unreadable, expect=1)


@pytest.mark.parametrize(
    ("delta", "options", "message"),
    [
        ({"y": [Delta([0, 1], ACTIVE), Delta([0, 1])]}, {}, "Only one delta"),
        (5, {}, "needs its column"),
        ({"other": [0, 1]}, {"table": TABLE.assign(other=TABLE["y"].shift())}, "not in the formula"),
        ({"y": range(500)}, {}, "2 to 101"),
        ({"y": Delta(1, "arm = placebo")}, {}, "placebo"),
        ({"y": Delta(1, "baseline > 99")}, {}, "no gaps to impute where"),
        ({"y": 1}, {"impute_outcome": False}, "shifts imputed outcomes"),
    ],
)
def test_deltas_that_cannot_apply_are_refused(delta, options, message):
    with pytest.raises(SutureError, match=message):
        pooled(delta, **options)


def test_a_range_cannot_be_written_as_imputations():
    with pytest.raises(SutureError, match="give one size"):
        MultipleImputer(2, delta={"y": [0, 1]}).impute(TABLE)


def test_gaps_whose_condition_is_unknown_are_counted():
    with pytest.warns(SutureWarning, match="passes over"):
        pooled({"y": Delta(1, ACTIVE)}, TABLE.assign(arm=TABLE["arm"].mask(TABLE.index < 20)))
