"""The look of every plot, and plots as SVG for a page. No global state of matplotlib is touched."""

import io
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from suture.base.words import short_name

if TYPE_CHECKING:
    from matplotlib.figure import Figure

INK, MUTED, GRID = "#1c2530", "#66717e", "#e3e7ec"
COLOURS = ["#0b6aa2", "#d1671b", "#2a8a62", "#a8478f", "#7a6a1c", "#5b5fc7", "#b5373f", "#4f7c85"]
GUIDE: Any = {"color": MUTED, "linewidth": 0.8, "linestyle": (0, (4, 3))}

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_STYLE: Any = {
    "text.parse_math": False,  # A column named $x_1$ stays text.
    "svg.fonttype": "none",
    "svg.hashsalt": "suture",
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "font.size": 9,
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
}


@contextmanager
def drawing(
    width: float = 4.2, height: float = 3.8, layout: Literal["constrained"] | None = "constrained"
) -> Iterator["Figure"]:
    """A new figure, in inches, to be drawn within the block in suture's style."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context(_STYLE):
        yield Figure((width, height), layout=layout)


@contextmanager
def plotting(
    width: float, height: float, left: float, bottom: float = 0.5, right: float = 0.15, top: float = 0.1
) -> Iterator[Any]:
    """The axes of a new figure with fixed margins, in inches. That halves the time that drawing takes."""
    with drawing(width, height, None) as figure:
        inner = (width - left - right) / width, (height - bottom - top) / height
        yield figure.add_axes((left / width, bottom / height, *inner))


def room_for(names: Sequence[str]) -> float:
    """The margin, in inches, that holds these names beside an axis."""
    return 0.4 + 0.085 * max(map(len, names))


def legend(owner: Any, lines: Mapping[str, Any], **place: Any) -> None:
    """Labels are set afterwards, as matplotlib would hide one that starts with an underscore."""
    box = owner.legend(list(lines.values()), ["line"] * len(lines), fontsize=8, **place)
    for text, name in zip(box.get_texts(), lines, strict=True):
        text.set_text(short_name(name))


def draw_dendrogram(axes: Any, linkage: np.ndarray, names: Sequence[str]) -> None:
    """A leaf for each name, from the top down. Branches join at their similarity, 1 minus their distance."""
    from scipy.cluster.hierarchy import dendrogram

    tree: Any = dendrogram(linkage, no_plot=True)
    axes.plot(1 - np.transpose(tree["dcoord"]), np.transpose(tree["icoord"]), color=COLOURS[0], linewidth=1.2)
    leaves = [short_name(names[leaf]) for leaf in tree["leaves"]]
    axes.set_yticks(range(5, 10 * len(names), 10), leaves)  # SciPy sets leaves ten apart.
    axes.set(xlim=(1.005, -0.005), ylim=(10 * len(names), 0))
    axes.grid(False, axis="y")


def as_svg(figure: "Figure") -> str:
    from matplotlib import rc_context

    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")  # The browser's fonts set the text.
        figure.savefig(text := io.StringIO(), format="svg", metadata={"Date": None, "Creator": None})
    return _NOT_XML.sub(" ", text.getvalue())
