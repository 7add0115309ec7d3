"""`Classifier`: from a table with gaps to calibrated risks."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin

from suture.base.arrays import Indices, Matrix
from suture.base.errors import SutureError
from suture.base.parallel import using_jobs
from suture.engines.cumulative import at_least
from suture.estimators.learner import Learner
from suture.outcomes import Outcome
from suture.outcomes.horizons import read_times_asked
from suture.outcomes.kind import Renaming
from suture.outcomes.levels import as_series, sort_key


class Classifier(ClassifierMixin, Learner):
    """Predict two or more classes from a table of numbers, categories and gaps.

    Each stage takes a name from ``suture methods`` (``"knn:k=5"``), a scikit-learn estimator, or a list of
    these or ``"all"`` to choose among on the training rows. Identifiers, dates, free text and empty columns
    are not predictors, and are listed in ``carried_``.

    Parameters
    ----------
    imputer : str, estimator or list, default=None
        Fills the gaps first. The default model needs none, and others get the normal model's fills.
    selector : str, estimator or list, default=None
        Chooses or combines columns. ``"missing-share+t-test"`` runs two in turn.
    cleaner : str, estimator or list, default=None
        Drops training rows.
    estimator : str, Equation, estimator or list, default="default"
        The model itself. Its risks are calibrated on inner folds.
    choose_by : {"hidden-cells", "cluster-error"}, default="hidden-cells"
        How imputers are ranked. Other stages go by log loss.
    trust : str, list of str or True, default=None
        Columns whose far values, or two heaps of values, are real; True for all. Elsewhere such a value is
        taken for a slip or another unit, and is not learnt from.
    n_jobs : int, default=None
        How many cores to use; by default all. Results do not depend on it.
    random_state : int, RandomState or None, default=None
        The same seed gives the same risks.

    Attributes
    ----------
    classes_ : ndarray
        The classes, sorted, in the order of `predict_proba`'s columns.
    equation_ : str
        For an additive model, such as an `Equation`, "logistic" or "points": the fitted model in full.
    decisions_ : Decisions or None
        How ``suture fit`` read its table. Pass it to `suture.read` to read new patients likewise.
    score_card_ : ScoreCard
        Only for ``"points"``: the card. It prints whole, and has the tables ``points`` and ``risks``.
    chosen_ : dict of str to str
        The method in use at each stage.
    carried_ : dict of str to str
        The columns that are not modelled, each with the reason.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only where the training table had names.

    Examples
    --------
    >>> from suture import simulate_clinic
    >>> table = simulate_clinic(200).table
    >>> model = Classifier(random_state=0).fit(table.drop(columns="died"), table["died"])
    >>> model.predict_proba(table.head(3)).shape
    (3, 2)
    """

    @property
    def classes_(self) -> np.ndarray:
        return self.model_.kind.class_array[self._class_order]

    @property
    def _class_order(self) -> Indices:
        """scikit-learn's metrics take the classes to be sorted, which the grades of a scale need not be."""
        classes = self.model_.classes
        return np.array(sorted(range(len(classes)), key=lambda at: sort_key(classes[at])))

    def learnable(self, outcome: Outcome) -> Outcome:
        if outcome.numbers is not None:
            raise SutureError(
                "The outcome is continuous, and a Classifier predicts classes. Use suture.Regressor."
            )
        return super().learnable(outcome)

    def predict_proba(self, X: Any) -> Matrix:
        """Each row's probability of each of ``classes_``. Columns are matched by name; others are ignored."""
        values = self._read(X)[1]
        with using_jobs(self.n_jobs):
            return self.model_.predict(values)[:, self._class_order]

    def predict_risk(self, X: Any, times: Any = None, *, competing: bool = False) -> Matrix:
        """The chance that the event has come by each time: its cumulative incidence.

        Parameters
        ----------
        X : array or DataFrame of shape (n_rows, n_columns)
        times : float or array-like of float, default=None
            Any times within the follow-up, in its unit. By default the model's horizons.
        competing : bool, default=False
            Give the competing events' cumulative incidence instead.

        Returns
        -------
        ndarray of shape (n_rows, n_times)
        """
        values, model = self._read(X)[1], self.model_
        if not model.kind.horizons:
            raise SutureError("This model was fitted without follow-up. Its risks come from predict_proba.")
        times = read_times_asked(model.kind.horizons if times is None else times)
        model.check_times(times[times != 0].tolist())
        if competing and not (model.chain.curves and model.chain.curves.baseline.causes > 1):
            raise SutureError("This model has no curve of competing events.")
        with using_jobs(self.n_jobs):
            if model.chain.curves is None or not len(values):
                return model.predict(values)[:, 1:] * (times > 0)
            return model.chain.incidences(values, times)[:, int(competing)]

    def predict(self, X: Any) -> np.ndarray:
        """Each row's likeliest class or median grade. A model of ``suture fit`` decides at its threshold."""
        values, model = self._read(X)[1], self.model_
        with using_jobs(self.n_jobs):
            risks = model.predict(values)
        has_rule = model.card or model.kind.is_ordered
        return model.kind.class_array[model.rule().decide(risks) if has_rule else risks.argmax(axis=1)]

    def predict_at_least(self, X: Any) -> pd.DataFrame:
        """For an ordered outcome, each row's chance of each grade or a higher one. These never cross.

        Returns
        -------
        DataFrame of shape (n_rows, n_grades - 1)
            A column for each grade but the lowest, in the scale's order.
        """
        (frame, values), model = self._read(X), self.model_
        if not model.kind.is_ordered:
            raise SutureError("This model's classes have no order. Fit it on Outcome.of(y, ordered=...).")
        with using_jobs(self.n_jobs):
            return pd.DataFrame(at_least(model.predict(values)), frame.index, list(model.classes[1:]))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of `predict`. For an `Outcome` it allows for blank and censored rows."""
        self._check_fitted()
        kind = self.model_.kind
        if not isinstance(y, Outcome) and not kind.is_censored and kind.levels == kind.classes:
            return float(super().score(X, y, sample_weight))
        outcome = self.scorable(X, y).weighted(sample_weight)
        right = self.predict(X) == kind.class_array[np.maximum(outcome.labels, 0)]
        return float(np.average(right, weights=outcome.weights()))

    def scorable(self, X: Any, y: Any) -> Outcome:
        """``y`` in the model's classes. It refuses an outcome that is not the one predicted."""
        kind = self.model_.kind
        if not isinstance(y, Outcome) and not kind.is_censored:
            return Outcome(kind, *kind.encode(as_series(y).to_frame(kind.target), Renaming()))
        y = Outcome.of(y) if getattr(getattr(y, "dtype", None), "names", None) else y
        if isinstance(y, Outcome) and y.has_round_horizons and kind.horizons:
            y = y.with_horizons(kind.horizons)
        same = ("event", "horizon")
        if (
            not isinstance(y, Outcome)
            or y.classes != kind.classes
            or any(y.kind.terms()[key] != kind.terms()[key] for key in same)
        ):
            raise SutureError(f"The model predicts {kind.describe()}. Give y as an Outcome of just that.")
        return y.checked_for_scoring().given(self._read(X)[1], self.model_.inputs.schema)
