import re

import docx
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from support import run

import suture
from suture.base.errors import SutureError, SutureWarning
from suture.base.labels import Labels
from suture.reporting.document import Table
from suture.tasks.pool.effects import effects_of
from suture.tasks.pool.result import PoolRun
from suture.tasks.pool.words import coefficient_table


@pytest.fixture(scope="module")
def trial():
    rng, rows = np.random.default_rng(0), 300
    table = pd.DataFrame(
        {
            "arm": rng.choice(["active", "control"], rows),
            "age": rng.normal(65, 12, rows).round(),
            "bnp": rng.lognormal(6, 1, rows).round(),
            "noise": rng.normal(0, 1, rows).round(2),
            "patient": np.arange(rows) // 3,
            "years": rng.exponential(3, rows).round(2) + 0.01,
        }
    )
    score = 0.06 * (table["age"] - 65) + 1.2 * (table["arm"] == "control") + rng.logistic(size=rows)
    return table.assign(
        score=score.round(2), died=(score > 1).astype(int), grade=np.digitize(score, [0, 1, 2])
    )


def report_of(table, formula, **options):
    estimates = suture.pool_formula(table, formula, groups="none", auxiliary=[], random_state=0, **options)
    return suture.report(PoolRun(estimates, ()))


def rows_of(report):
    table = next(block for block in report.sections[0].blocks if isinstance(block, Table))
    return {row[0].strip(): row[1:] for row in table.rows}


def test_ratios_are_for_a_meaningful_step_and_the_plot_and_finding_agree_with_the_table(trial):
    report = report_of(trial, "died ~ arm + age + log(bnp)")
    fit = smf.logit("died ~ arm + I(age / 10) + np.log2(bnp)", trial).fit(disp=0)
    expected = np.exp(np.column_stack([fit.params, fit.conf_int()]))[1:]
    effects = report.tables["effects"]
    assert list(effects["contrast"]) == ["control", "per 10", "per doubling"]
    assert effects[["odds_ratio", "ratio_low", "ratio_high"]].to_numpy() == pytest.approx(expected, rel=1e-4)
    [axes] = report.figures["forest"].axes
    squares = [line.get_xdata()[0] for line in axes.lines if line.get_marker() == "s"]
    assert axes.get_xscale() == "log" and squares == pytest.approx([1, *expected[:, 0]], rel=1e-4)
    assert report.verdict[0] == "The outcome, died, is associated with arm and age, given the other terms."
    assert report.verdict[2].startswith(
        f"arm, control against active: odds ratio {expected[0, 0]:.2f} (95% CI"
    )
    assert report.verdict[1] == "Next: report each estimate with its interval, whatever its p."
    assert "with bnp is neither shown" in report.verdict[4]


def test_a_term_is_judged_with_its_interactions_and_says_where_its_estimate_holds(trial):
    report = report_of(trial, "score ~ arm * age")
    fit = smf.ols("score ~ arm * age", trial).fit()
    assert fit.pvalues["arm[T.control]"] > 0.05 > fit.f_test(np.eye(4)[[1, 3]]).pvalue
    assert "associated with arm and age" in report.verdict[0]
    median = trial["age"].median()
    at_median = fit.t_test([0, 1, 0, median])
    assert report.tables["effects"].iloc[0, 2:].tolist() == pytest.approx(
        [*at_median.effect, *at_median.conf_int()[0], float(at_median.pvalue)]
    )
    assert {f"control, where age = {median:g}", "per 10, where arm = active"} <= {*rows_of(report)}
    assert report.tables["effects"]["estimate"].iloc[-1] == pytest.approx(10 * fit.params.iloc[-1])


@pytest.mark.parametrize(
    "terms",
    ["age + I(age**2)", "log(age) + age + noise", "arm * (age + I(age**2))", "age + noise + I(age * noise)"],
)
def test_a_column_in_several_terms_is_tested_whole_and_compared_between_its_quartiles(trial, terms):
    report = report_of(trial, f"score ~ {terms}")
    fit = smf.ols(f"score ~ {terms.replace('log', 'np.log')}", trial).fit()
    first, third = trial["age"].quantile([0.25, 0.75]).round(1)
    pair = pd.DataFrame({"age": [first, third], "arm": "active", "noise": trial["noise"].median()})
    [row] = report.tables["effects"].query("term == 'age'").itertuples()
    assert row.contrast == f"{third:g} against {first:g}" and "per 10" not in report.html
    assert row.estimate == pytest.approx(np.diff(fit.predict(pair))[0], rel=1e-4)
    assert "age" in report.verdict[0].partition("is associated with")[2]
    effect = next(
        one
        for one in effects_of(suture.pool_formula(trial, f"score ~ {terms}", groups="none"), Labels({}))
        if one.title == "age"
    )
    joint = fit.f_test(np.eye(len(fit.params))[fit.params.index.str.contains("age")])
    assert np.log(effect.p_value) == pytest.approx(np.log(joint.pvalue))


def test_a_level_keeps_its_contrast_however_its_interaction_is_written(trial):
    nested, crossed = (report_of(trial, f"score ~ {one}") for one in ("arm + arm:age", "arm * age"))
    assert nested.tables["effects"].iloc[0, 2:].tolist() == pytest.approx(
        crossed.tables["effects"].iloc[0, 2:].tolist()
    )


def test_the_terminal_gives_a_number_for_the_same_step_as_the_page(trial):
    estimates = suture.pool_formula(trial[["died", "age", "bnp"]], "died ~ age + log(bnp)")
    page = rows_of(suture.report(PoolRun(estimates, ())))
    assert [row[:2] for row in coefficient_table(estimates).rows] == [
        ["age, per 10", page["age: per 10"][0]],
        ["bnp, per doubling", page["bnp: per doubling"][0]],
    ]


def test_a_rare_reference_that_was_asked_for_and_a_dose_that_few_had_give_no_estimate(trial):
    table = trial.assign(arm=trial["arm"].mask(trial.index < 3, "few"), dose=0.0)
    table.loc[10:12, "dose"] = [5, 20, 40]
    report = report_of(table, "score ~ C(arm, ref='few') + dose + age", trust="dose")
    assert list(report.tables["effects"]["term"]) == ["age"]


def test_slopes_within_levels_are_not_called_an_interaction_and_a_column_is_judged_once(trial):
    verdict = report_of(trial, "score ~ log(bnp) + bnp + age:arm").verdict
    assert "is associated with age within arm," in verdict[0] and "with bnp is neither" in verdict[-1]


def test_a_grade_of_few_patients_is_not_named(trial):
    grades = pd.Categorical.from_codes(trial["grade"].mask(trial.index < 2, 4), [*"abcd", "moribund"], True)
    page = report_of(trial.assign(grade=grades), "grade ~ age").html
    assert "moribund" not in page and "d &lt; (a rare grade)" in page


@pytest.mark.parametrize(
    ("formula", "options", "measure"),
    [
        ("score ~ cr(age) + arm", {}, "Coefficient"),
        ("grade ~ arm", {"model": "ordinal"}, "Common odds ratio"),
        ("grade ~ arm + offset(log(years))", {}, "Rate ratio"),
        ("Surv(years, died) ~ arm", {}, "Hazard ratio"),
        ("score ~ arm + (1 | patient)", {}, "Coefficient"),
        ("died ~ arm + (1 | patient)", {}, "Population-averaged odds ratio"),
    ],
)
def test_every_family_has_a_forest_plot(trial, formula, options, measure):
    estimates = suture.pool_formula(
        trial.drop(columns=[] if "|" in formula else "patient"), formula, **options
    )
    report = suture.report(PoolRun(estimates, ()))
    [axes] = report.figures["forest"].axes
    assert axes.get_xlabel() == f"{measure} (95% CI)" and (axes.get_xscale() == "log") == ("ratio" in measure)
    assert (
        rows_of(report)["active"][0] == "Reference"
        and "nothing was imputed" in report.sections[-2].blocks[0].text
    )


@pytest.mark.parametrize("rare", ["zebra", "aardvark"])
def test_a_level_of_few_patients_is_neither_named_nor_estimated(trial, rare):
    few = trial.index < 3  # They lack an age too, so a note says why the complete cases allow no fit.
    table = trial.assign(arm=trial["arm"].mask(few, rare), age=trial["age"].mask(few))
    report = report_of(table, "score ~ C(arm) + age", draws=2, sweeps=2)
    assert (
        list(report.tables["effects"]["contrast"]) == ["control", "per 10"] and "allow no fit" in report.html
    )
    assert rare not in report.html + "".join(plot.svg for plot in report.plots) and "Withheld" in report.html


def test_many_long_levels_run_over_pages_and_no_text_is_cut_or_overlaps(trial):
    wards = [f"The long name of ward number {at % 20}" for at in range(len(trial))]
    report = report_of(trial.assign(ward=wards, age=trial["age"] * 1e-6), "score ~ ward + age")
    assert len(report.plots) > 1
    for figure in report.figures.values():
        boxes = [text.get_window_extent() for text in figure.axes[0].texts]
        assert figure.get_figheight() < 8.5 and all(box.count_overlaps(boxes) == 1 for box in boxes)
        assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_a_folder_gets_the_report_and_the_same_estimates_as_a_file(trial, tmp_path):
    table = trial[["died", "arm"]].assign(**{"../age": trial["age"].mask(trial.index % 4 == 0)})
    table.to_csv(tmp_path / "in.csv", index=False)
    command = ["pool", tmp_path / "in.csv", "--formula", "died ~ arm + `../age`", "--draws", 3, "--sweeps", 2]
    command += ["--delta", "../age=0..5 by 5"]
    out = tmp_path / "out"
    assert "report.docx" in run(*command, "-o", out, "--tipping", tmp_path / "tip.html")
    assert run(*command, "-o", tmp_path / "alone.csv").startswith("The outcome, died, is associated")
    assert (out / "estimates.csv").read_bytes() == (tmp_path / "alone.csv").read_bytes()
    drawn = {path.stem for path in (out / "report_figures").iterdir()}
    assert drawn == {"forest", "tipping_1", "gap_map", "imputed_1"} and (tmp_path / "tip.html").exists()
    word = docx.Document(out / "report.docx")
    text = "\n".join(paragraph.text for paragraph in word.paragraphs)
    assert len(word.inline_shapes) == 4 and word.tables[0].rows[0].cells[-1].text == "Complete cases"
    assert re.search("(?s)is associated with.*The conclusion on.*imputed 3 times.*Rubin's rules", text)
    assert tmp_path.name not in text
    assert "another command's" in run("fit", tmp_path / "in.csv", "--target", "died", "-o", out, expect=1)
    assert "name a folder" in run(*command, "-o", tmp_path / "report.docx", expect=1)


def test_columns_stand_under_their_labels_and_units(trial):
    estimates = suture.pool_formula(trial[["died", "age"]], "died ~ age")
    report = suture.report(PoolRun(estimates, (), labels=Labels({"age": ("Age at entry", "years")})))
    assert report.verdict[2].startswith("Age at entry, per 10 years: odds ratio")
    assert [text.get_text() for text in report.figures["forest"].axes[0].texts[:2]] == [
        "Age at entry",
        "per 10 years",
    ]


def test_a_warning_is_still_given_and_stands_in_the_report(trial, tmp_path):
    table = trial[["died", "age", "noise", "bnp"]].head(30)
    with pytest.warns(SutureWarning, match="may be exaggerated"):
        suture.pool_table(table, "died ~ age + noise + log(bnp)", tmp_path)
    assert "may be exaggerated" in (tmp_path / "report.html").read_text(encoding="utf-8")
    with pytest.raises(SutureError, match="two outputs"):
        suture.pool_table(table, "died ~ age", tmp_path, diagnostics=tmp_path / "report.html")
