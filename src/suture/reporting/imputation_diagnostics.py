"""Multiple imputations, for `impute` and `pool`: what was drawn, and whether the chains converged."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.base.errors import listed
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.words import UNDEFINED, percent, quantity
from suture.mice.chained.fills import Draws
from suture.reporting.document import Document, Note, Plot, Section, Table
from suture.reporting.plots.labels import fitted
from suture.reporting.plots.style import COLOURS, drawing
from suture.tables.matrix.schema import Column
from suture.validation.diagnostics.cohort import is_nameable, level_patients, shown_codes, shown_levels
from suture.validation.diagnostics.disclosure import count_patients, moments, quantiles
from suture.validation.diagnostics.suppression import Counts

_MOST_PLOTS, _MOST_LINES, _MOST_BARS, _MOST_STEPS = 40, 20, 10, 50
_OBSERVED, _IMPUTED = COLOURS[:2]
HOW_TO_READ = (
    "Observed and imputed values should differ where the gaps fall on a different kind of patient. Ask "
    "whether a difference makes clinical sense. The traces should cross freely and stay level, and show the "
    "draws before any delta. Each thin line is one imputation."
)


@dataclass(frozen=True)
class _Imputed:
    """A column's ``observed`` values and each draw's ``fills``, with the patients that they are in."""

    column: Column
    observed: Vector
    observed_in: Indices
    fills: Matrix
    filled_in: Indices

    @property
    def reference(self) -> tuple[Vector, Indices]:
        """The observed values and their patients. A derived column has none, so its first draw stands in."""
        return (self.observed, self.observed_in) if len(self.observed) else (self.fills[0], self.filled_in)

    @property
    def may_be_shown(self) -> bool:
        """Fills are copied from donors, so they need as many patients as the observed values do."""
        return min(map(count_patients, (self.reference[1], self.filled_in))) >= FEWEST_PATIENTS

    @property
    def has_a_mean(self) -> bool:
        """Whether the mean may be shown. The fills' mean would reveal an outlier whenever that is drawn."""
        return self.column.is_category or not np.isnan(moments(*self.reference)[0])

    @property
    def level_patients(self) -> Indices:
        values, groups = self.reference
        return level_patients(values, self.column, groups)


def summary_table(draws: Draws, groups: Indices | None = None) -> Table:
    """For each column with gaps, its mean or the share of its commonest level, observed and imputed.

    ``groups`` numbers each row's patient.
    """
    rows: list[tuple[str, ...]] = []
    for cells in _imputed_columns(draws, groups):
        name, method = cells.column.name, "logistic" if cells.column.is_category else "matching"
        method = "its relation" if draws.plan.related.calculates(name) else method
        method = "its definition" if name in draws.problem.passive else method
        rows.append((name, method, f"{cells.fills.shape[1]:,}", *_typical(cells)))
    return Table(("Column", "Drawn by", "Gaps", "Observed", "Imputed"), rows, 2)


def remarks(draws: Draws) -> list[str]:
    """The choices that shaped these imputations, and that a methods section should mention."""
    plan = draws.plan
    found = [
        f"Every draw keeps a relation: {one}." for one in plan.related.relations.describe(plan.given.schema)
    ]
    if trimmed := [equation.column.name for equation in plan.equations if equation.is_trimmed]:
        kept = "the formula's columns and " if plan.problem.analysis else ""
        found.append(f"For want of rows, only {kept}the most correlated columns impute {listed(trimmed)}.")
    if weighed := [equation.column.name for equation in plan.equations if equation.without_outcome]:
        found.append(f"Imputed to agree with the formula (substantive-model-compatible): {listed(weighed)}.")
    found += _remarks_on_nesting(draws)
    if shifted := [name for name, added in plan.problem.delta.items() if added.any()]:
        found.append(f"The draws of {listed(shifted)} are shifted by their delta.")
    return found


def _remarks_on_nesting(draws: Draws) -> Iterator[str]:
    nesting, problem = draws.plan.nesting, draws.problem
    gappy = [name for name, gaps in zip(problem.schema.names, problem.gaps.T, strict=True) if gaps.any()]
    for groups, unit in ((nesting.patients, "patient"), (nesting.centres, "centre")):
        if shared := [name for name in gappy if groups and nesting.shared.get(name) is groups]:
            yield f"One value a {unit}, from its other rows or else drawn once: {listed(shared)}."
    if varying := list(filter(nesting.varies, gappy)):
        others = "rows, taken in no order" if nesting.times is None else "visits"
        yield f"Drawn with the patient's other {others}: {listed(varying)}."
    if nesting.centres is not None:
        yield f"The imputations have a random intercept for each of {len(nesting.centres)} centres."


def column_plots(
    draws: Draws, groups: Indices | None, names: Collection[str], most: int = _MOST_PLOTS
) -> list[Plot]:
    """For those of the columns that have the most gaps, and enough patients to be shown."""
    shown = [one for one in _imputed_columns(draws, groups) if one.column.name in names and one.may_be_shown]
    shown.sort(key=lambda cells: -cells.fills.shape[1])
    traces = draws.traces
    return [_plot(cells, traces.get(cells.column.name)) for cells in shown[:most]]


def diagnostics_page(draws: Draws, name: str, groups: Indices | None = None) -> str:
    """A page with each column's traces, and its observed values beside the imputed."""
    table, plots = summary_table(draws, groups), column_plots(draws, groups, draws.problem.schema.names)
    notes = [Note(HOW_TO_READ)]
    if len(plots) < len(table.rows):
        only = f"Only the {len(plots)} columns with the most gaps are drawn."
        needs = f"{FEWEST_PATIENTS} patients with a value and {FEWEST_PATIENTS} with a gap"
        notes.append(Note(f"{only} A column needs {needs}, here and for its means above."))
    sections = [Section("", [table, *notes]), *(Section(plot.name, [plot]) for plot in plots)]
    verdict = [
        f"{len(draws)} imputations by chained equations, each after {len(draws.chains[0].trace)} sweeps."
    ]
    checks = []
    if draws.unsettled:
        checks.append(f"Still drifting: {', '.join(draws.unsettled)}. Run again with more sweeps.")
    elif len(draws) < 5:
        verdict.append("These are too few to test for drift. Look at the traces.")
    else:
        verdict.append("No column's imputed mean drifted over the second half of the sweeps.")
    return Document(f"Imputations of {name}", sections, "", verdict + remarks(draws), checks).html


def _imputed_columns(draws: Draws, groups: Indices | None) -> list[_Imputed]:
    problem = draws.problem
    groups = np.arange(len(problem.values)) if groups is None else groups
    columns = zip(problem.schema, problem.values.T, ~np.isnan(problem.values.T), problem.gaps.T, strict=True)
    return [
        _Imputed(column, values[is_known], groups[is_known], draws.fills(column.name), groups[gaps])
        for column, values, is_known, gaps in columns
        if gaps.any()
    ]


def _typical(cells: _Imputed) -> tuple[str, str]:
    """The mean, or the commonest level's share, of the observed values and of the fills."""
    column, shows_fills = cells.column, cells.may_be_shown and cells.has_a_mean
    if not column.is_category:
        imputed = quantity(cells.fills.mean()) if shows_fills else UNDEFINED
        return quantity(moments(cells.observed, cells.observed_in)[0]), imputed
    if not is_nameable(column, cells.level_patients, 0):
        return UNDEFINED, UNDEFINED
    counts = Counts.of((cells.observed > 0).astype(int), cells.observed_in, 2)
    observed = "≈" * (not counts.is_exact[0]) + percent(counts.middle[0] / (len(cells.observed) or np.nan))
    imputed = f"{percent((cells.fills == 0).mean())} {column.levels[0]}" if shows_fills else UNDEFINED
    return f"{observed} {column.levels[0]}", imputed


def _plot(cells: _Imputed, trace: np.ndarray | None) -> Plot:
    column, trace = cells.column, trace if cells.has_a_mean else None
    titles = ["Share of the commonest level"] if column.is_category else ["Mean", "Standard deviation"]
    titles *= trace is not None
    with drawing(4.7, 3.8 if titles else 2.2) as figure:
        mosaic: Any = [["spread"] * len(titles), titles] if titles else [["spread"]]
        spread, *chains = figure.subplot_mosaic(mosaic).values()
        (_draw_shares if column.is_category else _draw_distributions)(spread, cells)
        figure.legend(loc="outside upper center", ncols=2)
        for measure, axes in enumerate(chains):
            assert trace is not None
            sweeps = np.arange(1, trace.shape[1] + 1)
            axes.plot(sweeps, trace[:_MOST_LINES, :, measure].T, color=_IMPUTED, alpha=0.35, linewidth=0.8)
            axes.plot(sweeps, trace[:, :, measure].mean(axis=0), color=_IMPUTED, linewidth=2)
            axes.set(xlabel="Sweep", title=titles[measure])
            axes.locator_params(axis="x", nbins=5, integer=True)
    caption = f"Observed against imputed values of {column.name}, and its chains by sweep"
    return Plot(column.name, figure, caption)


def _draw_distributions(axes: Any, cells: _Imputed) -> None:
    """Cumulative distributions, drawn only at observed quantiles so that no one patient's value shows."""
    steps = min(count_patients(cells.reference[1]) // FEWEST_PATIENTS, _MOST_STEPS)
    grid = np.unique(quantiles(*cells.reference, np.arange(1, steps) / steps))
    grid = grid[~np.isnan(grid)]

    def shares(values: Vector) -> Vector:
        return np.searchsorted(np.sort(values), grid, side="right") / len(values)

    imputed = np.transpose([shares(fills) for fills in cells.fills[:_MOST_LINES]])
    axes.plot(grid, imputed, color=_IMPUTED, alpha=0.35, lw=0.8)[0].set_label("Imputed")
    if len(cells.observed):
        axes.plot(grid, shares(cells.observed), color=_OBSERVED, linewidth=2, label="Observed")
    axes.set(title="Share at or below each value", ylim=(0, 1))
    axes.locator_params(axis="x", nbins=6)


def _draw_shares(axes: Any, cells: _Imputed) -> None:
    levels = shown_levels(cells.column, cells.level_patients, _MOST_BARS)
    places, fills = np.arange(len(levels)), shown_codes(cells.fills.ravel(), levels)
    observed = Counts.of(shown_codes(cells.observed, levels), cells.observed_in, len(levels))
    for offset, counts, colour, label in (
        (-0.2, observed.high * ~observed.few, _OBSERVED, "Observed"),
        (0.2, np.bincount(fills, minlength=len(levels)), _IMPUTED, "Imputed"),
    ):
        axes.barh(places + offset, counts / max(counts.sum(), 1), 0.4, color=colour, label=label)
    axes.set_yticks(places, fitted(levels, 2))
    axes.set(title="Share of each level")
    axes.invert_yaxis()
