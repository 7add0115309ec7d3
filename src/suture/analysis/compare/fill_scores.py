"""The figures for one imputer's fills under one hiding."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from suture.analysis.compare.hidings import Exercise
from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.methods.contracts import Training
from suture.metrics.estimates import Estimate
from suture.metrics.fills import distribution_distance, relative_error

MEASURES = ["number_error", "category_error", "range_error", "range_rmse", "distribution", "spread"]


@dataclass(frozen=True)
class HiddenCells:
    """The tested ``rows`` of some exercises, stacked. Fills list their ``hidden`` cells in order."""

    table: Training
    rows: Indices
    hidden: Mask

    @classmethod
    def of(cls, exercises: list[Exercise]) -> "HiddenCells":
        rows, hidden = (
            np.concatenate([one.test for one in exercises]),
            np.vstack([one.hidden for one in exercises]),
        )
        return cls(exercises[0].table, rows, hidden)

    def error(self, fills: Vector, baseline: Vector) -> Estimate:
        """The error as a share of the baseline's, with the influence of each row of the table."""
        losses = [self._losses(self._placed(each)) for each in (fills, baseline)]
        error = relative_error(losses[0], losses[1], self.hidden, self.table.schema.is_category)
        return replace(
            error, influence=np.bincount(self.rows, error.influence, len(self.table)).astype(float)
        )

    def by_column(self, fills: Vector, baseline: Vector) -> list[dict[str, Any]]:
        """For each column tested: MEASURES, and the error in its own unit beside the baseline's."""
        placed = self._placed(fills)
        losses, baseline_losses = self._losses(placed), self._losses(self._placed(baseline))
        rows = []
        for at in np.flatnonzero(self.hidden.any(axis=0)).tolist():
            column, cells = self.table.schema[at], self.hidden[:, at]
            truth, guesses = self._truth[cells, at], placed[cells, at]
            errors = np.array([losses[cells, at].mean(), baseline_losses[cells, at].mean()])
            row = {"distribution": distribution_distance(truth, guesses, column.is_category)}
            if column.is_category:
                row["category_error"] = errors[0]
            else:
                row |= _number_figures(truth / self._ranges[at], guesses / self._ranges[at])
                row["number_error"], errors = np.sqrt(errors[0]), np.sqrt(errors) * self._deviations[at]
            about = {"column": column.name, "kind": column.kind, "cells": len(truth)}
            rows.append(about | {"error": errors[0], "mean_fill_error": errors[1]} | row)
        return rows

    def _placed(self, fills: Vector) -> Matrix:
        placed = self._truth.copy()
        placed[self.hidden] = fills
        return placed

    def _losses(self, placed: Matrix) -> Matrix:
        """Squared errors in deviations, and 1 for a wrong level or one of several that share a code."""
        schema = self.table.schema
        pooled = np.array([column.high if column.pooled else np.nan for column in schema])
        wrong = (placed != self._truth) | (self._truth == pooled)
        squares = ((placed - self._truth) / self._deviations) ** 2
        return np.where(self.hidden, np.where(schema.is_category, wrong, squares), 0.0)

    @cached_property
    def _truth(self) -> Matrix:
        return self.table.values[self.rows]

    @cached_property
    def _ranges(self) -> Vector:
        return np.array([column.high - column.low or 1.0 for column in self.table.schema])

    @cached_property
    def _deviations(self) -> Vector:
        lows = np.array([column.low for column in self.table.schema])
        deviations = np.nanstd((self.table.values - lows) / self._ranges, axis=0)
        return np.where(deviations > 0, deviations, 1.0) * self._ranges


def _number_figures(truth: Vector, fills: Vector) -> dict[str, float]:
    """The figures of a column, both given in shares of its range."""
    return {
        "range_error": np.abs(fills - truth).mean(),
        "range_rmse": np.sqrt(((fills - truth) ** 2).mean()),
        "spread": fills.std() / truth.std() if np.ptp(truth) else np.nan,
    }


def over_columns(columns: list[dict[str, Any]]) -> dict[str, float]:
    """Each of MEASURES over all the hidden cells that it applies to."""
    cells, figures = np.array([row["cells"] for row in columns]), {}
    for name in MEASURES:
        values = np.array([row.get(name, np.nan) for row in columns])
        power, has = 2 if name in ("number_error", "range_rmse") else 1, ~np.isnan(values)
        figures[name] = (
            np.average(values[has] ** power, weights=cells[has]) ** (1 / power) if has.any() else np.nan
        )
    return figures
