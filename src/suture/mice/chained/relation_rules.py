"""Each exact relation as a rule that makes a column passive.

No equation then predicts a column from what it determines, which would make the chain stick. A one-hot group
is calculated from one category, which is drawn in its place.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from graphlib import TopologicalSorter

from suture.base.arrays import Vector
from suture.mice.chained.problem import Problem
from suture.relations.bands import Bands
from suture.relations.identities import Identity
from suture.relations.keeping import Linked
from suture.relations.one_hot import OneHot
from suture.tables.formula.expressions import Cells
from suture.tables.matrix.schema import Schema


@dataclass(frozen=True)
class Rule:
    """Calculates a column from others, as a passive column's expression does."""

    columns: tuple[str, ...]
    calculate: Callable[..., Vector]

    def evaluate(self, cells: Cells, schema: Schema | None = None) -> Vector:
        return self.calculate(*(cells[name] for name in self.columns))


class Rules:
    """The rules for one set of linked columns.

    ``passive`` is in the order of calculation. The ``checks`` are the rules for bands and yes/nos, by which a
    draw is rejected. ``groups`` are the one-hot groups by their category's name. The set ``is_loose`` if some
    relation has no rule. The ``held`` columns are a patient's, in a relation with one that varies.
    """

    def __init__(self, linked: Linked, problem: Problem) -> None:
        self.linked, self._names = linked, problem.schema.names
        self.names = self.named(linked.columns)
        self.passive, self.checks, self.groups = dict[str, Rule](), dict[str, Rule](), dict[str, OneHot]()
        self.is_loose, self.held = False, set[str]()
        self._outcome = problem.analysis.outcome_columns if problem.analysis else set()
        self._shared = set(problem.nesting.shared if problem.nesting else ())
        self._numbers = {column.name for column in problem.schema if not column.is_category}
        for relation in sorted(linked.relations, key=lambda one: isinstance(one, Identity)):
            if not (names := set(self.named(relation.columns))) <= self._shared:
                self.held |= names & self._shared
            self.is_loose |= not self._takes(relation)
        order = TopologicalSorter({name: rule.columns for name, rule in self.passive.items()}).static_order()
        self.passive = {name: self.passive[name] for name in order if name in self.passive}

    def named(self, columns: tuple[int, ...]) -> list[str]:
        return [self._names[at] for at in columns]

    def sources(self, *names: str) -> set[str]:
        """The named columns, and all that they are calculated from."""
        parents = (self.sources(*self.passive[name].columns) for name in names if name in self.passive)
        return set(names).union(*parents)

    def calculated(self, cells: Cells) -> dict[str, Vector]:
        cells = dict(cells)
        for name, rule in self.passive.items():
            cells[name] = rule.evaluate(cells)
        return cells

    def categories(self, cells: Cells) -> dict[str, Vector]:
        """Each one-hot group's category, from its columns."""
        return {
            name: group.levels([cells[member] for member in self.named(group.columns)])
            for name, group in self.groups.items()
        }

    def _takes(self, relation: Identity | Bands | OneHot) -> bool:
        names = self.named(relation.columns)
        if isinstance(relation, Identity):
            return any(map(self._add, self._solved(relation)))
        if isinstance(relation, Bands):
            self.checks |= (rules := {names[0]: Rule((names[1],), relation.calculate)})
            return self._add(rules)
        category = " / ".join(names)
        if set(names) <= self._shared:
            self._shared.add(category)
        rules = {name: Rule((category,), partial(relation.code, at)) for at, name in enumerate(names)}
        if is_added := self._add(rules):
            self.checks |= rules
            self.groups[category] = relation
        return is_added

    def _add(self, rules: dict[str, Rule]) -> bool:
        """Refuse to define an outcome, a column twice or by itself, or a patient's column by a visit's."""
        is_allowed = not any(
            name in {*self.passive, *self._outcome, *self.sources(*rule.columns)}
            or (name in self._shared and not set(rule.columns) <= self._shared)
            for name, rule in rules.items()
        )
        if is_allowed:
            self.passive |= rules
        return is_allowed

    def _solved(self, identity: Identity) -> Iterator[dict[str, Rule]]:
        """The identity solved for each number in turn, starting with the derived one."""
        names = self.named(identity.columns)
        for column, name in zip(identity.columns, names, strict=True):
            if name in self._numbers:
                others = tuple(other for other in names if other != name)
                yield {name: Rule(others, partial(self.linked.calculate, identity, column))}
