"""Pooled coefficients as a paper gives them: by term, beside their reference, and for a meaningful step."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np

from suture.base.arrays import Indices, Mask, Vector
from suture.base.labels import Labels
from suture.base.privacy import FEWEST_PATIENTS
from suture.mice.chained.problem import Problem
from suture.mice.pooling.estimates import Estimates
from suture.tables.formula.bases import Basis, Levels
from suture.tables.formula.design import Term
from suture.tables.formula.expressions import cells_of
from suture.tables.formula.steps import Step, doubled
from suture.validation.diagnostics.disclosure import count_patients


@dataclass(frozen=True)
class Contrast:
    """The coefficient ``name`` for one step. An interval holds the estimate, or its ratio, and both ends."""

    name: str
    label: str
    pooled: Vector
    complete: Vector
    p_value: float
    missing_information: float


@dataclass(frozen=True)
class Effect:
    """A term. Its ``p_value`` tests it together with any interactions that it is in.

    Its ``contrasts`` then hold only ``where`` the other columns are at their reference. A curve has none,
    and those that rest on too few patients are ``withheld``, by name.
    """

    title: str
    contrasts: list[Contrast]
    withheld: list[str]
    reference: str
    p_value: float
    is_curve: bool
    where: str


class _Change(NamedTuple):
    """A change of ``size`` in one column of a basis, and the ``sides``: the rows that it compares."""

    label: str
    size: float
    sides: list[Mask]


def effects_of(estimates: Estimates, labels: Labels) -> list[Effect]:
    """In the formula's order, with the interactions last."""
    terms = sorted(estimates.model.design.terms, key=lambda term: len(term.bases))
    return [
        _effect(term, [one for one in terms if _factors(one) > _factors(term)], estimates, labels)
        for term in terms
    ]


def patients_in(estimates: Estimates) -> Indices:
    return np.arange(estimates.rows) if estimates.clusters is None else estimates.clusters


def _effect(term: Term, interactions: list[Term], estimates: Estimates, labels: Labels) -> Effect:
    is_curve = not all(isinstance(basis, Levels) or len(basis.names()) == 1 for basis in term.bases)
    others = {basis.label: basis for one in interactions for basis in one.bases}
    others = {label: basis for label, basis in others.items() if label not in _factors(term)}
    contrasts = _contrasts(term, others.values(), estimates, labels)
    shown = {contrast.name for contrast in contrasts}
    withheld, first = [name for name in term.names if name not in shown], term.bases[0]
    tested = [name for one in (term, *interactions) for name in one.names]
    if len(tested) > 1:
        p_value = estimates.pooled.test(tested).p_value
    else:
        p_value = contrasts[0].p_value if contrasts else math.nan
    reference = first.reference if len(term.bases) == 1 and isinstance(first, Levels) and shown else ""
    title = " × ".join(labels.in_term(doubled(basis) or basis.label) for basis in term.bases)
    levels = [
        f"{labels.in_term(label)} = {one.reference if isinstance(one, Levels) else 0}"
        for label, one in others.items()
    ]
    where = f", where {' and '.join(levels)}" * bool(levels)
    return Effect(title, [] if is_curve else contrasts, withheld, reference, p_value, is_curve, where)


def _contrasts(term: Term, others: Iterable[Basis], estimates: Estimates, labels: Labels) -> list[Contrast]:
    problem, table, found = estimates.problem, estimates.table(), []
    steps = [_changes(basis, problem, labels) for basis in term.bases]
    at_reference = [[_changes(basis, problem, labels)[0].sides[-1]] for basis in others]
    for name, parts in zip(term.names, product(*steps), strict=True):
        compared = product(*(part.sides for part in parts), *at_reference)
        if min(_patients(reduce(np.logical_and, cell), estimates) for cell in compared) < FEWEST_PATIENTS:
            continue
        row, size = table.loc[name], math.prod(part.size for part in parts)
        columns = [prefix + end for prefix in ("", "complete_") for end in ("estimate", "low", "high")]
        intervals = size * row.reindex(columns).to_numpy(float)
        if estimates.model.analysis.family.ratio:
            with np.errstate(over="ignore"):
                intervals = np.exp(intervals)
        label = ", ".join(part.label for part in parts)
        found.append(
            Contrast(name, label, intervals[:3], intervals[3:], row["p_value"], row["missing_information"])
        )
    return found


def _patients(rows: Mask, estimates: Estimates) -> int:
    return count_patients(patients_in(estimates)[rows])


def _changes(basis: Basis, problem: Problem, labels: Labels) -> list[_Change]:
    """One for each of its columns."""
    cells = cells_of(problem.values, problem.schema)
    is_known: Mask = ~np.isnan(sum(cells[name] for name in basis.expression.columns))
    with np.errstate(all="ignore"):
        columns = basis.expand(cells, problem.schema)
    if isinstance(basis, Levels):
        reference = [is_known & ~columns.any(axis=1)] * bool(basis.reference)
        levels = zip(basis.levels, columns.T, strict=True)
        return [_Change(level, 1, [own == 1, *reference]) for level, own in levels]
    seen = columns[is_known, 0]
    ends = np.unique(seen)[::-1]
    sides = [is_known & (columns[:, 0] == end) for end in ends] if len(ends) == 2 else [is_known]
    step = Step.of(basis, seen)
    return [_Change(step.text(labels), step.size, sides)] * len(basis.names())


def _factors(term: Term) -> set[str]:
    return {basis.label for basis in term.bases}
