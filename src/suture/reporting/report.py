"""report.html."""

from suture.analysis.fit_result import FitResult
from suture.reporting import summary
from suture.reporting.pages import render


def report_files(result: FitResult) -> dict[str, str]:
    """The text of each file of the report, by its path within the output folder."""
    page = render(
        "report.html",
        name=result.name,
        run=summary.describe_run(result),
        verdict=summary.verdict(result.evaluation),
        figures=summary.figure_rows(result.evaluation),
    )
    return {"report.html": page}
