"""report.html, with each of its figures and tables."""

from suture.reporting.report.development import development_report
from suture.reporting.report.document import Report
from suture.reporting.report.validation import validation_report
from suture.validation.external import ValidationResult
from suture.validation.fit_result import FitResult

__all__ = ["Report", "report"]


def report(result: FitResult | ValidationResult) -> Report:
    """The report of what `fit` or `validate` returned. A notebook shows it as a page.

    >>> from suture import simulate_clinic
    >>> from suture.tasks.fit.run import fit
    >>> made = report(fit(simulate_clinic(200).table, "died", repeats=1))
    >>> "roc" in made.figures, "thresholds" in made.tables
    (True, True)
    """
    return development_report(result) if isinstance(result, FitResult) else validation_report(result)
