"""What stands inside a formula's terms, translated node by node. Any node not listed here is refused."""

import ast
import re
from dataclasses import dataclass, field
from typing import Any

from suture.base.errors import SutureError
from suture.tables.formula.expressions import FUNCTIONS, Expression

LONGEST = 4_000

# The functions that learn from the table, with their options in positional order. Each wraps a whole factor.
BASES = {"C": ("ref",), "cr": ("df", "knots"), "poly": ("degree",), "center": (), "scale": ()}
_SYNONYMS = {"factor": "C", "ns": "cr", "pmin": "min", "pmax": "max", "minimum": "min", "maximum": "max"}
_SYMBOLS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.Pow: "**",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
}
WORDS = re.compile(
    r"""`(?P<quoted>[^`]+)` | "(?P<double>[^"]*)" | '(?P<single>[^']*)'
    | (?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)
    | (?:np\.)?(?P<keyword>[^\W\d][\w.]*)(?=\s*(?:\(|=(?!=))) | (?P<bare>[^\W\d][\w.]*)""",
    re.VERBOSE,
)
_PLACEHOLDER = re.compile(r"\b_(\d+)_\b")


@dataclass(frozen=True)
class Factor:
    """One part of a term: an expression, perhaps inside one of `BASES`. ``inner`` is its text."""

    label: str
    expression: Expression
    inner: str
    basis: str | None = None
    options: dict[str, Any] = field(default_factory=dict, compare=False)


class Source:
    """A formula whose names and quoted texts are masked as ``_0_``, so that no parser sees them."""

    def __init__(self, text: str) -> None:
        if len(text) > LONGEST:
            raise SutureError(f"The formula has {len(text):,} characters, and the limit is {LONGEST:,}.")
        self.text = text
        self._typed: dict[Expression, str] = {}
        self.masked = " ".join(WORDS.sub(self._mask, text).replace("^", "**").split())
        self._leaves = list(self._typed)
        if stray := re.search(r"[^\w\s.,~+\-*/:()\[\]<>=!]", self.masked):
            raise self.fault(f"cannot hold {stray[0]} here. Put an unusual column name between `backticks`")

    def fault(self, what: str) -> SutureError:
        return SutureError(f"The formula '{self.text}' {what}.")

    def unreadable(self) -> SutureError:
        return self.fault(
            "cannot be read. Check its brackets and signs, and put a column name with spaces or signs "
            "between `backticks`"
        )

    def tree(self, masked: str) -> ast.expr:
        try:
            tree = ast.parse(masked.strip(), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise self.unreadable() from None
        if sum(isinstance(node, ast.expr) for node in ast.walk(tree)) > 150:
            raise self.fault("has a term with over 150 parts. Make it a column of the table")
        return tree

    def factor(self, node: ast.expr) -> Factor:
        basis = called(node)
        if not isinstance(node, ast.Call) or basis not in BASES:
            return self.plain_factor(node)
        given = dict(zip(BASES[basis], node.args[1:], strict=False))
        given |= {str(keyword.arg): keyword.value for keyword in node.keywords}
        is_each_used = len(node.args) + len(node.keywords) == 1 + len(given)
        if not node.args or not is_each_used or given.keys() - BASES[basis]:
            usage = ", ".join(["x", *(f"{option}=" for option in BASES[basis])])
            raise self.fault(f"gives {basis}() the wrong arguments. It takes {basis}({usage})")
        inner = self.plain_factor(node.args[0])
        if basis == "C" and inner.expression.name is None:
            raise self.fault("has more than a column in C(). Give it one column")
        options = {option: self._option(value) for option, value in given.items()}
        return Factor(self._label(node), inner.expression, inner.label, basis, options)

    def plain_factor(self, node: ast.expr) -> Factor:
        expression = self._expression(node)
        if not expression.columns:
            raise self.fault(
                f"has {self._label(node)}, which names no column. Put a name between `backticks`"
            )
        label = expression.name or self._label(node)
        return Factor(label, expression, label)

    def _expression(self, node: ast.expr) -> Expression:
        match node:
            case ast.Name(name) if index := _PLACEHOLDER.fullmatch(name):
                return self._leaves[int(index[1])]
            case ast.Constant(int() | float() as number) if abs(number) < 1e300:
                return Expression("constant", value=number)
            case ast.UnaryOp(ast.USub(), operand):
                return Expression("-", (Expression("constant"), self._expression(operand)))
            case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]) if type(sign) in _SYMBOLS:
                return Expression(_SYMBOLS[type(sign)], (self._expression(left), self._expression(right)))
            case ast.Call(ast.Name(), arguments, keywords):
                name = called(node)
                if name in BASES:
                    raise self.fault(f"has {name}() inside something else. It must wrap a whole predictor")
                if name not in FUNCTIONS:
                    allowed = ", ".join([*BASES, *FUNCTIONS])
                    raise self.fault(f"uses {name}(), which is not allowed. The functions are {allowed}")
                if keywords or len(arguments) != FUNCTIONS[name].nin:
                    raise self.fault(f"gives {name}() the wrong arguments. It takes {FUNCTIONS[name].nin}")
                return Expression(name, tuple(map(self._expression, arguments)))
        raise self.fault(
            f"holds {self._label(node)}, which is not allowed. Use columns, numbers and arithmetic"
        )

    def _option(self, node: ast.expr) -> Any:
        if isinstance(node, ast.List | ast.Tuple):
            return tuple(map(self._option, node.elts))
        if isinstance(node, ast.UnaryOp) and isinstance(node.operand, ast.Constant):
            return -self._expression(node).operands[1].value  # type: ignore[operator]
        leaf = self._expression(node)
        if leaf.operands:
            raise self.fault(f"has {self._label(node)} as an option. Give a number or a quoted level")
        return leaf.value

    def _label(self, node: ast.expr) -> str:
        def typed(match: re.Match[str]) -> str:
            return self._typed[self._leaves[int(match[1])]]

        return _PLACEHOLDER.sub(typed, ast.unparse(node).replace(" ** ", "^"))

    def _mask(self, word: re.Match[str]) -> str:
        kind = str(word.lastgroup)
        if kind == "number":
            return word[0]
        if kind == "keyword":
            if not word[kind].isidentifier() or _PLACEHOLDER.fullmatch(word[kind]):
                raise self.fault(f"uses {word[kind]}(), which is not allowed")
            return word[kind]
        leaf = Expression("column" if kind in ("quoted", "bare") else "constant", value=word[kind])
        self._typed.setdefault(leaf, word[0])
        return f" _{list(self._typed).index(leaf)}_ "


def called(node: ast.expr) -> str:
    name = node.func.id if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) else ""
    return _SYNONYMS.get(name, name)
