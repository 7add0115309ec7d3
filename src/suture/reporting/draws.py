"""Multiple imputations as words and figures: what was drawn, and whether the chains have settled."""

from typing import Any

import numpy as np

from suture.base.arrays import Matrix, Vector
from suture.base.errors import listed
from suture.engines.chained.draws import Draws
from suture.reporting.figures import COLOURS, as_image, drawing
from suture.reporting.pages import render
from suture.reporting.words import percent, quantity, short_name
from suture.tables.schema import Column

HEADERS = ("Column", "Drawn by", "Gaps", "Observed", "Imputed")
MOST_FIGURES, _MOST_LINES, _MOST_BARS = 40, 20, 10
_OBSERVED, _IMPUTED = COLOURS[:2]


def summary_rows(draws: Draws) -> list[tuple[str, ...]]:
    """For each column with gaps, its mean or the share of its commonest level, observed and imputed."""
    rows = []
    for column, observed, fills in _filled_columns(draws):
        method = "logistic" if column.is_category else "matching"
        rows.append(
            (
                column.name,
                "its definition" if column.name in draws.problem.passive else method,
                f"{fills.shape[1]:,}",
                *(_typical(values, column) for values in (observed, fills)),
            )
        )
    return rows


def remarks(draws: Draws) -> list[str]:
    """The choices that shaped these imputations, and that a methods section should mention."""
    plan, found = draws.plan, []
    if trimmed := [equation.column.name for equation in plan.equations if equation.is_trimmed]:
        kept = "the formula's columns and " if plan.problem.analysis else ""
        found.append(f"For want of rows, only {kept}the most correlated columns impute {listed(trimmed)}.")
    if weighed := [equation.column.name for equation in plan.equations if equation.without_outcome]:
        found.append(f"Imputed to agree with the formula (substantive-model-compatible): {listed(weighed)}.")
    if plan.problem.delta:
        found.append(f"The draws of {listed(plan.problem.delta)} are shifted by their delta.")
    return found


def diagnostics_page(draws: Draws, name: str) -> str:
    """A page with each column's traces, and its observed values beside the imputed."""
    traces = draws.traces
    filled = sorted(_filled_columns(draws), key=lambda item: -item[2].shape[1])
    figures = {
        c.name: _figure(c, seen, fills, traces.get(c.name)) for c, seen, fills in filled[:MOST_FIGURES]
    }
    return render(
        "draws.html",
        name=name,
        draws=len(draws),
        sweeps=len(draws.chains[0].trace),
        unsettled=draws.unsettled,
        remarks=remarks(draws),
        headers=HEADERS,
        rows=summary_rows(draws),
        figures=figures,
    )


def _filled_columns(draws: Draws) -> list[tuple[Column, Vector, Matrix]]:
    problem = draws.problem
    columns = zip(problem.schema, problem.values.T, problem.gaps.sum(axis=0), strict=True)
    return [
        (c, values[~np.isnan(values)], draws.fills(c.name)) for c, values, has_gaps in columns if has_gaps
    ]


def _typical(values: Vector, column: Column) -> str:
    if column.is_category:
        return f"{percent(float((values == 0).mean()))} {column.levels[0]}"
    return quantity(float(values.mean()) if values.size else np.nan)


def _figure(column: Column, observed: Vector, fills: Matrix, trace: np.ndarray | None) -> str:
    with drawing(9.5, 2.3) as figure:
        spread, *chains = figure.subplots(1, 3)
        (_draw_shares if column.is_category else _draw_distributions)(spread, column, observed, fills)
        spread.legend()
        titles = ("Share of the commonest level" if column.is_category else "Mean", "Standard deviation")
        for measure, axes in enumerate(chains):
            if trace is None or (measure and column.is_category):
                axes.set_axis_off()
                continue
            sweeps = np.arange(1, trace.shape[1] + 1)
            axes.plot(sweeps, trace[:_MOST_LINES, :, measure].T, color=_IMPUTED, alpha=0.35, linewidth=0.8)
            axes.plot(sweeps, trace[:, :, measure].mean(axis=0), color=_IMPUTED, linewidth=2)
            axes.set(xlabel="Sweep", title=titles[measure])
            axes.locator_params(axis="x", integer=True)
        return as_image(figure)


def _draw_distributions(axes: Any, column: Column, observed: Vector, fills: Matrix) -> None:
    shares = np.linspace(0.01, 0.99, 99)
    lines = axes.plot(
        np.quantile(fills[:_MOST_LINES], shares, axis=1), shares, color=_IMPUTED, alpha=0.35, lw=0.8
    )
    lines[0].set_label("Imputed")
    if len(observed):
        axes.plot(np.quantile(observed, shares), shares, color=_OBSERVED, linewidth=2, label="Observed")
    axes.set(title="Share at or below each value", ylim=(0, 1))


def _draw_shares(axes: Any, column: Column, observed: Vector, fills: Matrix) -> None:
    codes = np.arange(min(len(column.levels), _MOST_BARS))
    for offset, values, colour, label in (
        (-0.2, observed, _OBSERVED, "Observed"),
        (0.2, fills, _IMPUTED, "Imputed"),
    ):
        axes.barh(codes + offset, [(values == code).mean() for code in codes], 0.4, color=colour, label=label)
    axes.set_yticks(codes, [short_name(column.levels[code], 20) for code in codes])
    axes.set(title="Share of each level")
    axes.invert_yaxis()
