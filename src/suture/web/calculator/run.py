"""Checking that a model can be a calculator and may be published, and writing it."""

from collections.abc import Mapping
from pathlib import Path

from suture.base.errors import SutureError
from suture.base.outputs import PathLike, check_outputs, staged_outputs
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.questions import heed, question, stop_for
from suture.base.settings import Setting
from suture.estimators.additive import additive_form
from suture.estimators.learner import Learner
from suture.estimators.loading import as_learner
from suture.estimators.model import PredictionModel
from suture.outcomes.horizons import Horizons
from suture.tables.settings.naming import by_column
from suture.tables.sheets.names import find_column
from suture.tasks.predict.models import horizon_doubts
from suture.web.calculator.page import calculator_page

_ADDITIVE = {"survival": ("cox", "points"), "binary": ("logistic", "points"), "continuous": ("ridge",)}
_GIVES = {"points": "gives a score of a few items"}


def export(
    model: Learner | PathLike,
    output: PathLike,
    *,
    horizon: Horizons = None,
    title: str | None = None,
    labels: Mapping[str, str] | None = None,
    disclose: bool = False,
) -> None:
    """Do what ``suture export`` does: write an additive model as one page that works offline.

    Parameters
    ----------
    model : Classifier, Survival, Regressor or path
        A fitted `Equation`, "points", "logistic", "ridge" or "cox", or its file.
    output : str or path
        The file to write. Its name ends in .html.
    horizon : float or list of float, default=None
        Any times within the follow-up; by default the model's own.
    title : str, default=None
        The page's heading; by default, what the model predicts.
    labels : mapping of str to str, default=None
        What the page calls some columns, such as ``{"sbp": "Systolic pressure (mmHg)"}``.
    disclose : bool, default=False
        Write it even if the model holds training rows, or rests in part on under five patients.

    Examples
    --------
    >>> export("out/model.suture", "calculator.html", horizon=[1, 5])  # doctest: +SKIP
    """
    check_outputs([output], [model])
    if Path(output).suffix.lower() not in (".html", ".htm"):
        raise SutureError(f"A calculator is a web page, so {output} must end in .html. Choose another name.")
    state = as_learner(model, horizon).model_
    if (form := additive_form(state)) is None:
        raise _not_additive(state)
    if state.keeps_rows and not disclose:
        finding = (
            f"This model holds training rows, or rests in part on under {FEWEST_PATIENTS} patients, so its "
            "page could disclose them. Fit it again with the default imputer, and without rare levels."
        )
        stop_for([question("", finding, settings=(Setting("disclose", True, effect="writes it as it is"),))])
    given = by_column(labels or {}, form.items.names, Setting("labels"))
    named = {find_column(name, form.items.names): label for name, label in given.items()}
    heed(horizon_doubts(state))
    page = calculator_page(state, form, title, named)
    with staged_outputs([model]) as stage:
        stage(output).write_bytes(page.encode())


def _not_additive(model: PredictionModel) -> SutureError:
    ways = (
        Setting("estimator", name, effect=_GIVES.get(name, "gives a weight to each column"))
        for name in _ADDITIVE.get(model.kind.name, ("logistic",))
    )
    return SutureError(
        "This model is not a sum of terms, so it cannot be a calculator; `suture serve` gives it a page. "
        "To get one that exports, fit again, with no selector that mixes columns.",
        *ways,
        Setting("formula", "F", effect="gives your own equation"),
    )
