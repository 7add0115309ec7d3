"""Pooled coefficients as a paper gives them: by term, beside their reference, and for a meaningful step."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np

from suture.base.arrays import Indices, Mask, Vector
from suture.base.privacy import FEWEST_PATIENTS
from suture.mice.chained.problem import Problem
from suture.mice.pooling.estimates import Estimates
from suture.tables.formula.bases import Basis, Levels, Powers
from suture.tables.formula.design import Term
from suture.tables.formula.expressions import cells_of
from suture.validation.diagnostics.disclosure import count_patients

_DOUBLING = {"log": math.log(2), "log2": 1.0, "log10": math.log10(2)}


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


class _Step(NamedTuple):
    """A change of ``size`` in one column of a basis, and the ``sides``: the rows that it compares."""

    label: str
    size: float
    sides: list[Mask]


def effects_of(estimates: Estimates) -> list[Effect]:
    """In the formula's order, with the interactions last."""
    terms = sorted(estimates.model.design.terms, key=lambda term: len(term.bases))
    return [
        _effect(term, [one for one in terms if _labels(one) > _labels(term)], estimates) for term in terms
    ]


def patients_in(estimates: Estimates) -> Indices:
    return np.arange(estimates.rows) if estimates.clusters is None else estimates.clusters


def _effect(term: Term, interactions: list[Term], estimates: Estimates) -> Effect:
    is_curve = not all(isinstance(basis, Levels) or len(basis.names()) == 1 for basis in term.bases)
    others = {basis.label: basis for one in interactions for basis in one.bases}
    others = {label: basis for label, basis in others.items() if label not in _labels(term)}
    contrasts = [] if is_curve else _contrasts(term, others.values(), estimates)
    shown = {contrast.name for contrast in contrasts}
    withheld, first = [name for name in term.names if not (is_curve or name in shown)], term.bases[0]
    tested = [name for one in (term, *interactions) for name in one.names]
    if len(tested) > 1:
        p_value = estimates.pooled.test(tested).p_value
    else:
        p_value = contrasts[0].p_value if contrasts else math.nan
    reference = first.reference if len(term.bases) == 1 and isinstance(first, Levels) and shown else ""
    title = " × ".join(_doubled(basis) or basis.label for basis in term.bases)
    levels = [f"{label} = {one.reference if isinstance(one, Levels) else 0}" for label, one in others.items()]
    where = f", where {' and '.join(levels)}" * bool(levels)
    return Effect(title, contrasts, withheld, reference, p_value, is_curve, where)


def _contrasts(term: Term, others: Iterable[Basis], estimates: Estimates) -> list[Contrast]:
    problem, table, found = estimates.problem, estimates.table(), []
    steps = [_steps(basis, problem) for basis in term.bases]
    at_reference = [[_steps(basis, problem)[0].sides[-1]] for basis in others]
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


def _steps(basis: Basis, problem: Problem) -> list[_Step]:
    """One for each of its columns. A number's is the power of ten below its interquartile range."""
    cells = cells_of(problem.values, problem.schema)
    is_known: Mask = ~np.isnan(sum(cells[name] for name in basis.expression.columns))
    with np.errstate(all="ignore"):
        columns = basis.expand(cells, problem.schema)
    if isinstance(basis, Levels):
        reference = [is_known & ~columns.any(axis=1)] * bool(basis.reference)
        levels = zip(basis.levels, columns.T, strict=True)
        return [_Step(level, 1, [own == 1, *reference]) for level, own in levels]
    seen = columns[is_known, 0]
    ends = np.unique(seen)[::-1]
    sides = [is_known & (columns[:, 0] == end) for end in ends] if len(ends) == 2 else [is_known]
    if _doubled(basis):
        return [_Step("per doubling", _DOUBLING[basis.expression.operation], sides)]
    if isinstance(basis, Powers) and basis.scale != 1:
        return [_Step("per SD", 1, sides)]
    if np.array_equal(ends, [1, 0]):
        return [_Step("1 against 0", 1, sides)]
    spread = (np.ptp(np.quantile(seen, [0.25, 0.75])) or seen.std() or 1) if len(seen) else 1
    size = max(10.0 ** math.floor(math.log10(spread) + 1e-9), float((seen % 1 == 0).all()))
    return [_Step(f"per {size:,g}", size, sides)]


def _doubled(basis: Basis) -> str | None:
    """The column, if the basis is a straight line in its logarithm."""
    is_line = isinstance(basis, Powers) and basis.degree == 1 and basis.scale == 1
    return basis.expression.operands[0].name if is_line and basis.expression.operation in _DOUBLING else None


def _labels(term: Term) -> set[str]:
    return {basis.label for basis in term.bases}
