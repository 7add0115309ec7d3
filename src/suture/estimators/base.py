"""What the estimators share: reading their input, their seed, and saving."""

from dataclasses import field
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from suture.base.archive import write_archive
from suture.base.arrays import Matrix
from suture.base.errors import SutureError, listed
from suture.base.outputs import PathLike, check_outputs, staged_outputs
from suture.base.states import UNSAVED, state
from suture.tables.matrix.containers import as_frame, has_names
from suture.tables.matrix.encoding import encode
from suture.tables.matrix.schema import Schema

UNUSED = "not chosen for the model"


@state("inputs")
class Inputs:
    """The training table's columns: those that are modelled, and why each other one is only carried.

    Where a model uses only some columns, ``candidates`` has all that it chose among, until it is saved.
    """

    names: tuple[str, ...]
    named: bool
    schema: Schema
    carried: dict[str, str]
    candidates: Schema | None = field(default=None, compare=False, metadata=UNSAVED)

    @property
    def unused(self) -> list[str]:
        """The candidates that the model did not choose. Whoever still gives one makes no mistake."""
        return [name for name, reason in self.carried.items() if reason == UNUSED]


class TableEstimator(BaseEstimator):
    """An estimator whose whole fitted state is ``model_``, a state with ``inputs`` and ``chosen``."""

    model_: Any
    random_state: Any

    @property
    def n_features_in_(self) -> int:
        return len(self.model_.inputs.names)

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not self.model_.inputs.named:
            raise AttributeError("The training table had no column names.")
        return np.array(self.model_.inputs.names, dtype=object)

    @property
    def carried_(self) -> dict[str, str]:
        """The columns that are passed through unmodelled, each with the reason."""
        return dict(self.model_.inputs.carried)

    @property
    def chosen_(self) -> dict[str, str]:
        """The method in use at each stage."""
        return dict(self.model_.chosen)

    def save(self, path: PathLike) -> None:
        """Write a model file, which `suture.load` opens. It holds JSON and arrays, and no code."""
        self._check_fitted()
        check_outputs([path], [])
        with staged_outputs() as stage:
            write_archive(self.model_, stage(path))

    @classmethod
    def from_state(cls, model: Any) -> Self:
        estimator = cls(
            **{
                name: list(value) if isinstance(value, tuple) else value
                for name, value in model.settings.items()
            }
        )
        estimator.model_ = model
        return estimator

    def _settings(self, seed: int) -> dict[str, Any]:
        """The parameters that would fit this model again, as a model file holds them."""
        given = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in self.get_params(deep=False).items()
        }
        return given | {"random_state": seed, "n_jobs": None}

    def _check_fitted(self) -> None:
        if not hasattr(self, "model_"):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _read(self, table: Any) -> tuple[pd.DataFrame, Matrix]:
        """New rows as a frame with the training table's names, and as a matrix."""
        frame = self._named(table)
        return frame, encode(frame, self.model_.inputs.schema)

    def _named(self, table: Any) -> pd.DataFrame:
        self._check_fitted()
        inputs, frame = self.model_.inputs, as_frame(table)
        if not (inputs.named and has_names(table)):
            if frame.shape[1] != len(inputs.names):
                raise SutureError(
                    f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting "
                    f"{len(inputs.names)} features as input: {listed(inputs.names)}."
                )
            frame = frame.set_axis(inputs.names, axis="columns")
        return frame

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
