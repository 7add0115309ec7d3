"""The plots of a reproduced study."""

import math
from typing import Any

import numpy as np
import pandas as pd

from suture.base.words import quantity
from suture.reporting.document import Plot
from suture.reporting.plots.labels import LINE, fitted, row_labels, text_height, text_width
from suture.reporting.plots.style import (
    COLOURS,
    GRID,
    MUTED,
    TALLEST,
    WIDEST,
    WIDTH,
    draw_boxes,
    draw_dendrogram,
    legend,
    name_rows,
    plotting,
    sheet,
)
from suture.tasks.reproduce.studies.reproduction import Chart, Dendrogram, Histograms

_HISTOGRAMS_ACROSS = 4


def draw(name: str, chart: Chart) -> Plot:
    if isinstance(chart, Histograms):
        figure = _histograms(chart)
    elif isinstance(chart, Dendrogram):
        figure = _dendrogram(chart)
    else:
        figure = {"bars": _bars, "lines": _lines, "heat": _heat}[chart.kind](chart.table.astype(float))
    return Plot(name, figure, chart.caption)


def _bars(table: pd.DataFrame) -> Any:
    series, bars = len(table.columns), {}
    thickness = min(0.11, ((TALLEST - 2) / len(table) - 0.1) / series)
    with plotting(WIDTH, 1, left=0) as axes:
        places = name_rows(axes, _row_names(table), gap=max(0.05, thickness * series + 0.1 - LINE))
        for at, (name, values) in enumerate(table.items()):
            bars[str(name)] = axes.barh(places + thickness * (at + 0.5 - series / 2), values, thickness)
        legend(axes.figure, bars)
        return axes.figure


def _lines(table: pd.DataFrame) -> Any:
    with plotting(WIDTH, 3.2, left=0.65) as axes:
        lines = {
            str(name): axes.plot(table.index, values, marker="os^"[at // len(COLOURS) % 3], markersize=3)[0]
            for at, (name, values) in enumerate(table.items())
        }
        axes.set_xlabel(table.index.name)
        legend(axes.figure, lines)
        return axes.figure


def _heat(table: pd.DataFrame) -> Any:
    """Darker is higher."""
    cells, low, high = table.to_numpy(), table.min().min(), table.max().max()
    texts = np.char.mod("%.3f" if high <= 1 else "%.1f", cells)
    least = (max(map(text_width, texts.flat)) + 0.05) * cells.shape[1]
    names, rows = row_labels(_row_names(table), max(WIDEST - least - 0.15, 1), TALLEST - 2, gap=0.05)
    left, heads = max(map(text_width, names)) + 0.1, fitted(table.columns, 1.3, 2)
    columns = np.linspace(left, max(WIDEST - 0.05, left + least), cells.shape[1] + 1)
    is_narrow = max(map(text_width, heads)) + 0.05 > columns[1] - left
    rows += max(map(text_width if is_narrow else text_height, heads)) + 0.1
    across, down = (columns[1:] + columns[:-1]) / 2, (rows[1:] + rows[:-1]) / 2
    with sheet(columns[-1] + 0.05, rows[-1] + 0.05) as axes:
        axes.pcolormesh(columns, rows, cells, cmap="Blues", vmin=low, vmax=high + 0.8 * (high - low) + 1e-9)
        for row, column in np.argwhere(~np.isnan(cells)):
            axes.text(across[column], down[row], texts[row, column], ha="center", va="center")
        for head, place in zip(heads, across, strict=True):
            axes.text(place, rows[0] - 0.05, head, ha="center", va="bottom", rotation=90 * is_narrow)
        for name, place in zip(names, down, strict=True):
            axes.text(left - 0.05, place, name, ha="right", va="center")
        return axes.figure


def _histograms(chart: Histograms) -> Any:
    """For each column, a panel for each imputer, behind the observed values and all on one scale."""
    imputers = list(next(iter(chart.columns.values())))[1:]
    across = min(len(imputers), _HISTOGRAMS_ACROSS)
    width, titles = WIDEST / across, fitted(chart.columns, WIDEST - 0.1)
    names = fitted(imputers, width - 0.1)
    height = 2 * LINE + 0.15 + 0.65 * math.ceil(len(imputers) / across)
    with sheet(WIDEST, height * len(titles)) as axes:
        for row, (column, versions) in enumerate(chart.columns.items()):
            (observed, *filled), edges = versions.values(), chart.edges[column]
            unit = 0.42 / (np.max([observed, *filled]) or 1)
            axes.text(0.05, row * height + 0.05, titles[row], va="top")
            span = f"from {quantity(edges[0])} to {quantity(edges[-1])}"
            axes.text(0.05, row * height + 0.05 + LINE, span, va="top", color=MUTED)
            for at, (name, heights) in enumerate(zip(names, filled, strict=True)):
                left, foot = 0.05 + width * (at % across), row * height + 0.82 + 0.65 * (at // across)
                bins = np.linspace(left, left + width - 0.1, len(edges))
                keys = {
                    key: draw_boxes(axes, bins[:-1], bins[1:], foot - unit * counts, foot, colour)
                    for key, counts, colour in (("fills", heights, COLOURS[0]), ("observed", observed, GRID))
                }
                axes.text(left + width / 2 - 0.05, foot + 0.03, name, ha="center", va="top", color=MUTED)
        legend(axes.figure, keys)
        return axes.figure


def _dendrogram(chart: Dendrogram) -> Any:
    """Distances run to 2, and similarity is given in per cent of that."""
    linkage = chart.linkage * [1, 1, 0.5, 1]
    with plotting(WIDTH, 1, left=0) as axes:
        draw_dendrogram(axes, linkage, chart.names)
        axes.set(xlabel="Similarity", xlim=(1, 0.98 - linkage[-1, 2]))
        axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}")
        return axes.figure


def _row_names(table: pd.DataFrame) -> list[str]:
    return [" + ".join(map(str, key)) if isinstance(key, tuple) else str(key) for key in table.index]
