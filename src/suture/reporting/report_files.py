"""A report's files in an output folder: the page, its Word file, each plot as SVG, and each table as CSV."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from suture.base.outputs import Stage
from suture.base.run_folders import PAGE, WORD, writing_run
from suture.reporting.document import Document
from suture.tables.writing import write_frame

PLOTS, TABLES = "report_figures", "report_tables"


@contextmanager
def writing_report(report: Document, folder: Path, inputs: Sequence[object]) -> Iterator[Stage]:
    """Stage a report, and yield the function that stages the run's other outputs. All appear together."""
    from suture.reporting.word.render import as_docx

    with writing_run(folder / PAGE, report.html, inputs) as stage:
        yield stage
        stage(folder / WORD).write_bytes(as_docx(report))
        for plot in report.plots:
            stage(folder / PLOTS / f"{plot.name}.svg").write_text(plot.svg, encoding="utf-8")
        for name, table in report.tables.items():
            write_frame(table, stage(folder / TABLES / f"{name}.csv"))
