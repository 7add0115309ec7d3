"""A formula's terms, by Wilkinson and Rogers's rules: ``a*b`` is ``a + b + a:b``."""

from collections.abc import Iterable
from functools import reduce

from suture.tables.formula.parser import Node
from suture.tables.formula.syntax import TERMS, FormulaError

MOST_TERMS = 200

_ONE, _ZERO = (Node("number", value=number, typed=str(number)) for number in (1, 0))
_INTERCEPT = frozenset([_ONE])
_NO_INTERCEPT = "removes the intercept, which every model here keeps"

# Each term's factors in the order typed, by their set, since a:b and b:a are one term.
_Terms = dict[frozenset[Node], tuple[Node, ...]]


def expand_terms(predictors: Node) -> list[tuple[Node, ...]]:
    """The factors of each term, main effects first."""
    if _most_terms(predictors) > MOST_TERMS:
        raise FormulaError(f"expands to over {MOST_TERMS} terms. Name the interactions that matter")
    if not (terms := [term for key, term in _expanded(predictors).items() if key != _INTERCEPT]):
        raise FormulaError("has no predictors. Name at least one")
    return sorted(terms, key=len)


def _most_terms(node: Node) -> int:
    """About how many terms a node has, before they are built. Signs that would mislead are refused."""
    if node.kind not in TERMS.infix:
        return 1
    sizes, last = list(map(_most_terms, node.operands)), node.operands[-1]
    if node.kind in ("+", "-"):
        return sum(sizes)
    if node.kind in ("*", ":"):
        if _is_signed(last):
            raise FormulaError(f"cannot be read: it has {last.kind} straight after {node.kind}. Remove one")
        return sizes[0] * sizes[1] + (sum(sizes) if node.kind == "*" else 0)
    if node.kind == "**" and sizes[0] > 1 and last.typed in ("2", "3"):
        return int(sizes[0] ** int(last.value) // 2)
    raise FormulaError("has a power or ratio outside I(). Write I(age^2) or I(weight / height)")


def _expanded(node: Node) -> _Terms:
    match node.kind, node.operands:
        case "+" | "-", [*left, right]:
            return _sum(_expanded(left[0]) if left else {}, right, is_removed=node.kind == "-")
        case ":", [left, right]:
            return _interactions(_expanded(left), _expanded(right))
        case "*", [left, right]:
            first, second = _expanded(left), _expanded(right)
            return _distinct([*first.values(), *second.values(), *_interactions(first, second).values()])
        case "**", [left, power]:
            return reduce(_interactions, [_expanded(left)] * int(power.value))
    if node == _ZERO:
        raise FormulaError(_NO_INTERCEPT)
    return _distinct([(node,)])


def _sum(terms: _Terms, node: Node, is_removed: bool) -> _Terms:
    """Add or remove a node's terms. Signs in a row multiply, and 0 stands for -1."""
    if _is_signed(node):
        return _sum(terms, node.operands[0], is_removed != (node.kind == "-"))
    if node == _ZERO:
        return _sum(terms, _ONE, not is_removed)
    others = _expanded(node)
    if not is_removed:
        return _distinct([*terms.values(), *others.values()])
    if _INTERCEPT in others:
        raise FormulaError(_NO_INTERCEPT)
    return {key: term for key, term in terms.items() if key not in others}


def _is_signed(node: Node) -> bool:
    return node.kind in TERMS.prefix and len(node.operands) == 1 and not node.is_bracketed


def _interactions(first: _Terms, second: _Terms) -> _Terms:
    return _distinct((*some, *more) for some in first.values() for more in second.values())


def _distinct(terms: Iterable[tuple[Node, ...]]) -> _Terms:
    found: _Terms = {}
    for term in terms:
        found.setdefault(frozenset(term), tuple(dict.fromkeys(term)))
    return found
