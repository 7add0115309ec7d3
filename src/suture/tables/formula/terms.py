"""A formula's terms: ``a*b`` is ``a + b + a:b``. formulaic expands them, and evaluates nothing."""

from typing import Any

from suture.base.errors import SutureError
from suture.tables.formula.source import Source

MOST_TERMS = 200


def expand_terms(source: Source, right: str) -> list[list[str]]:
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


def _most_terms(source: Source, node: Any) -> int:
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
