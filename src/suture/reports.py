"""`suture.report`. It serves two tasks, so it stands above both."""

from suture.reporting.document import Document
from suture.tasks.fit.page import development_report
from suture.tasks.validate.page import validation_report
from suture.validation.external import ValidationResult
from suture.validation.fit_result import FitResult


def report(result: FitResult | ValidationResult) -> Document:
    """The report of a model's development or external validation. A notebook shows it as a page.

    Parameters
    ----------
    result : FitResult or ValidationResult
        What `fit` or `validate` returned.

    Returns
    -------
    Document
        Its ``html`` is the page. ``figures`` holds each plot as a matplotlib figure, and ``tables`` each
        table as a DataFrame, by name. None of them holds a patient's row.

    Examples
    --------
    >>> from suture import fit, simulate_clinic
    >>> made = report(fit(simulate_clinic(200).table, "died", repeats=1))
    >>> "roc" in made.figures, "thresholds" in made.tables
    (True, True)
    """
    return development_report(result) if isinstance(result, FitResult) else validation_report(result)
