"""The look of every figure, and figures as SVG for a page. No global state of matplotlib is touched."""

import io
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

INK, MUTED, GRID = "#1c2530", "#66717e", "#e3e7ec"
COLOURS = ["#0b6aa2", "#d1671b", "#2a8a62", "#a8478f", "#7a6a1c", "#5b5fc7", "#b5373f", "#4f7c85"]

_STYLE: Any = {
    "text.parse_math": False,  # A column named $x_1$ stays text.
    "svg.fonttype": "none",
    "svg.hashsalt": "suture",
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
def drawing(width: float = 4.2, height: float = 3.8) -> Iterator["Figure"]:
    """A new figure, in inches, to be drawn within the block in suture's style."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context(_STYLE):
        yield Figure((width, height), layout="constrained")


def as_svg(figure: "Figure") -> str:
    from matplotlib import rc_context

    with rc_context(_STYLE):
        figure.savefig(text := io.StringIO(), format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()


def as_image(figure: "Figure") -> str:
    """The ``src`` of an ``img`` that holds the figure."""
    return "data:image/svg+xml;base64," + b64encode(as_svg(figure).encode()).decode()
