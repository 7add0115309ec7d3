"""A report's files in an output folder: the page, each figure as SVG, and each table as CSV."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from suture.base.outputs import PathLike, check_outputs, paths_among, staged_outputs
from suture.reporting.report import Report
from suture.tables.writing import write_frame
from suture.tables.writing.inert import SIGNED, inert
from suture.workflows.folders import PAGE

FIGURES, TABLES = "report_figures", "report_tables"
LEDGER = ".report-files"
"""The digest of each figure and table written, by which a later run tells them from the user's files."""


@contextmanager
def writing_report(report: Report, folder: Path, inputs: list[Any]) -> Iterator[Callable[[PathLike], Path]]:
    """Stage a report, and yield the function that stages the run's other outputs. All appear together."""
    figures = {folder / FIGURES / f"{chart.name}.svg": chart.svg for chart in report.charts}
    tables = {folder / TABLES / f"{name}.csv": table for name, table in report.tables.items()}
    check_outputs([folder / PAGE, folder / LEDGER, *figures, *tables], inputs)
    kept = {*figures, *tables, *paths_among(inputs)}
    stale = _written_earlier(folder, kept)
    with staged_outputs() as stage:
        yield stage
        stage(folder / PAGE).write_text(report.html, encoding="utf-8")
        ledger = []
        for path, svg in figures.items():
            (scratch := stage(path)).write_text(svg, encoding="utf-8")
            ledger.append(_entry(scratch))
        for path, table in tables.items():
            write_frame(inert(table, SIGNED), scratch := stage(path))
            ledger.append(_entry(scratch))
        stage(folder / LEDGER).write_text("\n".join(ledger) + "\n", encoding="utf-8")
    for path in stale:
        with suppress(OSError):
            path.unlink()


def _written_earlier(folder: Path, kept: set[Path]) -> list[Path]:
    """An earlier report's files that this one lacks, unless they were changed since."""
    with suppress(OSError):
        entries = (folder / LEDGER).read_text(encoding="utf-8", errors="replace").splitlines()
        names, spared = {entry.partition("  ")[2] for entry in entries}, {path.resolve() for path in kept}
        found = [*(folder / FIGURES).glob("*.svg"), *(folder / TABLES).glob("*.csv")]
        return [p for p in found if p.name in names and p.resolve() not in spared and _entry(p) in entries]
    return []


def _entry(path: Path) -> str:
    return f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}"
