"""suture's metrics as scikit-learn scorers."""

from collections.abc import Callable
from functools import partial
from typing import Any

from suture.base.errors import SutureError, unknown_name
from suture.estimators.classifier import Classifier
from suture.outcomes import Outcome
from suture.outcomes.class_metrics import class_metrics
from suture.outcomes.survival_metrics import with_survival_metrics
from suture.validation.held_out import HeldOut

_OF_ONE_EVENT = ("sensitivity", "specificity", "precision", "f_measure")


def scorer(metric: str = "auc") -> Callable[[Any, Any, Any], float]:
    """A scorer for scikit-learn's cross-validation that allows for an `Outcome`'s blank and censored rows.

    Parameters
    ----------
    metric : str, default="auc"
        A row's name in `evaluate`'s ``figures``, but not one of calibration. Losses are negated, so that
        more is always better. Sensitivity and its like need an `Outcome`, which says what the event is.
        ``"harrell_c"`` and ``"uno_c"`` need follow-up: an `Outcome` with a time, or scikit-survival's ``y``.

    Returns
    -------
    callable
        To give as ``scoring``. Censoring weights come from the rows that it scores.

    Examples
    --------
    >>> from sklearn.model_selection import cross_val_score
    >>> from suture import simulate_clinic
    >>> table = simulate_clinic(300, censored=0.2).table
    >>> y = Outcome.of(table.pop("died"), time=table.pop("years"), horizon=3)
    >>> cross_val_score(Classifier(estimator="logistic"), table, y, scoring=scorer("brier"), cv=3).shape
    (3,)
    """
    known = [name for name, one in with_survival_metrics(class_metrics(0)).items() if one.direction]
    if metric not in known:
        raise unknown_name("score", metric, known)
    return partial(_score, metric)


def _score(name: str, model: Any, X: Any, y: Any) -> float:
    if name in _OF_ONE_EVENT and not isinstance(y, Outcome):
        raise SutureError(
            f"'{name}' depends on which class is the event. Give y as Outcome.of(y, event=...)."
        )
    threshold = None
    if isinstance(model, Classifier):
        outcome, threshold = model.scorable(X, y), model.model_.rule().threshold
    elif tuple(model.classes_) != (outcome := Outcome.of(y).checked_for_scoring()).classes:
        raise SutureError("The model and these rows have different classes. Give y as a suture.Outcome.")
    if name not in outcome.kind.metrics():
        raise SutureError(f"'{name}' needs follow-up. Give y as Outcome.of(status, time=...).")
    held_out = HeldOut.once(outcome, model.predict_proba(X), threshold=threshold)
    return outcome.kind.metrics()[name].direction * held_out.estimate(name).value
