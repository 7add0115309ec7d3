"""A reproduced study as text cells, as a long table, and as a page."""

import math
from typing import Any

import pandas as pd

from suture.base.words import number
from suture.reporting.document import Document, Note, Paragraph, Section, Table
from suture.tasks.reproduce.plots import draw
from suture.tasks.reproduce.studies.reproduction import Finding, Reproduction

KEY = (
    "Published is the paper's figure. Reproduced is its protocol, run here. Unseen is the same pipeline on "
    "patients whom no stage has seen, all of whom are scored, without their labels. A blank is not available."
)
LONG = 45
"""A table of more rows is folded away on the page, and left out in the terminal."""


def text_table(finding: Finding) -> Table:
    """The rounded numbers. A name that only repeats the one above is left out."""
    table, rows, above = finding.table, [], tuple[Any, ...]()
    for key, values in zip(table.index, table.to_numpy(dtype=float), strict=True):
        labels = _labels(key)
        names = ["" if labels[: at + 1] == above[: at + 1] else str(name) for at, name in enumerate(labels)]
        cells = [
            "" if math.isnan(value) else number(value, finding.digits_under(*_labels(column), labels[-1]))
            for column, value in zip(table.columns, values, strict=True)
        ]
        rows.append(names + cells)
        above = labels
    headers = [*table.index.names, *("\n".join(_labels(column)) for column in table.columns)]
    return Table(headers, rows, table.index.nlevels, folded=f"All {len(rows)} rows" * (len(rows) > LONG))


def long_table(result: Reproduction) -> pd.DataFrame:
    """Every number, unrounded, one a row."""
    cells = [
        (title, _joined(row), _joined(column), value)
        for title, finding in result.findings.items()
        for row, values in finding.table.iterrows()
        for column, value in values.dropna().items()
    ]
    return pd.DataFrame(cells, columns=["experiment", "row", "column", "value"])


def study_page(result: Reproduction) -> str:
    sections = [Section("", [*map(Paragraph, result.notes), Note(KEY)])]
    for finding in result.findings.values():
        note = [Paragraph(finding.note)] if finding.note else []
        plots = [draw(finding.title, chart) for chart in finding.charts]
        sections.append(Section(finding.title, [*note, text_table(finding), *plots]))
    return Document(
        f"{result.paper.partition('. ')[0]}, reproduced", sections, result.paper, result.verdict
    ).html


def _labels(key: Any) -> tuple[Any, ...]:
    return key if isinstance(key, tuple) else (key,)


def _joined(key: Any) -> str:
    return " / ".join(map(str, _labels(key)))
