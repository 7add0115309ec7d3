"""The flow of rows, and the patients' characteristics (Table 1)."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, islice
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask
from suture.base.labels import NO_LABELS, Labels
from suture.base.notices import Notice
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.words import UNDEFINED, number, percent, quantities
from suture.estimators.card import Card
from suture.outcomes import Outcome
from suture.reporting.document import Block, Note, Paragraph, Table
from suture.tables.reading.interpreting import WHERE
from suture.validation.diagnostics.cohort import MISSING, OTHER
from suture.validation.diagnostics.grades import pooling_rare_grades
from suture.validation.diagnostics.suppression import FOOTNOTE
from suture.validation.landmarking.tables import Flow

COUNTED = "Outcomes are counted"
MOST_DESCRIBED = 30
_MOST_GROUPS = 9
_QUARTILES = ("median", "q1", "q3")
_INDENT = "\u2003"


def selection_notes(notices: Iterable[Notice]) -> list[Block]:
    """How many of the file's rows were read, if conditions chose among them."""
    return [Paragraph(notice.text) for notice in notices if notice.code == WHERE]


def describe_landmark(card: Card, flow: Flow | None) -> str:
    return f"{card.landmark_note} {flow.describe()}" if flow else ""


def rows_left_out(without_outcome: int, without_predictors: int, weightless: int = 0) -> dict[str, int]:
    """The counts for `flow_table`, by reason."""
    weighted = {"weight of 0": weightless} if weightless else {}
    return {"no outcome": without_outcome, **weighted, "no predictor": without_predictors}


def describe_outcome_of(outcome: Outcome, patients: Indices) -> str:
    """`Outcome.describe`, which counts no rare grade by itself, and gives the event's weighted share."""
    pooled, event = pooling_rare_grades(outcome, patients), outcome.event
    text = pooled.describe()
    if pooled is not outcome:
        text += f" A grade of under {FEWEST_PATIENTS} patients is counted with its neighbour."
    if outcome.case_weights is not None and event is not None and not outcome.kind.is_censored:
        text += (
            f" Weighted, that is {percent(np.average(outcome.labels == event, weights=outcome.weights()))}."
        )
    return text


def flow_table(
    read: int,
    left_out: Mapping[str, int],
    outcome: Outcome,
    groups: int = 0,
    tested: Mask | None = None,
    visits: Flow | None = None,
    patients: Indices | None = None,
) -> Table:
    """From the rows read to those used, and how these divide: into ``groups``, and by a holdout, if given."""
    outcome = pooling_rare_grades(outcome, np.arange(len(outcome)) if patients is None else patients)
    kind, separate = outcome.kind, {"Separate patients, groups or records": groups} if groups else {}
    totals = [
        ("Rows read", read, {f"Left out: {why}": count for why, count in left_out.items()}),
        ("Rows used", len(outcome), kind.row_counts(outcome) | separate),
    ]
    if visits:
        left = {f"Left out: {why}": count for why, count in visits.left_out.items()}
        at_risk = ("Patients at the landmark", *totals[0][1:])
        totals[:1] = [("Visits read", visits.visits, {}), ("Patients", visits.patients, left), at_risk]
    if tested is not None:
        for name, part in (
            ("Rows that trained", outcome.take(~tested)),
            ("Rows held out", outcome.take(tested)),
        ):
            totals.append((name, len(part), kind.part_counts(part, name.lower())))
    steps, rows = [], []
    for name, total, within in totals:
        steps += [(name, total), *within.items()]
        rows += [[name, f"{total:,}"], *([_INDENT + step, f"{count:,}"] for step, count in within.items())]
    return Table(["", "Rows"], rows, name="flow", data=pd.DataFrame(steps, columns=["step", "rows"]))


def characteristics_blocks(
    name: str,
    table: pd.DataFrame,
    columns: Sequence[str],
    differences: pd.Series | None = None,
    *,
    is_weighted: bool = False,
    labels: Labels = NO_LABELS,
) -> Iterator[Block]:
    """Table 1: the first few ``columns`` by group, with their standardised ``differences`` if given."""
    sizes = dict(zip(table["group"], table["rows"], strict=True))
    headers = ["", *(f"{group}\nn = {size:,}" for group, size in sizes.items())][: _MOST_GROUPS + 1]
    records, rows = table[table["column"].isin(columns[:MOST_DESCRIBED])].to_dict("records"), []
    for column, found in groupby(records, lambda record: record["column"]):
        lines = _lines(labels(column), [*found])
        if differences is not None:
            lines = [[*line, "" if at else number(differences[column], 2)] for at, line in enumerate(lines)]
        rows += lines
    yield Table(
        headers + ["Standardised\ndifference"] * (differences is not None), rows, name=name, data=table
    )
    note = (
        "Numbers are medians (quartiles); levels are counts (share of the known values). "
        f"A median or a quartile needs {FEWEST_PATIENTS} patients on each side."
    )
    if is_weighted:
        note += " Medians, quartiles and shares are weighted; counts are not."
    if table["withheld"].notna().any():
        note += f" {FOOTNOTE} A share with ≈ takes the middle of such a range."
    if len(columns) > MOST_DESCRIBED or len(sizes) > _MOST_GROUPS:
        note += f" Only part is shown here; {name}.csv has every column and group."
    yield Note(note)


def _lines(column: str, records: Sequence[Mapping[str, Any]]) -> list[list[str]]:
    """A number or a two-level column takes one line, any other a line per level. Gaps add one more."""
    cells: dict[str, list[str]] = {}
    has_gaps = False
    quartiles = iter(quantities(*(one[name] for one in records if not one["level"] for name in _QUARTILES)))
    for record in records:
        cells.setdefault(record["level"], []).append(
            _count(record) if record["level"] else _median(*islice(quartiles, 3))
        )
        has_gaps |= record["level"] == MISSING and record["count"] != 0
    gaps = [[f"{_INDENT}{MISSING}", *cells[MISSING]]] * has_gaps
    levels = [level for level in cells if level != MISSING]
    if len(levels) <= 2 and OTHER not in levels:
        lines = [[f"{column}: {levels[-1]}" if levels[-1] else column, *cells[levels[-1]]]]
    else:
        lines = [
            [column, *[""] * len(cells[MISSING])],
            *([_INDENT + level, *cells[level]] for level in levels),
        ]
    return [line[: _MOST_GROUPS + 1] for line in lines + gaps]


def _count(record: Mapping[str, Any]) -> str:
    count = record["withheld"] if pd.isna(record["count"]) else f"{record['count']:,.0f}"
    if pd.isna(record["share"]):
        return count
    return f"{count} ({'≈' * record['share_is_rough']}{percent(record['share'])})"


def _median(median: str, low: str, high: str) -> str:
    return median if low == high == UNDEFINED else f"{median} ({low}, {high})"
