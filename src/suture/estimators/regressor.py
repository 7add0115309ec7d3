"""`Regressor`: from a table with gaps to a number, and an interval around it."""

from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from suture.base.arrays import Matrix, Vector
from suture.base.errors import SutureError
from suture.base.parallel import using_jobs
from suture.estimators.learner import Learner
from suture.metrics.numbers import r_squared
from suture.outcomes import Outcome
from suture.outcomes.continuous import LEVEL


class Regressor(RegressorMixin, Learner):
    """Predict a number from a table of numbers, categories and gaps.

    Each prediction is an expected value. Its interval follows the outcome's skew, and widens with the gaps
    in the row. Identifiers, dates, free text and empty columns are not predictors.

    Parameters
    ----------
    imputer : str, estimator or list, default=None
        Fills the gaps first. The default model needs none, and others get the normal model's fills.
    selector : str, estimator or list, default=None
        Chooses or combines columns. Those that compare classes are refused.
    cleaner : str, estimator or list, default=None
        Drops training rows.
    estimator : str, Equation, estimator or list, default="default"
        The ensemble, ``"ridge"``, an `Equation` for a prespecified linear model, or any scikit-learn
        regressor. Of several, inner folds choose by squared error.
    choose_by : {"hidden-cells"}, default="hidden-cells"
        How imputers are ranked.
    trust : str, list of str or True, default=None
        Columns whose far values, or two heaps of values, are real; True for all. The outcome may be one, by
        its name or as "y". Elsewhere such a value is taken for a slip or another unit, and left out.
    n_jobs : int, default=None
        How many cores to use; by default all. Results do not depend on it.
    random_state : int, RandomState or None, default=None
        The same seed gives the same predictions.

    Attributes
    ----------
    equation_ : str
        For an `Equation` or ridge regression: the fitted equation in full.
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
    >>> table = simulate_clinic(200).table.dropna(subset="nt_probnp")
    >>> model = Regressor(random_state=0).fit(table.drop(columns="nt_probnp"), table["nt_probnp"])
    >>> model.predict_interval(table.head(3), level=0.9).shape
    (3, 2)
    """

    def outcome_of(self, y: Any, **settings: Any) -> Outcome:
        return Outcome.of(y, continuous=None if isinstance(y, Outcome) else True, **settings)

    def learnable(self, outcome: Outcome) -> Outcome:
        if outcome.numbers is None:
            raise SutureError(
                f"A Regressor predicts a number, not {outcome.kind.describe()}. Use suture.Classifier, "
                "or give y as suture.Outcome.of(y, continuous=True)."
            )
        return super().learnable(outcome)

    def predict(self, X: Any) -> Vector:
        """Each row's expected outcome. Columns are matched by name; others are ignored."""
        values = self._read(X)[1]
        with using_jobs(self.n_jobs):
            return self.model_.chain.expected(values)[:, 0] if len(values) else np.empty(0)

    def predict_interval(self, X: Any, level: float = LEVEL) -> Matrix:
        """The range in which each row's outcome should fall.

        Parameters
        ----------
        X : array or DataFrame of shape (n_rows, n_columns)
        level : float, default=0.9
            The share of patients whose outcome is within their interval. The rest fall equally on each side.

        Returns
        -------
        ndarray of shape (n_rows, 2)
            The low and the high end.
        """
        if not 0 < level < 1:
            raise SutureError(f"The level is a share between 0 and 1, such as 0.9, not {level:g}.")
        values = self._read(X)[1]
        with using_jobs(self.n_jobs):
            return self.model_.chain.with_interval(values, level)[:, 1:] if len(values) else np.empty((0, 2))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The R² of `predict`, over the rows that have an outcome."""
        predicted, outcome = self.predict(X), self.learnable(self.outcome_of(y, weights=sample_weight))
        known = outcome.take(outcome.known)
        return r_squared(known.target, predicted[outcome.known], known.weights()).value
