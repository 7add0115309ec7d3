import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from suture import pool_formula
from suture.mice.chained import chain
from suture.mice.chained.plan import Plan
from suture.mice.chained.problem import Problem
from suture.mice.chained.support import Support
from suture.tables.matrix.schema import Schema


def test_inputs_gathered_a_few_at_a_time_give_the_same_draws(monkeypatch):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(100, 1)) + rng.normal(size=(100, 5))
    values[rng.random(values.shape) < 0.2] = np.nan
    plan = Plan(Problem(values, Schema.of_numbers("abcde", values)), rng)
    at_once = chain.run_chain(chain.Chain(plan, np.random.default_rng(1)), 2)
    monkeypatch.setattr(chain, "_CELLS_IN_CACHE", 100)
    np.testing.assert_array_equal(
        chain.run_chain(chain.Chain(plan, np.random.default_rng(1)), 2).fills, at_once.fills
    )


def test_a_moved_donation_is_valid_and_no_heap_gains_or_loses():
    observed = np.append(np.zeros(20), np.arange(2.0, 21))
    found = Support(observed).moved(np.array([[5.0, 0.0, 2.0, 20.0]]), np.array([[2.2, 3.0, -1.9, 4.0]]))
    assert found.tolist() == [[7, 0, 2, 20]]


@pytest.mark.parametrize(
    ("observed", "expected"),
    [
        (np.arange(110.0, 240, 5), [55, 115, 485]),
        (np.linspace(0.2, 0.8, 61).round(2), [0.1, 1, 1]),
        (np.r_[[18.0] * 3, 19:131], [18, 113, 354]),
        (np.array([1.0, 3, 200]), [1, 200, 200]),
    ],
)
def test_a_number_keeps_its_step_sign_and_bounds(observed, expected):
    assert Support(observed).nearest(np.array([-1e3, 113.2, 1e3])).tolist() == expected


def test_a_number_stays_where_the_formula_is_defined():
    assert Support(np.arange(60.0, 90), lambda value: value > 50).low == 60


@pytest.mark.parametrize("is_skewed", [False, True])
def test_a_square_is_unbiased_where_its_extremes_are_never_observed(is_skewed):
    rng = np.random.default_rng(0)
    x, z, noise = rng.normal(size=(3, 5000))
    x = (rng.gamma(3, size=5000) - 3) / 3**0.5 if is_skewed else x
    y = x + x**2 + z + noise
    table = pd.DataFrame({"x": np.where(rng.random(5000) < expit(0.5 * y - 1.5), np.nan, x), "z": z, "y": y})
    found = pool_formula(table, "y ~ x + I(x^2) + z", draws=3, trust=True, random_state=0)
    assert found.table().loc["I(x^2)", "estimate"] == pytest.approx(1, abs=0.06)
    assert found.draws.fills("x").max() > table["x"].max()


def test_a_plain_cox_predictor_is_drawn_by_the_likelihood():
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, 4000))
    death, end = rng.exponential(np.exp(-x - 0.5 * z)), rng.exponential(2, 4000)
    x[rng.random(4000) < 0.4] = np.nan
    table = pd.DataFrame({"x": x, "z": z, "time": np.minimum(death, end), "died": (death <= end) * 1})
    found = pool_formula(table, "Surv(time, died) ~ x + z", draws=3, trust=True, random_state=0).table()
    assert found.loc["x", "estimate"] == pytest.approx(1, abs=0.08)
