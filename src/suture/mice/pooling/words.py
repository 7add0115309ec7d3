"""Estimates and p-values as they are printed."""

import math
from collections.abc import Iterable

from suture.base.measurements import interval_decimals
from suture.base.words import UNDEFINED, number
from suture.mice.analysis import Model


def on_the_scale(model: Model) -> list[str]:
    """Which way an ordinal model's odds ratios point."""
    if not (grades := model.grades):
        return []
    return [
        f"The grades, lowest first: {' < '.join(map(str, grades))}.",
        f"An odds ratio above 1 means a shift in {model.formula.outcome.label} towards '{grades[-1]}'.",
    ]


def interval_text(values: Iterable[float], *, is_ratio: bool) -> str:
    """Enough decimals to tell the ends apart, as for the odds ratio of one unit of a large measurement."""
    value, low, high = values
    if not math.isfinite(value):
        return UNDEFINED
    if math.isnan(low):
        return f"{value:.3g} (no interval)"
    decimals = interval_decimals(value, low, high, is_ratio=is_ratio)
    form = f"z.{decimals}f" if decimals <= 8 and abs(high) < 1e7 else ".8g" if abs(value - 1) < 0.1 else ".3g"
    return f"{value:{form}} ({low:{form}} to {high:{form}})"


def p_value_text(value: float) -> str:
    return "<0.001" if value < 0.001 else number(value)
