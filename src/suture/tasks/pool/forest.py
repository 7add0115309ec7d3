"""The forest plot of pooled estimates. It is narrow enough for a phone, or a column of a journal."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from suture.base.arrays import Vector
from suture.mice.pooling.words import interval_text
from suture.reporting.plots.style import COLOURS, GUIDE, MUTED, plotting
from suture.tasks.pool.contrasts import Contrast
from suture.tasks.pool.effects import Effect

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WIDTH, _LABELS, _NUMBERS, _LINE, _BELOW = 4.7, 1.2, 1.6, 0.17, 0.5  # Inches.
_TITLE_LETTERS, _LABEL_LETTERS, _NUMBER_LETTERS, _MOST_LINES = 48, 14, 22, 42
_BACKING = {"facecolor": "white", "linewidth": 0, "pad": 1}  # A long title crosses the line of no effect.


class _Row(NamedTuple):
    """A term's title, a contrast with its ``numbers``, or a reference level."""

    text: str
    numbers: str = ""
    contrast: Contrast | None = None

    @property
    def lines(self) -> float:
        return 1.3 + max(self.text.count("\n"), self.numbers.count("\n"))


def forest_plots(
    effects: Sequence[Effect], measure: str, *, is_ratio: bool, with_complete: bool
) -> Iterator["Figure"]:
    """One for each page that the effects fill, all on one scale."""
    if contrasts := [contrast for effect in effects for contrast in effect.contrasts]:
        limits = _limits(contrasts, is_ratio=is_ratio, with_complete=with_complete)
        for rows in _pages(effects, is_ratio=is_ratio):
            yield _forest(rows, measure, limits, is_ratio=is_ratio, with_complete=with_complete)


def _pages(effects: Sequence[Effect], *, is_ratio: bool) -> list[list[_Row]]:
    """A term that runs over a page has its title again."""
    pages: list[list[_Row]] = [[]]
    for effect in effects:
        title = _Row(textwrap.fill(effect.title + effect.where, _TITLE_LETTERS))
        rows = [_Row(_wrapped(effect.reference), "Reference")] * bool(effect.reference)
        for contrast in effect.contrasts:
            numbers = interval_text(contrast.pooled, is_ratio=is_ratio)
            numbers = numbers.replace(" (", "\n(") if len(numbers) > _NUMBER_LETTERS else numbers
            rows.append(_Row(_wrapped(contrast.label), numbers, contrast))
        for at, row in enumerate(rows):
            wanted = [title, *rows[:4]] if at == 0 else [row]
            if pages[-1] and sum(one.lines for one in pages[-1] + wanted) > _MOST_LINES:
                pages.append([])
            pages[-1] += [title, row] if at == 0 or not pages[-1] else [row]
    return pages


def _wrapped(label: str) -> str:
    return textwrap.fill(label, _LABEL_LETTERS)


def _limits(contrasts: list[Contrast], *, is_ratio: bool, with_complete: bool) -> Vector:
    """They hold no effect and every pooled estimate. An interval that runs far beyond those is cut."""
    intervals = np.array(
        [one.pooled for one in contrasts] + [one.complete for one in contrasts] * with_complete
    )
    intervals = np.log(intervals.clip(1e-12, 1e12)) if is_ratio else intervals
    points = np.append(intervals[: len(contrasts), 0], 0)
    reach = max(np.ptp(points), np.median(np.nan_to_num(np.ptp(intervals, axis=1))))
    ends = np.array([np.nanmin(intervals, initial=0), np.nanmax(intervals, initial=0)])
    ends = ends.clip(points.min() - reach, points.max() + reach)
    ends += np.array([-0.06, 0.06]) * (np.ptp(ends) or 1)
    return np.exp(ends) if is_ratio else ends


def _forest(
    rows: list[_Row], measure: str, limits: Vector, *, is_ratio: bool, with_complete: bool
) -> "Figure":
    edges = np.cumsum([0, *(row.lines for row in rows)])
    below = _BELOW + 0.25 * with_complete
    height, null = _LINE * edges[-1] + below + 0.05, float(is_ratio)
    with plotting(_WIDTH, height, left=_LABELS, bottom=below, right=_NUMBERS, top=0.05) as axes:
        axes.set(xscale="log" if is_ratio else "linear", xlim=limits, ylim=(edges[-1], 0), yticks=[])
        _set_ticks(axes, limits, is_ratio=is_ratio)
        axes.spines["left"].set_visible(False)
        axes.grid(False)
        axes.axvline(null, **GUIDE)
        across, keys = axes.get_yaxis_transform(), {}
        inch = 1 / (_WIDTH - _LABELS - _NUMBERS)
        for row, top, bottom in zip(rows, edges, edges[1:], strict=False):
            place, text = (top + bottom) / 2, {"va": "center", "transform": across}
            if not row.numbers:
                axes.text((0.05 - _LABELS) * inch, place, row.text, weight="bold", bbox=_BACKING, **text)
                continue
            axes.text((0.15 - _LABELS) * inch, place, row.text, **text)
            axes.text(1 + (_NUMBERS - 0.05) * inch, place, row.numbers, ha="right", **text)
            if row.contrast is None:
                axes.plot(null, place, "s", color=COLOURS[0], markerfacecolor="white", markersize=4.5)
                continue
            shift = 0.22 * with_complete
            keys["Imputed"] = _draw_interval(axes, row.contrast.pooled, place - shift, "s", COLOURS[0])
            if with_complete:
                keys["Complete cases"] = _draw_interval(
                    axes, row.contrast.complete, place + shift, "o", MUTED
                )
        axes.set_xlabel(f"{measure} (95% CI)")
        if len(keys) > 1:
            axes.figure.legend(keys.values(), keys, loc="lower center", ncols=2, borderaxespad=0)
        return axes.figure


def _draw_interval(axes: Any, interval: Vector, place: float, marker: str, colour: str) -> Any:
    """An arrow marks an end that is cut."""
    left, right = axes.get_xlim()
    axes.plot(interval[1:].clip(left, right), [place, place], color=colour, linewidth=1.2)
    for is_cut, end, arrow in ((interval[1] < left, left, "<"), (interval[2] > right, right, ">")):
        if is_cut:
            axes.plot(end, place, arrow, color=colour, markersize=3.5, clip_on=False)
    return axes.plot(interval[0], place, marker, color=colour, markersize=4.5 if marker == "s" else 3)[0]


def _set_ticks(axes: Any, limits: Vector, *, is_ratio: bool) -> None:
    """At most five. Those of ratios are round multiples, and include 1."""
    from matplotlib.ticker import MaxNLocator

    ticks = np.asarray(MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(*limits))
    if is_ratio and limits[1] > 3 * limits[0]:
        powers = np.arange(-12.0, 13.0)
        ladders = [np.outer(10**powers, [1, 2, 5]).ravel(), np.outer(10**powers, [1, 3]).ravel()]
        ladders += [base**powers for base in (10, 100, 1e4, 1e8)]
        ticks = next(one for one in ladders if ((one >= limits[0]) & (one <= limits[1])).sum() <= 5)
    ticks = ticks[(ticks >= limits[0]) & (ticks <= limits[1])]
    axes.set_xticks(ticks, [f"{tick:zg}" for tick in ticks])
    axes.minorticks_off()
