"""suture's metrics as scikit-learn scorers."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_regressor
from sklearn.utils.metadata_routing import MetadataRequest

from suture.base.arrays import Matrix
from suture.base.errors import SutureError, listed, unknown_name
from suture.estimators.classifier import Classifier
from suture.outcomes import Outcome
from suture.outcomes.class_metrics import class_metrics
from suture.outcomes.continuous import HIGH, Continuous
from suture.outcomes.kind import Metric
from suture.outcomes.ordinal import Ordinal
from suture.outcomes.survival_metrics import with_survival_metrics
from suture.validation.held_out import HeldOut

_OF_ONE_EVENT = ("sensitivity", "specificity", "precision", "f_measure")
_OF_FOLLOW_UP = with_survival_metrics(class_metrics(0))


def scorer(metric: str | None = None) -> Callable[..., float]:
    """A scorer for scikit-learn's cross-validation that allows for blank, censored and weighted rows.

    Parameters
    ----------
    metric : str, default=None
        A row's name in `evaluate`'s ``figures``, but not one of calibration or of intervals. By default it is
        ``"auc"``, ``"c_index"`` for a scale and ``"r_squared"`` for a number. Losses are negated, so that
        more is always better. Sensitivity and its like need an `Outcome`, which says what the event is.
        ``"harrell_c"`` and ``"uno_c"`` need follow-up: an `Outcome` with a time, or scikit-survival's ``y``.

    Returns
    -------
    callable
        To give as ``scoring``. Censoring weights come from the rows that it scores, and case weights from
        the `Outcome` or its own ``sample_weight``.

    Examples
    --------
    >>> from sklearn.model_selection import cross_val_score
    >>> from suture import simulate_clinic
    >>> table = simulate_clinic(300, censored=0.2).table
    >>> y = Outcome.of(table.pop("died"), time=table.pop("years"), horizon=3)
    >>> cross_val_score(Classifier(estimator="logistic"), table, y, scoring=scorer("brier"), cv=3).shape
    (3,)
    """
    every = {**_OF_FOLLOW_UP, **Ordinal("", (), ()).metrics(), **Continuous.of("").metrics()}
    if metric is not None and metric not in _ranking(every):
        raise unknown_name("score", metric, _ranking(every))
    return _Scorer(_score, metric)


class _Scorer(partial[float]):
    """Under metadata routing it asks for ``sample_weight``, or a weighted fit would get a plain score."""

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner="suture.scorer")
        request.score.add_request(param="sample_weight", alias=True)
        return request


def _score(name: str | None, model: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    if name in _OF_ONE_EVENT and not isinstance(y, Outcome):
        raise SutureError(
            f"'{name}' depends on which class is the event. Give y as Outcome.of(y, event=...)."
        )
    outcome, outputs = (_numbers if is_regressor(model) else _risks)(model, X, y)
    outcome, metrics = outcome.weighted(sample_weight), outcome.kind.metrics()
    if (name := name or outcome.kind.leading[0]) not in metrics:
        if name in _OF_FOLLOW_UP.keys() - class_metrics(0).keys():
            raise SutureError(f"'{name}' needs follow-up. Give y as Outcome.of(status, time=...).")
        choices = listed(_ranking(metrics), 12)
        raise SutureError(f"'{name}' does not score {outcome.kind.describe()}. Choose from {choices}.")
    threshold = model.model_.rule().threshold if isinstance(model, Classifier) else None
    held_out = HeldOut.once(outcome, outputs, threshold=threshold)
    held_out = held_out if outcome.kind.has_classes else held_out.take(outcome.known)
    return metrics[name].direction * held_out.estimate(name).value


def _ranking(metrics: Mapping[str, Metric]) -> list[str]:
    return [name for name, one in metrics.items() if one.direction]


def without_interval(expected: np.ndarray) -> Matrix:
    """Expected numbers as a model's outputs, for metrics that read no interval."""
    return np.pad(np.reshape(expected, (-1, 1)).astype(float), [(0, 0), (0, HIGH)], constant_values=np.nan)


def _numbers(model: Any, X: Any, y: Any) -> tuple[Outcome, Matrix]:
    if (outcome := Outcome.of(y, continuous=None if isinstance(y, Outcome) else True)).kind.has_classes:
        raise SutureError("The model predicts a number. Give y as Outcome.of(y, continuous=True).")
    return outcome, without_interval(model.predict(X))


def _risks(model: Any, X: Any, y: Any) -> tuple[Outcome, Matrix]:
    """The model's classes are sorted, which the grades of a scale need not be."""
    outcome = model.scorable(X, y) if isinstance(model, Classifier) else Outcome.of(y).checked_for_scoring()
    if {*(own := list(model.classes_))} != {*outcome.classes}:
        raise SutureError("The model and these rows have different classes. Give y as a suture.Outcome.")
    return outcome, model.predict_proba(X)[:, [*map(own.index, outcome.classes)]]
