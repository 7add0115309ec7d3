"""The report of a number, of a scale, and of weighted rows."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from suture import Outcome, ReadOptions, Regressor, SutureError, fit, report
from suture.base.measurements import measured
from suture.metrics.sample_size import riley_continuous
from suture.reporting.document import Plot, Table
from suture.reporting.sections.performance import dominance_checks
from suture.reporting.sections.strata import strata_checks
from suture.tables.matrix.schema import Column, Schema
from suture.tasks.fit.results_json import results_json
from suture.validation.diagnostics.cohort import by_outcome, characteristics, shifts, summarise
from suture.validation.diagnostics.curves import confusion
from suture.validation.diagnostics.disclosure import moments
from suture.validation.diagnostics.grades import step_table
from suture.validation.diagnostics.residuals import by_prediction, residual_histogram
from suture.validation.diagnostics.strata import by_stratum
from suture.validation.held_out import HeldOut

ROWS = 200
SCHEMA = Schema((Column("x", "number", -9, 9), Column("sex", "category", 0, 1, ("f", "m"))))


def survey():
    """Rows with a high ``x`` weigh more, so that weighted and plain figures differ."""
    rng = np.random.default_rng(3)
    x, sex = rng.normal(size=ROWS).round(2), rng.integers(2, size=ROWS)
    y = (10 + x + sex + rng.normal(size=ROWS)).round(2)
    return pd.DataFrame({"x": x, "sex": sex, "y": y, "w": np.exp(0.5 * x + 0.5 * sex).round(2)})


def scored(observed, expected, weights=None, groups=None):
    outputs = np.add.outer(np.asarray(expected), [0, -1.645, 1.645])
    return HeldOut.once(Outcome.of(observed, continuous=True, weights=weights), outputs, groups)


def words_of(document):
    """All that is said, but for the equation and the checklist's own topics."""
    said = [document.subject, *document.verdict, *document.checks]
    for section in (one for one in document.sections if one.blocks and one.title != "Equation"):
        said.append(section.title)
        for block in section.blocks:
            if isinstance(block, Table):
                said += [
                    *block.headers,
                    *(" ".join(row[2 * (block.name == "tripod") :]) for row in block.rows),
                ]
            elif isinstance(block, Plot):
                said += [
                    block.caption,
                    *(axes.get_xlabel() + axes.get_ylabel() for axes in block.figure.axes),
                ]
            else:
                said.append(block.text)
    return " ".join(said)


@pytest.mark.parametrize(
    ("parameters", "r_squared", "variation", "criteria"),
    [
        (25, 0.2, 0.6 / 1.9, (918, 401, 259)),
        (8, 0.7, 15 / 120, (43, 50, 242)),
        (3, 0.02, 2 / 5, (346, 60, 237)),
        (60, 0.45, 25 / 40, (867, 661, 294)),
        (2, 0.3, 3 / 10, (4, 29, 236)),
    ],
)
def test_the_size_for_a_number_is_that_of_pmsampsize(parameters, r_squared, variation, criteria):
    """pmsampsize 1.1.3, with type = "c"."""
    sizes = riley_continuous(parameters, r_squared, variation)
    assert sizes[:3] == criteria and max(sizes) == max(criteria)


def test_a_widely_spread_number_needs_the_rows_to_know_its_mean():
    """The margin is 1.962 x 2 x sqrt(0.7 / n) of the mean, which reaches 10% between 1,078 and 1,079 rows."""
    assert max(riley_continuous(5, 0.3, 2)) == 1079


def test_digits_suit_the_unit():
    assert measured((40210.4, 38100.2, 42400.0)) == "40,210 (38,100 to 42,400)"
    assert measured((0.002041, -0.0000001, 0.00221)) == "0.00204 (0.00000 to 0.00221)"


def test_a_weighted_table_1_agrees_with_r():
    """survey's svymean, svyvar and svyquantile."""
    rows = survey()
    outcome = Outcome.of(rows["y"], weights=rows["w"])
    table = by_outcome(rows[["x", "sex"]].to_numpy(float), SCHEMA, outcome, np.arange(ROWS))
    whole = table[table["group"] == "All"].set_index(["column", "level"])
    assert whole.loc[("x", ""), ["mean", "sd", "q1", "median", "q3"]].tolist() == pytest.approx(
        [0.582091, 1.018176, -0.19, 0.58, 1.21], abs=1e-6
    )
    assert whole.loc[("sex", "m"), "share"] == pytest.approx(0.647587, abs=1e-6)
    assert whole.loc[("sex", "m"), "count"] == rows["sex"].sum()
    assert table["column"][0] == "y"


def test_a_subgroups_weighted_mean_and_clustered_interval_agree_with_r():
    """survey's svymean and confint, with 50 clusters. Ours also leans a little with the skew."""
    rows = survey()
    held_out = scored(rows["y"], 10 + rows["x"], rows["w"], np.arange(ROWS) // 4)
    [found] = by_stratum(held_out, pd.Categorical(["all"] * ROWS)).to_dict("records")
    assert found["observed_mean"] == pytest.approx(11.278751, abs=1e-6)
    ends = [found["observed_mean_low"], found["observed_mean_high"]]
    assert ends == pytest.approx([11.012791, 11.544712], abs=0.03)
    assert found["predicted_mean"] == pytest.approx(10 + 0.582091, abs=1e-6)
    assert "Predictions are too low where 'ward' is 'all'." in strata_checks(
        {"ward": pd.DataFrame([found])}, 0
    )


def test_cohorts_are_compared_by_their_weighted_shares():
    rows = survey()
    values, event = rows[["x", "sex"]].to_numpy(float), rows["y"] > 10
    plain, weighted = (summarise(values, SCHEMA, Outcome.of(event, weights=w)) for w in (None, rows["w"]))
    assert plain.columns[1].counts == weighted.columns[1].counts
    table = characteristics({"here": weighted}, SCHEMA).set_index("level")
    assert table.loc["m", "share"] == pytest.approx(np.average(rows["sex"], weights=rows["w"]))
    assert (shifts(plain, weighted, SCHEMA)["difference"] > 0.1).all()


def test_weights_neither_hide_nor_betray_a_few_patients():
    def shares(rare, weights):
        values = np.column_stack([np.arange(60.0), np.arange(60) < rare])
        table = by_outcome(values, SCHEMA, Outcome.of(np.arange(60) % 2, weights=weights), np.arange(60))
        return table[(table["group"] == "All") & (table["column"] == "sex")][["share", "withheld"]]

    pd.testing.assert_frame_equal(shares(1, np.ones(60)), shares(4, np.ones(60)))
    heavy = np.where(np.arange(60) < 2, 1000.0, 1)
    assert "<5" in shares(2, heavy)["withheld"].tolist()
    assert np.isnan(moments(np.arange(60.0) % 7, np.arange(60), heavy)).all()
    assert "are worth 2" in next(dominance_checks(scored(np.arange(60.0), np.zeros(60), heavy)))


def test_bands_show_a_known_fault_of_calibration_and_of_coverage():
    rng = np.random.default_rng(0)
    expected = rng.uniform(0, 10, 20_000)
    observed = np.where(expected > 5, expected + 1.645, expected) + rng.normal(size=len(expected))
    bands = by_prediction(scored(observed, expected))
    assert (bands["observed"] - bands["predicted"]).tolist() == pytest.approx([0] * 5 + [1.645] * 5, abs=0.1)
    assert bands["coverage"].tolist() == pytest.approx([0.9] * 5 + [0.5] * 5, abs=0.04)
    assert bands["residual_95"][:5].tolist() == pytest.approx([1.645] * 5, abs=0.15)


def test_no_band_or_bin_shows_a_far_outcome():
    rows = survey()
    rows.loc[rows["x"].idxmax(), "y"] = 7777
    held_out = scored(rows["y"], 10 + rows["x"])
    bands, bins = by_prediction(held_out), residual_histogram(held_out)
    assert bands["observed"].isna().tolist() == [False] * 4 + [True]
    assert bands.drop(columns="rows").max(axis=None) < 20 and bins["to"].max() < 5
    assert by_stratum(held_out, pd.Categorical(rows["sex"].astype(str)))["rmse"].isna().sum() == 1
    assert "Go by the MAE" in next(dominance_checks(held_out))


def test_a_grade_of_few_patients_has_no_step_however_many_rows():
    grades, patients = np.repeat([0, 1, 2, 3], [30, 8, 30, 30]), np.arange(98)
    patients[30:38] = 30
    chances = np.eye(4)[grades] * 0.6 + 0.1
    held_out = HeldOut.once(Outcome.of(grades, ordered=True), chances, patients)
    table = step_table(held_out)
    assert table[["step", "rows"]].to_numpy().tolist() == [["1 or higher", 68], ["3 or higher", 30]]
    assert table["predicted"].tolist() == pytest.approx([0.3 + 0.6 * 68 / 98, 0.1 + 0.6 * 30 / 98])
    assert np.diag(confusion(held_out)).tolist() == [30, 38, 30]
    assert np.isnan(
        summarise(chances[:, :1], Schema((SCHEMA[0],)), held_out.outcome, patients).class_shares
    ).all()


def test_the_report_of_a_weighted_number_speaks_of_no_risk():
    rows = survey().assign(y=lambda rows: rows["y"].round().astype(int), ward=["a", "b"] * (ROWS // 2))
    rows.loc[:6, "w"] = 0
    model = Regressor(estimator="ridge", trust="y")
    result = fit(rows, "y", model=model, weights="w", site="ward", against="x", folds=2, repeats=1, jobs=1)
    document, results = report(result), json.loads(results_json(result))
    assert not re.findall(
        r"(?i)\b(?:risks?|class(?:es)?|AUC|alarms?|events?|odds|logistic)\b", words_of(document)
    )
    assert {"calibration", "residuals", "residual_distribution", "coverage", "sites"} <= {*document.figures}
    worth = rows["w"].sum() ** 2 / (rows["w"] ** 2).sum()
    assert results["weights"] == {"column": "w", "effective_rows": pytest.approx(worth)}
    assert (results["rows"]["without_weight"], results["rows"]["without_outcome"]) == (7, 0)
    assert any(f"worth {worth:.0f} of equal weight" in check for check in document.checks)
    assert result.model.trust == ["y"] and result.card.weights == "w"


def test_the_report_of_a_scale_counts_no_rare_grade():
    rows = survey().drop(columns="w")
    rows["y"] = np.digitize(rows["y"].rank(method="first"), [60.5, 130.5, 197.5])
    result = fit(rows, "y", model="logistic", reading=ReadOptions(ordered="y"), folds=2, repeats=1, jobs=1)
    document, results = report(result), json.loads(results_json(result))
    assert results["classes"] == {"0": 60, "1": 70, "2 to 3": 70}
    assert [step["rows"] for step in results["by_step"]] == [140, 70]
    assert not re.findall(
        r"(?i)\b(?:risks?|(?<!unordered )class(?:es)?|alarms?|3 or higher)\b", words_of(document)
    )
    assert {"calibration_step_1", "calibration_step_2"} <= {*document.figures}


def test_a_regressor_is_not_turned_into_a_classifier():
    rows = survey().assign(y=lambda rows: np.where(rows["y"] > 10, "yes", "no"))
    with pytest.raises(SutureError, match="A Regressor predicts a number"):
        fit(rows, "y", model=Regressor())


def test_a_costs_bands_are_joined_and_not_blanked_where_they_hold_high_costs():
    rng = np.random.default_rng(0)
    expected = 1000 * np.exp(0.2 * rng.normal(size=300))
    costs = expected * rng.lognormal(-0.5, 1, 300)
    bands = by_prediction(scored(pd.Series(costs), expected))
    assert len(bands) > 1
    assert np.average(bands["observed"], weights=bands["rows"]) == pytest.approx(costs.mean())
