"""The page of a comparison: its ranking, heat maps, and error-by-rate curves."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from suture.base.notices import Notice, merged, shareable
from suture.base.words import number, with_interval
from suture.reporting.pages import render
from suture.reporting.plots import COLOURS, MUTED, as_image, drawing
from suture.sampling.amputation import MECHANISMS
from suture.tasks.compare import words
from suture.tasks.compare.imputers import ImputerComparison
from suture.tasks.compare.pipelines import STAGES, PipelineComparison
from suture.validation.held_out import FIGURES

_MOST_COLUMNS = 30
_NAMED_CURVES = 6


@dataclass(frozen=True)
class HeatMap:
    """Each row is a name and its cells: their text, and a depth of colour from 0 (worst) to 1 (best)."""

    title: str
    caption: str
    columns: list[str]
    rows: list[tuple[str, list[tuple[str, float]]]]

    @classmethod
    def of(
        cls, title: str, caption: str, table: pd.DataFrame, best: float, worst: float, digits: int = 2
    ) -> "HeatMap":
        depths = ((table - worst) / (best - worst or np.nan)).clip(0, 1).fillna(0)
        rows = [
            (str(name), [(number(value, digits), depth) for value, depth in zip(values, shades, strict=True)])
            for name, values, shades in zip(table.index, table.to_numpy(), depths.to_numpy(), strict=True)
        ]
        return cls(title, caption, [str(name) for name in table.columns], rows)


def comparison_page(
    comparison: words.Comparison, name: str, target: str | None, notices: Iterable[Notice]
) -> str:
    parts = (
        _imputer_parts(comparison)
        if isinstance(comparison, ImputerComparison)
        else _pipeline_parts(comparison)
    )
    return render(
        "comparison.html",
        name=name,
        verdict=words.verdict(comparison),
        run=words.describe_run(comparison, target),
        ranking=words.ranking_table(comparison),
        noise_key=words.NOISE_KEY,
        failures=words.failures(comparison),
        notices=merged(shareable(notices)),
        **{"measures": [], "curves": [], "nested": [], "winners": []} | parts,
    )


def _imputer_parts(comparison: ImputerComparison) -> dict[str, Any]:
    order, cells = words.ranked(comparison)["imputer"].tolist(), comparison.by_column
    cells = cells.assign(
        relative=cells["error"] / cells["mean_fill_error"].where(cells["mean_fill_error"] > 0)
    )
    columns = cells.groupby("column", sort=False)["cells"].sum().nlargest(_MOST_COLUMNS).index
    which = f" These {len(columns)} columns had the most cells hidden." * (
        cells["column"].nunique() > len(columns)
    )

    def grid(measure: str) -> pd.DataFrame:
        return (
            cells.groupby(["imputer", "column"])[measure]
            .mean()
            .unstack()
            .reindex(index=order, columns=columns)
        )

    alike = f"0 means that the fills are distributed as the hidden values are.{which}"
    maps = [
        _error_map("Error by column", grid("relative"), which),
        HeatMap.of("Distribution by column", alike, grid("distribution"), best=0, worst=0.6),
    ]
    by_rate = comparison.by_rate
    if len(comparison.hidings) > 1:
        labels = by_rate["hiding"] + by_rate["rate"].map(lambda rate: f" {100 * rate:g}%")
        errors = by_rate.assign(label=labels).pivot_table("error", "imputer", "label", sort=False)
        maps.insert(0, _error_map("Error by rate", errors.reindex(order)))
    curves = [
        (_curves(rows, order), f"Error by the share of cells hidden {how}.")
        for mechanism, how in MECHANISMS.items()
        if (rows := by_rate[by_rate["hiding"] == mechanism])["rate"].nunique() > 1
    ]
    return {
        "subject": "Imputers",
        "heat_maps": maps,
        "curves": curves,
        "measures": list(words.MEASURES.values()),
    }


def _error_map(title: str, errors: pd.DataFrame, remark: str = "") -> HeatMap:
    best = min(errors.min().min(), 0.9)  # So that no method which is level with the mean looks good.
    return HeatMap.of(title, f"As a share of mean filling's.{remark}", errors, best, worst=1)


def _curves(rows: pd.DataFrame, order: list[str]) -> str:
    with drawing(5.2, 3.8) as figure:
        axes = figure.subplots()
        for place, name in enumerate(order):
            own = rows[rows["imputer"] == name]
            style: dict[str, Any] = {"color": MUTED, "alpha": 0.3, "linewidth": 0.8}
            if place < _NAMED_CURVES:
                style = {"color": COLOURS[place], "marker": "o", "markersize": 3, "label": name, "zorder": 3}
            elif place == _NAMED_CURVES:
                style["label"] = "the others"
            axes.plot(100 * own["rate"], own["error"], **style)
        axes.set(xlabel="Cells hidden (%)", ylabel="Error (mean filling = 1)")
        axes.set_ylim(top=min(axes.get_ylim()[1], max(1.3, 1.1 * rows.groupby("rate")["error"].min().max())))
        figure.legend(loc="outside right upper")
        return as_image(figure)


def _pipeline_parts(comparison: PipelineComparison) -> dict[str, Any]:
    rows, stages = words.ranked(comparison), words.varying_stages(comparison)
    before = [stage for stage in stages if stage != "model"] or ["imputer"]
    rows = rows.assign(before=[words.entrant(row, before) for _, row in rows.iterrows()])
    maps = []
    for figure, lower_is_better in (("log_loss", True), ("auc", False)):
        grid = rows.pivot_table(figure, "before", "model", sort=False)
        ends = sorted([rows[figure].min(), rows[figure].max()], reverse=not lower_is_better)
        maps.append(HeatMap.of(FIGURES[figure], "Darker is better.", grid, ends[0], ends[1], 3))
    classes = comparison.by_class
    classes = classes.assign(entrant=[words.entrant(row, stages) for _, row in classes.iterrows()])
    call = (
        "as its likeliest class"
        if comparison.trial.outcome.event is None
        else "an event at a risk of 50% or more"
    )
    for figure in ("precision", "recall"):
        grid = classes.groupby(["entrant", "class"], sort=False)[figure].mean().unstack(sort=False)
        maps.append(HeatMap.of(f"{figure.capitalize()} by class", f"A row is called {call}.", grid, 1, 0))
    return {
        "subject": "Pipelines",
        "heat_maps": maps,
        "nested": [[FIGURES[name], with_interval(row)] for name, row in comparison.nested.iterrows()],
        "winners": [
            [words.entrant(dict(zip(STAGES, names, strict=True)), stages), wins]
            for names, wins in comparison.winners.items()
        ],
    }
