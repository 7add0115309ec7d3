"""A table's exact relations within the chains.

Determined gaps are calculated beforehand, and `relation_rules` makes one column of each relation passive.
Where a passive cell was recorded, it holds its blank sources in one of two ways: a draw that contradicts a
band or a yes/no is rejected (a Metropolis step), and free draws are projected onto a sum or a product
(Matheron's rule).
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.mice.chained.nesting import Groups
from suture.mice.chained.problem import Problem
from suture.mice.chained.relation_rules import Rules
from suture.relations.keeping import Relations
from suture.relations.search import find_relations
from suture.tables.formula.expressions import Cells, cells_of
from suture.tables.matrix.schema import Column, Schema

_PROPOSALS, _PASSES = 3, 3
_STARTS = 32


class Related:
    """The ``relations`` that bear on a problem's gaps, and the ``problem`` that the chains solve for it."""

    def __init__(self, given: Problem) -> None:
        sets = list(_kept(given))
        self.relations, self.problem = Relations(tuple(rules.linked for rules in sets)), given
        self._known = dict(cells_of(_deduced(given, self.relations) if sets else given.values, given.schema))
        self._sets = [rules for rules in sets if any(np.isnan(self._known[n]).any() for n in rules.names)]
        self._set_of = {name: rules for rules in self._sets for name in (*rules.names, *rules.groups)}
        for rules in self._sets:
            self._known |= rules.categories(self._known)
        if sets:
            self.problem = self._with_rules(given)
        self._projected = [rules for rules in self._sets if self._needs_projection(rules)]

    def _needs_projection(self, rules: Rules) -> bool:
        """Whether a sum or a product is recorded in some row that lacks its terms."""
        blank = cells_of(np.isnan(self.problem.values) * 1.0, self.problem.schema)
        return any(blank[n][~np.isnan(self._known[n])].any() for n in rules.passive if n not in rules.checks)

    def _with_rules(self, given: Problem) -> Problem:
        """A passive cell is blank wherever a source is, so that the chains calculate it from their draws."""
        passive = {name: rule for rules in self._sets for name, rule in rules.passive.items()}
        cells, columns, nesting = dict(self._known), list(given.schema), given.nesting
        for name, rule in passive.items():
            cells[name] = np.where(
                np.isnan([cells[n] for n in rule.columns]).any(axis=0), np.nan, cells[name]
            )
        for name, group in (item for rules in self._sets for item in rules.groups.items()):
            levels = tuple(range(len(group.columns) + (not group.is_exhaustive)))
            columns.append(Column(name, "category", 0.0, len(levels) - 1.0, levels))
            owners = [nesting.shared.get(columns[at].name) for at in group.columns] if nesting else []
            if nesting and None not in owners:
                nesting = replace(
                    nesting, shared={**nesting.shared, name: max(filter(None, owners), key=len)}
                )
        skipped, added = given.not_applicable, ((0, 0), (0, len(columns) - len(given.schema)))
        return replace(
            given,
            values=np.column_stack(list(cells.values())),
            schema=Schema(tuple(columns)),
            passive={**passive, **given.passive},
            not_applicable=None if skipped is None else np.pad(skipped, added),
            nesting=nesting,
        )

    def set_of(self, name: str) -> Rules | str:
        """The set that a column is drawn with, or else its own name."""
        return self._set_of.get(name, name)

    def passes(self, name: str) -> int:
        """How often to redraw a set before restoring it. A projection needs draws that forget the last."""
        return _PASSES if self.set_of(name) in self._projected else 1

    def together(self, drawn: list[Column]) -> list[Column]:
        """The columns in their order, but each set's in a run, so that no other column sees it half drawn."""
        keys = [self.set_of(column.name) for column in drawn]
        firsts = {key: at for at, key in reversed(list(enumerate(keys)))}
        return [drawn[at] for at in sorted(range(len(drawn)), key=lambda at: firsts[keys[at]])]

    def calculates(self, name: str) -> bool:
        """Whether a column's gaps all come from a relation, without an equation of its own."""
        at = self.problem.schema.names.index(name)
        is_drawn = np.isnan(self._known[name]).any() and name not in self.problem.passive
        return not is_drawn and any(at in relation.columns for relation in self.relations)

    def is_group(self, name: str) -> bool:
        """A one-hot group's known rows are a biased sample: one cell shows a yes, but only all show none."""
        return name in self._set_of and name in self._set_of[name].groups

    def accepted(
        self,
        name: str,
        cells: Cells,
        gaps: Indices,
        units: Groups,
        propose: Callable[[], Vector],
        rng: np.random.Generator,
    ) -> Vector:
        """Draws that agree with the recorded bands and yes/nos; else the last value, or any seen, that does.

        The gaps of one of the ``units`` share their value.
        """
        drawn, rules = propose(), self._set_of.get(name)
        if rules is None or not rules.checks:
            return drawn

        def are_refused(rows: Indices, units: Groups, tried: Matrix) -> Mask:
            return (units.sums(self._contradicts(rules, name, cells, rows, tried).astype(float)) > 0)[
                ..., units.codes
            ]

        for left in reversed(range(_PROPOSALS // self.passes(name))):
            if not (refused := are_refused(gaps, units, drawn)).any():
                return drawn
            if left:
                drawn = np.where(refused, propose(), drawn)
        rows, units, known = gaps[refused], Groups(units.codes[refused]), self._known[name]
        options = rng.choice(known[~np.isnan(known)], (_STARTS, len(units)))[:, units.codes]
        options[0] = cells[name][rows]
        drawn[refused] = options[are_refused(rows, units, options).argmin(axis=0), np.arange(len(rows))]
        return drawn

    def _contradicts(self, rules: Rules, name: str, cells: Cells, rows: Indices, drawn: Matrix) -> Mask:
        tried = {own: cells[own][rows] for own in (*rules.names, *rules.groups)} | {name: drawn}
        tried, contradicts = rules.calculated(tried), np.zeros(drawn.shape, dtype=bool)
        for checked, rule in rules.checks.items():
            if name in rules.sources(*rule.columns):
                recorded = self._known[checked][rows]
                applies = ~np.isnan(recorded) & np.isnan(self._known[rule.columns[0]][rows])
                contradicts |= applies & (rule.evaluate(tried) != recorded)
        return contradicts

    def restore(self, cells: Cells, column: str | None = None) -> set[str]:
        """Mend in place the rows that break a relation, perhaps of one column's set. Name the columns."""
        changed = set[str]()
        for rules in self._sets:
            if column is None or rules is self.set_of(column):
                rows, mended = self._mended(rules, cells)
                for name, values in mended.items():
                    cells[name][rows] = values
                changed.update(mended)
        return changed

    def _mended(self, rules: Rules, cells: Cells) -> tuple[Indices, dict[str, Vector]]:
        """The rows that differ from what is known, or whose calculation was cut at a limit, made to agree."""
        known, now = (np.column_stack([each[n] for n in rules.names]) for each in (self._known, cells))
        has_no_say = [name in rules.passive and name not in rules.checks for name in rules.names]
        ends = np.array([(grid.floor, grid.ceiling) for grid in rules.linked.grids]).T
        is_doubtful = rules.is_loose | ((now == ends[0]) | (now == ends[1])) & has_no_say
        rows = np.flatnonzero(np.where(np.isnan(known), is_doubtful, known != now).any(axis=1))
        if not len(rows):
            return rows, {}
        known = np.where([name in rules.held for name in rules.names], now[rows], known[rows])
        reconciled = rules.linked.reconcile(known, np.where(has_no_say, np.nan, now[rows]), is_wide=True)
        mended = dict(zip(rules.names, reconciled.T, strict=True))
        return rows, mended | rules.categories(mended)


def _kept(problem: Problem) -> Iterator[Rules]:
    """The sets of relations that have gaps.

    The user's word comes first. So a column in a passive definition, or with cells that do not apply, is in
    no relation, and a set is not kept if a delta shifts a column that it would calculate.
    """
    gaps, defined, nesting = problem.gaps, problem.sources(*problem.passive), problem.nesting
    is_free = ~(np.isnan(problem.values) & ~gaps).any(axis=0) & ~np.isin(problem.schema.names, list(defined))
    values = problem.values if is_free.all() else np.where(is_free, problem.values, np.nan)
    patients = nesting.patients.codes if nesting and nesting.patients else None
    shifted = {name for delta in (problem.delta, *problem.delta_steps) for name in delta}
    for linked in find_relations(values, problem.schema, patients).sets:
        rules = Rules(linked, problem)
        if gaps[:, linked.columns].any() and not shifted & rules.passive.keys():
            yield rules


def _deduced(problem: Problem, relations: Relations) -> Matrix:
    """Rounding could give each visit a height of its own, so a patient's column takes the first deduced."""
    deduced, values = relations.deduce(problem.values), problem.values.copy()
    if problem.nesting is None:
        return deduced
    for name, groups in problem.nesting.shared.items():
        at = problem.schema.names.index(name)
        firsts = groups.one_of_each(np.flatnonzero(~np.isnan(deduced[:, at])))
        values[firsts, at] = deduced[firsts, at]
    return relations.deduce(replace(problem, values=values).with_shared_values().values)
