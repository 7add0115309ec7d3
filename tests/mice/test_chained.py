import numpy as np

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


def test_a_moved_donation_is_an_observed_value_and_no_heap_gains_or_loses():
    observed = np.append(np.zeros(20), np.arange(2.0, 21))
    found = Support(observed).moved(np.array([[5.0, 0.0, 2.0, 20.0]]), np.array([[2.2, 3.0, -1.9, 4.0]]))
    assert found.tolist() == [[7, 0, 2, 20]]
