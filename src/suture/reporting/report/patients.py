"""The rows, who they are, and what was decided about the table."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import pandas as pd

from suture.analysis.findings import FEWEST_SHOWN
from suture.analysis.findings.cohort import MISSING
from suture.base.errors import counted
from suture.reporting.report.document import Block, Table, Text
from suture.reporting.words import UNDEFINED, percent, quantity
from suture.tables.decisions import Notice, merged
from suture.tables.outcome import CENSORED, Outcome

MOST_DESCRIBED = 30
_MOST_GROUPS, _MOST_DOUBTS = 9, 4
_QUOTED_CELLS = re.compile(r"(, such as|(?<=taken as gaps):) '.*'(?=, (read|merged|so) | \()", re.DOTALL)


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
    indent = {step: "\u2003" * (not step.startswith("Rows")) for step, _ in steps}
    rows = [[indent[step] + step, f"{count:,}"] for step, count in steps]
    return Table("flow", pd.DataFrame(steps, columns=["step", "rows"]), ["", "Rows"], rows)


def characteristics_blocks(
    name: str,
    table: pd.DataFrame,
    columns: Sequence[str],
    extra: Mapping[str, Mapping[str, str]] | None = None,
) -> Iterator[Block]:
    """Groups side by side, for the first of ``columns``. ``extra`` adds a heading, and a cell a column."""
    shown, extra, rows = set(columns[:MOST_DESCRIBED]), extra or {}, []
    records = table[table["column"].isin(shown)].to_dict("records")
    for column, found in groupby(records, lambda record: record["column"]):
        lines: dict[str, list[Any]] = {}
        for record in found:
            lines.setdefault(record["level"], []).append(record)
        body = [[level, *map(_cell, cells[:_MOST_GROUPS])] for level, cells in lines.items()]
        if not any(cell["count"] for cell in lines[MISSING]):
            body.pop()
        head = body.pop(0)[1:] if "" in lines else [""] * len(lines[MISSING][:_MOST_GROUPS])
        rows.append([column, *head, *(cells[column] for cells in extra.values())])
        rows += [[f"\u2003{level}", *cells, *[""] * len(extra)] for level, *cells in body]
    sizes = dict(zip(table["group"], table["rows"], strict=True))
    headers = [f"{group}\nn = {size:,}" for group, size in sizes.items()][:_MOST_GROUPS]
    yield Table(name, table, ["", *headers, *extra], rows)
    note = (
        "Numbers are medians (quartiles); levels are counts (share of the known). "
        f"Nothing is summarised from fewer than {FEWEST_SHOWN} values."
    )
    if len(columns) > MOST_DESCRIBED:
        note += (
            f" These are the {MOST_DESCRIBED} columns that matter most here; {name}.csv has all "
            f"{len(columns):,}."
        )
    if len(sizes) > _MOST_GROUPS:
        note += f" {name}.csv has the other classes."
    yield Text(note, "note")


def _cell(record: Mapping[str, Any]) -> str:
    if record["level"]:
        return (
            UNDEFINED if pd.isna(record["count"]) else f"{record['count']:,.0f} ({percent(record['share'])})"
        )
    median, low, high = (quantity(record[name]) for name in ("median", "q1", "q3"))
    return median if median == UNDEFINED else f"{median} ({low}, {high})"


def shareable(notices: Iterable[Notice]) -> list[Notice]:
    """The notices without the cells that they quote, which could be a patient's name or a remark on one."""
    return [replace(notice, text=_QUOTED_CELLS.sub("", notice.text)) for notice in dict.fromkeys(notices)]


def decision_blocks(notices: Sequence[Notice], left_out: Mapping[str, str]) -> Iterator[Block]:
    if notices:
        data = pd.DataFrame(
            [(n.column, n.doubtful, n.text) for n in notices], columns=["column", "check", "decision"]
        )
        shown = sorted(notices, key=lambda n: not n.doubtful) if len(notices) <= 20 else merged(notices)
        rows = [["Check" if notice.doubtful else "Read", notice.text] for notice in shown]
        yield Table("decisions", data, ["", "Decision"], rows, 2)
    else:
        yield Text("Every cell was read as it stands.")
    if left_out:
        data = pd.DataFrame(left_out.items(), columns=["column", "reason"])
        rows = [[reason, ", ".join(names)] for reason, names in data.groupby("reason", sort=False)["column"]]
        yield Text(f"{counted(len(left_out), 'column')} not used to predict", "heading")
        yield Table("left_out", data, ["Reason", "Columns"], rows, 2)


def doubts(notices: Iterable[Notice]) -> list[str]:
    """The first few decisions that the user should check."""
    texts = [notice.text for notice in merged(notices) if notice.doubtful]
    more = [f"See Automatic decisions for {len(texts) - _MOST_DOUBTS} more."] * (len(texts) > _MOST_DOUBTS)
    return texts[:_MOST_DOUBTS] + more
