"""The plot of a comparison of imputers."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from suture.reporting.plots.style import COLOURS, MUTED, WIDTH, legend, plotting

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NAMED_CURVES = 6


def error_curves(rows: pd.DataFrame, order: list[str]) -> "Figure":
    with plotting(WIDTH, 3.6, left=0.75) as axes:
        lines = {}
        for place, name in enumerate(order):
            own, key = rows[rows["imputer"] == name], "the others"
            style: dict[str, Any] = {"color": MUTED, "alpha": 0.3, "linewidth": 0.8}
            if place < _NAMED_CURVES:
                key, style = name, {"color": COLOURS[place], "marker": "o", "markersize": 3, "zorder": 3}
            lines[key] = axes.plot(100 * own["rate"], own["error"], **style)[0]
        axes.set(xlabel="Cells hidden (%)", ylabel="Error (mean filling = 1)")
        axes.set_ylim(top=min(axes.get_ylim()[1], max(1.3, 1.1 * rows.groupby("rate")["error"].min().max())))
        legend(axes.figure, lines)
        return axes.figure
