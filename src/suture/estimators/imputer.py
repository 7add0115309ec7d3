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
from suture.base.questions import heed
from suture.base.settings import Setting
from suture.base.states import UNSAVED, state
from suture.estimators.base import Inputs, TableEstimator
from suture.estimators.chain import Filling
from suture.estimators.choice import choose_imputer
from suture.estimators.fill_errors import estimate_fill_errors
from suture.estimators.learning import TrainingData, notices_of_strays
from suture.estimators.stages import as_list, candidates
from suture.methods.contracts import ImputerMethod, Training
from suture.methods.imputers import IMPUTERS
from suture.sampling.groups import link_rows
from suture.sampling.seeds import seed_of
from suture.tables.checks.stray_cells import trusted_columns
from suture.tables.matrix.containers import as_frame, has_names, like
from suture.tables.matrix.encoding import with_fills
from suture.tables.patients import Patients


@state("imputer")
class ImputerModel:
    inputs: Inputs
    filling: Filling | None
    chosen: dict[str, str]
    settings: dict[str, Any]
    exposed: tuple[str, ...] = field(default=(), metadata=UNSAVED)


class Imputer(OneToOneFeatureMixin, TransformerMixin, TableEstimator):
    """Fill the gaps in a table of numbers and categories.

    It returns what it was given (an array, or a pandas or polars frame) with only the gaps changed. Each fill
    is a level that training saw, or a number in the range that it saw. Identifiers, dates, free text and
    empty columns pass through, and are listed in ``carried_``.

    Parameters
    ----------
    method : str, estimator or list, default="default"
        A name from ``suture methods``, perhaps with parameters (``"knn:k=5"``), or a scikit-learn imputer.
        A list, or ``"all"``, chooses by the error on hidden cells.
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
        trust: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.method = method
        self.trust = trust
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Learn from ``X``. ``y`` is ignored: a fill never depends on the outcome.

        ``groups`` labels each row's patient, where ``X`` has no key that does.
        """
        methods, frame, seed = self._candidates(), as_frame(X), seed_of(self.random_state)
        grouping = Patients.of(frame, None, groups)
        if grouping.key and frame[grouping.key].hasnans:  # It may be a category, whose gaps want filling.
            grouping = replace(grouping, key=None)
        trusted = trusted_columns(self.trust, frame)
        learning = TrainingData.of(
            frame, grouping, None, purpose="fill", seed=seed, named=has_names(X), trusted=trusted
        )
        inputs, name, filling = learning.inputs, next(iter(methods)), None
        heed(notices_of_strays(frame, inputs.schema, trusted))
        if len(inputs.schema):
            with using_jobs(self.n_jobs):
                name = choose_imputer(methods, learning.training)
                filling = Filling(inputs.schema, methods[name].fit(learning.training))
        self.model_ = ImputerModel(inputs, filling, {"imputer": name}, self._settings(seed), learning.exposed)
        return self

    def transform(self, X: Any) -> Any:
        """``X`` with its gaps filled. Each row is filled from itself and the training rows alone."""
        frame, values = self._read(X)
        if self.model_.filling is not None:
            with using_jobs(self.n_jobs):
                frame = with_fills(frame, self.model_.inputs.schema, self.model_.filling.transform(values))
        return self._in_training_order(like(X, frame), frame)

    def estimate_errors(self, X: Any, groups: Any = None) -> pd.DataFrame:
        """For each column of ``X`` with gaps, the error to expect in its fills, beside mean/mode filling's.

        The method is fitted again on parts of ``X``, and scored on cells hidden in the other rows; rows of
        one of the ``groups`` stay together. An error is a root mean square, or a category's share wrong.
        """
        (frame, values), schema = self._read(X), self.model_.inputs.schema
        training = Training.of(
            values,
            schema,
            self.model_.settings["random_state"],
            groups=link_rows(values, Patients.of(frame, None, groups).labels),
        )
        with using_jobs(self.n_jobs):
            return estimate_fill_errors(self._in_use(), training, label="Estimating the fills' error")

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
