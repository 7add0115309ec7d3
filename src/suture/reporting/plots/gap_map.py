"""The gap map: which columns are blank together. It shows patterns and counts, and no patient's row."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask, Vector
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.words import percent
from suture.reporting.plots.labels import LINE, fitted, row_labels, text_height, text_width
from suture.reporting.plots.style import COLOURS, GRID, MUTED, TALLEST, WIDEST, draw_boxes, sheet
from suture.validation.diagnostics.gap_patterns import Patterns
from suture.validation.diagnostics.suppression import FEW, Counts

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_COLUMNS, _MOST_PATTERNS = 40, 20
_NAMES, _COUNTS, _SHARES = 1.9, 0.4, 0.3  # The most that the names and the two sets of bars take, in inches.
_NEARLY_ALL = f"all but {FEW}"


def gap_map(frame: pd.DataFrame, groups: Indices | None = None) -> "Figure":
    """A line for each column with gaps, and a stripe for each of the commonest patterns.

    ``groups`` numbers each row's patient. A pattern that few patients have gets no stripe.

    >>> len(gap_map(pd.DataFrame({"age": [61, None], "bmi": [None, 24.5]})).axes)
    1
    """
    groups = np.arange(len(frame)) if groups is None else groups
    patterns = Patterns.of(frame, groups)
    if not patterns.columns:
        with sheet(WIDEST, 0.6) as axes:
            axes.text(WIDEST / 2, 0.3, "No cell is blank.", ha="center", va="center")
            return axes.figure
    columns = patterns.columns[:_MOST_COLUMNS]
    names, rows = row_labels(columns, _NAMES, TALLEST - 1.6, gap=0.03)
    labels = [_share(frame[name].isna().to_numpy(), groups) for name in columns]
    left = max(map(text_width, [*names, "Rows"])) + 0.1
    right = WIDEST - max(map(text_width, labels)) - _SHARES - 0.15
    shown = np.flatnonzero(~patterns.is_rare)[: min(_MOST_PATTERNS, int((right - left) / (0.95 * LINE)))]
    counts, stripes = _counts(patterns, shown), np.linspace(left, right, len(shown) + 1)
    rows += _COUNTS + max(map(text_width, counts.texts()), default=0) + 0.15
    note = fitted([_legend(patterns, shown, len(names))], WIDEST - 0.1, 4)[0]
    with sheet(WIDEST, rows[-1] + text_height(note) + 0.15) as axes:
        for name, place in zip(names, (rows[1:] + rows[:-1]) / 2, strict=True):
            axes.text(left - 0.05, place, name, ha="right", va="center")
        if len(shown):
            _draw_counts(axes, counts, stripes, rows[0] - 0.04)
            _draw_grid(axes, patterns.blank[shown, : len(names)].T, stripes, rows)
        _draw_shares(axes, patterns.shares[: len(names)], labels, right + 0.06, rows)
        axes.text(0.05, rows[-1] + 0.1, note, va="top", color=MUTED)
        return axes.figure


def _counts(patterns: Patterns, shown: Indices) -> Counts:
    """The rows of each shown pattern. The largest is a range if it would reveal that few rows remain."""
    rest = patterns.counts.sum() - patterns.counts[shown].sum()
    return Counts.of_suppressed(np.append(patterns.counts[shown], rest))[:-1]


def _share(gaps: Mask, groups: Indices) -> str:
    counts = Counts.of(gaps.astype(int), groups, 2)
    if counts.few.any():
        return FEW if counts.few[1] else _NEARLY_ALL
    return percent(gaps.mean())


def _draw_counts(axes: Any, counts: Counts, stripes: Vector, foot: float) -> None:
    tops = foot - _COUNTS * counts.high / counts.high.max(initial=1)
    draw_boxes(axes, stripes[:-1] + 0.01, stripes[1:] - 0.01, tops, foot, MUTED)
    axes.text(stripes[0] - 0.05, foot, "Rows", ha="right", va="bottom", color=MUTED)
    for text, place, top in zip(counts.texts(), (stripes[1:] + stripes[:-1]) / 2, tops, strict=True):
        is_narrow = stripes[1] - stripes[0] < max(map(text_width, counts.texts())) + 0.05
        axes.text(place, top - 0.03, text, ha="center", va="bottom", rotation=90 * is_narrow)


def _draw_grid(axes: Any, blank: Mask, stripes: Vector, rows: Vector) -> None:
    from matplotlib.colors import ListedColormap

    colours = ListedColormap([GRID, COLOURS[1]])
    axes.pcolormesh(stripes, rows, blank, cmap=colours, vmin=0, vmax=1, edgecolors="white", linewidth=1)


def _legend(patterns: Patterns, shown: Indices, lines: int) -> str:
    text = f"Each stripe is a pattern of {FEWEST_PATIENTS} patients or more; orange is blank."
    if len(shown) < len(patterns.counts):
        covered = percent(_counts(patterns, shown).middle.sum() / patterns.counts.sum())
        text += f" These hold {covered} of the rows."
    if lines < len(patterns.columns):
        text += f" Shown are the {lines} emptiest of {len(patterns.columns):,} columns with gaps."
    return text


def _draw_shares(axes: Any, shares: Vector, labels: list[str], left: float, rows: Vector) -> None:
    """A bar that stands for few patients is drawn as none or all."""
    shares = np.where([label in (FEW, _NEARLY_ALL) for label in labels], shares.round(), shares)
    ends, places = left + _SHARES * shares / (shares.max() or 1), (rows[1:] + rows[:-1]) / 2
    draw_boxes(axes, left, ends, places - 0.06, places + 0.06, COLOURS[1])
    axes.text(left, rows[0] - 0.04, "Blank", va="bottom", color=MUTED)
    for label, end, place in zip(labels, ends, places, strict=True):
        axes.text(end + 0.04, place, label, va="center")
