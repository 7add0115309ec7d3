"""The flow of rows, and the patients' characteristics (Table 1)."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

import pandas as pd

from suture.base.notices import Notice
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.words import UNDEFINED, number, percent, quantity
from suture.outcomes import CENSORED, Outcome
from suture.reporting.document import (
    Block,
    Note,
    Paragraph,
    Table,
)
from suture.tables.reading.interpreting import WHERE
from suture.validation.diagnostics.cohort import MISSING, OTHER
from suture.validation.diagnostics.suppression import FOOTNOTE

MOST_DESCRIBED = 30
_MOST_GROUPS = 9
_INDENT = "\u2003"


def selection_notes(notices: Iterable[Notice]) -> list[Block]:
    """How many of the file's rows were read, if conditions chose among them."""
    return [Paragraph(notice.text) for notice in notices if notice.topic == WHERE]


def flow_table(read: int, left_out: Mapping[str, int], outcome: Outcome, more: Mapping[str, int]) -> Table:
    """From the rows read to those used, and how these divide."""
    steps = [("Rows read", read), *((f"Left out: {why}", count) for why, count in left_out.items())]
    steps.append(("Rows used", len(outcome)))
    if outcome.event is None:
        steps += [(f"In class '{name}'", count) for name, count in outcome.counts.items()]
    else:
        by = " by the horizon" * (outcome.follow_up is not None)
        steps.append((f"With the event{by}", int((outcome.labels == outcome.event).sum())))
        steps.append((f"Without the event{by}", int((outcome.labels == 1 - outcome.event).sum())))
    if outcome.follow_up is not None:
        steps.append(("Censored before the horizon", int((outcome.labels == CENSORED).sum())))
    steps += more.items()
    indent = {step: _INDENT * (not step.startswith("Rows")) for step, _ in steps}
    rows = [[indent[step] + step, f"{count:,}"] for step, count in steps]
    return Table(["", "Rows"], rows, name="flow", data=pd.DataFrame(steps, columns=["step", "rows"]))


def characteristics_blocks(
    name: str, table: pd.DataFrame, columns: Sequence[str], differences: pd.Series | None = None
) -> Iterator[Block]:
    """Groups side by side, for the first of ``columns``; and last, any standardised ``differences``."""
    sizes = dict(zip(table["group"], table["rows"], strict=True))
    headers = ["", *(f"{group}\nn = {size:,}" for group, size in sizes.items())][: _MOST_GROUPS + 1]
    records, rows = table[table["column"].isin(columns[:MOST_DESCRIBED])].to_dict("records"), []
    for column, found in groupby(records, lambda record: record["column"]):
        lines = _lines(column, found)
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
    if table["withheld"].notna().any():
        note += f" {FOOTNOTE} A share with ≈ takes the middle of such a range."
    if len(columns) > MOST_DESCRIBED or len(sizes) > _MOST_GROUPS:
        note += f" Only part is shown here; {name}.csv has every column and group."
    yield Note(note)


def _lines(column: str, records: Iterable[Mapping[str, Any]]) -> list[list[str]]:
    """One line for a number or a pair of levels, and else one a level; then one for any gaps."""
    cells: dict[str, list[str]] = {}
    has_gaps = False
    for record in records:
        cells.setdefault(record["level"], []).append(_cell(record))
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


def _cell(record: Mapping[str, Any]) -> str:
    if record["level"]:
        count = record["withheld"] if pd.isna(record["count"]) else f"{record['count']:,.0f}"
        if pd.isna(record["share"]):
            return count
        return f"{count} ({'≈' * record['share_is_rough']}{percent(record['share'])})"
    median, low, high = (quantity(record[name]) for name in ("median", "q1", "q3"))
    return median if low == high == UNDEFINED else f"{median} ({low}, {high})"
