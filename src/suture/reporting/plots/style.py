"""The look of every plot, and plots as SVG for a page. No global state of matplotlib is touched.

All text has one size, at which a plot of `WIDTH` can be read on a phone and two across on A4. One that is
`WIDEST` still fits a phone. Lengths are in inches.
"""

import io
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from suture.reporting.plots.labels import FONT_SIZE, LINE, fitted, row_labels, text_height, text_width

if TYPE_CHECKING:
    from matplotlib.figure import Figure

WIDTH, WIDEST, TALLEST = 4.4, 4.8, 11.0
INK, MUTED, GRID = "#1c2530", "#66717e", "#e3e7ec"
COLOURS = ["#0b6aa2", "#d1671b", "#2a8a62", "#a8478f", "#7a6a1c", "#5b5fc7", "#b5373f", "#4f7c85"]
GUIDE: Any = {"color": MUTED, "linewidth": 0.8, "linestyle": (0, (4, 3))}

_KEY = 0.55  # What a legend's entry takes beside its name.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_STYLE: Any = {
    "text.parse_math": False,  # A column named $x_1$ stays text.
    "text.hinting": "no_hinting",  # Slow, and of no use at the resolution of print.
    "svg.fonttype": "none",
    "svg.hashsalt": "suture",
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "font.size": FONT_SIZE,
    "axes.titlesize": FONT_SIZE,
    "axes.titley": 1,  # Else each draw measures every tick again, to place a title that is not there.
    "text.color": INK,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "grid.color": GRID,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "legend.frameon": False,
    "legend.handlelength": 1.6,
    "legend.handletextpad": 0.6,
    "legend.columnspacing": 1.5,
    "legend.labelspacing": 0.3,
}


@contextmanager
def drawing(
    width: float = WIDTH, height: float = 3.8, layout: Literal["constrained"] | None = "constrained"
) -> Iterator["Figure"]:
    """A new figure, to be drawn within the block in suture's style."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context(_STYLE):
        yield Figure((width, height), layout=layout)


@contextmanager
def plotting(
    width: float, height: float, left: float, bottom: float = 0.5, right: float = 0.15, top: float = 0.1
) -> Iterator[Any]:
    """The axes of a new figure with fixed margins, which halve the time that drawing takes."""
    with drawing(width, height, None) as figure:
        yield (axes := add_panel(figure, left, bottom, width - left - right, height - bottom - top))
        fit_labels(axes)
        _extend(figure, text_height(axes.get_xlabel()) - LINE)


@contextmanager
def sheet(width: float, height: float) -> Iterator[Any]:
    """A figure to draw on in inches from its top left corner. Without ticks it draws several times faster."""
    with drawing(width, height, None) as figure:
        axes = add_panel(figure, 0, 0, width, height)
        axes.set(xlim=(0, width), ylim=(height, 0))
        axes.set_axis_off()
        yield axes


def draw_boxes(axes: Any, left: Any, right: Any, top: Any, bottom: Any, colour: str) -> Any:
    """Many bars as one artist."""
    from matplotlib.collections import PolyCollection

    sides = np.broadcast_arrays(left, top, right, top, right, bottom, left, bottom)
    boxes = PolyCollection(list(np.stack(sides, axis=-1).reshape(-1, 4, 2)), facecolors=colour, linewidths=0)
    return axes.add_collection(boxes, autolim=False)


def add_panel(figure: Any, left: float, bottom: float, width: float, height: float) -> Any:
    return figure.add_axes(np.divide([left, bottom, width, height], np.tile(figure.get_size_inches(), 2)))


def fit_labels(axes: Any) -> None:
    """Wrap and place the axes' titles, and thin the ticks until their labels are apart."""
    from matplotlib.transforms import ScaledTranslation

    def set_title(axis: Any, text: str, place: tuple[float, float], shift: tuple[float, float]) -> None:
        axis.set_label_text(text)
        axis.set_label_coords(*place, axes.transAxes + ScaledTranslation(*shift, figure.dpi_scale_trans))

    figure, (left, bottom, width, height) = axes.figure, _place(axes)
    if axes.get_ylabel():
        up = fitted([axes.get_ylabel()], height + 0.1, 2)[0]
        ticks = max(map(text_width, _ticks(axes.yaxis)[1]), default=0) + 0.16
        short = max(0, ticks + text_height(up) + 0.03 - left)
        _move(axes, left := left + short, bottom, width := width - short, height)
        set_title(axes.yaxis, up, (0, 0.5), (-ticks, 0))
    room = 2 * min(left + width / 2, figure.get_figwidth() - left - width / 2) - 0.1
    set_title(axes.xaxis, fitted([axes.get_xlabel()], room, 3)[0], (0.5, 0), (0, -0.28))
    _thin_ticks(axes)


def _ticks(axis: Any) -> tuple[np.ndarray, list[str]]:
    """Those in view, and their labels."""
    ticks, (low, high) = np.asarray(axis.get_majorticklocs()), sorted(axis.get_view_interval())
    ticks = ticks[np.abs(ticks - (low + high) / 2) <= (high - low) * (0.5 + 1e-9)]
    return ticks, axis.get_major_formatter().format_ticks(ticks)


def _thin_ticks(axes: Any) -> None:
    ticks, labels = _ticks(axes.xaxis)
    places = axes.get_xaxis_transform().transform(np.c_[ticks, 0 * ticks])[:, 0] / axes.figure.dpi
    reach = np.array([text_width(label) / 2 for label in labels])
    kept = np.flatnonzero((places > reach) & (places + reach < axes.figure.get_figwidth()))
    while (np.abs(np.diff(places[kept])) < reach[kept][1:] + reach[kept][:-1] + 0.06).any():
        kept = kept[::2]
    if len(kept) < len(ticks):
        axes.set_xticks(ticks[kept])


def _place(axes: Any) -> np.ndarray:
    """Left, bottom, width and height."""
    return np.tile(axes.figure.get_size_inches(), 2) * axes.get_position().bounds


def _move(axes: Any, *place: float) -> None:
    axes.set_position(np.divide(place, np.tile(axes.figure.get_size_inches(), 2)))


def _extend(figure: Any, below: float) -> None:
    places = [_place(axes) + np.array([0, below, 0, 0]) for axes in figure.axes]
    figure.set_figheight(figure.get_figheight() + below)
    for axes, place in zip(figure.axes, places, strict=True):
        _move(axes, *place)


def legend(figure: Any, lines: Mapping[str, Any]) -> None:
    """A legend, if there are several lines, in new room under the figure, where it can cover nothing."""
    if len(lines) < 2:
        return
    room = figure.get_figwidth() - 0.1
    names = fitted(lines, room - _KEY, 2)
    counts = range(len(names), 0, -1)
    for columns in (np.array_split(np.arange(len(names)), count) for count in counts):
        if sum(_KEY + max(text_width(names[at]) for at in column) for column in columns) <= room:
            break
    _extend(figure, 0.12 + max(sum(text_height(names[at]) + 0.025 for at in column) for column in columns))
    place = {"loc": "lower center", "ncols": len(columns), "borderaxespad": 0}
    box = figure.legend(list(lines.values()), ["line"] * len(lines), **place)
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set_text(name)  # Afterwards, as matplotlib would hide a name that starts with an underscore.


def name_rows(axes: Any, names: Sequence[object], gap: float = 0.06) -> np.ndarray:
    """Size a figure of one panel to hold a row for each name, and return the rows' places on the y axis."""
    figure = axes.figure
    labels, edges = row_labels(names, 2.1, TALLEST - 1.5, gap)
    left, height = max(map(text_width, labels)) + 0.15, edges[-1] + 0.1
    figure.set_layout_engine("none")
    figure.set_size_inches(WIDTH, height + 0.55)
    _move(axes, left, 0.5, WIDTH - left - 0.2, height)
    return write_rows(axes, labels, edges)


def write_rows(axes: Any, labels: Sequence[str], edges: np.ndarray) -> np.ndarray:
    """Labels beside the y axis, as text, which draws faster than ticks. Returns their places."""
    places, beside = (edges[1:] + edges[:-1]) / 2, -0.07 / _place(axes)[2]
    axes.set(yticks=[], ylim=(edges[-1] + 0.05, -0.05))
    for place, label in zip(places, labels, strict=True):
        axes.text(beside, place, label, ha="right", va="center", transform=axes.get_yaxis_transform())
    return places


def draw_dendrogram(axes: Any, linkage: np.ndarray, names: Sequence[str]) -> None:
    """A leaf for each name, from the top down. Branches join at their similarity, 1 minus their distance."""
    from scipy.cluster.hierarchy import dendrogram

    tree: Any = dendrogram(linkage, no_plot=True)
    places = name_rows(axes, [names[leaf] for leaf in tree["leaves"]], gap=LINE / 6)
    down = np.interp(tree["icoord"], range(5, 10 * len(names), 10), places)  # SciPy sets leaves ten apart.
    axes.plot(1 - np.transpose(tree["dcoord"]), down.T, color=COLOURS[0], linewidth=1.2)
    axes.set_xlim(1.005, -0.005)
    axes.locator_params("x", nbins=4, steps=[1, 2, 2.5, 5, 10])


def as_svg(figure: "Figure") -> str:
    from matplotlib import rc_context

    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")  # The browser's fonts set the text.
        figure.savefig(text := io.StringIO(), format="svg", metadata={"Date": None, "Creator": None})
    return _NOT_XML.sub(" ", text.getvalue())
