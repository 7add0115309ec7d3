"""`Imputer`: learn a table once, then fill its gaps and those of new rows."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import OneToOneFeatureMixin, TransformerMixin

from suture.base.errors import SutureError, listed
from suture.base.outputs import PathLike
from suture.base.states import state
from suture.estimators.base import Inputs, TableEstimator
from suture.estimators.chain import Filling
from suture.estimators.choice import choose_imputer
from suture.estimators.fill_errors import estimate_fill_errors
from suture.estimators.stages import as_list, candidates
from suture.methods.contracts import ImputerMethod, Training
from suture.methods.imputers import IMPUTERS
from suture.sampling.groups import link_rows
from suture.sampling.parallel import using_jobs
from suture.sampling.seeds import seed_of
from suture.tables.containers import as_frame, has_names, like
from suture.tables.encoding import encode, with_fills


@state("imputer")
class ImputerModel:
    inputs: Inputs
    filling: Filling | None
    chosen: dict[str, str]
    settings: dict[str, Any]


class Imputer(OneToOneFeatureMixin, TransformerMixin, TableEstimator):
    """Fill the gaps in a table of numbers and categories.

    It returns what it was given (an array, or a pandas or polars frame) with only the gaps changed. Each fill
    is a level that training saw, or a number in the range that it saw. Identifiers, dates, free text and
    empty columns pass through, and are listed in ``carried_``.

    Parameters
    ----------
    method
        A name from ``suture methods``, perhaps with parameters (``"knn:k=5"``), or a scikit-learn imputer.
        A list, or ``"all"``, chooses by the error on hidden cells.
    n_jobs
        How many cores to use; by default all. Results do not depend on it.
    random_state
        The same seed gives the same fills.

    Examples
    --------
    >>> from suture import simulate_clinic
    >>> filled = Imputer(random_state=0).fit_transform(simulate_clinic(100).table)
    >>> int(filled.isna().sum().sum())
    0
    """

    def __init__(
        self, method: Any = "default", *, n_jobs: int | None = None, random_state: Any = None
    ) -> None:
        self.method = method
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from ``X``. ``y`` is ignored: a fill never depends on the outcome."""
        methods, frame, seed = self._candidates(), as_frame(X), seed_of(self.random_state)
        inputs = Inputs.of(frame, has_names(X))
        name, filling = next(iter(methods)), None
        if len(inputs.schema):
            values = encode(frame, inputs.schema)
            groups = link_rows(values) if len(methods) > 1 else None
            training = Training.of(values, inputs.schema, seed, groups=groups)
            with using_jobs(self.n_jobs):
                name = choose_imputer(methods, training)
                filling = Filling(inputs.schema, methods[name].fit(training))
        self.model_ = ImputerModel(inputs, filling, {"imputer": name}, self._settings(seed))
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
        values, schema = self._read(X)[1], self.model_.inputs.schema
        training = Training.of(
            values, schema, self.model_.settings["random_state"], groups=link_rows(values, groups)
        )
        with using_jobs(self.n_jobs):
            return estimate_fill_errors(self._in_use(), training, label="Estimating the fills' error")

    def save(self, path: PathLike) -> None:
        self._check_fitted()
        name = self.chosen_["imputer"]
        if self._in_use().keeps_rows and "all" in as_list(self.method) and name not in as_list(self.method):
            raise SutureError(f"'{name}' was chosen, and it keeps training rows. Name it to save it.")
        super().save(path)

    def _candidates(self) -> dict[str, ImputerMethod]:
        methods = candidates(self.method, IMPUTERS, outcome=False)
        if supervised := [name for name, method in methods.items() if method.uses_outcome]:
            raise SutureError(
                f"The imputer {listed(supervised)} fills from the outcome, and so would leak it. "
                "Use it inside a model: `suture fit --imputer`, or Classifier(imputer=...)."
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
