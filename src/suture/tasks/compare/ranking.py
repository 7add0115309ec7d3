"""Ranking by an error, and telling real differences from noise."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from scipy.special import ndtri

from suture.base.arrays import Indices
from suture.base.errors import SutureError
from suture.metrics.estimates import Z_95, Estimate


def rank(errors: Mapping[Any, Estimate], groups: Indices) -> dict[Any, dict[str, Any]]:
    """From best to worst: each method's rank, how far it is behind the best, and whether that is noise.

    The best of many wins partly by luck, so the paired margin widens with the number of methods (Bonferroni).
    """
    order = sorted(errors, key=lambda name: errors[name].value)
    widening = float(ndtri(1 - 0.025 / max(len(order) - 1, 1))) / Z_95
    rows: dict[Any, dict[str, Any]] = {}
    for place, name in enumerate(order, 1):
        behind, low, _ = (errors[name] - errors[order[0]]).interval(groups)
        is_noise = not behind > widening * (behind - low) + 1e-12
        rows[name] = {"rank": place, "behind_best": behind, "within_noise": is_noise}
    return rows


def with_failures(ranked: list[dict[str, Any]], failed: list[dict[str, Any]]) -> pd.DataFrame:
    """One table, in which a method without a result is a last row with a ``reason``."""
    if not ranked:
        raise SutureError(f"No method gave a result. The first {failed[0]['reason']}.")
    table = pd.DataFrame([row | {"reason": ""} for row in ranked] + failed)
    return table.astype({"rank": "Int64", "within_noise": "boolean"})
