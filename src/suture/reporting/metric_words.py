"""A metric in a table or a sentence."""

from collections.abc import Iterable

import numpy as np

from suture.base.measurements import decimals_for, measured
from suture.outcomes.kind import Metric

_KEEP_THEIR_CAPITAL = ("AUC", "Brier", "C", "R²", "RMSE", "MAE")


def metric_decimals(metric: Metric, interval: Iterable[float]) -> int:
    return decimals_for(*interval) if metric.has_unit else 3


def metric_text(metric: Metric, interval: Iterable[float]) -> str:
    """The value and its interval."""
    ends = list(interval)
    return measured(ends, metric_decimals(metric, ends))


def change_text(metric: Metric, interval: Iterable[float]) -> str:
    """`metric_text` of a difference, with its sign."""
    ends = list(interval)
    return "+" * bool(np.round(ends[0], metric_decimals(metric, ends)) > 0) + metric_text(metric, ends)


def metric_name(metric: Metric) -> str:
    """Its label within a sentence."""
    return metric.label if metric.label.split()[0] in _KEEP_THEIR_CAPITAL else metric.label.lower()
