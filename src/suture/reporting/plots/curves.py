"""The square plots of performance. Each takes named curves: the model and its comparators, or the classes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from suture.base.arrays import Vector
from suture.reporting.plots.style import COLOURS, GUIDE, MUTED, WIDTH, legend, plotting

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Curves = Mapping[str, pd.DataFrame]

MODEL = "This model"
_UNIT = (-0.01, 1.01)


def roc_plot(curves: Curves, across: str = "False alarms (1 − specificity)") -> "Figure":
    with _square(across, "Sensitivity") as axes:
        axes.plot([0, 1], [0, 1], **GUIDE)
        _draw(axes, curves, "false_positive_rate", "sensitivity")
        return axes.figure


def precision_recall_plot(curves: Curves, chance: float | None) -> "Figure":
    with _square("Sensitivity (recall)", "Precision") as axes:
        if chance is not None:
            axes.plot([0, 1], [chance, chance], **GUIDE)
        _draw(axes, curves, "sensitivity", "precision")
        return axes.figure


def calibration_plot(curves: Curves, spread: Vector | None, across: str = "Predicted risk") -> "Figure":
    """``spread`` is a histogram of the first curve's risks. With it, that curve gets a confidence band."""
    curves = {name: _broken_where_empty(curve) for name, curve in curves.items()}
    highest = max(
        np.nanmax(curve[["predicted", "observed"]].to_numpy(), initial=0) for curve in curves.values()
    )
    top = next(top for top in (0.1, 0.25, 0.5, 1.0) if highest <= top + 1e-9)
    with _square(across, "Observed share") as axes:
        axes.plot([0, 1], [0, 1], **GUIDE)
        if spread is not None:
            first, edges = next(iter(curves.values())), np.linspace(0, 1, len(spread) + 1)
            axes.stairs(0.12 * top * spread / (spread.max() or 1), edges, fill=True, color=MUTED, alpha=0.25)
            axes.fill_between(
                first["predicted"], first["low"], first["high"], color=COLOURS[0], alpha=0.15, lw=0
            )
        _draw(axes, curves, "predicted", "observed")
        axes.set(xlim=np.multiply(_UNIT, top), ylim=np.multiply(_UNIT, top))
        return axes.figure


def decision_plot(curves: Curves, share: float) -> "Figure":
    first = next(iter(curves.values()))
    useful = first["threshold"][first["net_benefit"] > 0.02 * share].to_numpy()
    with _square("Threshold of risk", "Net benefit") as axes:
        axes.plot([0, 1], [0, 0], color=MUTED, linewidth=0.8)
        everyone = axes.plot(first["threshold"], first["treat_all"], **GUIDE)
        _draw(axes, curves, "threshold", "net_benefit", {"Treat all": everyone[0]})
        reach = min(1.0, 1.25 * useful.max(initial=max(2 * share, 0.05)))
        axes.set(xlim=(0, reach), ylim=(-0.15 * share, 1.3 * share))
        return axes.figure


def _broken_where_empty(curve: pd.DataFrame) -> pd.DataFrame:
    """No line is drawn across a stretch of risks that too few patients have."""
    jumps = np.flatnonzero(np.diff(curve["predicted"]) > 0.25) + 1
    return pd.DataFrame(np.insert(curve.to_numpy(), jumps, np.nan, axis=0), columns=curve.columns)


@contextmanager
def _square(across: str, up: str) -> Iterator[Any]:
    with plotting(WIDTH, 3.9, left=0.75) as axes:
        axes.set(xlim=_UNIT, ylim=_UNIT)
        axes.set_xlabel(across)
        axes.set_ylabel(up)
        axes.locator_params(nbins=6, steps=[1, 2, 5, 10])
        yield axes


def _draw(axes: Any, curves: Curves, x: str, y: str, more: Any = None) -> None:
    lines = {}
    for at, (name, curve) in enumerate(list(curves.items())[: len(COLOURS)]):
        style = {"color": COLOURS[at], "linewidth": 1.8 if name == MODEL else 1.2, "zorder": 3 - at / 10}
        lines[name] = axes.plot(curve[x].to_numpy(), curve[y].to_numpy(), **style)[0]
    legend(axes.figure, lines | (more or {}))
