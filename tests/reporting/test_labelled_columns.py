"""Labels, steps and a selector's choices, from the table to the pages."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import suture
from suture.estimators.score_card import ScoreCard
from suture.reporting.document import Table
from suture.reporting.sections.patients import characteristics_blocks
from suture.tasks.fit.equation_section import equation_blocks, equation_json
from suture.tasks.fit.fills_section import fill_blocks
from suture.tasks.fit.results_json import results_json
from suture.tasks.fit.selection_section import describe_selection, selection_blocks
from suture.validation.diagnostics import imputer_errors
from suture.validation.diagnostics.cohort import by_outcome
from suture.validation.diagnostics.equation import find_equation

COLUMNS = """
[columns]
age = {label = "Age at entry", unit = "years"}
bnp = {label = "<b>Peptide</b> $x^$ (pg/mL)"}
"""


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "age": rng.normal(60, 12, 300).round(),
            "bnp": rng.lognormal(7, 1, 300).round(),
            "gravity": rng.choice([1.01, 1.015, 1.02], 300, p=[0.4, 0.45, 0.15]),
            "noise": rng.normal(size=300),
        }
    )
    score = (table["age"] - 60) / 10 + np.log(table["bnp"]) - 7
    return table.assign(died=(score + rng.logistic(size=300) > 0).astype(int))


@pytest.fixture(scope="module")
def fit(tmp_path_factory):
    (path := tmp_path_factory.mktemp("labels") / "columns.toml").write_text(COLUMNS)
    reading = suture.ReadOptions(columns=path)

    def fitted(table, **stages):
        return suture.fit(
            table, "died", model=suture.Classifier(**stages), folds=3, repeats=1, reading=reading
        )

    return fitted


@pytest.fixture(scope="module")
def equation(fit, table):
    return fit(table, estimator=suture.Equation("died ~ age + log(bnp)"))


def tables(blocks):
    return {block.name: block for block in blocks if isinstance(block, Table)}


def test_a_ratio_is_shown_for_a_step_and_stored_for_one_unit(equation):
    found = tables(equation_blocks(find_equation(equation), equation.card.kind))
    shown = {term: float(text.split()[0]) for term, text, _ in found["odds_ratios"].rows}
    stored = equation_json(equation)["equation"]["odds_ratios"]
    assert shown["Age at entry, per 10 years"] == approx(stored["age"]["odds_ratio"] ** 10, abs=0.005)
    doubling = stored["log(bnp)"]["odds_ratio"] ** np.log(2)
    assert shown["<b>Peptide</b> $x^$, per doubling"] == approx(doubling, abs=0.005)
    assert found["nomogram"].rows[0][0] == "Age at entry (years)"
    assert found["nomogram"].data["axis"][0] == "age"


def test_labels_are_saved_and_reach_the_calculator_as_text(equation, tmp_path):
    equation.model.save(path := tmp_path / "model.suture")
    assert suture.load(path).model_.card.labels("bnp") == "<b>Peptide</b> $x^$ (pg/mL)"
    suture.export(path, tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert 'Age at entry <span class="unit">(years)</span>' in page and 'data-field="age"' in page
    assert "&lt;b&gt;Peptide" in page and "<b>Peptide" not in page


def test_table_one_keeps_the_digits_of_a_specific_gravity(fit, table):
    result = fit(table, estimator="logistic")
    splits, schema = result.evaluation.trial, result.candidates
    data = by_outcome(result.predictors.to_numpy(float), schema, splits.outcome, splits.patients)
    rows = next(characteristics_blocks("table_1", data, schema.names, labels=result.card.labels)).rows
    assert rows[0][0] == "Age at entry (years)" and rows[2][:2] == ["gravity", "1.015 (1.010, 1.015)"]


def test_a_score_card_is_printed_under_labels_and_keeps_names_as_data(fit, table):
    card = ScoreCard.of(fit(table, estimator="points:items=2").model.model_)
    assert "Age at entry (years)" in repr(card) and set(card.points["item"]) == {"age", "bnp"}


def test_the_share_of_gaps_beside_the_fills_is_that_of_all_rows(fit, table, monkeypatch):
    monkeypatch.setattr(imputer_errors, "MOST_ROWS", 70)
    result = fit(table.assign(age=table["age"].mask(table.index < 99)), estimator="logistic")
    blocks = fill_blocks(imputer_errors.study_fills(result), result.candidates, find_equation(result))
    fills = tables(blocks)["fills"]
    assert fills.rows[0][:2] == ["Age at entry (years)", "33%"] and fills.data["missing"][0] == approx(0.33)


def test_the_columns_that_a_selector_kept_are_named_and_counted_over_the_folds(fit, table, equation):
    result = fit(table, estimator="logistic", selector="t-test:k=3")
    choices = tables(selection_blocks(result))["selection"].data.set_index("column")
    in_folds = [one.model_.inputs.schema.names for one in result.evaluation.models]
    assert choices["chosen"].to_dict() == {
        name: sum(name in own for own in in_folds) for name in choices.index
    }
    assert choices["chosen"].sum() == 9 and choices["kept"].sum() == 3
    assert describe_selection(result)[0].startswith("The selector kept 3 of 4 columns: Age at entry (3), ")
    assert json.loads(results_json(result))["selection"][0]["column"] == "age"
    assert describe_selection(equation) == []


def test_a_report_gives_the_name_behind_each_label(equation):
    sections = {section.title: section.blocks for section in suture.report(equation).sections}
    assert sections["Column names"][0].rows[0] == ["Age at entry (years)", "age"]
    assert "Age at entry (years)" in [row[0] for row in tables(sections["Patients"])["table_1"].rows]
