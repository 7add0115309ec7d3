"""`suture.report`. It serves three tasks, so it stands above them."""

from suture.reporting.document import Document
from suture.tasks.fit.page import development_report
from suture.tasks.pool.page import pooled_report
from suture.tasks.pool.result import PoolRun
from suture.tasks.validate.page import validation_report
from suture.validation.external import ValidationResult
from suture.validation.fit_result import FitResult
from suture.validation.published.result import RiskValidation


def report(result: FitResult | ValidationResult | RiskValidation | PoolRun) -> Document:
    """The report of a fit, a validation or a pooled analysis. A notebook shows it as a page.

    Parameters
    ----------
    result : FitResult, ValidationResult, RiskValidation or PoolRun
        What `fit`, `validate` (of a model, an equation or a column of risks) or `pool_table` returned.

    Returns
    -------
    Document
        Its ``html`` is the page, and ``save("report.docx")`` writes it for Word. ``figures`` holds each plot
        as a matplotlib figure, and ``tables`` each table as a DataFrame, by name. None holds a patient's row.

    Examples
    --------
    >>> from suture import fit, simulate_clinic
    >>> made = report(fit(simulate_clinic(200).table, "died", repeats=1))
    >>> "roc" in made.figures, "thresholds" in made.tables
    (True, True)
    """
    if isinstance(result, PoolRun):
        return pooled_report(result)
    return development_report(result) if isinstance(result, FitResult) else validation_report(result)
