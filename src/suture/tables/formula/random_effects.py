"""A formula's random effects, in lme4's notation: ``(1 + time | patient)`` and ``(1 | centre/patient)``."""

from collections.abc import Sequence
from dataclasses import dataclass

from suture.tables.formula.factors import Factor, plain_factor
from suture.tables.formula.parser import Node
from suture.tables.formula.syntax import FormulaError

_FORMS = "Write (1 | patient), (1 + time | patient), (1 | centre/patient) or (1 | centre) + (1 | patient)"


@dataclass(frozen=True)
class RandomEffects:
    """An intercept for each of one or two columns of ``groups``, and perhaps a ``slope`` for the last.

    ``is_nested`` says that the last is numbered within the first, as ``centre/patient`` does.
    """

    groups: tuple[str, ...] = ()
    slope: Factor | None = None
    is_nested: bool = False


def read_random_effects(nodes: Sequence[Node]) -> RandomEffects:
    parts = sorted(map(_read_one, nodes), key=lambda part: part.slope is not None)
    if not parts:
        return RandomEffects()
    groups = tuple(name for part in parts for name in part.groups)
    if len(groups) > 2 or len(set(groups)) < len(groups) or sum(bool(part.slope) for part in parts) > 1:
        raise FormulaError(f"has more random effects than can be fitted. {_FORMS}")
    return RandomEffects(groups, parts[-1].slope, parts[-1].is_nested)


def _read_one(node: Node) -> RandomEffects:
    effects, groups = node.operands
    match groups:
        case Node("column"):
            names: tuple[str, ...] = (str(groups.value),)
        case Node("/", [Node("column") as outer, Node("column") as inner]):
            names = (str(outer.value), str(inner.value))
        case _:
            raise FormulaError(f"needs a column after the |. {_FORMS}")
    match effects:
        case Node("number", value=1):
            return RandomEffects(names, None, len(names) > 1)
        case Node("+", [Node("number", value=1), Node("column" | "call") as slope]) | (
            Node("column" | "call") as slope
        ) if len(names) == 1:
            return RandomEffects(names, plain_factor(slope))
    raise FormulaError(f"has random effects that cannot be fitted. {_FORMS}")
