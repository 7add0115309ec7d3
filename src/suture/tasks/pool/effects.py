"""Pooled coefficients as a paper gives them: by term, beside their reference, and for a meaningful step."""

import math
from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np

from suture.base.arrays import Indices, Mask, Vector
from suture.base.labels import Labels
from suture.base.privacy import FEWEST_PATIENTS
from suture.methods.default.effects import is_tied, shown_value, tied_columns
from suture.mice.chained.problem import Problem
from suture.mice.pooling.estimates import Estimates
from suture.tables.formula.bases import Basis, Levels
from suture.tables.formula.design import Term
from suture.tables.formula.expressions import cells_of, column_named
from suture.tables.formula.steps import Step, doubled, varying
from suture.tasks.pool.contrasts import Contrast, Held, Typical
from suture.validation.diagnostics.disclosure import count_patients


@dataclass(frozen=True)
class Effect:
    """A term, or a column that is in several. Its ``p_value`` tests all that it is in, interactions too.

    Its ``contrasts`` hold only ``where`` the columns that it acts with are typical. Those that rest on too
    few patients are ``withheld``, by name.
    """

    title: str
    contrasts: list[Contrast]
    withheld: list[str]
    reference: str
    p_value: float
    is_curve: bool
    where: str


class _Change(NamedTuple):
    """A change of ``size`` in a number, or to the level ``code``. The ``sides`` are the rows compared."""

    label: str
    size: float
    code: int | None
    sides: list[Mask]


def effects_of(estimates: Estimates, labels: Labels) -> list[Effect]:
    """In the formula's order, with the interactions last."""
    design, typical, effects = estimates.model.design, Typical(estimates), dict[object, Effect]()
    tied = tied_columns(design)
    for term in sorted(design.terms, key=lambda term: len(term.bases)):
        if not is_tied(term, design, tied):
            effects[term] = _term_effect(term, typical, estimates, labels)
        elif len(term.bases) == 1:
            for name in term.bases[0].expression.columns:
                effects[name] = _column_effect(name, typical, estimates, labels)
        else:
            columns = dict.fromkeys(name for basis in term.bases for name in basis.expression.columns)
            terms = [one for one in design.terms if term.columns <= one.columns]
            title = " × ".join(map(labels.bare, columns)) if terms[1:] else _title(term, labels)
            p_value = _joint_p(terms, [], estimates)
            effects[frozenset(columns)] = Effect(title, [], [], "", p_value, True, "")
    return [*effects.values()]


def patients_in(estimates: Estimates) -> Indices:
    return np.arange(estimates.rows) if estimates.clusters is None else estimates.clusters


def _column_effect(name: str, typical: Typical, estimates: Estimates, labels: Labels) -> Effect:
    """A column in several terms moves in them all: between its quartiles, or from its reference level."""
    terms = [term for term in typical.design.terms if name in term.columns]
    column, cells = column_named(typical.schema, name), typical.cells[name]
    held = typical.held([basis for term in terms for basis in term.bases], labels, but=name)
    (start, *ends), contrasts, withheld = typical.compared(name), [], []
    for end in ends:
        level, reference = shown_value(column, end), shown_value(column, start)
        changes = [typical.expand(term, {name: end}) - typical.expand(term, {name: start}) for term in terms]
        sides = [cells == end, cells == start] if column.is_category else [varying(cells)]
        if min(_patients(side & held.rows, estimates) for side in sides) < FEWEST_PATIENTS:
            withheld.append(f"{name}[{level}]")
        elif weights := _weights(terms, changes):
            contrasts.append(Contrast.of(name, f"{level} against {reference}", weights, estimates))
    p_value = _joint_p(terms, contrasts, estimates)
    return Effect(labels.bare(name), contrasts, withheld, "", p_value, not column.is_category, held.where)


def _term_effect(term: Term, typical: Typical, estimates: Estimates, labels: Labels) -> Effect:
    is_curve = not all(isinstance(basis, Levels) or len(basis.names()) == 1 for basis in term.bases)
    terms = [one for one in typical.design.terms if _factors(one) >= _factors(term)]
    others = [basis for one in terms for basis in one.bases if basis.label not in _factors(term)]
    held, first = typical.held(others, labels), term.bases[0]
    contrasts = _contrasts(term, terms, held, typical, estimates, labels)
    shown = {contrast.name for contrast in contrasts}
    withheld = [name for name in term.names if name not in shown]
    reference = first.reference if len(term.bases) == 1 and isinstance(first, Levels) and shown else ""
    title, p_value = _title(term, labels), _joint_p(terms, contrasts, estimates)
    return Effect(title, [] if is_curve else contrasts, withheld, reference, p_value, is_curve, held.where)


def _joint_p(terms: list[Term], contrasts: list[Contrast], estimates: Estimates) -> float:
    if len(tested := [name for term in terms for name in term.names]) > 1:
        return estimates.pooled.test(tested).p_value
    return contrasts[0].p_value if contrasts else math.nan


def _contrasts(
    term: Term, terms: list[Term], held: Held, typical: Typical, estimates: Estimates, labels: Labels
) -> list[Contrast]:
    """One for each of the term's coefficients, with its share of all the ``terms`` that it is in."""
    own, found = {basis.label: basis for basis in term.bases}, []

    def moved(basis: Basis, change: _Change | None) -> Vector:
        if change is None:
            return typical.expand(basis)
        if change.code is None:
            return np.full(len(basis.names()), change.size)
        origin = own[basis.label]
        start = typical.expand(basis) if isinstance(origin, Levels) and origin.reference else 0
        return typical.expand(basis, {str(basis.expression.name): change.code}) - start

    steps = [_changes(basis, estimates.problem, labels) for basis in term.bases]
    for name, parts in zip(term.names, product(*steps), strict=True):
        compared = product(*(part.sides for part in parts), [held.rows])
        if min(_patients(reduce(np.logical_and, cell), estimates) for cell in compared) < FEWEST_PATIENTS:
            continue
        by_label = dict(zip(own, parts, strict=False))
        changes = [
            _product([moved(basis, by_label.get(basis.label)) for basis in one.bases]) for one in terms
        ]
        if weights := _weights(terms, changes):
            found.append(Contrast.of(name, ", ".join(part.label for part in parts), weights, estimates))
    return found


def _product(factors: list[Vector]) -> Vector:
    return np.array([math.prod(parts) for parts in product(*factors)])


def _title(term: Term, labels: Labels) -> str:
    """Without a reference level, a category gives the other factors an effect within each of its levels."""
    names = {basis: labels.in_term(doubled(basis) or basis.label) for basis in term.bases}
    within = [basis for basis in names if isinstance(basis, Levels) and not basis.reference]
    parts = [name for basis, name in names.items() if basis not in within], [names[one] for one in within]
    return " within ".join(" × ".join(part) for part in parts if part)


def _weights(terms: list[Term], changes: list[Vector]) -> dict[str, float]:
    """The coefficients that change, by name. There are none if the typical patient's terms are undefined."""
    names, sizes = [name for term in terms for name in term.names], np.concatenate(changes)
    pairs = zip(names, sizes.tolist(), strict=True)
    return {name: size for name, size in pairs if size} if np.isfinite(sizes).all() else {}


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
        levels = zip(basis.levels, basis.codes, columns.T, strict=True)
        return [_Change(level, 1, code, [own == 1, *reference]) for level, code, own in levels]
    seen = columns[is_known, 0]
    ends = np.unique(seen)[::-1]
    own = np.where(is_known, columns[:, 0], np.nan)
    sides = [own == end for end in ends] if len(ends) == 2 else [varying(own)]
    step = Step.of(basis, seen)
    return [_Change(step.text(labels), step.size, None, sides)] * len(basis.names())


def _factors(term: Term) -> set[str]:
    return {basis.label for basis in term.bases}
