"""Plots with a line or a panel for each column of the table."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from suture.base.arrays import Matrix
from suture.base.words import quantity, short_name
from suture.reporting.plots.residuals import plain_ticks
from suture.reporting.plots.style import COLOURS, GUIDE, MUTED, drawing, legend, plotting, room_for
from suture.validation.diagnostics.cohort import level_patients, shown_codes, shown_levels
from suture.validation.diagnostics.disclosure import are_few, count_patients, histogram, inner_range
from suture.validation.diagnostics.imputer_errors import FilledColumn
from suture.validation.diagnostics.suppression import Counts

if TYPE_CHECKING:
    from matplotlib.figure import Figure

WIDTH = 9.0
_BINS, _MOST_BARS, _PANELS_ACROSS = 14, 4, 4

_Bars = tuple[Matrix, list[tuple[float, str, str]]]
"""The heights of the known values and of the fills, and each label's place, text and alignment."""


def interval_plot(names: Sequence[str], intervals: Matrix, label: str, guide: float) -> "Figure":
    """A line for each name, with a dot at its value and a bar across its interval."""
    names, places = list(map(short_name, names)), np.arange(len(names))
    with plotting(WIDTH, 0.24 * len(names) + 0.7, left=room_for(names), right=0.3) as axes:
        axes.axvline(guide, **GUIDE)
        axes.hlines(places, intervals[:, 1], intervals[:, 2], color=COLOURS[0], linewidth=1.5)
        axes.plot(intervals[:, 0], places, "o", color=COLOURS[0], markersize=5)
        axes.set(yticks=[], ylim=(len(names) - 0.4, -0.6), xlabel=label)
        axes.locator_params("x", nbins=6)
        for place, name in zip(places, names, strict=True):
            axes.text(-0.01, place, name, ha="right", va="center", transform=axes.get_yaxis_transform())
        return axes.figure


def effects_plot(shapes: pd.DataFrame, *, are_shares: bool) -> "Figure":
    """Partial dependence: a panel for each column, all on one scale."""
    word, shapes = shapes.columns[-1], shapes.set_axis(["column", "value", "line", "mean"], axis="columns")
    names, classes = shapes["column"].unique(), shapes["line"].unique()[: len(COLOURS)]
    low, high = shapes["mean"].min(), shapes["mean"].max()
    margin = 0.1 * (high - low or abs(high) or 1)
    ends = (0, min(1.02, 1.1 * high)) if are_shares else (low - margin, high + margin)
    down, key = math.ceil(len(names) / 3), 0.5 * (len(classes) > 1)
    height, lines = 1.95 * down + key + 0.1, {}
    with drawing(WIDTH, height, None) as figure:
        for at, name in enumerate(names):
            bottom = height - key - 1.95 * (at // 3 + 1) + 0.45
            axes = figure.add_axes(
                ((0.9 + 2.73 * (at % 3)) / WIDTH, bottom / height, 2.48 / WIDTH, 1.4 / height)
            )
            lines = _draw_effect(axes, shapes[shapes["column"] == name], classes)
            axes.set(ylim=ends, xlabel=short_name(name))
            axes.locator_params("y", nbins=4, steps=[1, 2, 2.5, 5, 10])
            if not are_shares:
                plain_ticks(axes.yaxis)
            axes.tick_params(labelleft=at % 3 == 0, labelsize=8)
            if at % 3 == 0:
                axes.set_ylabel(f"Mean {word}")
        if key:
            legend(figure, lines, loc="upper center", ncols=4)
        return figure


def _draw_effect(axes: Any, shape: pd.DataFrame, classes: Sequence[str]) -> dict[str, Any]:
    values, lines = shape["value"].unique().tolist(), {}
    is_category = isinstance(values[0], str)
    if is_category:
        axes.set_xticks(range(len(values)), [short_name(value, 36 // len(values)) for value in values])
        axes.set_xlim(-0.5, len(values) - 0.5)
    else:
        axes.locator_params("x", nbins=4, integer=all(float(value).is_integer() for value in values))
        axes.xaxis.set_major_formatter(lambda value, _: f"{value:g}")
    for name, colour in zip(classes, COLOURS, strict=False):
        means = shape["mean"][shape["line"] == name].to_numpy()
        across, style = (range(len(values)), "o") if is_category else (values, ".-")
        lines[name] = axes.plot(across, means, style, color=colour)[0]
    return lines


def fills_plot(columns: Sequence[FilledColumn]) -> "Figure":
    """A histogram of each column's known values, with its fills stacked on top.

    The panels share one set of axes, which draws several times faster than one each.
    """
    from matplotlib.collections import PolyCollection

    down = math.ceil(len(columns) / _PANELS_ACROSS)
    with plotting(WIDTH, 1.2 * down, left=0.1, bottom=0, right=0, top=0) as axes:
        axes.set_axis_off()
        axes.set(xlim=(0, _PANELS_ACROSS), ylim=(down, 0))
        bars: list[list[Any]] = [[], []]
        for at, cells in enumerate(columns):
            y, x = divmod(at, _PANELS_ACROSS)
            counts, labels = (_level_bars if cells.column.is_category else _bins)(cells)
            for layer, corners in zip(bars, _stacked_bars(counts), strict=True):
                layer.extend(corners * [0.88, -0.55] + [x, y + 0.8])
            axes.text(x, y + 0.18, short_name(cells.column.name), fontsize=8.5)
            for place, text, side in labels:
                axes.text(x + 0.88 * place, y + 0.92, text, ha=side, fontsize=7.5, color=MUTED)
        for layer, colour in zip(bars, COLOURS, strict=False):
            axes.add_collection(PolyCollection(layer, facecolors=colour, linewidths=0), autolim=False)
        return axes.figure


def _stacked_bars(counts: Matrix) -> np.ndarray:
    """For each layer and bar, its four corners within the unit square."""
    tops = counts.cumsum(axis=0) / (counts.sum(axis=0).max() or 1)
    bottoms, lefts = np.vstack([0 * tops[0], tops[:-1]]), np.indices(counts.shape)[1]
    across = (lefts[..., None] + [0, 0, 0.9, 0.9]) / counts.shape[1]
    return np.stack([across, np.stack([bottoms, tops, tops, bottoms], axis=-1)], axis=-1)


def _level_bars(cells: FilledColumn) -> _Bars:
    """A bar of few patients is left out, and any bar that would reveal it by subtraction is blurred."""
    names = shown_levels(cells.column, level_patients(cells.known, cells.column, cells.known_in), _MOST_BARS)
    size, room, counts = len(names), 30 // len(names), []
    for values, groups in ((cells.values, cells.groups), cells.layers[1]):
        found = Counts.of(shown_codes(values, names), groups, size + 1)[:size]
        counts.append(found.middle * ~found.few)
    labels = [((at + 0.45) / size, short_name(name, room), "center") for at, name in enumerate(names)]
    return np.array(counts), labels


def _bins(cells: FilledColumn) -> _Bars:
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
    return np.array(counts), [(0.0, quantity(low), "left"), (1.0, quantity(high), "right")]
