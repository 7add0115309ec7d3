"""A published equation: arithmetic on columns that gives a risk, with its coefficients typed in."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

from suture.tables.formula.expressions import EQUATION_FUNCTIONS, Expression
from suture.tables.formula.factors import Factor, function_of, read_expression
from suture.tables.formula.parser import Node
from suture.tables.formula.parsing import parser_of
from suture.tables.formula.syntax import ARITHMETIC, COMPARISONS, FormulaError, printed
from suture.tables.sheets.names import as_spelled, find_column

_MOST_PARTS = 600
_QUOTED = r"""`[^`]*`|'[^']*'|"[^"]*\""""
_SIGNS = str.maketrans(
    {"≤": "<=", "≥": ">=", "≠": "!=", **dict(zip("−–×·⋅∗÷[]{}", "--****/()()", strict=True))}
)
_PLAIN_QUOTES = str.maketrans("‘’“”", "''\"\"")
_POWERS = {"²": 2, "³": 3}
_LINKS = ("exp", "expit", "logit", "pnorm")
_PRODUCT = ARITHMETIC.infix["*"].precedence


@dataclass(frozen=True)
class RiskEquation:
    """``terms`` are what its linear predictor adds up, without their coefficients.

    Each term's label, and ``log_odds``, are text that may follow a ``*``.
    """

    text: str
    expression: Expression
    terms: tuple[Factor, ...]
    log_odds: str

    @property
    def columns(self) -> tuple[str, ...]:
        return self.expression.columns


def parse_equation(text: str, columns: Collection[str]) -> RiskEquation:
    """Read an equation over some columns, or the name of one of them.

    >>> equation = parse_equation("1 - 0.9^exp(0.05 * (age - 60) + 0.3 * log(crp))", ["Age", "crp"])
    >>> equation.columns, [term.label for term in equation.terms]
    (('Age', 'crp'), ['age', 'log(crp)'])
    """
    name = as_spelled(text, columns) if text.replace(" ", "_").isidentifier() else text
    if name in columns and not name.isidentifier():
        text = f"`{name}`"
    text = _as_typed(text)
    with parser_of(text) as parser:
        if {*re.sub(_QUOTED, "", text)} & {*"&|"}:
            raise FormulaError(
                "has & or |. Write (a > 1) * (b > 2) for both, and max(a > 1, b > 2) for either"
            )
        tree = parser.until("$", ARITHMETIC)
        if sum(1 for _ in tree.walk()) > _MOST_PARTS:
            raise FormulaError(f"has over {_MOST_PARTS} parts. Make some of it a column of the table")
        tree = _respelled(tree, columns)
        expression = read_expression(tree, EQUATION_FUNCTIONS)
        if not expression.columns:
            raise FormulaError("names no column. Put a name between `backticks`")
    terms = {read_expression(node, EQUATION_FUNCTIONS): printed(node, _PRODUCT) for node in _terms(tree)}
    log_odds = tree.operands[0] if function_of(tree) == "expit" else Node("call", (tree,), "logit")
    factors = tuple(Factor(label, term, label) for term, label in terms.items())
    return RiskEquation(printed(tree), expression, factors, printed(log_odds, _PRODUCT))


def _as_typed(text: str) -> str:
    """A paper's signs as a keyboard's, outside quotes. A raised dot within a number is its decimal point."""

    def plain(part: str) -> str:
        part = re.sub(r"(?<![\w.])(\d+)·(?=\d)", r"\1.", part)
        return re.sub(r"(?<=[\d)])\s+x\s+(?=[\w(]|$)", " * ", part.translate(_SIGNS))

    parts = re.split(f"({_QUOTED}|‘[^’]*’|“[^”]*”)", text)
    parts[::2] = map(plain, parts[::2])
    parts[1::2] = (part[0].translate(_PLAIN_QUOTES).join(["", part[1:-1], ""]) for part in parts[1::2])
    return re.sub(r"(?<=[)`])[²³]", lambda power: f"^{_POWERS[power[0]]}", "".join(parts))


def _respelled(node: Node, columns: Collection[str]) -> Node:
    """With the table's own names, and a paper's e^x, x², max(a, b, c) and a < x < b as arithmetic."""
    match node:
        case Node("column", value=str(name)) if name[-1] in _POWERS and name not in columns:
            base = replace(node, value=name[:-1], typed=node.typed.replace(name, name[:-1]))
            node = Node("**", (base, Node("number", value=_POWERS[name[-1]], typed=str(_POWERS[name[-1]]))))
        case Node("column", value=str(name)) if name.lower() in ("true", "false") and name not in columns:
            return replace(node, kind="text")
        case Node("call", [*some, last]) if len(some) > 1 and function_of(node) in ("min", "max"):
            node = replace(node, operands=(replace(node, operands=tuple(some)), last))
        case Node("column"):
            return replace(node, value=find_column(str(node.value), columns))
        case Node("**", [Node("column", typed="e"), power]) if "e" not in columns or power.kind != "number":
            node = Node("call", (power,), "exp")
        case Node(sign, [Node(first, [_, middle], is_bracketed=False) as left, right]) if (
            sign in COMPARISONS and first in COMPARISONS
        ):
            node = Node("*", (left, Node(sign, (middle, right))))
    return replace(node, operands=tuple(_respelled(one, columns) for one in node.operands))


def _terms(node: Node, is_outer: bool = True) -> list[Node]:
    """A node ``is_outer`` until the first sum of columns, so it may still be part of the link."""
    varying = [one for one in node.operands if any(part.kind == "column" for part in one.walk())]
    is_alone, function = len(varying) == 1, function_of(node)
    if node.kind in ("+", "-"):
        return [term for one in varying for term in _terms(one, is_outer and is_alone)]
    is_scaled = node.kind == "*" or (node.kind == "/" and varying == [node.operands[0]]) or function == "I"
    is_link = function in _LINKS or node.kind == "/" or (node.kind == "**" and varying == [node.operands[1]])
    if is_alone and (is_scaled or (is_outer and is_link)):
        return _terms(varying[0], is_outer)
    if is_outer and node.kind == "/" and (shared := _terms(varying[0])) == _terms(varying[1]):
        return shared  # As in exp(x) / (1 + exp(x)).
    if is_outer and function == "ifelse" and node.operands[0] in varying:  # As with an equation for each sex.
        (condition, then, otherwise), zero = node.operands, Node("number", value=0, typed="0")
        sides = [(term, zero) for term in _terms(then) if then in varying]
        sides += [(zero, term) for term in _terms(otherwise) if otherwise in varying]
        return [condition, *(replace(node, operands=(condition, *side)) for side in sides)]
    return [node] if varying or node.kind == "column" else []
