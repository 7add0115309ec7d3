"""The gap map: which columns are blank together. It shows patterns and counts, and no patient's row."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from suture.analysis.profile.patterns import Patterns
from suture.reporting.figures import COLOURS, GRID, MUTED, drawing
from suture.reporting.words import percent

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_COLUMNS, _MOST_PATTERNS, _LONGEST_NAME = 40, 20, 30


def gap_map(frame: pd.DataFrame) -> "Figure":
    """A line for each column with gaps, and a stripe for each of the commonest patterns.

    >>> len(gap_map(pd.DataFrame({"age": [61, None], "bmi": [None, 24.5]})).axes)
    4
    """
    patterns = Patterns.of(frame)
    if not patterns.columns:
        with drawing(6, 0.6) as figure:
            figure.text(0.5, 0.5, "No cell is blank.", ha="center", va="center")
            return figure
    lines = min(len(patterns.columns), _MOST_COLUMNS)
    grid_height = 0.2 * lines + 0.3
    with drawing(9, grid_height + 1.6) as figure:
        (top, corner), (grid, side) = figure.subplots(
            2, 2, sharex="col", sharey="row", width_ratios=(5, 1), height_ratios=(1, grid_height)
        )
        corner.set_axis_off()
        _draw_counts(top, patterns.counts[:_MOST_PATTERNS])
        _draw_grid(grid, patterns, lines)
        _draw_shares(side, patterns.shares[:lines])
        return figure


def short_name(name: object) -> str:
    """A column's name, cut to fit beside an axis."""
    text = " ".join(str(name).split())
    half = _LONGEST_NAME // 2
    return text if len(text) <= _LONGEST_NAME else f"{text[: half - 1]}…{text[-half:]}"


def _draw_counts(axes: Any, counts: np.ndarray) -> None:
    bars = axes.bar(np.arange(len(counts)), counts, color=MUTED)
    axes.bar_label(bars, [f"{count:,}" for count in counts], fontsize=7)
    axes.set(ylabel="Rows", yticks=[], ylim=(0, 1.2 * counts[0]))
    axes.grid(False)


def _draw_grid(axes: Any, patterns: Patterns, lines: int) -> None:
    from matplotlib.colors import ListedColormap

    blank = patterns.blank[:_MOST_PATTERNS, :lines].T
    edges = [np.arange(size + 1) - 0.5 for size in blank.shape[::-1]]
    colours = ListedColormap([GRID, COLOURS[1]])
    axes.pcolormesh(*edges, blank, cmap=colours, vmin=0, vmax=1, edgecolors="white", linewidth=1)
    axes.set_yticks(range(lines), map(short_name, patterns.columns[:lines]))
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
    axes.set(xlabel="Blank", xticks=[], xlim=(0, 1.4 * shares[0]))
    axes.tick_params(left=False)
    axes.grid(False)
