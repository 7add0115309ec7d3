"""The factors that a term multiplies, from their syntax trees. Any node not listed here is refused."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from suture.tables.formula.expressions import FUNCTIONS, OPERATORS, Expression
from suture.tables.formula.parser import Node
from suture.tables.formula.syntax import COMPARISONS, FormulaError, printed

# The functions that learn from the table, with their options in positional order. Each wraps a whole factor.
BASES = {"C": ("ref",), "cr": ("df", "knots"), "poly": ("degree",), "center": (), "scale": ()}
_SYNONYMS = {"factor": "C", "ns": "cr", "pmin": "min", "pmax": "max", "minimum": "min", "maximum": "max"}
_SYNONYMS |= {"ln": "log", "plogis": "expit", "invlogit": "expit", "qlogis": "logit"}
_MOST_PARTS = 150


@dataclass(frozen=True)
class Factor:
    """One part of a term: an expression, perhaps inside one of `BASES`. ``inner`` is its text."""

    label: str
    expression: Expression
    inner: str
    basis: str | None = None
    options: dict[str, Any] = field(default_factory=dict, compare=False)


def read_factor(node: Node) -> Factor:
    if (basis := function_of(node)) not in BASES:
        return plain_factor(node)
    positional = [one for one in node.operands if one.kind != "keyword"]
    given = dict(zip(BASES[basis], positional[1:], strict=False))
    given |= {
        str(one.value): one.operands[0] for one in node.operands[len(positional) :] if one.kind == "keyword"
    }
    if not positional or len(node.operands) != 1 + len(given) or given.keys() - BASES[basis]:
        usage = ", ".join(["x", *(f"{option}=" for option in BASES[basis])])
        raise FormulaError(f"gives {basis}() the wrong arguments. It takes {basis}({usage})")
    inner = plain_factor(positional[0])
    if basis == "C" and inner.expression.name is None:
        raise FormulaError("has more than a column in C(). Give it one column")
    options = {option: _option(value) for option, value in given.items()}
    return Factor(printed(node), inner.expression, inner.label, basis, options)


def plain_factor(node: Node) -> Factor:
    """A factor that learns nothing from the table."""
    if sum(1 for _ in node.walk()) > _MOST_PARTS:
        raise FormulaError(f"has a term with over {_MOST_PARTS} parts. Make it a column of the table")
    expression = read_expression(node)
    if not expression.columns:
        raise FormulaError(f"has {printed(node)}, which names no column. Put a name between `backticks`")
    label = expression.name or printed(node)
    return Factor(label, expression, label)


def function_of(node: Node) -> str:
    """The function that a node calls, by its standard name, or ""."""
    return _SYNONYMS.get(str(node.value), str(node.value)) if node.kind == "call" else ""


def read_expression(node: Node, functions: Mapping[str, Any] = FUNCTIONS) -> Expression:
    operands = (read_expression(one, functions) for one in node.operands)
    if node.kind == "column":
        return Expression.of_column(str(node.value))
    if node.kind == "text" or (node.kind == "number" and node.value < 1e300):  # type: ignore[operator]
        return Expression("constant", value=node.value)
    if name := function_of(node):
        bases = BASES if functions is FUNCTIONS else {}
        if name in bases:
            raise FormulaError(f"has {name}() inside something else. It must wrap a whole predictor")
        if name not in functions:
            allowed = ", ".join([*bases, *functions])
            raise FormulaError(f"uses {name}(), which is not allowed. The functions are {allowed}")
        if len(node.operands) != functions[name].nin:
            raise FormulaError(f"gives {name}() the wrong arguments. It takes {functions[name].nin}")
        return Expression(name, tuple(operands))
    # In a < b < c, the first comparison's 0 or 1 would be compared with c.
    is_chain = node.kind in COMPARISONS and node.operands[0].kind in COMPARISONS
    if node.kind not in OPERATORS or (is_chain and not node.operands[0].is_bracketed):
        raise FormulaError(
            f"holds {printed(node)}, which is not allowed. Use columns, numbers and arithmetic"
        )
    zero = (Expression("constant"),) if len(node.operands) == 1 else ()  # -x is stored as 0 - x.
    return Expression(node.kind, (*zero, *operands))


def _option(node: Node) -> Any:
    match node:
        case Node("list", items):
            return tuple(map(_option, items))
        case Node("-", [Node("number") as number]):
            return -_option(number)
        case Node("number" | "text" | "column"):
            return read_expression(node).value
    raise FormulaError(f"has {printed(node)} as an option. Give a number or a quoted level")
