"""The one parser of formulas, definitions and conditions. It builds a tree, and runs nothing as code.

It works by precedence climbing. A subclass says what an operand is, and a `Grammar` lists the operators.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from suture.base.errors import SutureError

_DEEPEST = 150


@dataclass(frozen=True)
class Node:
    """An operator's symbol with its ``operands``, or a ``kind`` of operand with its ``value``.

    ``typed`` is how an operand is printed, and ``span`` is where it stands in the text.
    """

    kind: str
    operands: tuple["Node", ...] = ()
    value: str | float = ""
    typed: str = ""
    span: tuple[int, int] = field(default=(0, 0), compare=False)
    is_bracketed: bool = field(default=False, compare=False)

    def walk(self) -> Iterator["Node"]:
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += node.operands


class Operator(NamedTuple):
    """A higher ``precedence`` binds more tightly. ``a or b or c`` is one node if the operator ``is_flat``."""

    pattern: str
    precedence: int
    is_right_associative: bool = False
    is_flat: bool = False


class Grammar(NamedTuple):
    """The operators that stand between two operands, and before one, by their symbols."""

    infix: dict[str, Operator]
    prefix: dict[str, Operator]


class Parser(ABC):
    """Reads ``text`` once from left to right. ``at`` is the position reached."""

    def __init__(self, text: str) -> None:
        self.text, self.at, self._depth = text, 0, 0

    @abstractmethod
    def operand(self, grammar: Grammar) -> Node: ...

    @abstractmethod
    def unreadable(self) -> SutureError: ...

    def take(self, pattern: str) -> re.Match[str] | None:
        """Step over ``pattern`` if it comes next, after any spaces."""
        if found := re.compile(rf"\s*+(?:{pattern})").match(self.text, self.at):
            self.at = found.end()
        return found

    def until(self, closer: str, grammar: Grammar) -> Node:
        """An expression, and the pattern that must end it."""
        node = self.expression(grammar)
        if not self.take(closer):
            raise self.unreadable()
        return node

    def bracketed(self, closer: str, grammar: Grammar) -> Node:
        return replace(self.until(re.escape(closer), grammar), is_bracketed=True)

    def expression(self, grammar: Grammar, loosest: int = 0) -> Node:
        """The longest expression whose operators have at least the precedence ``loosest``."""
        self._depth += 1
        if self._depth > _DEEPEST:
            raise self.unreadable()
        if symbol := self._operator(grammar.prefix, 0):
            node = Node(symbol, (self.expression(grammar, grammar.prefix[symbol].precedence),))
        else:
            node = self.operand(grammar)
        while symbol := self._operator(grammar.infix, loosest):
            operator = grammar.infix[symbol]
            right = self.expression(grammar, operator.precedence + (not operator.is_right_associative))
            left = node.operands if operator.is_flat and node.kind == symbol else (node,)
            node = Node(symbol, (*left, right))
        self._depth -= 1
        return node

    def _operator(self, operators: dict[str, Operator], loosest: int) -> str | None:
        for symbol, operator in operators.items():
            if operator.precedence >= loosest and self.take(operator.pattern):
                return symbol
        return None
