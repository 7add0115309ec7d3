"""`suture methods`: every named method, with its paper, parameters and needs."""

import inspect
from dataclasses import fields
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import pandas as pd

from suture.base.errors import unknown_name
from suture.estimators.recipes import RECIPES
from suture.methods.classifiers import CLASSIFIERS
from suture.methods.cleaners import CLEANERS
from suture.methods.contracts import ClassifierMethod, Method
from suture.methods.imputers import IMPUTERS
from suture.methods.selectors import SELECTORS


def list_methods(only: str | None = None) -> pd.DataFrame:
    """Do what ``suture methods`` does.

    Parameters
    ----------
    only : str, default=None
        Keep one stage, or the methods of one name.

    Returns
    -------
    DataFrame
        A row a method, with its stage, name, description, paper, parameters and needs.

    Examples
    --------
    >>> list_methods("knn")[["stage", "name"]].to_numpy().tolist()
    [['imputer', 'knn']]
    """
    methods = [
        _describe(catalogue.stage, name, method)
        for catalogue in (IMPUTERS, SELECTORS, CLEANERS, CLASSIFIERS)
        for name, method in catalogue.methods.items()
    ]
    recipes = [
        {"stage": "recipe", "name": name, "description": recipe.description, "paper": recipe.source}
        for name, recipe in RECIPES.items()
    ]
    table = pd.DataFrame([*methods, *recipes]).fillna("")
    if only is None:
        return table
    wanted = (table["stage"] == only.removesuffix("s").replace("classifier", "model")) | (
        table["name"] == only
    )
    if not wanted.any():
        raise unknown_name("stage or method", only, dict.fromkeys([*table["stage"], *table["name"]]))
    return table[wanted].reset_index(drop=True)


def _describe(stage: str, name: str, method: type[Method]) -> dict[str, str]:
    description, _, details = (inspect.getdoc(method) or "").replace("``", "`").partition("\n")
    needs = {
        "the outcome": method.uses_outcome and not issubclass(method, ClassifierMethod),
        "training rows in the saved model": method.keeps_rows,
        "fills first": stage != "imputer" and not method.takes_gaps,
    }
    return {
        "stage": stage,
        "name": name,
        "description": description,
        "details": " ".join(details.split()),
        "paper": "" if method.source == Method.source else method.source,
        "parameters": ", ".join(_parameters(method)),
        "needs": ", ".join(need for need, holds in needs.items() if holds),
    }


def _parameters(method: Any) -> list[str]:
    hints = get_type_hints(method, include_extras=True)
    return [f"{one.name}={str(one.default).lower()} ({_allowed(hints[one.name])})" for one in fields(method)]


def _allowed(hint: Any) -> str:
    if get_origin(hint) is Annotated:
        bounds = get_args(hint)[1]
        return f"{bounds.low:.10g} to {bounds.high:.10g}"
    return " or ".join(("true", "false") if hint is bool else get_args(hint))
