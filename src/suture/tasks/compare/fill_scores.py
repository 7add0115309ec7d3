"""The figures that a comparison gives for one imputer's fills, beside their error."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from suture.base.arrays import Vector
from suture.estimators.hidden_cells import HiddenCells
from suture.metrics.fill_error import distribution_distance

MEASURES = ["number_error", "category_error", "range_error", "range_rmse", "distribution", "spread"]


def by_column(cells: HiddenCells, fills: Vector) -> Iterator[dict[str, Any]]:
    """For each column tested: the error in its own unit beside the baseline's, and MEASURES."""
    errors, baseline = cells.errors(fills), cells.errors(cells.baseline)
    misses = cells.column_means(np.abs(fills - cells.truth) / cells.spans[cells.columns])
    for at in cells.tested:
        column, own, span = cells.table.schema[at], cells.columns == at, cells.spans[at]
        truth, guesses = cells.truth[own] / span, fills[own] / span
        row = {"column": column.name, "kind": column.kind, "cells": len(truth)}
        row |= {"error": errors[at], "mean_fill_error": baseline[at]}
        row["distribution"] = distribution_distance(truth, guesses, column.is_category)
        if column.is_category:
            yield row | {"category_error": errors[at]}
        else:
            yield row | {
                "range_error": misses[at],
                "range_rmse": errors[at] / span,
                "spread": guesses.std() / truth.std() if np.ptp(truth) else np.nan,
                "number_error": errors[at] / cells.deviations[at],
            }


def over_columns(cells: HiddenCells, columns: list[dict[str, Any]]) -> dict[str, float]:
    """Each of MEASURES over all the hidden cells that it applies to."""
    weights, figures = np.bincount(cells.columns, cells.weights)[cells.tested], {}
    for name in MEASURES:
        values = np.array([row.get(name, np.nan) for row in columns])
        power, has = 2 if name in ("number_error", "range_rmse") else 1, ~np.isnan(values)
        figures[name] = (
            np.average(values[has] ** power, weights=weights[has]) ** (1 / power) if has.any() else np.nan
        )
    return figures
