"""The plots of a predicted number. Each point is a band of patients, from `by_prediction`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from suture.outcomes.continuous import LEVEL
from suture.reporting.plots.style import COLOURS, GUIDE, WIDTH, plotting

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def calibration_plot(bands: pd.DataFrame, target: str) -> "Figure":
    with _panel(f"Predicted {target}", f"Mean observed {target}") as axes:
        _draw_points(axes, bands, "observed")
        ends = min(axes.get_xlim()[0], axes.get_ylim()[0]), max(axes.get_xlim()[1], axes.get_ylim()[1])
        axes.plot(ends, ends, **GUIDE)
        axes.set(xlim=ends, ylim=ends)
        return axes.figure


def residual_plot(bands: pd.DataFrame, target: str, *, has_tails: bool) -> "Figure":
    """A box for each band's residuals, over its mean interval."""
    with _panel(f"Predicted {target}", "Observed less predicted") as axes:
        across, style = bands["predicted"], {"color": COLOURS[0]}
        ends = (bands[name] - across for name in ("interval_low", "interval_high"))
        axes.fill_between(across, *ends, color=COLOURS[1], alpha=0.15, lw=0)
        axes.axhline(0, **GUIDE)
        if has_tails:
            axes.vlines(across, bands["residual_5"], bands["residual_95"], linewidth=1, **style)
        axes.vlines(across, bands["residual_25"], bands["residual_75"], linewidth=5, **style)
        axes.plot(across, bands["residual_50"], "o", markersize=5, markerfacecolor="white", **style)
        return axes.figure


def histogram_plot(bins: pd.DataFrame) -> "Figure":
    with _panel("Observed less predicted", "Share of the rows") as axes:
        axes.stairs(bins["share"], np.append(bins["from"], bins["to"].iloc[-1]), fill=True, color=COLOURS[0])
        axes.axvline(0, **GUIDE, zorder=3)
        axes.yaxis.set_major_formatter(_per_cent)
        return axes.figure


def coverage_plot(bands: pd.DataFrame, target: str) -> "Figure":
    with _panel(f"Predicted {target}", f"Within the {LEVEL:.0%} interval") as axes:
        axes.axhline(LEVEL, **GUIDE)
        _draw_points(axes, bands, "coverage")
        axes.set_ylim(min(axes.get_ylim()[0], 0.7), 1.005)
        axes.yaxis.set_major_formatter(_per_cent)
        return axes.figure


def plain_ticks(axis: Any) -> None:
    """Ticks as they are written, without an offset or a power of ten in the corner."""
    axis.set_major_formatter(
        lambda value, _: "−" * int(round(value, 14) < 0) + f"{abs(round(value, 14)):,.12g}"
    )


def _per_cent(share: float, _: object) -> str:
    return f"{100 * share:.3g}%"


def _draw_points(axes: Any, bands: pd.DataFrame, name: str) -> None:
    axes.plot(bands["predicted"], bands[name], "o", color=COLOURS[0], markersize=5)
    axes.vlines(bands["predicted"], bands[f"{name}_low"], bands[f"{name}_high"], color=COLOURS[0], lw=1.2)


@contextmanager
def _panel(across: str, up: str) -> Iterator[Any]:
    with plotting(WIDTH, 3.9, left=0.75, right=0.25) as axes:
        axes.set(xlabel=across, ylabel=up)
        axes.locator_params("x", nbins=5, steps=[1, 2, 2.5, 5, 10])
        axes.locator_params("y", nbins=7, steps=[1, 2, 5, 10])
        for axis in (axes.xaxis, axes.yaxis):
            plain_ticks(axis)
        yield axes
