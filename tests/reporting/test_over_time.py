"""What a report shows of whole curves. The numbers from R are survival's `survfit` and pmsampsize 1.1.3."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import run

import suture
from suture import Outcome
from suture.estimators.chain import two_classes
from suture.metrics.sample_size import largest_survival_r_squared, riley_survival
from suture.tables.matrix.encoding import encode, infer_schema
from suture.tasks.validate.results_json import validation_json
from suture.validation.diagnostics import over_time
from suture.validation.held_out import HeldOut

pytestmark = pytest.mark.filterwarnings("ignore::suture.SutureWarning")
OUTCOME = {"time": "years", "event": "relapse", "competing": "death"}


def cohort(rows=800, seed=0):
    """Relapse follows x, and death competes with it. The times have ties."""
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, rows)).round(2)
    relapse, death = rng.exponential(6 / np.exp(0.8 * x)), rng.exponential(12 / np.exp(0.5 * z))
    times = np.array([rng.uniform(1, 10, rows), relapse, death])
    status = np.array(["none", "relapse", "death"])[times.argmin(axis=0)]
    return pd.DataFrame({"x": x, "z": z, "years": np.ceil(20 * times.min(axis=0)) / 20, "status": status})


def true_curves(table, horizon=5, groups=None, **endings):
    endings = endings or {"competing": "death"}
    outcome = Outcome.of(table["status"], time=table["years"], event="relapse", horizon=horizon, **endings)
    relapse, death = np.exp(0.8 * table[["x"]].to_numpy()) / 6, np.exp(0.5 * table[["z"]].to_numpy()) / 12
    death *= "competing" in endings
    curves = relapse / (relapse + death) * -np.expm1(-(relapse + death) * outcome.kind.times)
    return HeldOut.once(outcome, two_classes(curves[:, -1]), groups, curves=curves)


def ranked_by_x(held_out, table):
    return replace(held_out, risks=two_classes(1 / (1 + np.exp(-table["x"].to_numpy())))[None])


def test_the_groups_curves_are_aalen_johansens():
    table = cohort()
    groups = over_time.risk_groups(ranked_by_x(true_curves(table), table))
    assert len(groups) == 4
    lowest, highest = (over_time.incidence_curve(groups[at]).set_index("time") for at in (0, 3))
    assert lowest.loc[5, "observed"] == pytest.approx(0.23028661)
    assert highest.loc[5, "observed"] == pytest.approx(0.7589853)
    for curve, error in ((lowest, 0.03202183), (highest, 0.03286571)):
        width = curve.loc[5, "observed_high"] - curve.loc[5, "observed_low"]
        assert width / (2 * 1.96 * error) == pytest.approx(1, abs=0.02)
    assert over_time.numbers_at_risk(groups[0])["at_risk"].tolist() == [205, 178, 132, 99, 76, 53]
    assert over_time.numbers_at_risk(groups[3])["at_risk"].tolist() == [200, 113, 57, 29, 17, 10]


def test_without_a_competing_event_they_are_kaplan_meiers():
    table = cohort()
    groups = over_time.risk_groups(true_curves(table, censored=["none", "death"]))
    found = [over_time.incidence_curve(groups[at])["observed"].iloc[-1] for at in (0, 3)]
    assert found == pytest.approx([0.2734343, 0.8682060])


def test_true_curves_lie_on_the_observed_and_beat_one_curve_for_everybody():
    held_out = true_curves(cohort(20_000))
    for group in over_time.risk_groups(held_out):
        curve = over_time.incidence_curve(group).dropna()
        assert len(curve) > 15 and (curve["observed"] - curve["predicted"]).abs().max() < 0.02
    same = np.broadcast_to(held_out.curves.mean(axis=1, keepdims=True), held_out.curves.shape)
    scores = over_time.scores_over_time(held_out, replace(held_out, curves=same))
    assert 6 <= len(scores) <= 12 and scores["time"].iloc[-1] == 5
    assert scores["null_brier"].to_numpy() == pytest.approx(scores["baseline_brier"], abs=1e-4)
    assert (scores["brier"] < scores["null_brier"]).all() and (scores["auc_low"] > 0.65).all()
    assert scores["baseline_auc"].to_numpy() == pytest.approx(0.5)


def test_observed_curves_allow_for_censoring_that_a_group_hides():
    """Those whom x puts at risk are lost sooner, and the groups are made without x."""
    table = cohort(6_000)
    lost = np.random.default_rng(1).exponential(6 / np.exp(0.7 * table["x"]))
    table.loc[lost < table["years"], "status"] = "none"
    table["years"] = table["years"].clip(upper=lost)
    plain = ranked_by_x(true_curves(table), table.assign(x=table.index % 2))
    schema = infer_schema(table[["x", "z"]], ["x", "z"])[0]
    weighted = replace(plain, outcome=plain.outcome.given(encode(table, schema), schema))

    def bias(held_out):
        ends = [over_time.incidence_curve(group).iloc[-1] for group in over_time.risk_groups(held_out)]
        return np.mean([end["observed"] - end["predicted"] for end in ends])

    assert bias(plain) < -0.04 and abs(bias(weighted)) < 0.02


@pytest.mark.parametrize(("patients", "visits"), [(40, 1), (130, 1), (130, 6), (400, 1)])
def test_no_step_or_count_rests_on_few_patients(patients, visits):
    table = cohort(patients, seed=1)
    table = table.loc[table.index.repeat(visits)]
    for group in over_time.risk_groups(true_curves(table, groups=table.index.to_numpy())):
        own = table[~table.index.duplicated()].loc[np.unique(group.groups)]
        relapses = own["years"][own["status"] == "relapse"].to_numpy()
        shown = over_time.incidence_curve(group).dropna()["time"].to_numpy()
        assert len(shown) and np.diff((relapses[:, None] <= shown).sum(axis=0), prepend=0).min() >= 5
        assert (own["years"] >= shown[-1]).sum() >= 5
        exact = over_time.numbers_at_risk(group).query("not is_rough")["at_risk"]
        assert exact.iloc[0] == len(own) and not {1, 2, 3, 4} & {*exact, *-exact.diff()}


def test_a_group_of_few_events_joins_its_neighbour():
    table = cohort()
    spared = table.index[(table["x"] <= table["x"].quantile(0.25)) & (table["status"] == "relapse")]
    table.loc[spared[3:], "status"] = "none"
    groups = over_time.risk_groups(ranked_by_x(true_curves(table), table))
    assert [round(len(group.outcome), -2) for group in groups] == [400, 200, 200]


@pytest.mark.parametrize(
    ("given", "expected", "largest"),
    [((30, 0.051, 0.065, 2.07, 2), (5143, 1039), 0.5547265), ((10, 0.3, 0.2, 3, 5), (247, 196), 0.8368346)],
)
def test_riley_for_survival_matches_pmsampsize(given, expected, largest):
    sizes, (_, _, rate, mean, horizon) = riley_survival(*given), given
    assert sizes[:2] == expected
    assert largest_survival_r_squared(rate * mean) == pytest.approx(largest, abs=1e-3)

    def margin(rows):  # The lower side of pmsampsize's interval, which is the wider.
        return np.exp(-horizon * (rate - 1.96 * (rate / (mean * rows)) ** 0.5)) - np.exp(-horizon * rate)

    assert margin(sizes.overall_risk) <= 0.05 < margin(sizes.overall_risk - 1)


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("curves")
    cohort().to_csv(folder / "first.csv", index=False)
    flags = [part for name, value in OUTCOME.items() for part in (f"--{name}", value)]
    arguments = "--target", "status", *flags, "--model", "cox", "--repeats", 1, "-o", folder / "out"
    return folder / "out", run("fit", folder / "first.csv", *arguments)


def test_a_fit_says_at_which_horizons_it_stands(fitted):
    folder, said = fitted
    results = json.loads((folder / "results.json").read_text())
    assert results["horizons"] == [row["horizon"] for row in results["by_horizon"]] == [1, 3, 5]
    assert "1, 3 and 5 (years). suture picked these horizons from the follow-up (--horizon changes" in said
    assert "All this is at the last horizon, 5." in said and "By Events Observed Predicted AUC" in said
    table = cohort()
    for row in results["by_horizon"]:
        assert row["events"] == ((table["status"] == "relapse") & (table["years"] <= row["horizon"])).sum()
        assert row["at_risk"] == (table["years"] >= row["horizon"]).sum()
    assert results["by_horizon"][-1]["auc"] == results["figures"]["auc"]["value"]
    drawn = {path.stem for path in (folder / "report_figures").iterdir()}
    assert {"risk_groups", "auc_over_time", "brier_over_time", "calibration_1", "calibration_3"} <= drawn


def test_the_sample_size_counts_censored_rows_and_validates_r_squared(fitted):
    sizes = pd.read_csv(fitted[0] / "report_tables" / "sample_size.csv")
    # R's coxph has an apparent 0.232 on these rows.
    assert sizes["basis"][0] == "as validated" and 0.21 < sizes["r_squared"][0] < 0.24
    assert "and 800 were followed" in (fitted[0] / "report.html").read_text()


def test_a_validation_at_new_horizons(fitted):
    model = fitted[0] / "model.suture"
    result = suture.validate(model, cohort(300, seed=2), horizon=[0.01, 3, 4], recalibrate=True)
    made = suture.report(result)
    assert "The model holds no earlier figures for this horizon." in made.verdict
    assert "log hazard ratios were multiplied" in made.html and "log odds" not in made.html
    saved = json.loads((fitted[0] / "results.json").read_text())["by_horizon"][1]["auc"]
    assert made.tables["horizons"]["earlier_auc"].tolist() == pytest.approx(
        [np.nan, saved, np.nan], nan_ok=True
    )


def test_a_horizon_of_few_events_shows_no_figures(fitted):
    table = cohort(100, seed=2)
    assert 0 < ((table["status"] == "relapse") & (table["years"] <= 0.1)).sum() < 5
    early, late = over_time.horizon_table(
        suture.validate(fitted[0] / "model.suture", table, horizon=[0.1, 3])
    ).iloc
    assert early[["events", "observed", "auc", "brier", "observed_expected"]].isna().all()
    assert late.notna().all()


def test_patients_who_entered_too_late_are_said_to_be_left_out(fitted):
    table = cohort(1_500, seed=3)
    is_cut = (table["z"] > 0.5) & (table["years"] > 3.6)
    table.loc[is_cut, ["years", "status"]] = 3.6, "none"
    result = suture.validate(fitted[0] / "model.suture", table, horizon=5)
    made, text = suture.report(result), result.scored.unfollowed[0].text
    assert text in made.checks and json.loads(validation_json(result))["unfollowed"][0]["text"] == text
    earlier, last = made.tables["horizons"].iloc
    assert (earlier["horizon"], earlier["is_horizon"], earlier["left_out"]) == (3, False, 0)
    assert last["left_out"] == pytest.approx((table["z"] > 0.5).sum(), rel=0.1)
    assert made.html.count("From 3.75 on, patients who could not be followed") == 6  # Captions and alt texts.


def test_a_method_of_classes_has_no_curves_to_show():
    made = suture.report(suture.fit(cohort(200), "status", **OUTCOME, horizon=3, model="logistic", repeats=1))
    assert "Over time" not in made.html and "have a known outcome" in made.html
