"""What the rest of suture may ask of an outcome, whatever its kind."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Level, Mask, Matrix, Vector
from suture.base.errors import SutureError
from suture.base.settings import Setting
from suture.engines.design_effect import are_unequal
from suture.metrics.estimates import Estimate
from suture.outcomes import margins
from suture.outcomes.rule import Rule

if TYPE_CHECKING:
    from suture.base.notices import Notice
    from suture.engines.losses import Loss
    from suture.outcomes.follow_up import FollowUp
    from suture.outcomes.outcome import Outcome
    from suture.tables.matrix.schema import Schema
    from suture.tables.patients import Patients


ALL = "All"
"""The column of Table 1 that holds every row."""


@dataclass(frozen=True)
class Predictions:
    """What a metric scores: each row's outcome, outputs, weight and fold, and the rule that decides."""

    outcome: Outcome
    predicted: Matrix
    weights: Vector
    folds: Indices
    rule: Rule

    @property
    def labels(self) -> Indices:
        """A censored row, which weighs nothing, is put in the first class."""
        return np.maximum(self.outcome.labels, 0)

    @property
    def calls(self) -> Indices:
        return self.rule.decide(self.predicted)


@dataclass(frozen=True)
class Metric:
    """``estimate`` gives the value with each row's influence, from which all intervals follow.

    ``direction`` is 1 where more is better, -1 where less is, and 0 where neither holds. A metric that
    ``varies_with`` a class has no interval unless there are enough rows in and outside that class.
    ``hint`` tells a reader how to read it. One that ``has_unit`` is in the outcome's own.
    """

    label: str
    estimate: Callable[[Predictions], Estimate]
    direction: int = 1
    is_listed: bool = True
    is_compared: bool = False
    varies_with: int | None = None
    hint: str = ""
    has_unit: bool = False


@dataclass(frozen=True)
class Renaming:
    """The levels of another table that have each role, where it words them unlike the training table."""

    event: Sequence[Any] = ()
    competing: Sequence[Any] = ()
    censored: Sequence[Any] = ()

    def __bool__(self) -> bool:
        return bool(self.event or self.competing or self.censored)


class Observed(NamedTuple):
    """The fields of an `Outcome` that follow its kind."""

    labels: Indices
    follow_up: FollowUp | None = None
    numbers: Vector | None = None


class Comparison(NamedTuple):
    """A method, its name in a sentence, and its name above a narrow column."""

    method: str
    name: str
    heading: str


@dataclass(frozen=True)
class OutcomeKind(ABC):
    """An outcome apart from its rows. It is saved in every model.

    ``target`` names its column, or is empty. ``levels`` are that column's own, and ``classes`` name what
    a row's label stands for.
    """

    name: ClassVar[str]
    """What a method lists to say that it supports this kind."""
    is_censored: ClassVar[bool] = False
    """Whether rows can be lost, so that the others need censoring weights."""
    has_classes: ClassVar[bool] = True
    """Whether a model predicts each class's probability. Otherwise it predicts a number."""
    is_ordered: ClassVar[bool] = False
    """Whether the classes are the grades of a scale, lowest first."""
    output_word: ClassVar[str] = "risk"
    """What a table or a sentence calls a model's output."""
    leading: ClassVar[tuple[str, str]] = ("auc", "brier")
    """The metrics that say how well a model tells patients apart, and how large its errors are."""
    baseline: ClassVar[Comparison] = Comparison("logistic", "logistic regression", "Logistic")
    """The plain model that every other is held against."""

    target: str
    levels: tuple[Level, ...]
    classes: tuple[Level, ...]

    # Reading

    @property
    def time_column(self) -> str | None:
        return None

    def in_columns(self, target: str, time: str | None) -> Self:
        """The same outcome under the column names of another table."""
        if time is not None:
            raise SutureError(
                f"This model has no horizon, so it needs no time column. Leave out {Setting('time')}."
            )
        return replace(self, target=target)

    @abstractmethod
    def encode(self, frame: pd.DataFrame, renaming: Renaming) -> Observed:
        """The outcomes of another table's rows."""

    @abstractmethod
    def witness(self, outcome: Outcome) -> pd.Series:
        """What one patient's rows would share."""

    def questions(self, outcome: Outcome, frame: pd.DataFrame, patients: Patients) -> list[Notice]:
        """What must be asked before these rows can be taken as observations."""
        return []

    # Time

    @property
    def horizons(self) -> tuple[float, ...]:
        """The times by which risks are reported, in order."""
        return ()

    @property
    def times(self) -> Vector:
        """The times at which a validation keeps each curve."""
        return np.empty(0)

    def at(self, horizon: float) -> Self:
        """The same outcome, with its classes and decisions at another time."""
        return self.with_horizons([horizon])

    def with_horizons(self, horizons: Sequence[float]) -> Self:
        raise SutureError(
            f"This model was fitted without follow-up, so it has no horizon. Leave out {Setting('horizon')}."
        )

    @property
    def suffix(self) -> str:
        """What tells this horizon's columns from those of the others."""
        return ""

    # Fitting

    @abstractmethod
    def loss(self) -> Loss: ...

    @property
    def outputs(self) -> int:
        """How many columns a model predicts."""
        return len(self.classes)

    @abstractmethod
    def check_learnable(self, outcome: Outcome) -> None:
        """Refuse rows from which nothing can be learnt."""

    def cases(self, outcome: Outcome, groups: Indices) -> dict[Level, int]:
        """How many separate groups there are of each sort of case that a validation needs."""
        return {
            name: len(np.unique(groups[outcome.labels == at])) for at, name in enumerate(self.class_names)
        }

    def strata(self, outcome: Outcome) -> Indices:
        """What folds and samples keep in proportion."""
        return outcome.labels

    def given(self, outcome: Outcome, values: Matrix, schema: Schema) -> Outcome:
        """The outcome, with weights that allow for these predictors."""
        return outcome

    def weights(self, outcome: Outcome) -> Vector:
        """Each row's weight, which is 0 where its outcome is unknown."""
        return outcome.known.astype(float)

    # Scoring and deciding

    @abstractmethod
    def metrics(self, output: int | None = None) -> Mapping[str, Metric]:
        """The metrics of the whole outcome, or of one ``output`` alone."""

    def allow_for_weights(self, outcome: Outcome, estimate: Estimate) -> Estimate:
        """The estimate, with each row's influence through the weights, where those were estimated too.

        Unequal case weights leave much of its variance to a few rows.
        """
        weights = outcome.case_weights
        is_weighted = weights is not None and are_unequal(weights[weights > 0])
        return estimate.with_heavy_tails() if is_weighted else estimate

    def scorable(self, outcome: Outcome) -> Mask:
        """The rows that the weighted ones stand for."""
        return outcome.known

    def can_be_scored(self, outcome: Outcome) -> bool:
        return True

    @abstractmethod
    def rule(self, threshold: float | None = None) -> Rule:
        """How predictions become a decision. It refuses a threshold that makes no sense."""

    @property
    @abstractmethod
    def headline(self) -> Sequence[int]:
        """The outputs that curves, effects and advice speak of."""

    # Words and tables

    @property
    def _subject(self) -> str:
        return f"'{self.target}'" if self.target else "the outcome"

    @abstractmethod
    def describe(self) -> str:
        """What is predicted: "the risk that 'died' is 'yes' by 3 (years)"."""

    def describe_at_any_time(self) -> str:
        """`describe`, without its horizons."""
        return self.describe()

    @abstractmethod
    def describe_rows(self, outcome: Outcome) -> str:
        """A sentence on how the outcome fell in these rows."""

    @abstractmethod
    def describe_rule(self, rule: Rule) -> str: ...

    @abstractmethod
    def describe_output(self, rule: Rule) -> str:
        """A sentence for a paper on what the model returns, and how that becomes a decision."""

    @abstractmethod
    def describe_calls(self, rule: Rule) -> str:
        """The note under a table of the metrics."""

    @abstractmethod
    def describe_metrics(self, within_folds: bool) -> str:
        """A sentence for a paper's methods on the metrics that are reported."""

    @abstractmethod
    def judge(self, metrics: pd.DataFrame) -> list[str]:
        """A verdict in plain words, from each metric's ``value``, ``low`` and ``high``."""

    def beats_chance(self, metrics: pd.DataFrame) -> bool:
        return self.signal(metrics) > 0

    def signal(self, metrics: pd.DataFrame) -> int:
        """1 if predictions are shown to rise with the outcome, -1 if they fall, and otherwise 0."""
        return margins.side(metrics.loc[self.leading[0]], margins.RANKING, 0.5)

    def calibration_faults(self, metrics: pd.DataFrame) -> list[str]:
        """What the predictions are, such as "too extreme"."""
        return []

    @property
    def remedy_for_reversal(self) -> str:
        """The likely cause of a negative `signal` in another cohort, and what mends it."""
        return f"Its levels may be swapped here; {Setting('recode', 'VALUE', self.target)} renames one."

    @abstractmethod
    def row_counts(self, outcome: Outcome) -> dict[str, int]:
        """How the rows divide, for a report's flow of rows."""

    def part_counts(self, outcome: Outcome, part: str) -> dict[str, int]:
        """What that flow adds for a ``part`` of the rows, such as "rows held out"."""
        return {}

    def output_label(self, output: int) -> str:
        return f"Class '{self.classes[output]}'"

    def describe_weights(self, outcome: Outcome | None = None) -> str:
        """A sentence for a paper's methods, if rows were weighted. ``outcome`` has the scored rows."""
        return ""

    @abstractmethod
    def columns(self, predicted: Matrix, prefix: str = "risk") -> dict[str, Vector]:
        """Predictions as the named columns of a table."""

    @abstractmethod
    def observed_columns(self, outcome: Outcome) -> dict[str, Any]:
        """The outcome as the named columns of a table, blank where it is not known."""

    def terms(self) -> dict[str, Any]:
        """What the outcome is, for results.json."""
        return {"target": self.target, "event": (), "time": None, "horizon": None, "competing": ()}

    @abstractmethod
    def cohort_parts(self, outcome: Outcome, patients: Indices) -> tuple[Indices, list[str]]:
        """Each row's column of Table 1, and the columns' names."""

    @property
    def class_array(self) -> np.ndarray:
        return np.array(self.classes, dtype=object if isinstance(self.classes[-1], str) else None)

    @property
    def class_names(self) -> Sequence[Level]:
        """What a message calls each class."""
        return self.classes

    @property
    def remedy_for_few_cases(self) -> str:
        return "More rows are needed."
