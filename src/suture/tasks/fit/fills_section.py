"""The report's section on how well the gaps are filled."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Vector
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.words import UNDEFINED, fill_error, percent, quantities, quantity, short_name, with_interval
from suture.estimators.fill_errors import emptiest_columns
from suture.reporting.document import Block, Heading, Note, Paragraph, Plot, Table
from suture.tables.matrix.schema import Column, Schema
from suture.tasks.fit.plots import fills_plot
from suture.validation.diagnostics.cohort import counts_of, summarise_column
from suture.validation.diagnostics.disclosure import are_few, count_patients, inner_range, moments
from suture.validation.diagnostics.equation import ShownEquation
from suture.validation.diagnostics.imputer_errors import MOST_ROWS, MOST_TESTED_COLUMNS, FilledColumn, Fills
from suture.validation.diagnostics.suppression import FEW, Counts

_MOST_DRAWN = 12
_ERRORS = ("error", "mean_fill_error")


def fill_blocks(fills: Fills | None, schema: Schema, equation: ShownEquation) -> Iterator[Block]:
    if fills is None:
        return
    cells = [
        FilledColumn(schema[at], fills.values[:, at], fills.filled[:, at], fills.groups)
        for at in emptiest_columns(np.isnan(fills.values))
    ]
    yield Heading(f"Before and after filling (imputer: {fills.imputer})")
    if equation.formula is not None:
        yield Paragraph(
            "The equation averages over many draws for each gap. These single fills show their centre."
        )

    def labelled(one: FilledColumn) -> FilledColumn:
        return replace(one, column=replace(one.column, name=fills.labels(one.column.name)))

    drawn = list(islice(filter(_varies, cells), _MOST_DRAWN))
    if drawn:
        caption = "Known values in blue, with the fills stacked on them in orange"
        caption += (
            f", for {len(drawn)} of the {len(cells):,} columns with gaps." if len(drawn) < len(cells) else "."
        )
        caption += " The outer bins take in the extremes, and bins of few patients are evened out."
        yield Plot("fills", fills_plot([*map(labelled, drawn)]), caption)
    yield _fills_table(cells, fills)
    sample = f" Before and after rest on {MOST_ROWS:,} rows." if len(fills.values) == MOST_ROWS else ""
    more = (
        f" fills.csv has all {len(cells):,} columns, with errors for these."
        if len(cells) > MOST_TESTED_COLUMNS
        else ""
    )
    yield Note(
        "Before and after are means (deviations), or the share of the commonest level. The error is a root "
        "mean square in the column's unit, or the share wrong. It is measured on known cells, hidden "
        f"in rows the imputer had not seen, weighted to resemble the real gaps. "
        f"Nothing is shown that rests on fewer than {FEWEST_PATIENTS} patients.{sample}{more}"
    )
    if len(fills.ranking):
        rows = [
            [name + " (in use)" * (name == fills.imputer), with_interval(interval, 2)]
            for name, *interval in fills.ranking.itertuples(index=False)
        ]
        yield Heading("Quick imputers on this table")
        yield Table(["Imputer", "Relative error (95% interval)"], rows, name="imputers", data=fills.ranking)
        yield Note("1 is the error of filling with the mean or mode. suture compare ranks every imputer.")


def _varies(cells: FilledColumn) -> bool:
    """Whether the known values differ in more than a few patients."""
    low, high = inner_range(cells.known, cells.known_in)
    return low < high


def _fills_table(columns: list[FilledColumn], fills: Fills) -> Table:
    records, rows = [_fills_record(cells, fills) for cells in columns], []
    for cells, found in zip(columns[:MOST_TESTED_COLUMNS], records, strict=False):
        column, gaps = cells.column, np.isnan(_in_all_rows(cells.column, fills))
        has_few_gaps = are_few(count_patients(fills.whole.groups[gaps]))
        stages = (_shown(column, found[f"mean_{when}"], found[f"sd_{when}"]) for when in ("before", "after"))
        scores = (fill_error(found[name], column.kind) for name in _ERRORS)
        rows.append(
            [fills.labels(column.name), FEW if has_few_gaps else percent(found["missing"]), *stages, *scores]
        )
    headers = ["Column", "Missing", "Before", "After", "Error of\na fill", "Error of a mean\nor mode fill"]
    return Table(headers, rows, name="fills", data=pd.DataFrame(records))


def _in_all_rows(column: Column, fills: Fills) -> Vector:
    return fills.whole.values[:, fills.whole.schema.names.index(column.name)]


def _share_missing(column: Column, fills: Fills) -> float:
    """Of all rows, as elsewhere on the page. It is NaN where Table 1 withholds the count."""
    cells, size = _in_all_rows(column, fills), max(len(column.levels), 1)
    codes = np.where(np.isnan(cells), size, cells if column.is_category else 0).astype(int)
    is_exact = Counts.of(codes, fills.whole.groups, size + 1).is_exact[-1]
    return float(np.isnan(cells).mean()) if is_exact else np.nan


def _fills_record(cells: FilledColumn, fills: Fills) -> dict[str, Any]:
    """A statistic is NaN where it rests on few patients, or would reveal a count that Table 1 withholds."""
    column, accuracy = cells.column, fills.accuracy
    summary = summarise_column(cells.values, column, cells.groups)
    is_exact, before, after = counts_of(summary).is_exact, (np.nan, np.nan), (np.nan, np.nan)
    if not column.is_category:
        before = summary.mean, summary.deviation
        after = (
            moments(cells.filled, cells.groups) if is_exact.all() and not np.isnan(summary.mean) else after
        )
    elif is_exact[[0, -1]].all() and len(cells.known):
        before, after = (((values == 0).mean(), np.nan) for values in (cells.known, cells.filled))
    has_errors = _varies(cells) if column.is_category else not np.isnan(summary.mean)
    return {
        "column": column.name,
        "kind": column.kind,
        "missing": _share_missing(column, fills),
        **dict(zip(("mean_before", "sd_before", "mean_after", "sd_after"), (*before, *after), strict=True)),
        "cells_tested": accuracy.loc[column.name, "cells_tested"] if is_exact[-1] else np.nan,
        **{name: accuracy.loc[column.name, name] if has_errors else np.nan for name in _ERRORS},
    }


def _shown(column: Column, centre: float, deviation: float) -> str:
    if np.isnan(centre):
        return UNDEFINED
    if column.is_category:
        return f"{percent(centre)} '{short_name(column.levels[0])}'"
    return f"{quantities(centre, centre + deviation)[0]} ({quantity(deviation)})"
