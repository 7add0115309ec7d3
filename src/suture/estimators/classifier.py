"""`Classifier`: from a table with gaps to calibrated risks."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from suture.base.arrays import Level, Matrix
from suture.base.errors import SutureError, SutureWarning, counted
from suture.base.states import state
from suture.engines.normal import NormalModel
from suture.estimators.base import Inputs, TableEstimator
from suture.estimators.card import Card
from suture.estimators.chain import FittedChain
from suture.estimators.choice import ChooseBy, Plan
from suture.methods.contracts import Training
from suture.sampling.groups import link_rows
from suture.sampling.parallel import using_jobs
from suture.sampling.seeds import seed_of
from suture.tables.containers import as_frame, has_names
from suture.tables.decisions import Decisions
from suture.tables.encoding import encode
from suture.tables.outcome import BLANK, Outcome, describe_counts


@state("classifier")
class ClassifierModel:
    """All that a fitted `Classifier` knows. ``normal`` says what a row's gaps could hold."""

    inputs: Inputs
    classes: tuple[Level, ...]
    event: int | None
    chain: FittedChain
    normal: NormalModel
    keeps_rows: bool
    chosen: dict[str, str]
    settings: dict[str, Any]
    card: Card | None = None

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
    imputer
        Fills the gaps first. The default model needs none, and others get the normal model's fills.
    selector
        Chooses or combines columns. ``"missing-share+t-test"`` runs two in turn.
    cleaner
        Drops training rows.
    estimator
        The model itself. Its risks are calibrated on inner folds.
    choose_by
        How imputers are ranked: ``"hidden-cells"`` or ``"cluster-error"``. Other stages go by log loss.
    n_jobs
        How many cores to use; by default all. Results do not depend on it.
    random_state
        The same seed gives the same risks.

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
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.imputer = imputer
        self.selector = selector
        self.cleaner = cleaner
        self.estimator = estimator
        self.choose_by = choose_by
        self.n_jobs = n_jobs
        self.random_state = random_state

    @property
    def classes_(self) -> np.ndarray:
        classes = self.model_.classes
        return np.array(classes, dtype=object if isinstance(classes[-1], str) else None)

    @property
    def decisions_(self) -> Decisions | None:
        """How ``suture fit`` read its table. Pass it to `suture.read` to read new patients likewise."""
        return self.model_.card.decisions if self.model_.card else None

    def plan(self) -> Plan:
        """The candidates for each stage. It raises at once for a name or a parameter that is wrong."""
        return Plan.of(self.imputer, self.selector, self.cleaner, self.estimator, self.choose_by)

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn from the rows whose outcome is known. ``y`` holds classes, or is an `Outcome`.

        Rows of one of the ``groups``, such as a patient's visits, stay together in every inner fold.
        """
        plan, frame, outcome, seed = self.plan(), as_frame(X), Outcome.of(y), seed_of(self.random_state)
        check_lengths(len(frame), outcome, groups)
        if blank := int((outcome.labels == BLANK).sum()):
            warnings.warn(
                f"{counted(blank, 'row')} without an outcome left out.", SutureWarning, stacklevel=2
            )
        if sum(count > 0 for count in outcome.counts.values()) < 2:
            raise SutureError(
                f"The rows hold only one class ({describe_counts(outcome.counts)}), and two are needed."
            )
        known = outcome.known
        inputs = Inputs.of(frame[known], has_names(X))
        if not len(inputs.schema):
            reasons = "; ".join(f"'{name}': {reason}" for name, reason in list(inputs.carried.items())[:6])
            raise SutureError(f"No column can be a predictor ({reasons}). Add measurements to the table.")
        values = encode(frame[known], inputs.schema)
        linked = link_rows(values, None if groups is None else np.asarray(groups, dtype=object)[known])
        training = Training.of_outcome(values, inputs.schema, seed, outcome, linked)
        with using_jobs(self.n_jobs):
            chain, chosen, keeps_rows = plan.fit(training)
            normal = training.normal_model()
        self.model_ = ClassifierModel(
            inputs, outcome.classes, outcome.event, chain, normal, keeps_rows, chosen, self._settings(seed)
        )
        return self

    def predict_proba(self, X: Any) -> Matrix:
        """Each row's probability of each of ``classes_``. Columns are matched by name; others are ignored."""
        values = self._read(X)[1]
        with using_jobs(self.n_jobs):
            return self.model_.predict(values)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


def check_lengths(rows: int, outcome: Outcome, groups: Any) -> None:
    for what, given in (("outcomes", outcome), ("group labels", groups)):
        if given is not None and len(given) != rows:
            raise SutureError(f"There are {len(given):,} {what} for {rows:,} rows. Give one for each row.")
