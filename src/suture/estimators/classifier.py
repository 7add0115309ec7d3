"""`Classifier`: from a table with gaps to calibrated risks."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin

from suture.base.arrays import Level, Matrix
from suture.base.errors import SutureError, SutureWarning, counted, listed
from suture.base.parallel import in_chunks, using_jobs
from suture.base.questions import heed
from suture.base.settings import Setting
from suture.base.states import state
from suture.engines.normal import NormalModel
from suture.estimators.base import Inputs, TableEstimator
from suture.estimators.card import Card
from suture.estimators.carrying import Carrying
from suture.estimators.chain import SCORE_FLOOR, FittedChain, two_classes
from suture.estimators.choice import ChooseBy, Plan
from suture.estimators.earlier_visits import earlier_values, encode_earlier, split_earlier
from suture.estimators.landmark import Landmark
from suture.estimators.learning import Purpose, TrainingData, find_patients, notices_of_strays
from suture.estimators.stages import as_list
from suture.methods.contracts import ClassifierMethod
from suture.methods.default.equation import Equation, FittedEquation
from suture.methods.default.equation_text import recalibration_text
from suture.outcomes import BLANK, Outcome, OutcomeKind, describe_counts
from suture.outcomes.horizons import Horizons, check_within, read_horizons, read_times_asked
from suture.outcomes.kind import Renaming
from suture.outcomes.levels import as_series
from suture.outcomes.rule import Rule
from suture.sampling.seeds import seed_of
from suture.tables.checks.stray_cells import StrayCells, stray_notices, trusted_columns
from suture.tables.column_inference.decisions import Decisions
from suture.tables.matrix.containers import as_frame, has_names
from suture.tables.patients import Visits


@state("classifier")
class ClassifierModel:
    """All that a fitted `Classifier` knows. ``normal`` says what a row's gaps could hold.

    It ``keeps_rows`` if a method does, or if some of it rests on under five patients. ``carrying`` fills
    gaps from a patient's earlier visits, before any other step.
    """

    inputs: Inputs
    kind: OutcomeKind
    chain: FittedChain
    normal: NormalModel
    keeps_rows: bool
    chosen: dict[str, str]
    settings: dict[str, Any]
    card: Card | None = None
    carrying: Carrying | None = None

    @property
    def classes(self) -> tuple[Level, ...]:
        return self.kind.classes

    @property
    def landmark(self) -> Landmark | None:
        return self.card.landmark if self.card else None

    @property
    def event(self) -> int | None:
        return self.kind.rule().event

    def rule(self, threshold: float | None = None) -> Rule:
        """How it decides: at the ``threshold`` given, or else at the one that it was validated with."""
        return self.kind.rule(self.card.threshold if threshold is None and self.card else threshold)

    def visits_in(self, frame: pd.DataFrame) -> Visits | None:
        """New rows as visits, if the model fills from earlier ones and the frame says whose and when."""
        order = self.card.visit_order if self.card else None
        return order.visits(frame) if order else None

    def carried(self, values: Matrix, earlier: Matrix | None) -> Matrix:
        """Encoded rows as `predict` takes them: with the fills that their ``earlier`` values give."""
        return values if self.carrying is None or earlier is None else self.carrying.fill(values, earlier)

    def predict(self, values: Matrix) -> Matrix:
        """Each encoded row's probability of each class."""
        return self.chain.predict(values) if len(values) else np.empty((0, len(self.classes)))

    def predict_horizons(self, values: Matrix) -> list[tuple[OutcomeKind, Matrix]]:
        """What `predict` would give at each horizon, with the outcome at that horizon."""
        if len(horizons := self.kind.horizons) < 2 or not len(values):
            return [
                (kind, in_chunks(self.predict, values))
                for kind in [*map(self.kind.at, horizons[:-1]), self.kind]
            ]
        curves = self.chain.incidences(values, np.array(horizons))[:, 0].T
        return [
            (self.kind.at(time), two_classes(risks)) for time, risks in zip(horizons, curves, strict=True)
        ]

    def predict_curves(self, values: Matrix) -> tuple[Matrix, Matrix | None]:
        """What `predict` gives and, from a model of curves, the event's risk at each of the kind's times."""
        if self.chain.curves is None:
            return self.predict(values), None
        curves = self.chain.incidences(values, self.kind.times)[:, 0]
        return two_classes(curves[:, -1]), curves

    def check_times(self, times: Sequence[float]) -> None:
        """Refuse a time for which the model has no risk."""
        if (curves := self.chain.curves) is not None:
            check_within(times, curves.baseline.longest)
        elif not {*times} <= {*self.kind.horizons}:
            raise SutureError(
                f"This model knows only {self.kind.describe()}. "
                "For any other time, fit the default model or 'cox'."
            )

    def at(self, horizons: Horizons) -> Self:
        """The same model, asked for other horizons. Without any it is as it was."""
        if not (times := read_horizons(horizons)):
            return self
        kind, curves = self.kind.with_horizons(times), self.chain.curves
        self.check_times(times)
        chain = replace(self.chain, predictor=replace(curves, horizon=times[-1])) if curves else self.chain
        return replace(self, kind=kind, chain=chain, card=self.card and self.card.with_horizons(times))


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
    _state: ClassVar[type[ClassifierModel]] = ClassifierModel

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
        kind, calibration = self.model_.kind, self.model_.chain.calibration
        text = predictor.text(kind.headline[0], kind.horizons)
        if calibration is None:
            return text
        shift = calibration.intercepts[0] * (1 if kind.headline[0] else -1)
        return f"{text}\n{recalibration_text(shift, calibration.weights[0], SCORE_FLOOR)}"

    def plan(self, kind: OutcomeKind | None = None) -> Plan:
        """The candidates for each stage. It raises at once for a name or a parameter that is wrong."""
        return Plan.of(self.imputer, self.selector, self.cleaner, self.estimator, self.choose_by, kind)

    def learnable(self, outcome: Outcome) -> Outcome:
        """The outcome as its methods can learn it. One that knows only classes has a single horizon."""
        plan = self.plan(outcome.kind)
        plan.check_kind(outcome.kind)
        if len(horizons := outcome.kind.horizons) < 2 or not (names := plan.knowing_only_classes):
            return outcome
        if outcome.has_round_horizons:
            return outcome.of_kind(outcome.kind.with_horizons(horizons[-1:]))
        raise SutureError(
            f"{listed(names, 3)} can learn only one horizon, and separate fits would give risks that "
            f"fall with time. Give one {Setting('horizon')}, or use the default model or 'cox'."
        )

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
        self.plan()
        frame, earlier = split_earlier(as_frame(X))
        outcome, seed = self.learnable(Outcome.of(y)), seed_of(self.random_state)
        plan = self.plan(outcome.kind)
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
            carrying, known = None, training
            if earlier is not None:
                before = encode_earlier(earlier[outcome.labels != BLANK], inputs.schema)
                # An equation's intervals allow for its own imputations, and would not for estimates.
                if carrying := Carrying.fit(training, before, only_constants=bool(vital)):
                    known = replace(training, values=carrying.known(training.values, before))
                    training = replace(training, values=carrying.fill(training.values, before))
            chain, chosen, keeps_rows = plan.fit(training)
            normal = known.normal_model()
        self.model_ = self._state(
            inputs,
            outcome.kind,
            chain,
            normal,
            keeps_rows or bool(learning.exposed),
            chosen,
            self._settings(seed),
            carrying=carrying,
        )
        return self

    def _read(self, table: Any) -> tuple[pd.DataFrame, Matrix]:
        self._check_fitted()
        landmark, frame = self.model_.landmark, as_frame(table)
        if landmark and landmark.are_visits(frame):
            raise SutureError(f"{landmark.describe()} Give a table of visits to suture.predict.")
        frame, values = super()._read(table)
        visits = self.model_.visits_in(frame) if self.model_.carrying else None
        return frame, self.model_.carried(values, earlier_values(values, visits) if visits else None)

    def predict_proba(self, X: Any) -> Matrix:
        """Each row's probability of each of ``classes_``. Columns are matched by name; others are ignored."""
        values = self._read(X)[1]
        with using_jobs(self.n_jobs):
            return self.model_.predict(values)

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
        """Each row's likeliest class or, for a model of ``suture fit``, the decision at its threshold."""
        risks, model = self.predict_proba(X), self.model_
        return self.classes_[model.rule().decide(risks) if model.card else risks.argmax(axis=1)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of `predict`. For an `Outcome` it allows for blank and censored rows."""
        self._check_fitted()
        kind = self.model_.kind
        if not isinstance(y, Outcome) and not kind.has_weights and kind.levels == kind.classes:
            return float(super().score(X, y, sample_weight))
        outcome = self.scorable(X, y)
        weights = outcome.weights() * (1 if sample_weight is None else np.asarray(sample_weight))
        right = self.predict(X) == kind.class_array[np.maximum(outcome.labels, 0)]
        return float(np.average(right, weights=weights))

    def scorable(self, X: Any, y: Any) -> Outcome:
        """``y`` in the model's classes. It refuses an outcome that is not the one predicted."""
        kind = self.model_.kind
        if not isinstance(y, Outcome) and not kind.has_weights:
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


def as_model(given: Any) -> Any:
    """A method's name, or a method, as a `Classifier`. An estimator is left as it is."""
    return Classifier(estimator=given) if isinstance(given, str | ClassifierMethod) else given
