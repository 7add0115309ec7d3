"""The text of a formula to its outcome and terms.

formulaic expands the terms (``a*b`` is ``a + b + a:b``), and evaluates nothing. What stands inside a term
is translated node by node, and any node that is not listed here is refused.
"""

import ast
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from suture.base.errors import SutureError, listed
from suture.tables.formats.names import as_spelled
from suture.tables.formula.expressions import FUNCTIONS, Expression

LONGEST = 4_000
MOST_TERMS = 200

# The functions that learn from the table, with their options in positional order. Each wraps a whole factor.
BASES = {"C": ("ref",), "cr": ("df", "knots"), "poly": ("degree",), "center": (), "scale": ()}
_SYNONYMS = {"factor": "C", "ns": "cr", "pmin": "min", "pmax": "max", "minimum": "min", "maximum": "max"}
_SYMBOLS: dict[type[ast.AST], str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**",
    ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=",
}  # fmt: skip
_WORDS = re.compile(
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
    source = _Source(text)
    left, tilde, right = source.masked.partition("~")
    if not (tilde and left.strip() and right.strip()) or "~" in right:
        raise source.fault("needs an outcome, one ~ and predictors, as in died ~ age + C(stage)")
    time, outcome = _outcome(source, source.tree(left))
    terms = tuple(tuple(source.factor(source.tree(part)) for part in term) for term in _expand(source, right))
    formula = Formula(text, outcome, time, terms)
    if both := [name for name in formula.predictors if name in formula.outcome_columns]:
        raise source.fault(f"has {listed(both)} on both sides. Remove it from the predictors")
    return formula


def parse_definition(text: str) -> tuple[str, Expression]:
    """Read ``bmi = weight / height^2`` as a column's name and its expression."""
    name, expression = _sides(text)
    source = _Source(expression)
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

    return _WORDS.sub(spelled, text)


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


class _Source:
    """A formula whose names and quoted texts are masked as ``_0_``, so that no parser sees them."""

    def __init__(self, text: str) -> None:
        if len(text) > LONGEST:
            raise SutureError(f"The formula has {len(text):,} characters, and the limit is {LONGEST:,}.")
        self.text = text
        self._typed: dict[Expression, str] = {}
        self.masked = " ".join(_WORDS.sub(self._mask, text).replace("^", "**").split())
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
        basis = _called(node)
        if not isinstance(node, ast.Call) or basis not in BASES:
            return self.plain_factor(node)
        given = dict(zip(BASES[basis], node.args[1:], strict=False))
        given |= {str(keyword.arg): keyword.value for keyword in node.keywords}
        if (
            len(node.args) + len(node.keywords) != 1 + len(given)
            or not node.args
            or given.keys() - BASES[basis]
        ):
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
                name = _called(node)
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


def _outcome(source: _Source, node: ast.expr) -> tuple[Factor | None, Factor]:
    if isinstance(node, ast.Call) and _called(node) == "Surv":
        if len(node.args) != 2 or node.keywords:
            raise source.fault("gives Surv() the wrong arguments. It takes Surv(time, event)")
        return source.plain_factor(node.args[0]), source.plain_factor(node.args[1])
    if isinstance(node, ast.BinOp):
        raise source.fault("has more than one outcome. Put arithmetic inside I(), as in I(after - before)")
    return None, source.plain_factor(node)


def _expand(source: _Source, right: str) -> list[list[str]]:
    """The masked factors of each term, main effects first."""
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser

    parser = DefaultFormulaParser(
        include_intercept=False, feature_flags=DefaultFormulaParser.FeatureFlags.NONE
    )
    try:
        if _most_terms(source, parser.get_ast(right)) > MOST_TERMS:
            raise source.fault(f"expands to over {MOST_TERMS} terms. Name the interactions that matter")
        expanded: Any = parser.get_terms(right)
    except SutureError:
        raise
    except (FormulaicError, SyntaxError, ValueError, RecursionError, MemoryError):
        raise source.unreadable() from None
    terms = [[factor.expr for factor in term.factors] for term in expanded.root]
    if not (terms := [term for term in terms if term != ["1"]]):
        raise source.fault("has no predictors. Name at least one")
    return sorted(terms, key=len)


def _most_terms(source: _Source, node: Any) -> int:
    """A bound on the terms in formulaic's tree, refusing each sign that would not do what it seems to."""
    if not hasattr(node, "operator"):
        return 1
    sign, last = node.operator.symbol, getattr(node.args[-1], "token", None) if node.args else None
    sizes = [_most_terms(source, argument) for argument in node.args]
    if sign == "-" and last == "1":
        raise source.fault("removes the intercept, which every model here keeps")
    if sign in ("+", "-"):
        return sum(sizes)
    if sign in ("*", ":"):
        return sizes[0] * sizes[1] + (sum(sizes) if sign == "*" else 0)
    if sign == "**" and sizes[0] > 1 and last in ("2", "3"):
        return int(sizes[0] ** int(last) // 2)
    if sign in ("**", "/"):
        raise source.fault("has a power or ratio outside I(). Write I(age^2) or I(weight / height)")
    raise source.fault(f"uses '{sign}', which is not allowed. Name each predictor, and join them with + * :")


def _called(node: ast.expr) -> str:
    name = node.func.id if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) else ""
    return _SYNONYMS.get(name, name)


def _columns(factors: list[Factor]) -> list[str]:
    return list(dict.fromkeys(name for factor in factors for name in factor.expression.columns))
