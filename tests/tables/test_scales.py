"""The order of a scale's names, and what its fills make of it."""

import numpy as np
import pandas as pd
import pytest

import suture
from suture.mice.chained.regressions import draw_levels
from suture.tables.cell_parsers.scales import natural_order


@pytest.mark.parametrize(
    "names",
    [
        "-1|2|10",
        "1_Death|2_Considerable_deterioration|10_Well",
        "1_98-98.9F|2_99-99.9F|3_100-100.9F",
        "<18|18-64|65+",
        "[0-10)|[10-20)|[90-100)",
        "(0, 5]|(5, 10]|(10, 15]",
        "0|1-2|3 or more",
        "none|1-9 a day|10-19 a day|≥20 a day",
        "NYHA I|NYHA II|NYHA IV",
        "0|IA|IB|IIIa|IV",
        "T1|T2a|T2b|T4",
        "None|Mild|Moderate|Severe",
        "low risk|intermediate risk|high risk",
        "strongly_disagree|disagree|neutral|agree|Strongly agree",
        "neg|trace|+|++",
    ],
)
def test_names_that_show_their_order(names):
    levels = names.split("|")
    assert natural_order([*levels[1:], levels[0]][::-1]) == levels


@pytest.mark.parametrize(
    "names",
    [
        "a|b|c",
        "mild|severe|unknown",
        "1 mild|2 severe|9 unknown",
        "2 weeks|1 month|3 years",
        "1-10|5-20|30-40",
        "T1|T2|Tx",
        "never|former|current|passive",
        "I21|I50|J18",
        "moderate|medium|high",
    ],
)
def test_names_that_leave_a_doubt(names):
    assert natural_order(names.split("|")) is None


def scales(rows, ordered):
    """The true grades, and a table in which they have gaps. Their names sort in another order."""
    rng, names = np.random.default_rng(0), [*"daebc"]
    latent = rng.normal(size=(rows, 1)) + 0.8 * rng.normal(size=(rows, 4))
    grades = np.digitize(latent, [-1.1, -0.3, 0.3, 1.1])
    gappy = np.where(rng.random(grades.shape) < 0.3, -1, grades)
    columns = {f"x{at}": pd.Categorical.from_codes(own, names, ordered) for at, own in enumerate(gappy.T)}
    return grades, pd.DataFrame(columns)


def test_a_declared_scale_is_filled_fewer_grades_out():
    def grades_out(ordered):
        grades, table = scales(400, ordered)
        filled = suture.Imputer(random_state=0).fit_transform(table)
        assert filled.dtypes.equals(table.dtypes)
        return np.abs(filled.apply(lambda cells: cells.cat.codes).to_numpy() - grades).sum()

    assert grades_out(True) < 0.93 * grades_out(False)


def test_a_chain_draws_grades_by_proportional_odds():
    rng, grades = np.random.default_rng(0), (2, 0, 3, 1)
    x = rng.normal(size=4_000)
    codes = np.array(grades)[np.digitize(1.5 * x + rng.logistic(size=len(x)), [-1, 0, 2])]
    model = draw_levels(grades, np.vstack([x**0, x]), codes, 0.01 * np.eye(2), np.zeros((3, 2)), rng)
    chances = np.exp(model.log_odds(np.array([[1.0], [1.0]])))[list(grades), 0]
    assert chances.cumsum() == pytest.approx(1 / (1 + np.exp(1.5 - np.array([-1, 0, 2, np.inf]))), abs=0.03)
