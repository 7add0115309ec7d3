"""`Survival`: from a table with gaps to each patient's curve of risk over time."""

from typing import Any, Self

import numpy as np

from suture.base.errors import SutureError
from suture.base.states import state
from suture.estimators.classifier import Classifier
from suture.estimators.model import PredictionModel
from suture.metrics.concordance import harrell_c
from suture.outcomes import BLANK, Outcome
from suture.outcomes.case_weights import case_weights_of


@state("survival")
class SurvivalModel(PredictionModel):
    """A model that opens as a `Survival`."""


class Survival(Classifier):
    """Predict when an event comes, from follow-up that may be censored or end in a competing event.

    It models each cause's hazard, with effects that may change over time. That assumes only that, among
    patients with the same predictors, those who were lost are like those who stayed.

    Parameters
    ----------
    imputer : str, estimator or list, default=None
        Fills the gaps first. The default model needs none.
    selector : str, estimator or list, default=None
        Chooses or combines columns, by the classes at the last horizon.
    cleaner : str, estimator or list, default=None
        Drops training rows.
    estimator : str, Equation or list, default="default"
        The ensemble, ``"cox"`` for penalised Cox regression, or an `Equation` for a prespecified Cox model.
    choose_by : {"hidden-cells", "cluster-error"}, default="hidden-cells"
        How imputers are ranked. Other stages go by log loss at the last horizon.
    trust : str, list of str or True, default=None
        Columns whose far values, or two heaps of values, are real; True for all.
    n_jobs : int, default=None
        How many cores to use; by default all. Results do not depend on it.
    random_state : int, RandomState or None, default=None
        The same seed gives the same risks.

    Attributes
    ----------
    horizons_ : ndarray of float
        The times that `predict_risk` uses unless it is given others.
    equation_ : str
        For an `Equation` or ``"cox"``: the fitted equation in full.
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
    >>> table = simulate_clinic(300, censored=0.2).table
    >>> y = Outcome.of(table.pop("died"), time=table.pop("years"))
    >>> Survival(random_state=0).fit(table, y).predict_risk(table.head(4), [1, 2, 3]).shape
    (4, 3)
    """

    _state = SurvivalModel

    @property
    def horizons_(self) -> np.ndarray:
        return np.array(self.model_.kind.horizons)

    def learnable(self, outcome: Outcome) -> Outcome:
        if outcome.follow_up is None:
            raise SutureError("Survival needs follow-up. Give y as suture.Outcome.of(status, time=...).")
        return super().learnable(outcome)

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Learn from every row that has a status and a time.

        Parameters
        ----------
        X : array or DataFrame of shape (n_rows, n_columns)
        y : Outcome, or structured array of shape (n_rows,)
            From ``Outcome.of(status, time=...)``, or scikit-survival's pairs of an event and a time.
        groups : array-like of shape (n_rows,) or str, default=None
            Each row's patient, or the column that names them. Their rows stay together in every inner fold.
        sample_weight : array-like of shape (n_rows,), default=None
            How much of the population each row stands for.

        Returns
        -------
        Survival
        """
        return super().fit(X, y, groups, sample_weight)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's risk by the last horizon. As in scikit-survival, a higher one means a sooner event."""
        return self.predict_risk(X)[:, -1]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Harrell's C of `predict`. A pair weighs the product of its rows' case weights."""
        outcome = self.scorable(X, y).weighted(sample_weight)
        weights = case_weights_of(outcome)
        follow_up, rows = outcome.follow_up, outcome.labels != BLANK
        assert follow_up is not None
        return harrell_c(
            follow_up.time[rows], follow_up.cause[rows], self.predict(X)[rows], weights[rows]
        ).value

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = tags.classifier_tags = None  # Its y cannot be stratified as classes.
        return tags
