"""Imputations that suit a weighted analysis.

Who was sampled may depend on the outcome, and an effect may differ between those of high and low weight. So
the chains' model of the outcome has the log weight, and its interaction with every term. Without those, the
fills would follow the sample and not the population.
"""

from dataclasses import replace

import numpy as np

from suture.base.arrays import Vector
from suture.mice.chained.problem import Problem
from suture.tables.formula.bases import Powers
from suture.tables.formula.design import Design, Term
from suture.tables.formula.expressions import Expression
from suture.tables.matrix.schema import Column, Schema

WEIGHT = Expression.of_column("(weight)")


def weighted_problem(problem: Problem, weights: Vector) -> Problem:
    """The problem with a last column, `WEIGHT`. The ``weights`` are all above 0. Nest it afterwards."""
    assert problem.analysis is not None
    name, weights, design = str(WEIGHT.name), weights / weights.mean(), problem.analysis.design
    if np.ptp(weights):
        # With the weight itself, the few heaviest rows would decide the interactions.
        logarithm = Powers(f"log{name}", Expression("log", (WEIGHT,)), f"log{name}")
        crossed = (Term((*term.bases, logarithm)) for term in design.terms)
        design = Design((*design.terms, Term((logarithm,)), *crossed))
    skipped = problem.not_applicable
    return replace(
        problem,
        values=np.column_stack([problem.values, weights]),
        schema=Schema((*problem.schema, Column(name, "number", float(weights.min()), float(weights.max())))),
        analysis=replace(problem.analysis, design=design),
        not_applicable=None if skipped is None else np.pad(skipped, [(0, 0), (0, 1)]),
    )
