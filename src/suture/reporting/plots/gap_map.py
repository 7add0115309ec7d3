"""The gap map: which columns are blank together. It shows patterns and counts, and no patient's row."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.words import percent, short_name
from suture.reporting.plots.style import COLOURS, GRID, MUTED, drawing, room_for
from suture.validation.diagnostics.gap_patterns import Patterns
from suture.validation.diagnostics.suppression import FEW, Counts

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_COLUMNS, _MOST_PATTERNS, _WIDTH = 40, 20, 9
_NEARLY_ALL = f"all but {FEW}"


def gap_map(frame: pd.DataFrame, groups: Indices | None = None) -> "Figure":
    """A line for each column with gaps, and a stripe for each of the commonest patterns.

    ``groups`` numbers each row's patient. A pattern that few patients have gets no stripe.

    >>> len(gap_map(pd.DataFrame({"age": [61, None], "bmi": [None, 24.5]})).axes)
    3
    """
    groups = np.arange(len(frame)) if groups is None else groups
    patterns = Patterns.of(frame, groups)
    if not patterns.columns:
        with drawing(6, 0.6) as figure:
            figure.text(0.5, 0.5, "No cell is blank.", ha="center", va="center")
            return figure
    names = [short_name(name) for name in patterns.columns[:_MOST_COLUMNS]]
    shown = np.flatnonzero(~patterns.is_rare)[:_MOST_PATTERNS]
    labels = [_share(frame[name].isna().to_numpy(), groups) for name in patterns.columns[: len(names)]]
    grid_height = 0.2 * len(names) + 0.3
    height, left = grid_height + 1.6, room_for(names) / _WIDTH
    with drawing(_WIDTH, height, None) as figure:
        places = figure.add_gridspec(2, 2, width_ratios=(5, 1), height_ratios=(1, grid_height))
        places.update(
            left=left, right=0.99, bottom=0.45 / height, top=1 - 0.05 / height, wspace=0.02, hspace=0.03
        )
        grid = figure.add_subplot(places[1, 0])
        _draw_counts(figure.add_subplot(places[0, 0], sharex=grid), _counts(patterns, shown))
        _draw_shares(figure.add_subplot(places[1, 1]), patterns.shares[: len(names)], labels)
        _draw_grid(grid, patterns, shown, names)
        return figure


def _counts(patterns: Patterns, shown: Indices) -> Counts:
    """The rows of each shown pattern. The largest is a range if it would reveal that few rows remain."""
    rest = patterns.counts.sum() - patterns.counts[shown].sum()
    return Counts.of_suppressed(np.append(patterns.counts[shown], rest))[:-1]


def _share(gaps: Mask, groups: Indices) -> str:
    counts = Counts.of(gaps.astype(int), groups, 2)
    if counts.few.any():
        return FEW if counts.few[1] else _NEARLY_ALL
    return percent(gaps.mean())


def _draw_counts(axes: Any, counts: Counts) -> None:
    bars = axes.bar(np.arange(len(counts.high)), counts.high, color=MUTED)
    axes.bar_label(bars, counts.texts(), fontsize=7)
    axes.set(ylabel="Rows", yticks=[], ylim=(0, 1.2 * counts.high.max(initial=1)))
    axes.grid(False)


def _draw_grid(axes: Any, patterns: Patterns, shown: Indices, names: list[str]) -> None:
    from matplotlib.colors import ListedColormap

    lines = len(names)
    blank = patterns.blank[shown, :lines].T
    edges = [np.arange(size + 1) - 0.5 for size in blank.shape[::-1]]
    colours = ListedColormap([GRID, COLOURS[1]])
    axes.pcolormesh(*edges, blank, cmap=colours, vmin=0, vmax=1, edgecolors="white", linewidth=1)
    axes.set_yticks(range(lines), names)
    axes.set(xticks=[], ylim=(lines - 0.5, -0.5), xlabel=_legend(patterns, shown, lines))
    axes.grid(False)


def _legend(patterns: Patterns, shown: Indices, lines: int) -> str:
    text = f"Each stripe is a pattern of {FEWEST_PATIENTS} patients or more; orange is blank."
    if len(shown) < len(patterns.counts):
        covered = percent(_counts(patterns, shown).middle.sum() / patterns.counts.sum())
        text += f" These hold {covered} of the rows."
    if lines < len(patterns.columns):
        text += f"\nShown are the {lines} emptiest of {len(patterns.columns):,} columns with gaps."
    return text


def _draw_shares(axes: Any, shares: np.ndarray, labels: list[str]) -> None:
    """A bar that stands for few patients is drawn as none or all."""
    shares = np.where([label in (FEW, _NEARLY_ALL) for label in labels], shares.round(), shares)
    bars = axes.barh(np.arange(len(shares)), shares, color=COLOURS[1])
    axes.bar_label(bars, labels, fontsize=7, padding=2)
    axes.set(xlabel="Blank", xticks=[], yticks=[], xlim=(0, 1.4 * shares.max() or 1))
    axes.set_ylim(len(shares) - 0.5, -0.5)
    axes.grid(False)
