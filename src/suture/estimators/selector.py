"""`Selector`: choose or combine a table's columns."""

from dataclasses import dataclass, replace
from typing import Any, Self

import narwhals as nw
import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin

from suture.base.errors import SutureError
from suture.base.outputs import PathLike
from suture.base.parallel import using_jobs
from suture.base.questions import heed
from suture.engines.design_effect import are_unequal
from suture.estimators.base import Inputs, TableEstimator
from suture.estimators.chain import Filling
from suture.estimators.learning import TrainingData, check_length, check_weights, notices_of_strays
from suture.estimators.records import in_fixed_order, with_copies_merged, without_weightless
from suture.estimators.stages import candidates
from suture.methods.contracts import Selection, SelectorMethod
from suture.methods.literature.selectors.kept import KeptColumns
from suture.methods.selectors import SELECTORS
from suture.outcomes import Outcome
from suture.outcomes.case_weights import case_weights_of
from suture.sampling.seeds import seed_of
from suture.tables.matrix.containers import as_frame, has_names
from suture.tables.patients import Patients


@dataclass(frozen=True)
class SelectorModel:
    """``filling`` is there only for a selection that computes new columns."""

    inputs: Inputs
    filling: Filling | None
    selection: Selection
    chosen: dict[str, str]


class Selector(TransformerMixin, TableEstimator):
    """Choose or combine the columns of a table of numbers, categories and gaps.

    Chosen columns come back as they were given, gaps included. Where a method needs complete rows, the normal
    model fills them for its own use. Identifiers, dates, free text and empty columns are never chosen, and
    are listed in ``carried_``. Most methods read the outcome, so validate a selector inside a pipeline, or
    as ``Classifier(selector=...)``.

    Parameters
    ----------
    method : str, default="t-test"
        A selector's name from ``suture methods``, perhaps with parameters (``"t-test:k=5"``).
    random_state : int, RandomState or None, default=None
        The same seed gives the same columns.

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
    >>> table = simulate_clinic(300).table
    >>> Selector("t-test:k=3").fit_transform(table.drop(columns="died"), table["died"]).shape
    (300, 3)
    """

    model_: SelectorModel

    def __init__(self, method: str = "t-test", *, random_state: Any = None) -> None:
        self.method = method
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from ``X`` and, if the method uses the outcome, only from the rows where ``y`` is known.

        ``sample_weight`` says how much of the population each row stands for.
        """
        method, frame, seed = self._method(), as_frame(X), seed_of(self.random_state)
        outcome = (self._outcome if method.uses_outcome else _weights_alone)(y, len(frame), sample_weight)
        frame, outcome, _ = without_weightless(frame, outcome, None)
        grouping = Patients.of(frame, None)
        check_weights(frame, outcome, grouping)
        frame, outcome, grouping = with_copies_merged(frame, outcome, grouping)
        needed = outcome if method.uses_outcome or are_unequal(case_weights_of(outcome)) else None
        learning = TrainingData.of(frame, grouping, needed, purpose="describe", seed=seed, named=has_names(X))
        inputs, training, filling = learning.inputs, in_fixed_order(learning.training).classified(), None
        if not len(inputs.schema):
            raise SutureError("The table has no column of numbers or categories to choose. Add some.")
        heed(notices_of_strays(frame, inputs.schema))
        with using_jobs(None):
            if not method.takes_gaps:
                filling = Filling(inputs.schema, training.normal_model())
                training = replace(training, values=filling.transform(training.values))
            selection = method.fit(training)
        filling = None if isinstance(selection, KeptColumns) else filling
        self.model_ = SelectorModel(inputs, filling, selection, {"selector": self.method})
        return self

    def transform(self, X: Any) -> Any:
        """The columns of `get_feature_names_out`, in the kind of container that ``X`` is."""
        (frame, values), model = self._read(X), self.model_
        names = model.selection.schema.names
        if model.filling is None:
            other_library = has_names(X) and not isinstance(X, pd.DataFrame) and model.inputs.named
            return nw.from_native(X).select(names).to_native() if other_library else _like(X, frame[names])
        combined = model.selection.transform(model.filling.transform(values))
        return _like(X, pd.DataFrame(combined, index=frame.index, columns=names))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """``input_features`` names the columns of a training table that had no names."""
        self._check_fitted()
        inputs = self.model_.inputs
        given = inputs.names if input_features is None else tuple(input_features)
        if len(given) != len(inputs.names) or (inputs.named and given != inputs.names):
            raise SutureError("input_features should have one name for each training column, in their order.")
        renamed = dict(zip(inputs.names, given, strict=True))
        return np.array(
            [renamed.get(name, name) for name in self.model_.selection.schema.names], dtype=object
        )

    def save(self, path: PathLike) -> None:
        raise SutureError("A selector is saved as part of a model. Save Classifier(selector=...) instead.")

    def _method(self) -> SelectorMethod:
        methods = list(candidates(self.method, SELECTORS).values()) if isinstance(self.method, str) else []
        if len(methods) != 1 or not isinstance(methods[0], SelectorMethod):
            raise SutureError("A Selector takes one method's name. Classifier(selector=...) takes several.")
        return methods[0]

    def _outcome(self, y: Any, rows: int, weights: Any) -> Outcome:
        if y is None:
            raise SutureError(
                f"The selector '{self.method}' requires y to be passed, but the target y is None."
            )
        outcome = Outcome.of(y, weights=weights)
        check_length(outcome, rows)
        if sum(count > 0 for count in outcome.counts.values()) < 2:
            raise SutureError(f"The rows hold only one class, and the selector '{self.method}' needs two.")
        return outcome


def _weights_alone(y: Any, rows: int, weights: Any) -> Outcome:
    """For a method that reads no outcome: any case weights, on an outcome that is the same in every row."""
    if isinstance(y, Outcome):
        weights = y.weighted(weights).case_weights
    return Outcome.of(np.zeros(rows), continuous=True, weights=weights)


def _like(table: Any, frame: pd.DataFrame) -> Any:
    """``frame``, whatever its columns, in the kind of container that ``table`` is."""
    import pyarrow

    if isinstance(table, pd.DataFrame):
        return frame
    if not has_names(table):
        return frame.to_numpy()
    arrow = pyarrow.Table.from_pandas(frame, preserve_index=False)
    return nw.from_arrow(arrow, backend=nw.get_native_namespace(table)).to_native()
