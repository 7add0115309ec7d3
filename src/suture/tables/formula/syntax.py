"""The operators and operands of a formula, and how each is printed in a coefficient's name."""

import re
from dataclasses import replace

from suture.base.errors import SutureError
from suture.tables.formula.parser import Grammar, Node, Operator, Parser

LONGEST = 4_000

COMPARISONS = ("<=", ">=", "==", "!=", "<", ">")
_SHARED = {
    "+": Operator(r"\+", 2),
    "-": Operator("-", 2),
    "*": Operator(r"\*(?!\*)", 3),
    "/": Operator("/", 3),
    "**": Operator(r"\*\*|\^", 5, is_right_associative=True),
}
# Inside a function the signs are arithmetic. Between terms they are Wilkinson's notation, as in R.
ARITHMETIC = Grammar(_SHARED | {sign: Operator(sign, 1) for sign in COMPARISONS}, {"-": Operator("-", 4)})
TERMS = Grammar(_SHARED | {":": Operator(":", 4)}, {"+": Operator(r"\+", 3), "-": Operator("-", 3)})

_NAME = r"[^\W\d][\w.]*"
_NUMBER = r"((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)"
_LEAVES = {"column": rf"(`([^`]+)`|({_NAME}))", "text": r"""("([^"]*)"|'([^']*)')"""}
_CLOSERS = {"(": ")", "[": "]"}


class FormulaError(SutureError):
    """What is wrong with a formula, as the rest of a sentence whose subject is the formula."""


class FormulaParser(Parser):
    """Its operands are of the kinds "number", "column", "text", "call", "keyword", "list" and "random"."""

    def __init__(self, text: str) -> None:
        if len(text) > LONGEST:
            raise SutureError(f"The formula has {len(text):,} characters, and the limit is {LONGEST:,}.")
        super().__init__(text)
        self._first_typed: dict[tuple[str, str], str] = {}  # So that `age` and age are one operand.

    def sides(self) -> tuple[Node, Node]:
        """The outcome and the predictors."""
        if "~" in self.text and not self.take("~"):
            outcome = self.until("~", ARITHMETIC)
            if not self.take("$") and (predictors := self.until("$|(?=~)", TERMS)) and self.take("$"):
                return outcome, predictors
        raise FormulaError("needs an outcome, one ~ and predictors, as in died ~ age + C(stage)")

    def operand(self, grammar: Grammar) -> Node:
        if found := self.take(_NUMBER):
            number = int(found[1]) if found[1].isdecimal() else float(found[1])
            return Node("number", value=number, typed=str(number))
        if found := self.take(rf"(?:np\.)?({_NAME})\s*\("):
            return Node("call", self._items(")"), found[1])
        for kind, pattern in _LEAVES.items():
            if found := self.take(pattern):
                value = found[2] or found[3] or ""
                typed = self._first_typed.setdefault((kind, value), found[1])
                return Node(kind, (), value, typed, found.span(1))
        if found := self.take(r"([(\[])"):
            if grammar is TERMS:
                return self._bracketed_terms(re.escape(_CLOSERS[found[1]]))
            items = self._items(_CLOSERS[found[1]])
            if found[1] == "(" and len(items) == 1:
                return replace(items[0], is_bracketed=True)
            return Node("list", items, found[1])
        if self.take(r"\."):
            raise FormulaError(
                "uses '.', which is not allowed. Name each predictor, and join them with + * :"
            )
        raise self.unreadable()

    def unreadable(self) -> FormulaError:
        if stray := self.take(r"([^\w.,~+\-*/:^()\[\]<>=!])"):
            return FormulaError(
                f"cannot hold {stray[1]} here. Put an unusual column name between `backticks`"
            )
        rest = self.text[self.at :].strip()
        where = f"'{rest[:20]}' is not allowed there" if rest else "it ends too soon"
        return FormulaError(
            f"cannot be read: {where}. Check its brackets and signs, and put a column name with spaces or "
            "signs between `backticks`"
        )

    def _bracketed_terms(self, closer: str) -> Node:
        """Some terms, or random effects such as ``(1 | patient)``."""
        terms = self.until(rf"(?={closer}|\|)", TERMS)
        if self.take(closer):
            return replace(terms, is_bracketed=True)
        if self.take(r"\|\|"):
            raise FormulaError("has ||, but a random slope is always correlated with its intercept. Write |")
        self.take(r"\|")
        return Node("random", (terms, self.until(closer, TERMS)))

    def _items(self, closer: str) -> tuple[Node, ...]:
        """The arguments of a call or the members of a list, and the closing bracket."""
        items, end = [], re.escape(closer)
        while not self.take(end):
            keyword = self.take(rf"({_NAME})\s*=(?!=)")
            item = self.until(f",|(?={end})", ARITHMETIC)
            items.append(Node("keyword", (item,), keyword[1]) if keyword else item)
        return tuple(items)


def printed(node: Node, loosest: int = 0) -> str:
    """Arithmetic with standard spacing, and brackets only where its precedence is below ``loosest``.

    >>> printed(FormulaParser("np.log((a*b))/(c+.5)**2").expression(ARITHMETIC))
    'log(a * b) / (c + 0.5)^2'
    """
    match node.kind, node.operands:
        case "call" | "list", items:
            opener = f"{node.value}(" if node.kind == "call" else str(node.value)
            return opener + ", ".join(map(printed, items)) + _CLOSERS[opener[-1]]
        case "random", _:
            return "(... | ...)"
        case "keyword", [value]:
            return f"{node.value}={printed(value)}"
        case sign, [operand]:
            precedence = ARITHMETIC.prefix[sign].precedence
            text = sign + printed(operand, precedence)
        case sign, [left, right]:
            precedence, is_power = ARITHMETIC.infix[sign].precedence, sign == "**"
            text = printed(left, precedence + (is_power or sign in COMPARISONS))
            text += ("^" if is_power else f" {sign} ") + printed(right, precedence + (not is_power))
        case _:
            return node.typed
    return f"({text})" if precedence < loosest else text
