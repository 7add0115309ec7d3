"""The text of a formula to its outcome and terms."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache

from suture.base.errors import SutureError, listed
from suture.tables.formula.expressions import Expression
from suture.tables.formula.factors import BASES, Factor, function_of, plain_factor, read_factor
from suture.tables.formula.parser import Node
from suture.tables.formula.syntax import ARITHMETIC, COMPARISONS, FormulaError, FormulaParser
from suture.tables.formula.terms import expand_terms
from suture.tables.sheets.names import as_spelled


@dataclass(frozen=True)
class Formula:
    """``outcome ~ terms``, or ``Surv(time, outcome) ~ terms``. A term is the product of its factors."""

    text: str
    outcome: Factor
    time: Factor | None
    terms: tuple[tuple[Factor, ...], ...]

    @property
    def factors(self) -> list[Factor]:
        return list(dict.fromkeys(factor for term in self.terms for factor in term))

    @property
    def predictors(self) -> list[str]:
        """The columns on the right of the ``~``."""
        return _columns(self.factors)

    @property
    def time_columns(self) -> list[str]:
        return _columns([self.time] if self.time else [])

    @property
    def outcome_columns(self) -> list[str]:
        return _columns([self.time, self.outcome] if self.time else [self.outcome])

    @property
    def columns(self) -> list[str]:
        return [*self.outcome_columns, *self.predictors]

    @property
    def categorical(self) -> list[str]:
        """The columns that are declared to be levels with ``C()``."""
        return _columns([factor for factor in self.factors if factor.basis == "C"])


@lru_cache(maxsize=32)
def parse_formula(text: str) -> Formula:
    """Read a formula, or say what in it is not allowed.

    >>> parse_formula("died ~ cr(age, df=3) + sex * log(`Na+ [mmol/L]`)").predictors
    ['age', 'sex', 'Na+ [mmol/L]']
    """
    with _parser_of(text) as parser:
        left, right = parser.sides()
        time, outcome = _outcome(left)
        terms = tuple(tuple(map(read_factor, term)) for term in expand_terms(right))
        formula = Formula(text, outcome, time, terms)
        if both := [name for name in formula.predictors if name in formula.outcome_columns]:
            raise FormulaError(f"has {listed(both)} on both sides. Remove it from the predictors")
    return formula


def parse_definition(text: str) -> tuple[str, Expression]:
    """Read ``bmi = weight / height^2`` as a column's name and its expression."""
    name, expression = _sides(text)
    with _parser_of(expression) as parser:
        return name, plain_factor(parser.until("$", ARITHMETIC)).expression


def respelled(text: str, columns: Collection[str]) -> str:
    """A formula with each name as the table spells it.

    >>> respelled("died ~ log(nt_probnp) + C(sex, ref=age)", ["DIED", "NT proBNP", "Age", "sex"])
    'DIED ~ log(`NT proBNP`) + C(sex, ref=age)'
    """
    with _parser_of(text) as parser:
        return _with_spellings(text, columns, *parser.sides())


def respelled_definition(text: str, columns: Collection[str]) -> str:
    """Likewise for ``bmi = weight / height^2``, whose own name needs no backticks."""
    name, expression = _sides(text)
    with _parser_of(expression) as parser:
        tree = parser.until("$", ARITHMETIC)
        return f"`{as_spelled(name, columns)}` = {_with_spellings(expression, columns, tree)}"


@contextmanager
def _parser_of(text: str) -> Iterator[FormulaParser]:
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


def _outcome(node: Node) -> tuple[Factor | None, Factor]:
    """The time, if there is one, and the outcome."""
    if function_of(node) == "Surv":
        if len(node.operands) != 2 or any(one.kind == "keyword" for one in node.operands):
            raise FormulaError("gives Surv() the wrong arguments. It takes Surv(time, event)")
        return plain_factor(node.operands[0]), plain_factor(node.operands[1])
    if node.kind in ARITHMETIC.infix and node.kind not in COMPARISONS and len(node.operands) == 2:
        raise FormulaError(
            "has more than one outcome. Put an unusual name between `backticks`, and arithmetic inside "
            "I(), as in I(after - before)"
        )
    return None, plain_factor(node)


def _columns(factors: list[Factor]) -> list[str]:
    return list(dict.fromkeys(name for factor in factors for name in factor.expression.columns))
