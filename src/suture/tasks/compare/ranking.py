"""Ranking by an error, and telling real differences from noise."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from suture.base.arrays import Indices
from suture.base.errors import SutureError
from suture.metrics.estimates import Estimate
from suture.outcomes import margins


def rank(errors: Mapping[Any, Estimate], groups: Indices) -> dict[Any, dict[str, Any]]:
    """From best to worst: each method's rank, how far it is behind the best, and whether that counts.

    The best of many wins partly by luck, so the paired interval widens with the number of methods.
    """
    order = sorted(errors, key=lambda name: errors[name].value)
    rows: dict[Any, dict[str, Any]] = {}
    for place, name in enumerate(order, 1):
        best = errors[order[0]]
        behind = margins.among((errors[name] - best).interval(groups), len(order) - 1)
        is_level = margins.side(behind, margins.ERROR * best.value + 1e-12) <= 0
        rows[name] = {"rank": place, "behind_best": behind.value, "within_noise": is_level}
    return rows


def with_failures(ranked: list[dict[str, Any]], failed: list[dict[str, Any]]) -> pd.DataFrame:
    """One table, in which a method without a result is a last row with a ``reason``."""
    if not ranked:
        raise SutureError(f"No method gave a result. The first {failed[0]['reason']}.")
    table = pd.DataFrame([row | {"reason": ""} for row in ranked] + failed)
    return table.astype({"rank": "Int64", "within_noise": "boolean"})
