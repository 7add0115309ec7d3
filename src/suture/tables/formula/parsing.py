"""The text of a formula to its outcome and terms."""

import ast
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

from suture.base.errors import SutureError, listed
from suture.tables.formula.expressions import Expression
from suture.tables.formula.source import WORDS, Factor, Source, called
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
    source = Source(text)
    left, tilde, right = source.masked.partition("~")
    if not (tilde and left.strip() and right.strip()) or "~" in right:
        raise source.fault("needs an outcome, one ~ and predictors, as in died ~ age + C(stage)")
    time, outcome = _outcome(source, source.tree(left))
    terms = tuple(
        tuple(source.factor(source.tree(part)) for part in term) for term in expand_terms(source, right)
    )
    formula = Formula(text, outcome, time, terms)
    if both := [name for name in formula.predictors if name in formula.outcome_columns]:
        raise source.fault(f"has {listed(both)} on both sides. Remove it from the predictors")
    return formula


def parse_definition(text: str) -> tuple[str, Expression]:
    """Read ``bmi = weight / height^2`` as a column's name and its expression."""
    name, expression = _sides(text)
    source = Source(expression)
    return name, source.plain_factor(source.tree(source.masked)).expression


def respelled(text: str, columns: Collection[str]) -> str:
    """A formula or a definition, with each name as the table spells it.

    >>> respelled("died ~ log(nt_probnp) + C(sex, ref=age)", ["DIED", "NT proBNP", "Age", "sex"])
    'DIED ~ log(`NT proBNP`) + C(sex, ref=age)'
    """

    def spelled(word: re.Match[str]) -> str:
        typed = word["quoted"] or word["bare"]
        if not typed or re.search(r"\bref\s*=\s*$", text[: word.start()]):
            return word[0]
        name = as_spelled(typed, columns)
        return word[0] if name == typed else name if name.isidentifier() else f"`{name}`"

    return WORDS.sub(spelled, text)


def respelled_definition(text: str, columns: Collection[str]) -> str:
    """Likewise for ``bmi = weight / height^2``, whose own name needs no backticks."""
    name, expression = _sides(text)
    return f"`{as_spelled(name, columns)}` = {respelled(expression, columns)}"


def _sides(definition: str) -> tuple[str, str]:
    match = re.fullmatch(r"\s*(?:`([^`]+)`|([^=~`]+?))\s*[=~](?!=)(.+)", definition, re.DOTALL)
    if not match:
        raise SutureError(
            f"'{definition}' does not define a column. Write it as \"bmi = weight / height^2\"."
        )
    return match[1] or match[2], match[3].strip()


def _outcome(source: Source, node: ast.expr) -> tuple[Factor | None, Factor]:
    if isinstance(node, ast.Call) and called(node) == "Surv":
        if len(node.args) != 2 or node.keywords:
            raise source.fault("gives Surv() the wrong arguments. It takes Surv(time, event)")
        return source.plain_factor(node.args[0]), source.plain_factor(node.args[1])
    if isinstance(node, ast.BinOp):
        raise source.fault(
            "has more than one outcome. Put an unusual name between `backticks`, and arithmetic inside "
            "I(), as in I(after - before)"
        )
    return None, source.plain_factor(node)


def _columns(factors: list[Factor]) -> list[str]:
    return list(dict.fromkeys(name for factor in factors for name in factor.expression.columns))
