"""Runs the chains of a multiple imputation side by side."""

import numpy as np

from suture.base.parallel import parallel_map, using_jobs
from suture.mice.chained.chain import SWEEPS, Chain, run_chain
from suture.mice.chained.fills import Draws
from suture.mice.chained.plan import Plan
from suture.mice.chained.problem import Problem

_CELLS_WORTH_THREADS = 50_000  # Below this, threads only queue for the interpreter.


def draw_imputations(problem: Problem, draws: int, seed: int, sweeps: int = SWEEPS) -> Draws:
    """Each chain has its own random stream, so more draws only add to those that fewer would give."""
    streams = np.random.default_rng(seed).spawn(draws + 1)
    with using_jobs(None):
        plan = Plan(problem, streams[0])
    kind = Chain
    if problem.nesting is not None:  # It needs Numba, whose import would slow every other table.
        from suture.mice.chained.nested import NestedChain as kind
    with using_jobs(None if plan.features.size > _CELLS_WORTH_THREADS else 1):
        return Draws(
            plan, parallel_map(lambda rng: run_chain(kind(plan, rng), sweeps), streams[1:], "Imputing")
        )
