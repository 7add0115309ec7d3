"""What the user gave for a stage (a name, a method, an estimator, or a list of these) as named methods."""

import re
from typing import Any

from sklearn.base import is_regressor

from suture.base.errors import SutureError
from suture.estimators.adapters import OwnClassifier, OwnCleaner, OwnImputer, OwnRegressor, OwnSelector
from suture.methods.catalogue import Catalogue, M
from suture.methods.contracts import Method
from suture.outcomes import OutcomeKind

NONE = "none"

_BETWEEN_SPECS = re.compile(r",(?![^,:]*=)")  # A comma before key=value continues the parameters.
_BETWEEN_SELECTORS = re.compile(r"\+(?=\s*[a-z])")
_ADAPTERS: dict[str, Any] = {
    "imputer": OwnImputer,
    "selector": OwnSelector,
    "cleaner": OwnCleaner,
    "model": OwnClassifier,
}


def candidates(
    given: Any,
    catalogue: Catalogue[M],
    *,
    rows: bool = True,
    outcome: bool = True,
    kind: OutcomeKind | None = None,
) -> dict[str, M]:
    """The methods to choose among, by name.

    "all" stands for the whole catalogue, less the methods that keep ``rows`` or use the ``outcome`` where
    that is ruled out, and those for another ``kind`` of outcome. Selectors joined by a plus sign are one
    candidate: a tuple of methods to run in turn.
    """
    found: dict[str, M] = {}
    for item in as_list(given):
        if isinstance(item, str) and item == "all":
            for name, method in catalogue.methods.items():
                is_allowed = (rows or not method.keeps_rows) and (outcome or not method.uses_outcome)
                if is_allowed and (kind is None or method.takes(kind)):
                    found[name] = catalogue.build(name)
        else:
            name, built = _named(item, catalogue)
            found[name if isinstance(item, str) or name not in found else f"{name} {len(found) + 1}"] = built
    if not found:
        raise SutureError(f"The list of {catalogue.stage}s is empty. Name at least one.")
    return found


def optional_candidates(
    given: Any, catalogue: Catalogue[M], *, rows: bool = True, kind: OutcomeKind | None = None
) -> dict[str, M | None]:
    """Likewise for a stage that may be skipped: None and "none" skip it, and "all" includes skipping it."""
    items = as_list(given)
    named = [item for item in items if item is not None and item != NONE]
    skipped = {NONE: None} if len(named) < len(items) or "all" in named else {}
    return {**skipped, **(candidates(named, catalogue, rows=rows, kind=kind) if named or not skipped else {})}


def as_list(given: Any) -> list[Any]:
    """One candidate or several. Text may list them: ``"mean,knn:k=5,em"``."""
    items: list[Any] = []
    for item in given if isinstance(given, list | tuple) else [given]:
        items += [spec.strip() for spec in _BETWEEN_SPECS.split(item)] if isinstance(item, str) else [item]
    return items


def _named(item: Any, catalogue: Catalogue[M]) -> tuple[str, Any]:
    if isinstance(item, str):
        specs = _BETWEEN_SELECTORS.split(item) if catalogue.stage == "selector" else [item]
        return item, tuple(map(catalogue.build, specs)) if len(specs) > 1 else catalogue.build(item)
    if isinstance(item, Method):
        return type(item).__name__.lower(), item
    adapter = _ADAPTERS[catalogue.stage]
    if adapter is OwnClassifier and hasattr(item, "__sklearn_tags__") and is_regressor(item):
        adapter = OwnRegressor
    if not hasattr(item, "get_params") or not any(hasattr(item, need) for need in adapter.needs):
        raise SutureError(
            f"{item!r} cannot be the {catalogue.stage}. Give a method's name, or a scikit-learn estimator "
            f"with {' or '.join(adapter.needs)}."
        )
    return type(item).__name__, adapter(item)
