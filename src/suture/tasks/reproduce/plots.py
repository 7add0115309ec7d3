"""The plots of a reproduced study."""

from typing import Any

import numpy as np
import pandas as pd

from suture.base.words import short_name
from suture.reporting.document import Plot
from suture.reporting.plots.style import GRID, draw_dendrogram, drawing
from suture.tasks.reproduce.studies.reproduction import Chart, Dendrogram, Histograms


def draw(name: str, chart: Chart) -> Plot:
    with drawing() as figure:
        if isinstance(chart, Histograms):
            _histograms(figure, chart)
        elif isinstance(chart, Dendrogram):
            _dendrogram(figure, chart)
        else:
            {"bars": _bars, "lines": _lines, "heat": _heat}[chart.kind](figure, chart.table.astype(float))
    return Plot(name, figure, chart.caption)


def _bars(figure: Any, table: pd.DataFrame) -> None:
    series = len(table.columns)
    figure.set_size_inches(6, 1 + len(table) * (0.1 + 0.11 * series))
    axes = figure.subplots()
    for at, (name, values) in enumerate(table.items()):
        places = np.arange(len(table)) + 0.8 * ((at + 0.5) / series - 0.5)
        axes.barh(places, values, 0.8 / series, label=str(name))
    axes.set_yticks(range(len(table)), _row_names(table))
    axes.invert_yaxis()
    axes.grid(False, axis="y")
    figure.legend(loc="outside upper center", ncols=min(series, 4))


def _lines(figure: Any, table: pd.DataFrame) -> None:
    figure.set_size_inches(6, 3.4)
    axes = figure.subplots()
    for name, values in table.items():
        axes.plot(table.index, values, marker="o", markersize=3, label=str(name))
    axes.set_xlabel(table.index.name)
    figure.legend(loc="outside right upper")


def _heat(figure: Any, table: pd.DataFrame) -> None:
    """Darker is higher."""
    cells, low, high = table.to_numpy(), table.min().min(), table.max().max()
    figure.set_size_inches(6, 0.9 + 0.2 * len(table))
    axes = figure.subplots()
    axes.pcolormesh(cells, cmap="Blues", vmin=low, vmax=high + 0.8 * (high - low) + 1e-9)
    for row, column in np.argwhere(~np.isnan(cells)):
        text = f"{cells[row, column]:.{3 if high <= 1 else 1}f}"
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", size=8)
    axes.set_xticks(np.arange(cells.shape[1]) + 0.5, map(str, table.columns), rotation=30, ha="left")
    axes.set_yticks(np.arange(len(table)) + 0.5, _row_names(table))
    axes.xaxis.tick_top()
    axes.invert_yaxis()
    axes.grid(False)


def _histograms(figure: Any, chart: Histograms) -> None:
    """A row for each column and a panel for each imputer, over the observed values."""
    imputers = list(next(iter(chart.columns.values())))[1:]
    figure.set_size_inches(8, 0.5 + 1.3 * len(chart.columns))
    grid = figure.subplots(len(chart.columns), len(imputers), sharey="row", squeeze=False)
    for panels, (name, versions) in zip(grid, chart.columns.items(), strict=True):
        observed, edges = next(iter(versions.values())), chart.edges[name]
        for axes, imputer in zip(panels, imputers, strict=True):
            axes.stairs(versions[imputer], edges, fill=True, label="fills")
            axes.stairs(observed, edges, fill=True, color=GRID, label="observed")
        panels[0].set_ylabel(short_name(name, 22))
    for axes, imputer in zip(grid[0], imputers, strict=True):
        axes.set_title(imputer)
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=2)


def _dendrogram(figure: Any, chart: Dendrogram) -> None:
    """Distances run to 2, and similarity is given in per cent of that."""
    linkage = chart.linkage * [1, 1, 0.5, 1]
    figure.set_size_inches(6, 0.8 + 0.15 * len(chart.names))
    axes = figure.subplots()
    draw_dendrogram(axes, linkage, chart.names)
    axes.tick_params(axis="y", length=0, labelsize=8)
    axes.set(xlabel="Similarity", xlim=(1, 0.98 - linkage[-1, 2]))
    axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}")


def _row_names(table: pd.DataFrame) -> list[str]:
    return [" + ".join(map(str, key)) if isinstance(key, tuple) else str(key) for key in table.index]
