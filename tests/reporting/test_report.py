import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.tree import DecisionTreeClassifier
from support import run

from suture import Classifier, Outcome, SutureError, compare, fit, impute, simulate_clinic
from suture.methods.default.equation import Equation
from suture.reports import report


def quick(table, target="died", output=None, model=None, **options):
    return fit(table, target, output, model=model or Classifier(estimator="logistic"), repeats=1, **options)


def by_hand(equation, rows):
    """Each row's score from the printed terms."""

    def term(name):
        if name == "Intercept":
            return np.ones(len(rows))
        level = re.fullmatch(r"\[(.+) = (.+)\]", name)
        return (rows[level[1]] == level[2] if level else rows[name]).to_numpy(dtype=float)

    return np.column_stack([term(name) for name in equation["term"]]) @ equation.iloc[:, 1:].to_numpy()


@pytest.fixture(scope="module")
def table():
    table = simulate_clinic(600, seed=3).table
    return table.assign(hospital=np.resize(["north", "south", "west"], len(table)))


@pytest.fixture(scope="module")
def result(table):
    return quick(table, subgroup="sex,age", site="hospital")


@pytest.fixture(scope="module")
def made(result):
    return report(result)


def test_page_opens_with_the_verdict_and_needs_nothing_else(made, result):
    page = made.html
    assert page.index("The model ranks") < page.index("What to check") < page.index("<h2>")
    assert f"{result.evaluation.figures.loc['auc', 'value']:.3f}" in page
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert "with seed 0" in page
    assert {"roc", "calibration", "precision_recall", "decision_curve", "gap_map", "effects"} <= {
        *made.figures
    }
    assert made._repr_html_().startswith("<iframe")


def test_table_one_matches_pandas(made, table):
    found = made.tables["table_1"].set_index(["column", "level", "group"])
    dead = table[table["died"] == "yes"]
    assert found.loc[("troponin", "", "died: yes"), "median"] == pytest.approx(dead["troponin"].median())
    assert found.loc[("troponin", "(missing)", "died: yes"), "count"] == dead["troponin"].isna().sum()
    share = dead["smoking"].value_counts(normalize=True)["never"]
    assert found.loc[("smoking", "never", "died: yes"), "share"] == pytest.approx(share)


def test_subgroups_are_scored_on_their_own_held_out_risks(result, table):
    women = (table["sex"] == "female").to_numpy()
    errors = result.evaluation.scored.risks[0, :, 1] - (table["died"] == "yes").to_numpy()
    found = result.subgroups["sex"].set_index("stratum").loc["female"]
    assert (found["rows"], found["brier"]) == (women.sum(), pytest.approx((errors[women] ** 2).mean()))


def test_a_site_left_out_is_that_holdout(result, table):
    held = quick(table, holdout="hospital=west").evaluation.figures.loc["auc"]
    found = result.sites.set_index("stratum").loc["west", ["auc", "auc_low", "auc_high"]]
    assert found.tolist() == pytest.approx(held.tolist())
    assert "hospital" not in result.predictors


def test_a_patient_seen_at_two_sites_never_trains_for_either():
    rng = np.random.default_rng(0)
    patients = pd.DataFrame(rng.normal(size=(150, 6))).add_prefix("x")
    patients = patients.assign(who=np.arange(150), died=rng.choice(["yes", "no"], 150))
    visits = pd.concat([patients[:100].assign(site="a"), patients[50:].assign(site="b")], ignore_index=True)
    visits["x0"] += rng.normal(0, 0.01, len(visits))
    model = Classifier(estimator=DecisionTreeClassifier())
    assert quick(visits, model=model, group="who", site="site", use="x0,x1,x2").sites["auc"].max() < 0.65


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"subgroup": "patient_id"}, "names patients"),
        ({"site": "patient_id"}, "names patients"),
        ({"subgroup": "died"}, "cannot define a subgroup"),
        ({"site": "hospitl"}, "Did you mean 'hospital'"),
        ({"site": "troponin"}, "sorts patients into groups"),
    ],
)
def test_unfit_strata_are_refused(table, options, message):
    with pytest.raises(SutureError, match=message):
        quick(table, **options)


@pytest.mark.parametrize("event", ["yes", "no"])
def test_printed_equation_gives_the_logistic_models_risks(event):
    clinic = simulate_clinic(200)
    result = quick(clinic.table, event=event)
    risks = result.model.predict_proba(clinic.complete)[:, result.model.model_.event]
    equation = report(result).tables["equation"]
    assert expit(by_hand(equation, clinic.complete)[:, 0]) == pytest.approx(risks, abs=2e-6)


def test_several_classes_get_their_own_figures_and_equation():
    rows = simulate_clinic(300).complete
    result = quick(rows, "nyha_class")
    tables = report(result).tables
    counts = rows["nyha_class"].value_counts().sort_index()
    assert tables["confusion"].set_index("true class").sum(axis=1).tolist() == counts.tolist()
    assert set(tables["roc"]["curve"]) == set(tables["classes"]["class"]) == set(counts.index)
    risks = softmax(by_hand(tables["equation"], rows), axis=1)
    assert risks == pytest.approx(result.model.predict_proba(rows), abs=1e-5)


def test_importance_and_shapes_find_the_true_effects():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(500, 40))).add_prefix("x")
    rows["died"] = rng.random(500) < expit(2 * rows["x31"] - rows["x7"])
    tables = report(quick(rows)).tables
    assert tables["importance"]["column"][:2].tolist() == ["x31", "x7"]
    shapes = tables["effects"].groupby("column")["risk"]
    assert shapes.get_group("x31").is_monotonic_increasing
    assert shapes.get_group("x7").is_monotonic_decreasing


def test_memorised_noise_has_no_importance():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(300, 3))).add_prefix("x").assign(a=rng.normal(size=300))
    rows["died"] = rng.random(300) < expit(3 * rows["a"])
    found = report(quick(rows, model=Classifier(estimator=DecisionTreeClassifier()))).tables["importance"]
    rises = found.set_index("column")["rise"]
    assert rises.drop("a").max() < 0.15 * rises["a"]


def test_fills_beat_the_mean_only_where_columns_are_related(made):
    fills = made.tables["fills"].set_index("column")
    ratios = fills["error"] / fills["mean_fill_error"]
    assert ratios["urea"] < 0.9 < ratios["smoking"]
    ranking = made.tables["imputers"].set_index("imputer")["error"]
    assert ranking["normal"] < ranking["mean"] == 1


def test_the_report_impute_and_compare_state_the_same_fill_errors(made, table):
    unused = ["died", "hospital"]
    reported = made.tables["fills"].set_index("column")[["error", "mean_fill_error"]].sort_index()
    stated = impute(table, imputer="normal", drop=unused).errors[reported.columns].sort_index()
    assert reported.to_numpy() == pytest.approx(stated.to_numpy(), rel=0.01)  # A model's bounds are narrower.
    by_mean = impute(table, imputer="mean", drop=unused).errors["error"].sort_index()
    assert by_mean.tolist() == pytest.approx(stated["mean_fill_error"].tolist())
    # compare hides other cells, so it agrees within their noise.
    compared = compare(table.drop(columns=unused), imputer="normal", repeats=5).comparison.by_column
    assert (compared.set_index("column")["error"] / stated["error"]).tolist() == pytest.approx(
        [1] * 11, abs=0.2
    )


def test_logistic_regression_is_not_compared_with_itself(made):
    assert "differences" not in made.tables
    assert "was compared with" not in made.html


def test_more_visits_do_not_meet_the_sample_size(table):
    visits = table.loc[table.index[:100].repeat(8), ["patient_id", "age", "died"]]
    checks = " ".join(report(quick(visits, group="patient_id")).checks)
    assert "800 have a known outcome. They come from 100 patients" in checks


def test_the_checklist_claims_no_pooling_that_was_not_done(made):
    assert "pooled" not in made.tables["tripod"].set_index("item").loc["12b", "answer"]


def test_the_risks_of_several_classes_are_never_all_too_high():
    names = ["auc", "calibration_slope", "calibration_intercept"]
    figures = pd.DataFrame(
        [[0.8, 0.7, 0.9], [1, 0.9, 1.1], [-1, -1.5, -0.5]], names, ["value", "low", "high"]
    )
    assert "too high" in Outcome.of([0, 1]).kind.judge(figures)[-1]
    assert "too high" not in Outcome.of([0, 1, 2]).kind.judge(figures)[-1]


def test_censoring_holdout_rival_and_formula_together():
    clinic = simulate_clinic(1_500, censored=0.4)
    rows, late = clinic.table.assign(period=np.resize(["early", "late"], 1_500)), slice(1, None, 2)
    model = Classifier(estimator=Equation("died ~ age + log(nt_probnp)", draws=2))
    result = quick(rows, model=model, time="years", horizon=3, holdout="period=late", against="troponin")
    made = report(result)
    curve = made.tables["decision_curve"].set_index(["curve", "threshold"])
    share = 0.9 * curve.loc[("This model", 0.1), "treat_all"] + 0.1
    assert share == pytest.approx(clinic.risk[late].mean(), abs=0.03)  # Without weights it is near a third.
    assert "troponin" not in curve.index and "troponin" in set(made.tables["differences"]["rival"])
    assert made.tables["by_gaps"]["rows"].sum() == 750
    assert result.model.model_.chain.predictor.additive(horizons=(3,)).text(brief=True) in made.html
    model_text = made.tables["tripod"].set_index("item").loc["12c", "answer"]
    assert "We fitted a Cox model" in model_text and "---" not in model_text
    assert set(made.tables["importance"]["column"]) == {"age", "nt_probnp"}
    assert set(made.tables["sample_size"]["parameters"]) == {2}


def test_users_text_stays_text_and_no_patient_is_named(clinic, tmp_path):
    names = {"age": "<script>alert(1)</script>", "nt_probnp": "$x_1$", "troponin": "=1+1", "urea": "尿素\x02"}
    rows = clinic.table.rename(columns=names).astype({"bmi": object})
    rows["sex"] = rows["sex"].map({"male": "@SUM(A1)", "female": "_<b>$\\frac$"})
    rows.loc[5, "bmi"], rows.loc[6, "rhythm"] = "ask Mrs Quill", "as Quill's twin"
    quick(rows, output=tmp_path, subgroup="sex")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page and "<b>" not in page and "&lt;script&gt;" in page
    assert "cannot be read as numbers" in page
    drawn = {
        text for path in tmp_path.glob("*/*.svg") for text in ElementTree.parse(path).getroot().itertext()
    }
    assert {"$x_1$", "<script>alert(1)</script>"} <= drawn
    for path in [tmp_path / "report.html", *tmp_path.glob("report_*/*")]:
        assert not re.search(r"SIM0|Quill", path.read_text(encoding="utf-8")), path
    for path in tmp_path.glob("*/*.csv"):
        words = pd.read_csv(path).select_dtypes(exclude="number").stack().dropna().astype(str)
        assert not words.str.match("[=@]").any(), path


def test_a_second_run_clears_only_its_own_stale_files(table, tmp_path):
    table[:200].to_csv(source := tmp_path / "clinic.csv", index=False)
    command = ["fit", source, "--target", "died", "--model", "logistic", "--repeats", 1, "-o", tmp_path]
    run(*command, "--site", "hospital", "--subgroup", "sex")
    (mine := tmp_path / "report_figures" / "mine.svg").write_text("mine")
    (edited := tmp_path / "report_tables" / "by_site.csv").write_text("edited")
    stale = [tmp_path / "report_figures" / "sites.svg", tmp_path / "report_tables" / "by_subgroup_1.csv"]
    assert all(path.exists() for path in stale)
    run(*command)
    assert not any(path.exists() for path in stale)
    assert (mine.read_text(), edited.read_text()) == ("mine", "edited")


def test_a_tiny_table_with_odd_columns_has_a_report():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"huge": rng.normal(size=14) * 1e200, "rare": [1.5, 2.5, 4.0] + [None] * 11})
    made = report(quick(rows.assign(died=["yes", "no"] * 7)))
    assert "calibration" not in made.figures
    assert made.tables["table_1"].query("column == 'rare'")["median"].isna().all()
    assert not re.search(r"\b(nan|inf)\b", re.sub(r'src="[^"]*"', "", made.html))
