"""A figure and its interval as three columns of a table: ``auc``, ``auc_low`` and ``auc_high``."""

from collections.abc import Mapping
from typing import Any

from suture.metrics.estimates import Interval


def interval_columns(name: str, interval: Interval) -> dict[str, float]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), interval, strict=True))


def interval_in(row: Mapping[str, Any], name: str) -> Interval:
    return Interval(row[name], row[f"{name}_low"], row[f"{name}_high"])
