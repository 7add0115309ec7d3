"""`Imputer`: learn a table once, then fill its gaps and those of new rows."""

import warnings
from dataclasses import field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import OneToOneFeatureMixin, TransformerMixin

from suture.base.errors import SutureError, SutureWarning, listed
from suture.base.outputs import PathLike
from suture.base.parallel import using_jobs
from suture.base.questions import heed, stop_for
from suture.base.settings import Setting
from suture.base.states import UNSAVED, state
from suture.estimators.base import Inputs, TableEstimator
from suture.estimators.chain import Filling
from suture.estimators.choice import choose_imputer
from suture.estimators.fill_errors import estimate_fill_errors
from suture.estimators.learning import TrainingData, notices_of_strays
from suture.estimators.stages import as_list, candidates
from suture.estimators.visit_errors import VisitAmputer
from suture.estimators.visit_filling import ORDERS_VISITS, VisitModel
from suture.methods.contracts import ImputerMethod, Training
from suture.methods.default.blend import Blend
from suture.methods.imputers import IMPUTERS
from suture.sampling.groups import link_rows
from suture.sampling.seeds import seed_of
from suture.tables.checks.stray_cells import trusted_columns
from suture.tables.column_inference.vocabulary import may_name_patients
from suture.tables.matrix.containers import as_frame, has_names, like
from suture.tables.matrix.encoding import encode, with_fills
from suture.tables.matrix.schema import Schema
from suture.tables.patients import Patients, group_columns


@state("imputer")
class ImputerModel:
    inputs: Inputs
    filling: Filling | None
    chosen: dict[str, str]
    settings: dict[str, Any]
    exposed: tuple[str, ...] = field(default=(), metadata=UNSAVED)
    visits: VisitModel | None = None

    def fill(self, frame: pd.DataFrame, warn: bool = True) -> pd.DataFrame:
        """Every single fill is made here. A patient's rows must come together."""
        schema = self.inputs.schema
        if self.filling is None:
            return frame.copy()
        if self.visits is not None:
            return self.visits.fill(frame, schema, self.filling, warn)
        return with_fills(frame, schema, self.filling.transform(encode(frame, schema, warn=warn)))


class Imputer(OneToOneFeatureMixin, TransformerMixin, TableEstimator):
    """Fill the gaps in a table of numbers and categories.

    It returns what it was given (an array, or a pandas or polars frame) with only the gaps changed. Each fill
    is a level that training saw, or a number in the range that it saw. The default method keeps exact
    relations between columns, and a number that one determines may lie beyond that range. Identifiers, dates,
    free text and empty columns pass through, and are listed in ``carried_``.

    Where a key such as ``patient_id`` repeats, a row is also filled from that patient's earlier rows in the
    same table. The key and the visit are never filled.

    Parameters
    ----------
    method : str, estimator or list, default="default"
        A name from ``suture methods``, perhaps with parameters (``"knn:k=5"``), or a scikit-learn imputer.
        A list, or ``"all"``, chooses by the error on hidden cells.
    visit : str, default=None
        The column with each visit's date, time or number, where none is plain. ``"rows"`` says that each
        patient's rows stand earliest first, and ``"none"`` that they have no order.
    later_visits : bool, default=False
        Fill a row from the patient's later visits too. That is more accurate, but before a predictor it
        would leak the future.
    trust : str, list of str or True, default=None
        Columns whose far values, or two heaps of values, are real; True for all. Elsewhere such a value is
        taken for a slip or another unit, and is not learnt from.
    n_jobs : int, default=None
        How many cores to use; by default all. Results do not depend on it.
    random_state : int, RandomState or None, default=None
        The same seed gives the same fills.

    Attributes
    ----------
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
    >>> filled = Imputer(random_state=0).fit_transform(simulate_clinic(100).table)
    >>> int(filled.isna().sum().sum())
    0
    """

    def __init__(
        self,
        method: Any = "default",
        *,
        visit: str | None = None,
        later_visits: bool = False,
        trust: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.method = method
        self.visit = visit
        self.later_visits = later_visits
        self.trust = trust
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Learn from ``X``. ``y`` is ignored: a fill never depends on the outcome.

        ``groups`` labels each row's patient, where ``X`` has no key that does.
        """
        methods, frame, seed = self._candidates(), as_frame(X), seed_of(self.random_state)
        patients, trusted = _patients(frame, groups), trusted_columns(self.trust, frame)
        stop_for(patients.notices)
        learning = TrainingData.of(
            frame, patients, None, purpose="fill", seed=seed, named=has_names(X), trusted=trusted
        )
        inputs, name, filling = learning.inputs, next(iter(methods)), None
        heed(notices_of_strays(frame, inputs.schema, trusted))
        visits = self._visit_model(frame, patients, groups, inputs.schema)
        if len(inputs.schema):
            with using_jobs(self.n_jobs):
                name, filling, visits = _fit(methods, learning.training, visits, frame)
        if visits:
            inputs = replace(inputs, carried=dict.fromkeys(visits.timing, ORDERS_VISITS) | inputs.carried)
        chosen, settings = {"imputer": name}, self._settings(seed)
        self.model_ = ImputerModel(inputs, filling, chosen, settings, learning.exposed, visits)
        return self

    def transform(self, X: Any) -> Any:
        """``X`` with its gaps filled. A row is filled from its patient's rows and the training rows alone."""
        frame = self._named(X)
        with using_jobs(self.n_jobs):
            frame = self.model_.fill(frame)
        return self._in_training_order(like(X, frame), frame)

    def estimate_errors(self, X: Any, groups: Any = None) -> pd.DataFrame:
        """For each column of ``X`` with gaps, the error to expect in its fills, beside mean/mode filling's.

        The method is fitted again on parts of ``X``, and scored on cells hidden in the other rows; rows of
        one of the ``groups`` stay together. An error is a root mean square, or a category's share wrong.
        """
        (frame, values), schema, visits = self._read(X), self.model_.inputs.schema, self.model_.visits
        patients = visits.patients(frame) if visits and groups is None else Patients.of(frame, None, groups)
        seed, label = self.model_.settings["random_state"], "Estimating the fills' error"
        training = Training.of(values, schema, seed, groups=link_rows(values, patients.labels))
        with using_jobs(self.n_jobs):
            if visits is None:
                return estimate_fill_errors(self._in_use(), training, label=label)
            frame, training = visits.sample(frame, replace(training, patients=training.groups))
            amputer, method = VisitAmputer.of(visits, frame, training), visits.adapted(self._in_use(), schema)
            errors = estimate_fill_errors(method, amputer.table, label=label, amputer=amputer)
        errors = amputer.with_copies(errors, training.values)
        return errors.assign(gaps=pd.Series(np.isnan(values).sum(axis=0), schema.names)[errors.index])

    def save(self, path: PathLike) -> None:
        self._check_fitted()
        name = self.chosen_["imputer"]
        if self._in_use().keeps_rows and "all" in as_list(self.method) and name not in as_list(self.method):
            raise SutureError(f"'{name}' was chosen, and it keeps training rows. Name it to save it.")
        exposed = () if self._in_use().keeps_rows else self.model_.exposed
        if exposed and len(exposed) < len(self.model_.inputs.schema):
            raise SutureError(
                f"Under five patients inform {listed(exposed)}, so a saved imputer would give their records "
                "away. Fit it without those columns."
            )
        if exposed:
            message = "The table has too few patients to hide among. Guard the saved imputer as patient data."
            warnings.warn(message, SutureWarning, stacklevel=2)
        super().save(path)

    def _visit_model(
        self, frame: pd.DataFrame, patients: Patients, groups: Any, schema: Schema
    ) -> VisitModel | None:
        """None unless a key in the frame shows that patients have several rows."""
        if not (patients.key and patients.repeats and (self.visit or patients.have_visits(frame))):
            if self.visit:
                raise SutureError(
                    f"{Setting('visit')} orders a patient's rows, but no column names a patient twice. "
                    "Give the table a key, such as 'patient_id'."
                )
            return None
        visits = patients.visits(frame, self.visit)
        if not self.later_visits:
            consequence = "so they share only their constant columns"
            heed(replace(one, is_open=False, consequence=consequence) for one in visits.questions)
        keys = group_columns(frame, groups) if isinstance(groups, str) else [patients.key]
        return VisitModel.of(frame, keys, visits, schema, bool(self.later_visits))

    def _candidates(self) -> dict[str, ImputerMethod]:
        methods = candidates(self.method, IMPUTERS, outcome=False)
        if supervised := [name for name, method in methods.items() if method.uses_outcome]:
            raise SutureError(
                f"The imputer {listed(supervised)} fills from the outcome, and so would leak it. "
                f"Use it inside a model, as its {Setting('imputer', supervised[0])}."
            )
        return methods

    def _in_use(self) -> ImputerMethod:
        return self._candidates()[self.chosen_["imputer"]]

    def _in_training_order(self, result: Any, frame: pd.DataFrame) -> Any:
        """set_output renames columns by position, so under it they must come in the training order."""
        from sklearn import get_config

        output = getattr(self, "_sklearn_output_config", {}).get(
            "transform", get_config()["transform_output"]
        )
        names = list(self.model_.inputs.names)
        if output == "default" or isinstance(result, np.ndarray) or list(frame.columns) == names:
            return result
        return frame.reindex(columns=names)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _patients(frame: pd.DataFrame, groups: Any) -> Patients:
    """A key with gaps may be a category that wants filling, unless the user or its name says otherwise."""
    patients = Patients.of(frame, None, groups)
    if not (patients.key and frame[patients.key].hasnans):
        return patients
    is_named = isinstance(groups, str) or may_name_patients(patients.key)
    return patients if is_named and patients.have_visits(frame) else replace(patients, key=None)


def _fit(
    methods: dict[str, ImputerMethod], training: Training, visits: VisitModel | None, frame: pd.DataFrame
) -> tuple[str, Filling, VisitModel | None]:
    """The best method's name and state, and ``visits`` with the history that it uses."""
    schema = training.schema
    if visits is None:
        name = choose_imputer(methods, training)
        return name, Filling(schema, methods[name].fit(training)), None
    frame, training = visits.sample(frame, training)
    timeline = visits.timeline(frame)
    shared = visits.widened(frame, training, timeline)
    defaults = [name for name, method in methods.items() if isinstance(method, Blend)]
    learnt = visits.with_history(shared, timeline) if defaults else visits
    amputer = VisitAmputer.of(learnt, frame, training)
    adapted = {name: learnt.adapted(method, schema) for name, method in methods.items()}
    name = choose_imputer(adapted, amputer.table, amputer=amputer)
    if name not in defaults:
        return name, Filling(schema, methods[name].fit(shared)), visits
    return name, Filling(amputer.table.schema, adapted[name].fit(amputer.table)), learnt
