"""An equation's curves, and its nomogram."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from suture.base.arrays import Vector
from suture.methods.default.effects import spans_decades
from suture.reporting.plots.labels import LINE, fitted, text_height, text_width
from suture.reporting.plots.style import (
    COLOURS,
    GRID,
    GUIDE,
    INK,
    MUTED,
    TALLEST,
    WIDEST,
    WIDTH,
    add_panel,
    drawing,
    fit_labels,
    sheet,
)
from suture.validation.diagnostics.nomogram import Axis, Mark, Nomogram

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LEFT, _LENGTH, _TICK = 0.2, WIDEST - 0.45, 0.05  # Inches.


def curve_plots(curves: pd.DataFrame, effect: str, *, is_ratio: bool) -> "Figure":
    """A panel for each column, with a line and a band for each setting of the columns that it acts with."""
    panels = curves.groupby("column", sort=False)
    names = fitted(panels.groups, WIDTH - 1, 2)
    keys = [fitted(panel["where"].unique()[: len(COLOURS)], WIDTH - 1.6) for _, panel in panels]
    above = [0.1 + (LINE + 0.025) * len(key) * (len(key) > 1) for key in keys]
    below = [0.4 + text_height(name) for name in names]
    height = float(np.clip((TALLEST - sum(above + below)) / len(panels), 1, 2.4))
    bottom = sum(above + below) + height * len(panels)
    with drawing(WIDTH, bottom, None) as figure:
        for (_, panel), name, key, over, under in zip(panels, names, keys, above, below, strict=True):
            bottom -= over + height + under
            axes, lines = add_panel(figure, 0.75, bottom + under, WIDTH - 0.95, height), []
            axes.axhline(float(is_ratio), **GUIDE)
            for (_, own), colour in zip(panel.groupby("where", sort=False), COLOURS, strict=False):
                axes.fill_between(
                    own["value"], own["low"], own["high"], color=colour, alpha=0.15, linewidth=0
                )
                lines += axes.plot(own["value"], own["estimate"], color=colour)
            axes.set(xlabel=name, ylabel=f"{effect} against {panel['reference'].iloc[0]:g}")
            if is_ratio:
                axes.set_yscale("log")
                low, high = axes.get_ylim()  # A band that runs away must not flatten the curve.
                axes.set_ylim(max(low, panel["estimate"].min() / 10), min(high, panel["estimate"].max() * 10))
                _plain_log_ticks(axes.yaxis)
            if spans_decades(panel["value"].min(), panel["value"].max()):
                axes.set_xscale("log")
                _plain_log_ticks(axes.xaxis)
            if len(lines) > 1:
                place = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0}
                axes.legend(lines, [f" {text}" for text in key], **place)  # A leading _ would hide it.
            fit_labels(axes)
        return figure


def _plain_log_ticks(axis: Any) -> None:
    from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

    decades = np.ptp(np.log10(axis.get_view_interval()))
    multiples = (1, 2, 5) if decades < 2.5 else (1, 3) if decades < 4 else (1,)
    axis.set_major_locator(MaxNLocator(6) if decades < 1 else LogLocator(subs=multiples, numticks=10))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(lambda value, _: f"{value:g}")


def nomogram_plot(nomogram: Nomogram) -> "Figure":
    """The scale of points and the items, above the total and what it predicts."""
    ruler = Axis("Points", [Mark(str(points), points) for points in range(0, 101, 10)])
    totals = nomogram.total.marks[0].points, nomogram.total.marks[-1].points
    parts = [([ruler, *nomogram.items], (0.0, 100.0)), ([nomogram.total, *nomogram.readings], totals)]
    names = iter(
        fitted([axis.name.replace("\n", ", ") for rows, _ in parts for axis in rows], WIDEST - 0.1, 2)
    )
    with sheet(WIDEST, 1) as axes:
        depth = 0.0
        for colour, (rows, (low, high)) in zip((COLOURS[0], COLOURS[1]), parts, strict=True):
            depths = []
            for axis in rows:
                places = _LEFT + np.array(
                    [(mark.points - low) / (high - low) * _LENGTH for mark in axis.marks]
                )
                depth = _draw_axis(axes, next(names), axis, places, depth, INK if axis is rows[0] else colour)
                depths.append(depth)
            steps = _LEFT + np.linspace(0, _LENGTH, 2 * len(rows[0].marks) - 1)
            axes.vlines(steps, depths[0], depth, color=GRID, linewidth=0.7, zorder=0)
            axes.vlines(steps, depths[0] - _TICK / 2, depths[0], color=INK, linewidth=0.7)
            depth += 0.2
        axes.set_ylim(depth, 0)
        axes.figure.set_figheight(depth)
        return axes.figure


def _tiers(middles: Vector, reaches: Vector) -> Iterator[int]:
    """For each label, the lowest line above its axis in which it has room."""
    taken: list[tuple[int, float, float]] = []
    for middle, reach in zip(middles, reaches, strict=True):
        near = {tier for tier, other, its_reach in taken if abs(middle - other) < reach + its_reach}
        taken.append((tier := min({*range(len(near) + 1)} - near), middle, reach))
        yield tier


def _draw_axis(axes: Any, name: str, axis: Axis, places: Vector, top: float, colour: str) -> float:
    """The name, the labels and the line, one under another. Returns how far down the line is."""
    labels = fitted([mark.text for mark in axis.marks], 2.2)
    reaches = np.array([text_width(label) / 2 + 0.025 for label in labels])
    middles = places.clip(reaches, WIDEST - reaches)
    tiers = np.fromiter(_tiers(middles, reaches), int)
    depth = top + 0.1 + text_height(name) + LINE * (tiers.max(initial=0) + 1) + _TICK
    tops, backing = depth - _TICK - LINE * tiers, {"facecolor": "white", "linewidth": 0, "pad": 0}
    axes.text(0.05, top + 0.1, name, va="top", color=MUTED if colour == INK else colour, bbox=backing)
    if len(places):
        axes.plot([places.min(), places.max()], [depth, depth], color=colour, linewidth=1.2)
        axes.vlines(places, tops, depth, color=colour, linewidth=0.8)
    for label, middle, foot, tier in zip(labels, middles, tops, tiers, strict=True):
        is_crossed = tier < tiers.max()
        axes.text(middle, foot, label, ha="center", va="bottom", bbox=backing if is_crossed else None)
    return depth
