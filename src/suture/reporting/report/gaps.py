"""The gaps, and how well they are filled."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from suture.analysis.findings import FEWEST_SHOWN
from suture.analysis.findings.cohort import summarise_column
from suture.analysis.findings.equation import ShownEquation
from suture.analysis.findings.fills import MOST_ROWS, MOST_TESTED_COLUMNS, Fills
from suture.base.arrays import Vector
from suture.estimators.fill_errors import emptiest_columns
from suture.reporting.gap_map import gap_map
from suture.reporting.report.column_charts import fills_chart
from suture.reporting.report.document import Block, Chart, Table, Text
from suture.reporting.words import UNDEFINED, fill_error, percent, quantity, short_name, with_interval
from suture.tables.schema import Column, Schema

_MOST_DRAWN = 12


def gap_blocks(predictors: pd.DataFrame) -> Iterator[Block]:
    missing = predictors.isna().to_numpy()
    if not missing.any():
        yield Text("No predictor has a gap.")
        return
    yield Text(
        f"{percent(missing.mean())} of the predictors' cells are missing, and "
        f"{percent(missing.any(axis=1).mean())} of the rows have a gap."
    )
    yield Chart("gap_map", gap_map(predictors), "Which predictors are missing together.")


def fill_blocks(fills: Fills | None, schema: Schema, equation: ShownEquation) -> Iterator[Block]:
    if fills is None:
        return
    missing = np.isnan(fills.values)
    emptiest = emptiest_columns(missing)
    cells = {
        schema[at]: (fills.values[~missing[:, at], at], fills.filled[missing[:, at], at]) for at in emptiest
    }
    yield Text(f"Before and after filling (imputer: {fills.imputer})", "heading")
    if equation.formula is not None:
        yield Text(
            "The equation averages over many draws for each gap. These single fills show their centre."
        )
    drawn = [column for column, (known, _) in cells.items() if len(known) >= 2 * FEWEST_SHOWN][:_MOST_DRAWN]
    if drawn:
        caption = "Known values in blue, with the fills stacked on them in orange"
        caption += (
            f", for {len(drawn)} of the {len(cells):,} columns with gaps." if len(drawn) < len(cells) else "."
        )
        yield Chart("fills", fills_chart({column: cells[column] for column in drawn}), caption)
    yield _fills_table(cells, fills.accuracy)
    sample = f" Before and after rest on {MOST_ROWS:,} rows." if len(fills.values) == MOST_ROWS else ""
    more = (
        f" fills.csv has all {len(cells):,} columns, with errors for these."
        if len(cells) > MOST_TESTED_COLUMNS
        else ""
    )
    yield Text(
        "Before and after are means (deviations), or the share of the commonest level. The error is a root "
        "mean square in the column's unit, or the share wrong. It is measured on known cells, hidden "
        f"in rows the imputer had not seen, weighted to resemble the real gaps.{sample}{more}",
        "note",
    )
    if len(fills.league):
        rows = [
            [name + " (in use)" * (name == fills.imputer), with_interval(interval, 2)]
            for name, *interval in fills.league.itertuples(index=False)
        ]
        yield Text("Quick imputers on this table", "heading")
        yield Table("imputers", fills.league, ["Imputer", "Relative error (95% interval)"], rows)
        yield Text(
            "1 is the error of filling with the mean or mode. suture compare ranks every imputer.", "note"
        )


def _fills_table(cells: dict[Column, tuple[Vector, Vector]], accuracy: pd.DataFrame) -> Table:
    records, rows = [], []
    for column, (known, fills) in cells.items():
        errors = accuracy.loc[column.name, ["cells_tested", "error", "mean_fill_error"]].to_dict()
        before, after = (_centre(part, column, len(known)) for part in (known, np.append(known, fills)))
        share = len(fills) / (len(known) + len(fills))
        stages = dict(
            zip(("mean_before", "sd_before", "mean_after", "sd_after"), (*before, *after), strict=True)
        )
        records.append({"column": column.name, "kind": column.kind, "missing": share} | stages | errors)
        scores = [fill_error(errors[name], column.kind) for name in ("error", "mean_fill_error")]
        rows.append([column.name, percent(share), _shown(column, *before), _shown(column, *after), *scores])
    headers = ["Column", "Missing", "Before", "After", "Error of\na fill", "Error of a mean\nor mode fill"]
    return Table("fills", pd.DataFrame(records), headers, rows[:MOST_TESTED_COLUMNS])


def _centre(cells: Vector, column: Column, known: int) -> tuple[float, float]:
    if known < FEWEST_SHOWN:
        return np.nan, np.nan
    found = summarise_column(cells, column)
    return (found.counts[0] / found.known, np.nan) if column.is_category else (found.mean, found.deviation)


def _shown(column: Column, centre: float, deviation: float) -> str:
    if np.isnan(centre):
        return UNDEFINED
    if column.is_category:
        return f"{percent(centre)} '{short_name(column.levels[0])}'"
    return f"{quantity(centre)} ({quantity(deviation)})"
