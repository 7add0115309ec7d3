"""Performance within parts of the cohort."""

from collections.abc import Callable, Iterator, Mapping
from itertools import product
from typing import Any

import pandas as pd

from suture.base.errors import listed
from suture.base.labels import NO_LABELS, Labels
from suture.base.measurements import decimals_for, measured, measurement
from suture.base.words import UNDEFINED, number, percent, share_with_interval, with_interval
from suture.outcomes import OutcomeKind, margins
from suture.outcomes.continuous import LEVEL
from suture.reporting.document import Block, Heading, Note, Table
from suture.validation.diagnostics.strata import FEWEST_ROWS
from suture.validation.diagnostics.suppression import FOOTNOTE
from suture.validation.interval_columns import interval_in

_Row = Mapping[Any, Any]
_RANKING = {"auc": "AUC", "c_index": "C index", "r_squared": "R²"}


def _figure(name: str) -> Callable[[_Row], str]:
    return lambda row: with_interval(interval_in(row, name), 2)


def _share(name: str) -> Callable[[_Row], str]:
    return lambda row: share_with_interval(interval_in(row, name))


_COLUMNS: dict[str, tuple[str, Callable[[_Row], str]]] = {
    "rows": ("Rows", lambda row: f"{row['rows']:,}"),
    "events": ("Events", lambda row: f"{row['events']:,.0f}"),
    "observed": ("Observed", _share("observed")),
    "predicted": ("Predicted", lambda row: percent(row["predicted"])),
    "observed_mean": ("Observed", lambda row: measured(interval_in(row, "observed_mean"), row["decimals"])),
    "predicted_mean": ("Predicted", lambda row: measurement(row["predicted_mean"], row["decimals"])),
    **{name: (label, _figure(name)) for name, label in _RANKING.items()},
    "rmse": ("RMSE", lambda row: measurement(row["rmse"], row["decimals"])),
    "calibration_slope": ("Calibration slope", _figure("calibration_slope")),
    "coverage": ("Within the\ninterval", _share("coverage")),
    "accuracy": ("Accuracy", _share("accuracy")),
    "brier": ("Brier", lambda row: number(row["brier"])),
    "rps": ("Ranked probability\nscore", lambda row: number(row["rps"])),
    "grades_out": ("Grades out", lambda row: number(row["grades_out"], 2)),
}


def strata_blocks(
    by_gaps: pd.DataFrame,
    subgroups: Mapping[str, pd.DataFrame],
    kind: OutcomeKind,
    labels: Labels = NO_LABELS,
) -> Iterator[Block]:
    if len(by_gaps) > 1:
        yield Heading("By number of gaps")
        yield strata_table("by_gaps", "Gaps", by_gaps)
    for place, (column, table) in enumerate(subgroups.items(), 1):
        yield Heading(f"By {labels.bare(column)}")
        yield strata_table(f"by_subgroup_{place}", column, table)
    if len(by_gaps) > 1 or subgroups:
        ranking = _RANKING[kind.leading[0]]
        yield Note(
            f"The {ranking} falls within a group whose patients are alike, even if the model is as good "
            f"there. A group needs {FEWEST_ROWS} rows, and its {ranking} needs more than one outcome."
        )
        yield from withheld_notes(by_gaps, *subgroups.values())


def withheld_notes(*tables: pd.DataFrame) -> Iterator[Block]:
    if any("events_withheld" in table and table["events_withheld"].notna().any() for table in tables):
        yield Note(f"{FOOTNOTE} Figures that rest on such a count, or would reveal it, are left out.")
    means = (table.reindex(columns=["observed_mean", "predicted_mean"]).count() for table in tables)
    if any(shown["observed_mean"] < shown["predicted_mean"] for shown in means):
        yield Note("Figures that would rest on a few patients' far values are left out.")


def strata_table(name: str, heading: str, table: pd.DataFrame) -> Table:
    present = {key: column for key, column in _COLUMNS.items() if key in table}
    decimals = decimals_for(
        *table.filter(["rmse"]).max().dropna().tolist() or table.get("predicted_mean", ())
    )
    records = table.assign(decimals=decimals).to_dict("records")
    rows = [[row["stratum"], *(_cell(row, key) for key in present)] for row in records]
    data = pd.concat([pd.Series(heading, table.index, name="by"), table], axis="columns")
    return Table([heading, *(title for title, _ in present.values())], rows, name=name, data=data)


def _cell(row: Any, key: str) -> str:
    if pd.notna(withheld := row.get(f"{key}_withheld")):
        return withheld
    return UNDEFINED if pd.isna(row[key]) else _COLUMNS[key][1](row)


def _is_below(table: pd.DataFrame, name: str, margin: float, of: float) -> pd.Series:
    intervals = table.reindex(columns=[name, f"{name}_low", f"{name}_high"]).to_numpy(float)
    return pd.Series([margins.side(one, margin, of) < 0 for one in intervals], table.index, bool)


def strata_checks(tables: Mapping[str, pd.DataFrame], overall: float) -> Iterator[str]:
    """Name the strata that are clearly below the ``overall`` AUC, C index or R², or clearly miscalibrated."""
    for column, table in tables.items():
        table = table.reindex(columns=[*dict.fromkeys([*table, "risks", "predictions"])])
        faults = {
            f"The {label} is below the overall one": _is_below(
                table, name, margins.RANKING_ELSEWHERE, overall
            )
            for name, label in _RANKING.items()
        }
        for output, way in product(("risks", "predictions"), ("too high", "too low")):
            faults[f"{output.title()} are {way}"] = table[output] == way
        faults["Intervals are too narrow"] = _is_below(table, "coverage", margins.COVERAGE, LEVEL)
        for fault, found in faults.items():
            if found.any():
                yield f"{fault} where '{column}' is {listed(table['stratum'][found])}."
