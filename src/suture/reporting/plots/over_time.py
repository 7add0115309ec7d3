"""Plots with follow-up time across."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from suture.base.arrays import Vector
from suture.reporting.plots.curves import MODEL, Curves
from suture.reporting.plots.labels import fitted, text_width
from suture.reporting.plots.style import COLOURS, GUIDE, MUTED, WIDEST, WIDTH, legend, plotting

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LOW_TO_HIGH = {1: [0], 2: [0, 6], 3: [0, 1, 6], 4: [0, 2, 1, 6]}
_DODGE = 0.004  # Keeps the groups' intervals at one time apart, as a share of the axis.
_NAMES, _TIMES = 1.25, 3.2  # The widths of the groups' names and of the axis of time, in inches.
_LINE = 0.18  # The height of a line of counts, in inches.


@dataclass(frozen=True)
class TimeAxis:
    """From ``shaded_from`` on, some patients are left out."""

    label: str
    ticks: Vector
    end: float
    shaded_from: float | None


def auc_plot(scores: pd.DataFrame, baseline: str, axis: TimeAxis) -> "Figure":
    with _over_time(axis, "AUC", WIDTH, 3.3, left=0.75) as axes:
        axes.axhline(0.5, **GUIDE)
        lines = _draw_score(axes, scores, "auc", baseline)
        axes.set_ylim(min(0.5, scores["auc_low"].min()) - 0.08, 1.005)
        legend(axes.figure, lines)
        return axes.figure


def brier_plot(scores: pd.DataFrame, baseline: str, axis: TimeAxis) -> "Figure":
    with _over_time(axis, "Brier score", WIDTH, 3.3, left=0.75) as axes:
        lines = _draw_score(axes, scores, "brier", baseline)
        lines["One curve for everybody"] = axes.plot(scores["time"], scores["null_brier"], **GUIDE)[0]
        axes.set_ylim(bottom=0)
        legend(axes.figure, lines)
        return axes.figure


def risk_groups_plot(curves: Curves, at_risk: Mapping[str, list[str]], axis: TimeAxis) -> "Figure":
    """Each group's predicted curve as a line and its observed one as dots, above its numbers at risk."""
    from matplotlib.lines import Line2D

    below = 0.85 + _LINE * len(curves)
    with _over_time(
        axis, "Risk of the event", WIDEST, 2.9 + below, left=_NAMES, bottom=below, right=0.25
    ) as axes:
        widest = max(text_width(count) for counts in at_risk.values() for count in [*counts, "0"])
        step = int((widest + 0.06) // (_TIMES * np.diff(axis.ticks).min(initial=axis.end) / axis.end)) + 1
        axis = replace(axis, ticks=axis.ticks[::step])
        axes.set_xticks(axis.ticks)
        _write_under(axes, 0, "At risk", [], axis, MUTED)
        for place, (name, curve) in enumerate(curves.items()):
            colour, seen = COLOURS[_LOW_TO_HIGH[len(curves)][place]], curve.dropna()
            axes.plot([0, *curve["time"]], [0, *curve["predicted"]], color=colour, linewidth=1.6)
            ends = seen["observed_low"], seen["observed_high"]
            dodged = seen["time"] + _DODGE * axis.end * (place - (len(curves) - 1) / 2)
            axes.vlines(dodged, *ends, color=colour, linewidth=1.1, alpha=0.45)
            axes.plot(dodged, seen["observed"], "o", color=colour, markersize=4, mec="white", mew=0.5)
            _write_under(axes, len(curves) - place, name, at_risk[name][::step], axis, colour)
        axes.set_ylim(0, min(axes.get_ylim()[1], 1.01))
        axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
        key = {
            "Predicted": Line2D([], [], color=MUTED, linewidth=1.6),
            "Observed": Line2D([], [], color=MUTED, marker="o", markersize=4, linestyle=""),
        }
        legend(axes.figure, key)
        return axes.figure


def _write_under(axes: Any, line: int, name: str, counts: list[str], axis: TimeAxis, colour: str) -> None:
    down = -72 * (0.68 + _LINE * line)
    style = {"textcoords": "offset points", "color": colour, "annotation_clip": False}
    axes.annotate(name, (0, 0), (3 - 72 * _NAMES, down), xycoords="axes fraction", **style)
    for time, count in zip(axis.ticks, counts, strict=False):
        axes.annotate(count, (time, 0), (0, down), xycoords=("data", "axes fraction"), ha="center", **style)


def _draw_score(axes: Any, scores: pd.DataFrame, name: str, baseline: str) -> dict[str, Any]:
    time, ends = scores["time"], (scores[f"{name}_low"], scores[f"{name}_high"])
    axes.fill_between(time, *ends, color=COLOURS[0], alpha=0.15, lw=0)
    lines = {MODEL: axes.plot(time, scores[name], ".-", color=COLOURS[0], linewidth=1.8, zorder=3)[0]}
    if f"baseline_{name}" in scores:
        lines[baseline] = axes.plot(time, scores[f"baseline_{name}"], color=COLOURS[1], linewidth=1.2)[0]
    return lines


@contextmanager
def _over_time(axis: TimeAxis, up: str, width: float, height: float, **margins: float) -> Iterator[Any]:
    with plotting(width, height, **margins, top=0.1 if axis.shaded_from is None else 0.25) as axes:
        axes.set(xlim=(0, 1.025 * axis.end), xlabel=fitted([axis.label], 3.5)[0], ylabel=up)
        axes.set_xticks(axis.ticks)
        axes.xaxis.set_major_formatter(lambda time, _: f"{round(time, 9):g}")
        axes.locator_params("y", nbins=6, steps=[1, 2, 5, 10])
        if axis.shaded_from is not None:
            axes.axvspan(axis.shaded_from, 1.025 * axis.end, color=MUTED, alpha=0.12, lw=0)
            place = {"ha": "right", "va": "bottom", "transform": axes.transAxes}
            axes.text(1, 1.01, "Shaded: some patients are left out", color=MUTED, **place)
        yield axes
