"""An equation's curves, and its nomogram."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from suture.base.words import short_name
from suture.methods.default.effects import spans_decades
from suture.reporting.plots.style import COLOURS, GRID, GUIDE, INK, MUTED, drawing, legend, plotting
from suture.validation.diagnostics.nomogram import LETTERS, Axis, Mark, Nomogram

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LENGTH, _NAMES, _ROW, _TIER, _TICK = 6.0, 2.1, 0.42, 0.15, 0.05  # Inches.


def curve_plots(curves: pd.DataFrame, effect: str, *, is_ratio: bool) -> "Figure":
    """A panel for each column, with a line and a band for each setting of the columns that it acts with."""
    panels = curves.groupby("column", sort=False)
    across = min(len(panels), 2)
    with drawing(4.2 * across, 3 * math.ceil(len(panels) / across)) as figure:
        for at, (name, panel) in enumerate(panels):
            axes, lines = figure.add_subplot(math.ceil(len(panels) / across), across, at + 1), {}
            axes.axhline(float(is_ratio), **GUIDE)
            for (where, own), colour in zip(panel.groupby("where", sort=False), COLOURS, strict=False):
                axes.fill_between(
                    own["value"], own["low"], own["high"], color=colour, alpha=0.15, linewidth=0
                )
                lines[str(where)] = axes.plot(own["value"], own["estimate"], color=colour)[0]
            axes.set(xlabel=short_name(name), ylabel=f"{effect} against {panel['reference'].iloc[0]:g}")
            if is_ratio:
                axes.set_yscale("log")
                low, high = axes.get_ylim()  # A band that runs away must not flatten the curve.
                axes.set_ylim(max(low, panel["estimate"].min() / 10), min(high, panel["estimate"].max() * 10))
                _plain_log_ticks(axes.yaxis)
            if spans_decades(panel["value"].min(), panel["value"].max()):
                axes.set_xscale("log")
                _plain_log_ticks(axes.xaxis)
            if len(lines) > 1:
                legend(axes, lines, loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0)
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
    with plotting(_NAMES + _LENGTH + 0.6, 1, left=0, bottom=0, right=0, top=0) as axes:
        depth = 0.0
        for colour, (rows, (low, high)) in zip((COLOURS[0], COLOURS[1]), parts, strict=True):
            depths = []
            for axis in rows:
                places = np.array([(mark.points - low) / (high - low) * _LENGTH for mark in axis.marks])
                tiers = list(_tiers(axis, places))
                depths.append(
                    depth := depth + _ROW + _TIER * (max(tiers, default=0) + (axis.name.count("\n") > 1))
                )
                _draw_axis(axes, axis, places, tiers, depth, INK if axis is rows[0] else colour)
            steps = 2 * len(rows[0].marks) - 1
            axes.vlines(np.linspace(0, _LENGTH, steps), depths[0], depth, color=GRID, linewidth=0.7, zorder=0)
            axes.vlines(
                np.linspace(0, _LENGTH, steps), depths[0] - _TICK / 2, depths[0], color=INK, linewidth=0.7
            )
            depth += 0.25
        axes.set(xlim=(-_NAMES, _LENGTH + 0.6), ylim=(depth, 0))
        axes.set_axis_off()
        axes.figure.set_figheight(depth)
        return axes.figure


def _tiers(axis: Axis, places: np.ndarray) -> Iterator[int]:
    """For each label, the lowest line above its axis in which it has room."""
    taken: list[tuple[int, float, float]] = []
    for mark, place in zip(axis.marks, places, strict=True):
        reach = (len(_label(mark)) + 0.9) / 2 / LETTERS * _LENGTH
        near = {tier for tier, other, its_reach in taken if abs(place - other) < reach + its_reach}
        taken.append((tier := min({*range(len(near) + 1)} - near), place, reach))
        yield tier


def _draw_axis(
    axes: Any, axis: Axis, places: np.ndarray, tiers: list[int], depth: float, colour: str
) -> None:
    name, *conditions = (short_name(line, 26) for line in axis.name.split("\n"))
    axes.text(0.05 - _NAMES, depth - 0.1 * len(conditions), name, va="baseline")
    for at, line in enumerate(reversed(conditions)):
        axes.text(0.15 - _NAMES, depth + 0.04 - 0.12 * at, line, fontsize=7.5, color=MUTED, va="baseline")
    tops = depth - _TICK - _TIER * np.array(tiers)
    if len(places):
        axes.plot([places.min(), places.max()], [depth, depth], color=colour, linewidth=1.2)
        axes.vlines(places, tops, depth, color=colour, linewidth=0.8)
    for mark, place, top in zip(axis.marks, places, tops, strict=True):
        backing = {"facecolor": "white", "linewidth": 0, "pad": 0.3}
        axes.text(place, top - 0.01, _label(mark), ha="center", va="bottom", fontsize=8, bbox=backing)


def _label(mark: Mark) -> str:
    return short_name(mark.text, 20)
