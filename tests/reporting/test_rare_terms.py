"""An equation shows nothing of a level, grade or combination that few patients have."""

import json

import numpy as np
import pandas as pd
import pytest

import suture
from suture.reporting.document import Paragraph, Table
from suture.tasks.fit.equation_section import equation_blocks, equation_json, equation_text
from suture.validation.diagnostics.equation import find_equation

pytestmark = pytest.mark.filterwarnings("ignore::suture.SutureWarning")


@pytest.fixture(scope="module")
def table():
    rng, rows = np.random.default_rng(0), 240
    age, faith = rng.normal(65, 10, rows).round(), rng.choice(["jain", "sikh"], rows)
    score = 0.1 * (age - 65) + (faith == "sikh") + rng.logistic(size=rows)
    return pd.DataFrame({"age": age, "faith": faith, "y": score.round(2)})


def shown(table, terms):
    """The result, all the text that is shown of its equation, and its tables."""
    result = suture.fit(table, formula=f"y ~ {terms}", folds=2, repeats=1)
    blocks = [*equation_blocks(find_equation(result), result.card.kind)]
    tables = {one.name: one.data for one in blocks if getattr(one, "data", None) is not None}
    texts = [one.text for one in blocks if isinstance(one, Paragraph)]
    texts += [str(one.rows) for one in blocks if isinstance(one, Table)]
    texts += [
        equation_text(result),
        json.dumps(equation_json(result)),
        *map(pd.DataFrame.to_csv, tables.values()),
    ]
    return result, " ".join(texts), tables


@pytest.mark.parametrize("terms", ["age + faith", "cr(age, df=2) * faith"])
def test_a_rare_level_is_withheld_and_the_rest_is_the_saved_models(table, terms):
    result, text, tables = shown(
        table.assign(faith=table["faith"].mask(table.index < 3, "zoroastrian")), terms
    )
    assert "zoroastrian" not in text and "as printed lacks it" in text and "sikh" in str(tables["nomogram"])
    saved = result.model.model_.chain.predictor.coefficients()
    assert "faith[zoroastrian]" in saved
    assert dict(tables["equation"].to_numpy()) == saved[~saved.index.str.contains("zoro")].to_dict()


def test_a_rare_level_is_the_reference_only_if_asked_and_then_takes_the_intercept_with_it(table):
    table = table.assign(faith=table["faith"].mask(table.index < 3, "bahai"))
    _, text, tables = shown(table, "age + faith")
    assert "bahai" not in text and tables["mean_differences"].dropna()["term"].iloc[-1] == "faith[sikh]"
    _, text, tables = shown(table, "age + C(faith, ref='bahai')")
    assert "score =" not in text and "reference level of 'faith'" in text
    assert [*tables["equation"]["term"]] == [*tables["mean_differences"]["term"]] == ["age"]


def test_a_comparison_that_few_meet_has_no_coefficient_and_no_nomogram(table):
    _, _, tables = shown(table, f"faith + I(age > {table['age'].nlargest(3).iloc[-1] - 0.5})")
    assert [*tables["equation"]["term"]] == ["Intercept", "faith[sikh]"] and "nomogram" not in tables


def test_a_rare_grade_has_no_intercept_and_no_axis(table):
    codes = np.where(table.index < 3, 3, np.digitize(table["y"], [0, 1.5]))
    grades = pd.Categorical.from_codes(codes, ["mild", "fair", "bad", "moribund"], ordered=True)
    _, text, tables = shown(table.assign(y=grades), "age")
    assert "moribund" not in text and "as printed lacks it" in text
    assert [*tables["equation"]["term"]] == ["Intercept, fair or higher", "Intercept, bad or higher", "age"]


def test_a_number_and_its_square_get_a_contrast_and_a_curve_but_no_ratio_for_a_step(table):
    result, text, tables = shown(table, "age + I(age**2)")
    first, third = table["age"].quantile([0.25, 0.75])
    [row] = tables["mean_differences"].itertuples()
    assert row.term == f"age, {third:g} against {first:g}" and "splines" in tables and "withheld" not in text
    assert row.in_equation == pytest.approx(
        np.diff(result.model.predict(pd.DataFrame({"age": [first, third]})))[0]
    )


def test_quartiles_one_step_apart_do_not_repeat_the_steps_row(table):
    gravity = np.resize([1.005, 1.01, 1.015, 1.02, 1.025], len(table))
    _, text, _ = shown(table.assign(gravity=gravity), "gravity")
    assert "gravity, per 0.01" in text and text.count("1.02 against 1.01") == 2  # In the JSON and the CSV.
