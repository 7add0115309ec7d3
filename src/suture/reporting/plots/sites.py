"""The forest plot of one figure at each site."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from suture.reporting.plots.labels import fitted
from suture.reporting.plots.style import COLOURS, GUIDE, INK, WIDTH, plotting

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def sites_plot(sites: pd.DataFrame, pooled: pd.Series | None, label: str, guide: float) -> "Figure":
    """``sites`` has a value and its interval a row. Each name is above its bar, so a phone has room."""
    names, (values, lows, highs) = fitted(sites.index, WIDTH - 0.3), sites.T.values
    has_range = pooled is not None and pd.notna(pooled["new_site_low"])
    names += ["Pooled"] * (pooled is not None) + ["A new site"] * has_range
    with plotting(WIDTH, 0.36 * len(names) + 0.65, left=0.25, right=0.25) as axes:
        axes.axvline(guide, **GUIDE)
        axes.hlines(places := np.arange(len(sites)), lows, highs, color=COLOURS[0], linewidth=1.5)
        axes.plot(values, places, "o", color=COLOURS[0], markersize=5)
        if pooled is not None:
            corners = pooled[["low", "value", "high", "value"]]
            axes.fill(corners, len(sites) + np.array([0, -0.2, 0, 0.2]), color=INK, linewidth=0)
        if pooled is not None and has_range:
            left, right = axes.get_xlim()  # With few sites the range could squeeze every other bar.
            ends = pooled[["new_site_low", "new_site_high"]].clip(2 * left - right, 2 * right - left)
            axes.plot(ends, [len(sites) + 1] * 2, color=COLOURS[1], linewidth=3, solid_capstyle="butt")
            for end, arrow in zip(ends.index, "<>", strict=True):
                if ends[end] != pooled[end]:
                    axes.plot(ends[end], len(sites) + 1, arrow, color=COLOURS[1], markersize=8)
        axes.set(yticks=[], ylim=(len(names) - 0.6, -0.8), xlabel=label)
        axes.spines["left"].set_visible(False)
        axes.locator_params("x", nbins=5)
        for place, name in enumerate(names):
            axes.text(0, place - 0.25, name, transform=axes.get_yaxis_transform())
        return axes.figure
