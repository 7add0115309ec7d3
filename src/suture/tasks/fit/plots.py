"""Plots with a line or a panel for each column of the table."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from suture.base.arrays import Matrix
from suture.base.words import quantity
from suture.reporting.plots.labels import LINE, fitted, row_labels, text_height, text_width
from suture.reporting.plots.residuals import plain_ticks
from suture.reporting.plots.style import (
    COLOURS,
    GUIDE,
    MUTED,
    TALLEST,
    WIDTH,
    add_panel,
    draw_boxes,
    drawing,
    fit_labels,
    legend,
    name_rows,
    plotting,
    sheet,
    write_rows,
)
from suture.validation.diagnostics.cohort import level_patients, shown_codes, shown_levels
from suture.validation.diagnostics.disclosure import are_few, count_patients, histogram, inner_range
from suture.validation.diagnostics.imputer_errors import FilledColumn
from suture.validation.diagnostics.suppression import Counts

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BINS, _MOST_BARS = 14, 4
_EFFECT, _FILLS, _LEVELS = 1.65, 2.05, 1.2  # The widths of panels, and of the names of levels, in inches.


def interval_plot(names: Sequence[str], intervals: Matrix, label: str, guide: float) -> "Figure":
    """A line for each name, with a dot at its value and a bar across its interval."""
    with plotting(WIDTH, 1, left=0) as axes:
        places = name_rows(axes, names, gap=0.09)
        axes.axvline(guide, **GUIDE)
        axes.hlines(places, intervals[:, 1], intervals[:, 2], color=COLOURS[0], linewidth=1.5)
        axes.plot(intervals[:, 0], places, "o", color=COLOURS[0], markersize=5)
        axes.set_xlabel(label)
        axes.locator_params("x", nbins=4, steps=[1, 2, 5, 10])
        plain_ticks(axes.xaxis)
        return axes.figure


def effects_plot(shapes: pd.DataFrame, *, are_shares: bool) -> "Figure":
    """Partial dependence: a panel for each column, all on one scale. Long levels get a row each."""
    word, shapes = shapes.columns[-1], shapes.set_axis(["column", "value", "line", "mean"], axis="columns")
    panels, classes = (
        dict(list(shapes.groupby("column", sort=False))),
        shapes["line"].unique()[: len(COLOURS)],
    )
    low, high = shapes["mean"].min(), shapes["mean"].max()
    margin = 0.1 * (high - low or abs(high) or 1)
    ends = (0, min(1.02, 1.1 * high)) if are_shares else (low - margin, high + margin)
    titles = dict(zip(panels, fitted(panels, _EFFECT + 0.15, 3), strict=True))
    listed = {
        name: row_labels(panel["value"].unique(), 1.9, TALLEST / len(panels) - 0.7, gap=0.03)
        for name, panel in panels.items()
        if _are_crowded(panel["value"].unique())
    }
    upright = [name for name in panels if name not in listed]
    rows = [upright[at : at + 2] for at in range(0, len(upright), 2)] + [[name] for name in listed]
    heights = [listed[row[0]][1][-1] + 0.1 if row[0] in listed else 1.15 for row in rows]
    above = [max(text_height(titles[name]) for name in row) + 0.08 for row in rows]
    below = [0.5 if row[0] in listed else 0.33 for row in rows]
    top, lines = sum(heights + above + below), {}
    with drawing(WIDTH, top, None) as figure:
        for row, height, over, under in zip(rows, heights, above, below, strict=True):
            for at, name in enumerate(row):
                is_listed = name in listed
                left = 0.8 + (_EFFECT + 0.2) * (at or is_listed)
                width = _EFFECT - 0.05 + 0.55 * is_listed
                axes = add_panel(figure, left - 0.55 * is_listed, top - over - height, width, height)
                places = write_rows(axes, *listed[name]) if is_listed else None
                lines = _draw_effect(axes, panels[name], classes, places)
                scale = "x" if is_listed else "y"
                axes.set(**{f"{scale}lim": ends, f"{scale}label": f"Mean {word}" * (not at)})
                axes.set_title(titles[name], pad=4)
                axes.locator_params(scale, nbins=4, steps=[1, 2, 2.5, 5, 10])
                plain_ticks(axes.xaxis if is_listed else axes.yaxis)
                if at:
                    axes.tick_params(labelleft=False)
                fit_labels(axes)
            top -= over + height + under
        legend(figure, lines)
        return figure


def _are_crowded(values: Sequence[Any]) -> bool:
    return isinstance(values[0], str) and len(values) * (max(map(text_width, values)) + 0.1) > _EFFECT


def _draw_effect(axes: Any, shape: pd.DataFrame, classes: Sequence[str], rows: Any) -> dict[str, Any]:
    """``rows`` are the places of levels that are listed downwards."""
    values, lines = shape["value"].unique().tolist(), {}
    is_category = isinstance(values[0], str)
    if not is_category:
        axes.locator_params("x", nbins=4, integer=all(float(value).is_integer() for value in values))
        axes.xaxis.set_major_formatter(lambda value, _: f"{value:g}")
    elif rows is None:
        axes.set_xticks(range(len(values)), values)
        axes.set_xlim(-0.5, len(values) - 0.5)
    for name, colour in zip(classes, COLOURS, strict=False):
        means = shape["mean"][shape["line"] == name].to_numpy()
        points = (range(len(values)) if is_category else values, means) if rows is None else (means, rows)
        lines[name] = axes.plot(*points, "o" if is_category else ".-", color=colour, markersize=5)[0]
    return lines


def fills_plot(columns: Sequence[FilledColumn]) -> "Figure":
    """A histogram of each column's known values, with its fills stacked on top."""
    titles = fitted([cells.column.name for cells in columns], _FILLS, 3)
    heads = [max(map(text_height, titles[at : at + 2])) for at in range(0, len(titles), 2)]
    tops = np.cumsum(np.add(heads, 4 * LINE + 0.2)) - 4 * LINE - 0.1
    with sheet(WIDTH, tops[-1] + 4 * LINE + 0.1) as axes:
        for at, (cells, title) in enumerate(zip(columns, titles, strict=True)):
            left, top = 0.05 + WIDTH / 2 * (at % 2), tops[at // 2]
            axes.text(left, top - 0.04, title, va="bottom")
            (_draw_levels if cells.column.is_category else _draw_bins)(axes, cells, left, top)
        return axes.figure


def _draw_levels(axes: Any, cells: FilledColumn, left: float, top: float) -> None:
    counts, levels = _level_bars(cells)
    names, places = fitted(levels, _LEVELS), top + LINE * (np.arange(len(levels)) + 0.5)
    foot = max(map(text_width, names)) + 0.06
    ends = left + foot + (_FILLS - foot) * _stacked(counts)
    for name, place in zip(names, places, strict=True):
        axes.text(left, place, name, va="center", color=MUTED)
    for start, end, colour in zip(ends, ends[1:], COLOURS, strict=False):
        draw_boxes(axes, start, end, places - 0.06, places + 0.06, colour)


def _draw_bins(axes: Any, cells: FilledColumn, left: float, top: float) -> None:
    (counts, low, high), foot = _bins(cells), top + 3 * LINE
    lefts, step = np.linspace(left, left + _FILLS, counts.shape[1], endpoint=False, retstep=True)
    ends = foot - 3 * LINE * _stacked(counts)
    for start, end, colour in zip(ends, ends[1:], COLOURS, strict=False):
        draw_boxes(axes, lefts, lefts + 0.9 * step, start, end, colour)
    axes.text(left, foot + 0.03, quantity(low), va="top", color=MUTED)
    axes.text(left + _FILLS, foot + 0.03, quantity(high), ha="right", va="top", color=MUTED)


def _stacked(counts: Matrix) -> Matrix:
    """The edges of the layers, from 0 to at most 1."""
    return np.vstack([0 * counts[0], counts]).cumsum(axis=0) / (counts.sum(axis=0).max() or 1)


def _level_bars(cells: FilledColumn) -> tuple[Matrix, Sequence[str]]:
    """A bar of few patients is left out, and any bar that would reveal it by subtraction is blurred."""
    names = shown_levels(cells.column, level_patients(cells.known, cells.column, cells.known_in), _MOST_BARS)
    size, counts = len(names), []
    for values, groups in ((cells.values, cells.groups), cells.layers[1]):
        found = Counts.of(shown_codes(values, names), groups, size + 1)[:size]
        counts.append(found.middle * ~found.few)
    return np.array(counts), list(names)


def _bins(cells: FilledColumn) -> tuple[Matrix, float, float]:
    """A histogram whose outer bins also hold the outliers, so that no extreme value shows."""
    low, high = np.quantile(cells.known, [0.02, 0.98]).clip(*inner_range(cells.known, cells.known_in))
    if cells.column.kind == "whole":
        low, high = np.floor(low), np.ceil(high)
        step = np.ceil((high - low + 1) / _BINS)
        size = int((high - low) // step) + 1
    else:
        step, size = (high - low) / _BINS or 1.0, _BINS
    counts = []
    for values, groups in cells.layers:
        places = np.clip((values.clip(low, high) - low) // step, 0, size - 1).astype(int)
        counts.append(histogram(places, groups, size) * ~are_few(count_patients(groups)))
    return np.array(counts), low, high
