"""The gap map: which columns are blank together. It shows patterns and counts, and no patient's row."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from suture.analysis.profile.patterns import Patterns
from suture.reporting.figures import COLOURS, GRID, MUTED, drawing, room_for
from suture.reporting.words import percent, short_name

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_COLUMNS, _MOST_PATTERNS, _WIDTH = 40, 20, 9


def gap_map(frame: pd.DataFrame) -> "Figure":
    """A line for each column with gaps, and a stripe for each of the commonest patterns.

    >>> len(gap_map(pd.DataFrame({"age": [61, None], "bmi": [None, 24.5]})).axes)
    3
    """
    patterns = Patterns.of(frame)
    if not patterns.columns:
        with drawing(6, 0.6) as figure:
            figure.text(0.5, 0.5, "No cell is blank.", ha="center", va="center")
            return figure
    names = [short_name(name) for name in patterns.columns[:_MOST_COLUMNS]]
    grid_height = 0.2 * len(names) + 0.3
    height, left = grid_height + 1.6, room_for(names) / _WIDTH
    with drawing(_WIDTH, height, None) as figure:
        places = figure.add_gridspec(2, 2, width_ratios=(5, 1), height_ratios=(1, grid_height))
        places.update(
            left=left, right=0.99, bottom=0.45 / height, top=1 - 0.05 / height, wspace=0.02, hspace=0.03
        )
        grid = figure.add_subplot(places[1, 0])
        _draw_counts(figure.add_subplot(places[0, 0], sharex=grid), patterns.counts[:_MOST_PATTERNS])
        _draw_shares(figure.add_subplot(places[1, 1]), patterns.shares[: len(names)])
        _draw_grid(grid, patterns, names)
        return figure


def _draw_counts(axes: Any, counts: np.ndarray) -> None:
    bars = axes.bar(np.arange(len(counts)), counts, color=MUTED)
    axes.bar_label(bars, [f"{count:,}" for count in counts], fontsize=7)
    axes.set(ylabel="Rows", yticks=[], ylim=(0, 1.2 * counts[0]))
    axes.grid(False)


def _draw_grid(axes: Any, patterns: Patterns, names: list[str]) -> None:
    from matplotlib.colors import ListedColormap

    lines = len(names)
    blank = patterns.blank[:_MOST_PATTERNS, :lines].T
    edges = [np.arange(size + 1) - 0.5 for size in blank.shape[::-1]]
    colours = ListedColormap([GRID, COLOURS[1]])
    axes.pcolormesh(*edges, blank, cmap=colours, vmin=0, vmax=1, edgecolors="white", linewidth=1)
    axes.set_yticks(range(lines), names)
    axes.set(xticks=[], ylim=(lines - 0.5, -0.5), xlabel=_legend(patterns, lines))
    axes.grid(False)


def _legend(patterns: Patterns, lines: int) -> str:
    text = "Each stripe is a pattern; orange is blank."
    if len(patterns.counts) > _MOST_PATTERNS:
        covered = percent(patterns.counts[:_MOST_PATTERNS].sum() / patterns.counts.sum())
        text += f" These {_MOST_PATTERNS} of {len(patterns.counts):,} hold {covered} of the rows."
    if lines < len(patterns.columns):
        text += f"\nShown are the {lines} emptiest of {len(patterns.columns):,} columns with gaps."
    return text


def _draw_shares(axes: Any, shares: np.ndarray) -> None:
    bars = axes.barh(np.arange(len(shares)), shares, color=COLOURS[1])
    axes.bar_label(bars, [percent(share) for share in shares], fontsize=7, padding=2)
    axes.set(xlabel="Blank", xticks=[], yticks=[], xlim=(0, 1.4 * shares[0]), ylim=(len(shares) - 0.5, -0.5))
    axes.grid(False)
