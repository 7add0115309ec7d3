"""Performance within parts of the cohort."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from suture.base.errors import listed
from suture.base.words import UNDEFINED, number, percent, share_with_interval, with_interval
from suture.reporting.document import Block, Heading, Note, Table
from suture.validation.diagnostics.strata import FEWEST_ROWS
from suture.validation.diagnostics.suppression import FOOTNOTE
from suture.validation.interval_columns import interval_in

_COLUMNS: dict[str, tuple[str, Any]] = {
    "rows": ("Rows", lambda row: f"{row['rows']:,}"),
    "events": ("Events", lambda row: f"{row['events']:,.0f}"),
    "observed": ("Observed", lambda row: share_with_interval(interval_in(row, "observed"))),
    "predicted": ("Predicted", lambda row: percent(row["predicted"])),
    "auc": ("AUC", lambda row: with_interval(interval_in(row, "auc"), 2)),
    "calibration_slope": (
        "Calibration slope",
        lambda row: with_interval(interval_in(row, "calibration_slope"), 2),
    ),
    "accuracy": ("Accuracy", lambda row: share_with_interval(interval_in(row, "accuracy"))),
    "brier": ("Brier", lambda row: number(row["brier"])),
}


def strata_blocks(by_gaps: pd.DataFrame, subgroups: Mapping[str, pd.DataFrame]) -> Iterator[Block]:
    if len(by_gaps) > 1:
        yield Heading("By number of gaps")
        yield strata_table("by_gaps", "Gaps", by_gaps)
    for place, (column, table) in enumerate(subgroups.items(), 1):
        yield Heading(f"By {column}")
        yield strata_table(f"by_subgroup_{place}", column, table)
    if len(by_gaps) > 1 or subgroups:
        yield Note(
            "An AUC falls within a group whose patients are alike, even if the model is as good there. "
            f"A group needs {FEWEST_ROWS} rows, and its AUC needs more than one outcome."
        )
        yield from withheld_notes(by_gaps, *subgroups.values())


def withheld_notes(*tables: pd.DataFrame) -> Iterator[Block]:
    if any("events_withheld" in table and table["events_withheld"].notna().any() for table in tables):
        yield Note(f"{FOOTNOTE} Figures that rest on such a count, or would reveal it, are left out.")


def strata_table(name: str, heading: str, table: pd.DataFrame) -> Table:
    present = {key: column for key, column in _COLUMNS.items() if key in table}
    rows = [[row["stratum"], *(_cell(row, key) for key in present)] for row in table.to_dict("records")]
    data = pd.concat([pd.Series(heading, table.index, name="by"), table], axis="columns")
    return Table([heading, *(title for title, _ in present.values())], rows, name=name, data=data)


def _cell(row: Any, key: str) -> str:
    if pd.notna(withheld := row.get(f"{key}_withheld")):
        return withheld
    return UNDEFINED if pd.isna(row[key]) else _COLUMNS[key][1](row)


def strata_checks(tables: Mapping[str, pd.DataFrame], auc: float) -> Iterator[str]:
    """Name the strata whose AUC is clearly below the overall one, or whose mean risk is clearly off."""
    for column, table in tables.items():
        table = table.reindex(columns=["stratum", "auc_high", "risks"])
        faults = {
            "The AUC is below the overall one": table["auc_high"] < auc,
            "Risks are too high": table["risks"] == "too high",
            "Risks are too low": table["risks"] == "too low",
        }
        for fault, found in faults.items():
            if found.any():
                yield f"{fault} where '{column}' is {listed(table['stratum'][found])}."
