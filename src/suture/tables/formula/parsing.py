"""The text of a formula to its outcome and terms."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache

from suture.base.errors import SutureError, listed
from suture.base.settings import Setting
from suture.tables.formula.expressions import Expression
from suture.tables.formula.factors import BASES, Factor, function_of, plain_factor, read_factor
from suture.tables.formula.parser import Node
from suture.tables.formula.random_effects import RandomEffects, read_random_effects
from suture.tables.formula.syntax import ARITHMETIC, COMPARISONS, FormulaError, FormulaParser
from suture.tables.formula.terms import expand_terms
from suture.tables.sheets.names import as_spelled


@dataclass(frozen=True)
class Formula:
    """``outcome ~ terms``, or ``Surv(time, outcome) ~ terms``. A term is the product of its factors.

    In ``Surv(start, time, outcome)`` a row is at risk only after its ``start``.
    """

    text: str
    outcome: Factor
    time: Factor | None
    terms: tuple[tuple[Factor, ...], ...]
    start: Factor | None = None
    strata: tuple[str, ...] = ()
    random: RandomEffects = field(default_factory=RandomEffects)
    offset: Factor | None = None

    @property
    def factors(self) -> list[Factor]:
        return list(dict.fromkeys(factor for term in self.terms for factor in term))

    @property
    def predictors(self) -> list[str]:
        """The columns of the terms, and of any random slope or offset."""
        return _columns([*self.factors, self.random.slope, self.offset])

    @property
    def time_columns(self) -> list[str]:
        return _columns([self.start, self.time])

    @property
    def outcome_columns(self) -> list[str]:
        return _columns([self.start, self.time, self.outcome])

    @property
    def columns(self) -> list[str]:
        """All but the groups of the random effects, which are labels and not values."""
        return [*self.outcome_columns, *dict.fromkeys([*self.predictors, *self.strata])]

    @property
    def categorical(self) -> list[str]:
        """The columns that are declared to be levels with ``C()`` or ``strata()``."""
        return [*_columns([factor for factor in self.factors if factor.basis == "C"]), *self.strata]


@lru_cache(maxsize=32)
def parse_formula(text: str) -> Formula:
    """Read a formula, or say what in it is not allowed.

    >>> parse_formula("died ~ cr(age, df=3) + sex * log(`Na+ [mmol/L]`)").predictors
    ['age', 'sex', 'Na+ [mmol/L]']
    """
    with parser_of(text) as parser:
        left, right = parser.sides()
        start, time, outcome = _outcome(left)
        terms, strata, random, offset = _by_role(expand_terms(right))
        formula = Formula(text, outcome, time, terms, start, strata, random, offset)
        if both := [
            n for n in (*formula.predictors, *strata, *random.groups) if n in formula.outcome_columns
        ]:
            raise FormulaError(f"has {listed(both)} on both sides. Remove it from the predictors")
        if both := [name for name in random.groups if name in formula.predictors]:
            raise FormulaError(f"has {listed(both)} both as a predictor and after a |. Keep one of the two")
        if strata and not time:
            raise FormulaError("has strata(), which belongs to a Cox model: Surv(time, event) ~ ...")
        if offset and time:
            raise FormulaError("has offset(), which belongs to a model of counts. Surv() holds the follow-up")
        if random.groups and time:
            raise FormulaError(
                f"has random effects, which a Cox model cannot. Write strata({random.groups[0]}), or ask for "
                f"cluster-robust errors with {Setting('group', random.groups[0])}"
            )
    return formula


def parse_definition(text: str) -> tuple[str, Expression]:
    """Read ``bmi = weight / height^2`` as a column's name and its expression."""
    name, expression = _sides(text)
    with parser_of(expression) as parser:
        return name, plain_factor(parser.until("$", ARITHMETIC)).expression


def respelled(text: str, columns: Collection[str]) -> str:
    """A formula with each name as the table spells it.

    >>> respelled("died ~ log(nt_probnp) + C(sex, ref=age)", ["DIED", "NT proBNP", "Age", "sex"])
    'DIED ~ log(`NT proBNP`) + C(sex, ref=age)'
    """
    with parser_of(text) as parser:
        return _with_spellings(text, columns, *parser.sides())


def respelled_definition(text: str, columns: Collection[str]) -> str:
    """Likewise for ``bmi = weight / height^2``, whose own name needs no backticks."""
    name, expression = _sides(text)
    with parser_of(expression) as parser:
        tree = parser.until("$", ARITHMETIC)
        return f"`{as_spelled(name, columns)}` = {_with_spellings(expression, columns, tree)}"


@contextmanager
def parser_of(text: str) -> Iterator[FormulaParser]:
    """A parser, within which every fault is reported with the formula's text."""
    try:
        yield FormulaParser(text)
    except FormulaError as error:
        raise SutureError(f"The formula '{text}' {error.finding}.") from None
    except RecursionError:
        raise SutureError(
            f"The formula '{text}' cannot be read: it has too many parts. Shorten it."
        ) from None


def _with_spellings(text: str, columns: Collection[str], *trees: Node) -> str:
    for node in reversed([node for tree in trees for node in _column_nodes(tree)]):
        if (name := as_spelled(str(node.value), columns)) != node.value:
            text = (
                text[: node.span[0]] + (name if name.isidentifier() else f"`{name}`") + text[node.span[1] :]
            )
    return text


def _column_nodes(node: Node) -> Iterator[Node]:
    """From left to right. A bare word among a basis's options is a level, and so is left out."""
    if node.kind == "column":
        yield node
    for operand in node.operands[:1] if function_of(node) in BASES else node.operands:
        yield from _column_nodes(operand)


def _sides(definition: str) -> tuple[str, str]:
    match = re.fullmatch(r"\s*(?:`([^`]+)`|([^=~`]+?))\s*[=~](?!=)(.+)", definition, re.DOTALL)
    if not match:
        raise SutureError(
            f"'{definition}' does not define a column. Write it as \"bmi = weight / height^2\"."
        )
    return match[1] or match[2], match[3].strip()


def _by_role(
    expanded: list[tuple[Node, ...]],
) -> tuple[tuple[tuple[Factor, ...], ...], tuple[str, ...], RandomEffects, Factor | None]:
    """The terms that have coefficients, the columns in ``strata()``, the random effects and the offset."""
    nodes = [node for term in expanded for node in term]
    apart = [node for node in nodes if node.kind == "random" or function_of(node) in ("strata", "offset")]
    if any(len(term) > 1 and {*term} & {*apart} for term in expanded):
        raise FormulaError(
            "has offset(), strata() or a random effect in an interaction. Add it alone, with +"
        )
    if not (terms := tuple(tuple(map(read_factor, term)) for term in expanded if term[0] not in apart)):
        raise FormulaError("has no predictors. Name at least one")
    strata = [one for node in apart if function_of(node) == "strata" for one in node.operands or [node]]
    if any(one.kind != "column" for one in strata):
        raise FormulaError("gives strata() the wrong arguments. It takes columns, as in strata(centre, sex)")
    random = read_random_effects([node for node in apart if node.kind == "random"])
    offsets = [one for node in apart if function_of(node) == "offset" for one in node.operands or [node]]
    if len(offsets) > 1 or any(one.kind == "keyword" or one in apart for one in offsets):
        raise FormulaError("can have one offset, with one argument, as in offset(log(years))")
    offset = plain_factor(offsets[0]) if offsets else None
    return terms, tuple(dict.fromkeys(str(one.value) for one in strata)), random, offset


def _outcome(node: Node) -> tuple[Factor | None, Factor | None, Factor]:
    """The start and the time, if there are any, and the outcome."""
    if function_of(node) == "Surv":
        if len(node.operands) not in (2, 3) or any(one.kind == "keyword" for one in node.operands):
            raise FormulaError(
                "gives Surv() the wrong arguments. It takes Surv(time, event) or Surv(start, stop, event)"
            )
        *start, time, outcome = map(plain_factor, node.operands)
        return (start[0] if start else None), time, outcome
    if node.kind in ARITHMETIC.infix and node.kind not in COMPARISONS and len(node.operands) == 2:
        raise FormulaError(
            "has more than one outcome. Put an unusual name between `backticks`, and arithmetic inside "
            "I(), as in I(after - before)"
        )
    return None, None, plain_factor(node)


def _columns(factors: Iterable[Factor | None]) -> list[str]:
    return list(dict.fromkeys(name for factor in factors if factor for name in factor.expression.columns))
