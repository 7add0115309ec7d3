"""`Classifier`: from a table with gaps to calibrated risks."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin

from suture.base.arrays import Level, Matrix
from suture.base.errors import SutureError, SutureWarning, counted, listed
from suture.base.parallel import using_jobs
from suture.base.questions import heed
from suture.base.states import state
from suture.engines.normal import NormalModel
from suture.estimators.base import Inputs, TableEstimator
from suture.estimators.card import Card
from suture.estimators.chain import FittedChain
from suture.estimators.choice import ChooseBy, Plan
from suture.estimators.learning import Purpose, TrainingData, find_patients, notices_of_strays
from suture.estimators.stages import as_list
from suture.methods.contracts import ClassifierMethod
from suture.methods.default.equation import Equation, FittedEquation
from suture.outcomes import BLANK, Outcome, OutcomeKind, describe_counts
from suture.outcomes.kind import Renaming
from suture.outcomes.levels import as_series
from suture.outcomes.rule import Rule
from suture.sampling.seeds import seed_of
from suture.tables.checks.stray_cells import StrayCells, stray_notices, trusted_columns
from suture.tables.column_inference.decisions import Decisions
from suture.tables.matrix.containers import as_frame, has_names


@state("classifier")
class ClassifierModel:
    """All that a fitted `Classifier` knows. ``normal`` says what a row's gaps could hold.

    It ``keeps_rows`` if a method does, or if some of it rests on under five patients.
    """

    inputs: Inputs
    kind: OutcomeKind
    chain: FittedChain
    normal: NormalModel
    keeps_rows: bool
    chosen: dict[str, str]
    settings: dict[str, Any]
    card: Card | None = None

    @property
    def classes(self) -> tuple[Level, ...]:
        return self.kind.classes

    @property
    def event(self) -> int | None:
        return self.kind.rule().event

    def rule(self, threshold: float | None = None) -> Rule:
        """How it decides: at the ``threshold`` given, or else at the one that it was validated with."""
        return self.kind.rule(self.card.threshold if threshold is None and self.card else threshold)

    def predict(self, values: Matrix) -> Matrix:
        """Each encoded row's probability of each class."""
        return self.chain.predict(values) if len(values) else np.empty((0, len(self.classes)))


class Classifier(ClassifierMixin, TableEstimator):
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
        The classes, in the order of `predict_proba`'s columns.
    equation_ : str
        Only for an `Equation`: the fitted equation in full.
    decisions_ : Decisions or None
        How ``suture fit`` read its table. Pass it to `suture.read` to read new patients likewise.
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

    model_: ClassifierModel

    def __init__(
        self,
        *,
        imputer: Any = None,
        selector: Any = None,
        cleaner: Any = None,
        estimator: Any = "default",
        choose_by: ChooseBy = "hidden-cells",
        trust: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.imputer = imputer
        self.selector = selector
        self.cleaner = cleaner
        self.estimator = estimator
        self.choose_by = choose_by
        self.trust = trust
        self.n_jobs = n_jobs
        self.random_state = random_state

    @property
    def classes_(self) -> np.ndarray:
        return self.model_.kind.class_array

    @property
    def decisions_(self) -> Decisions | None:
        return self.model_.card.decisions if self.model_.card else None

    @property
    def equation_(self) -> str:
        if not isinstance(predictor := self.model_.chain.predictor, FittedEquation):
            raise AttributeError("Only a model whose estimator is an Equation has one.")
        return predictor.text(self.model_.kind.headline[0])

    def plan(self) -> Plan:
        """The candidates for each stage. It raises at once for a name or a parameter that is wrong."""
        return Plan.of(self.imputer, self.selector, self.cleaner, self.estimator, self.choose_by)

    def vital_columns(self, frame: pd.DataFrame) -> list[str]:
        """The columns of a prespecified equation, in which no value or level may be set aside unasked."""
        named = (
            name for one in as_list(self.estimator) if isinstance(one, Equation) for name in one.predictors
        )
        return [name for name in dict.fromkeys(named) if name in frame]

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn from the rows whose outcome is known.

        Parameters
        ----------
        X : array or DataFrame of shape (n_rows, n_columns)
        y : array-like of shape (n_rows,), or Outcome
        groups : array-like of shape (n_rows,) or str, default=None
            Each row's patient, or the column that names them. Their rows stay together in every inner fold.
            By default they are told by a key among the columns, or by the values that they share.

        Returns
        -------
        Classifier
        """
        plan, frame, outcome, seed = self.plan(), as_frame(X), Outcome.of(y), seed_of(self.random_state)
        _check_kind(plan, outcome.kind)
        trusted, vital = trusted_columns(self.trust, frame), self.vital_columns(frame)
        far = stray_notices(StrayCells.find(frame[vital], trusted), vital)
        grouping = find_patients(frame, outcome, groups, far)
        if blank := int((outcome.labels == BLANK).sum()):
            warnings.warn(
                f"{counted(blank, 'row')} without an outcome left out.", SutureWarning, stacklevel=2
            )
        if sum(count > 0 for count in outcome.counts.values()) < 2:
            raise SutureError(
                f"The rows hold only one class ({describe_counts(outcome.counts)}), and two are needed."
            )
        purpose: Purpose = "describe" if vital else "predict"
        learning = TrainingData.of(
            frame, grouping, outcome, purpose=purpose, seed=seed, named=has_names(X), trusted=trusted
        )
        inputs, training = learning.inputs, learning.training
        if not len(inputs.schema):
            reasons = "; ".join(f"'{name}': {reason}" for name, reason in list(inputs.carried.items())[:6])
            raise SutureError(f"No column can be a predictor ({reasons}). Add measurements to the table.")
        heed(notices_of_strays(frame, inputs.schema, trusted))
        with using_jobs(self.n_jobs):
            chain, chosen, keeps_rows = plan.fit(training)
            normal = training.normal_model()
        self.model_ = ClassifierModel(
            inputs,
            outcome.kind,
            chain,
            normal,
            keeps_rows or bool(learning.exposed),
            chosen,
            self._settings(seed),
        )
        return self

    def predict_proba(self, X: Any) -> Matrix:
        """Each row's probability of each of ``classes_``. Columns are matched by name; others are ignored."""
        values = self._read(X)[1]
        with using_jobs(self.n_jobs):
            return self.model_.predict(values)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's likeliest class or, for a model of ``suture fit``, the decision at its threshold."""
        risks, model = self.predict_proba(X), self.model_
        return self.classes_[model.rule().decide(risks) if model.card else risks.argmax(axis=1)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of `predict`. For an `Outcome` it allows for blank and censored rows."""
        self._check_fitted()
        kind = self.model_.kind
        if not isinstance(y, Outcome) and not kind.has_weights and kind.levels == kind.classes:
            return float(super().score(X, y, sample_weight))
        outcome = self.scorable(y)
        weights = outcome.weights() * (1 if sample_weight is None else np.asarray(sample_weight))
        right = self.predict(X) == kind.class_array[np.maximum(outcome.labels, 0)]
        return float(np.average(right, weights=weights))

    def scorable(self, y: Any) -> Outcome:
        """``y`` in the model's classes. It refuses an outcome that is not the one predicted."""
        kind = self.model_.kind
        if not isinstance(y, Outcome) and not kind.has_weights:
            return Outcome(kind, *kind.encode(as_series(y).to_frame(kind.target), Renaming()))
        same = ("event", "horizon")
        if (
            not isinstance(y, Outcome)
            or y.classes != kind.classes
            or any(y.kind.terms()[key] != kind.terms()[key] for key in same)
        ):
            raise SutureError(f"The model predicts {kind.describe()}. Give y as an Outcome of just that.")
        return y.checked_for_scoring()


def _check_kind(plan: Plan, kind: OutcomeKind) -> None:
    for stage in (plan.imputers, plan.selectors, plan.cleaners, plan.classifiers):
        for name, methods in stage.items():
            for method in methods if isinstance(methods, tuple) else (methods,):
                if method is not None and method.kinds is not None and kind.name not in method.kinds:
                    raise SutureError(
                        f"'{name}' does not take a {kind.name} outcome, only {listed(method.kinds)}. "
                        "Choose another method."
                    )


def as_model(given: Any) -> Any:
    """A method's name, or a method, as a `Classifier`. An estimator is left as it is."""
    return Classifier(estimator=given) if isinstance(given, str | ClassifierMethod) else given
