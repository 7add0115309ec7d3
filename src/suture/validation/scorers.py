"""suture's metrics as scikit-learn scorers."""

from collections.abc import Callable
from functools import partial
from typing import Any

from suture.base.errors import SutureError, unknown_name
from suture.outcomes import Outcome
from suture.validation.held_out import HeldOut


def scorer(metric: str = "auc") -> Callable[[Any, Any, Any], float]:
    """A scorer for scikit-learn's cross-validation that allows for an `Outcome`'s blank and censored rows.

    Parameters
    ----------
    metric : str, default="auc"
        A row's name in `evaluate`'s ``figures``. Losses are negated, so that more is always better.

    Returns
    -------
    callable
        To give as ``scoring``. Censoring weights come from the rows that it scores.

    Examples
    --------
    >>> from sklearn.model_selection import cross_val_score
    >>> from suture import Classifier, simulate_clinic
    >>> table = simulate_clinic(300, censored=0.2).table
    >>> y = Outcome.of(table.pop("died"), time=table.pop("years"), horizon=3)
    >>> cross_val_score(Classifier(estimator="logistic"), table, y, scoring=scorer("brier"), cv=3).shape
    (3,)
    """
    return partial(_score, metric)


def _score(name: str, model: Any, X: Any, y: Any) -> float:
    outcome = Outcome.of(y)
    metrics = {key: metric for key, metric in outcome.kind.metrics().items() if metric.direction}
    if name not in metrics:
        raise unknown_name("score", name, metrics)
    if tuple(model.classes_) != outcome.classes:
        raise SutureError("The model and these rows have different classes. Give y as a suture.Outcome.")
    return metrics[name].direction * HeldOut.once(outcome, model.predict_proba(X)).estimate(name).value
